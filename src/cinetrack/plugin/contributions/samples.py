"""File > Open Sample."""

import numpy as np

from cinetrack import Case, Cine, beating_heart
from cinetrack.heart import LABEL_NAMES
from cinetrack.phantoms.head import head
from cinetrack.plugin.workspace.layers import LayerData, case_layer, cine_layer, labels_layer


def beating_heart_layers() -> list[LayerData]:
    """A generated cine, its true outlines (hidden), and its seed on frame 0."""
    phantom = beating_heart()
    layers = [cine_layer(phantom.cine, "heart")]
    for name, labels in ("truth", phantom.truth), ("seed", phantom.seed):
        case = Case.drawn(labels, phantom.cine.geometry, label_names=LABEL_NAMES)
        data, attributes, kind = case_layer(case, name)
        layers.append((data, {**attributes, "visible": name == "seed"}, kind))
    return layers


def head_layers() -> list[LayerData]:
    """Generated slices of a head, and a rough stroke along its scalp on the first."""
    from scipy.ndimage import binary_dilation

    phantom = head()
    cine = Cine(phantom.stack[None], phantom.spacing_mm)
    stroke = binary_dilation(phantom.seed, np.ones((1, 5, 5)))[None].astype(np.uint8)
    return [cine_layer(cine, "head"), labels_layer(stroke, cine.geometry, "scalp stroke")]
