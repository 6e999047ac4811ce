"""File > Open Sample."""

import numpy as np

from cinetrack import Case, Cine, beating_heart, whole_heart
from cinetrack.cine import Array
from cinetrack.heart import LABEL_NAMES
from cinetrack.phantoms.artefacts import heart_with_artefacts
from cinetrack.phantoms.head import head
from cinetrack.plugin.workspace.layers import LayerData, case_layer, cine_layer, labels_layer


def whole_heart_layers() -> list[LayerData]:
    """A generated study: its short axis, its long axes (hidden), and the truth and the seed."""
    phantom = whole_heart()
    views = [_hidden(cine_layer(view.cine, name)) for name, view in phantom.long_axes.items()]
    # napari opens on the middle of the first layer.
    stack, *outlines = _outlined(phantom.cine, "short axis", phantom.truth, phantom.seed)
    return [stack, *views, *outlines]


def beating_heart_layers() -> list[LayerData]:
    """A generated cine, its true outlines (hidden), and its seed on frame 0."""
    phantom = beating_heart()
    return _outlined(phantom.cine, "heart", phantom.truth, phantom.seed)


def artefacts_layers() -> list[LayerData]:
    """The same heart with flow artefacts, on which to compare the two methods."""
    phantom = heart_with_artefacts()
    return _outlined(phantom.cine, "heart with artefacts", phantom.truth, phantom.seed)


def head_layers() -> list[LayerData]:
    """Generated slices of a head, and a rough stroke along its scalp on the first."""
    from scipy.ndimage import binary_dilation

    phantom = head()
    cine = Cine(phantom.stack[None], phantom.spacing_mm)
    stroke = binary_dilation(phantom.seed, np.ones((1, 5, 5)))[None].astype(np.uint8)
    return [cine_layer(cine, "head"), labels_layer(stroke, cine.geometry, "scalp stroke")]


def _outlined(cine: Cine, name: str, truth: Array, seed: Array) -> list[LayerData]:
    def outlines(labels: Array, name: str) -> LayerData:
        return case_layer(Case.drawn(labels, cine.geometry, label_names=LABEL_NAMES), name)

    return [cine_layer(cine, name), _hidden(outlines(truth, "truth")), outlines(seed, "seed")]


def _hidden(layer: LayerData) -> LayerData:
    data, attributes, kind = layer
    return data, {**attributes, "visible": False}, kind
