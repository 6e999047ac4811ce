"""File > Open Sample."""

from cinetrack.heart import LABEL_NAMES
from cinetrack.phantoms.heart import beating_heart
from cinetrack.plugin.layers import LayerData, cine_layer, labels_layer
from cinetrack.plugin.strokes import NAMES_KEY


def beating_heart_layers() -> list[LayerData]:
    """A generated cine, its true outlines (hidden), and its seed on frame 0."""
    phantom = beating_heart()
    layers = [cine_layer(phantom.cine, "heart")]
    for name, labels in ("truth", phantom.truth), ("seed", phantom.seed):
        data, attributes, kind = labels_layer(labels, phantom.cine.geometry, name)
        attributes["metadata"][NAMES_KEY] = dict(LABEL_NAMES)
        layers.append((data, {**attributes, "opacity": 0.4, "visible": name == "seed"}, kind))
    return layers
