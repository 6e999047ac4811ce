"""napari's writer for labels layers, tracked or made by hand."""

from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels
from npe2 import PluginManager

from cinetrack import Case, Cine, CinetrackError, Geometry, io
from cinetrack.io.writing import ONE_WAY
from cinetrack.plugin.workspace import layers
from cinetrack.plugin.workspace.axes import axes_of, full_resolution
from cinetrack.plugin.workspace.grids import labels_on, lies_on, same_place
from cinetrack.plugin.workspace.tags import tag_of
from cinetrack.plugin.workspace.workspace import Workspace


def write_labels(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """Save a labels layer on its cine's grid, with its record if it has a case."""
    try:
        workspace, layer = _layer_of(data, attributes)
        image = workspace and workspace.pairing.home_among(layer, workspace.images)
        if Path(path).suffix.lower() in (".tif", ".tiff") and not _is_ours(layer, image):
            # napari takes plugin="napari" for any name that starts so, and that includes ours.
            commands = PluginManager.instance().commands
            return [commands.execute("napari.write_labels", (path, data, attributes))]
        outlines, like = (
            _on_image(workspace, layer, image) if workspace and image else _alone(layer)
        )
        case = outlines if isinstance(outlines, Case) else None
        names = case.label_names if case else None
        if case and not (case.tracked or case.images_digest):
            outlines = case.labels  # A record would have nothing to tie it to.
        # napari has asked about this name, but not about the files that a {frame} stands for.
        overwrite = Path(path).exists()
        more: dict[str, Any] = {"label_names": names, "ridges": tag_of(layer).ridges}
        written = io.write(path, outlines, like=like, overwrite=overwrite, **more)
    except CinetrackError as error:
        # napari takes a ValueError for "no writer found", and would not show the cause.
        raise OSError(str(error)) from None
    if workspace and case and not path.lower().endswith(ONE_WAY):
        workspace.backups.mark_saved(layer, case)
    return list(map(str, written))


def _layer_of(data: Any, attributes: dict[str, Any]) -> tuple[Workspace | None, Any]:
    """A writer is given no layer, but its metadata is the layer's very own dict."""
    for viewer in filter(None, [layers.open_viewer(), *Workspace.all]):
        for layer in viewer.layers:
            if layer.metadata is attributes.get("metadata"):
                return Workspace.of(viewer), layer
    kept = ("name", "metadata", "multiscale", "scale", "units")
    return None, Labels(data, **{name: attributes[name] for name in kept if name in attributes})


def _is_ours(layer: Any, image: Any) -> bool:
    """Whether the layer was read or made by this plugin, or drawn on a cine that it read."""
    tag = tag_of(layer)
    if tag.geometry or (tag.case and tag.case.images_digest):
        return True
    if image is not None:
        return tag_of(image).geometry is not None
    return layer.ndim == 4 and bool(_open_cines_like(layer))


def _on_image(workspace: Workspace, layer: Any, image: Any) -> tuple[Any, Cine | Geometry]:
    axes = axes_of(image)
    if tag_of(layer).case is None and not lies_on(layer, image, axes):
        return _alone(layer)
    outlines = workspace.case(layer, image) if tag_of(layer).case else labels_on(layer, image, axes)
    return outlines, layers.cine_from_layer(image)


def _alone(layer: Any) -> tuple[Any, Geometry]:
    """With no image layer to go by: on its own grid, or on a cine's that a script has open."""
    tag, own = tag_of(layer), layers.geometry_from_layer(layer)
    pixels = np.asarray(axes_of(layer).labels_to_cine(full_resolution(layer)))
    case = tag.case
    if case and case.labels.shape == pixels.shape and same_place(case.geometry, own):
        return case.with_strokes(pixels), own if tag.geometry else case.geometry
    cines = [] if tag.geometry else _open_cines_like(layer)
    if not same_place(*cines):
        raise CinetrackError(
            f"'{layer.name}' fits several open cines that lie in different places. Save it with "
            "cinetrack.write(path, labels, like=cine)."
        )
    return pixels, cines[0] if cines else own


def _open_cines_like(layer: Any) -> list[Geometry]:
    shape = layers.geometry_from_layer(layer).shape
    cines = [cine for cine in layers.cines_in_use() if cine.shape == shape]
    return [cine for cine in cines if np.array_equal(layers.scale_of(cine), layer.scale)]
