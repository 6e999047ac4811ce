"""napari's reader: a cine becomes an image layer, and a mask or a saved result a labels layer."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari.utils.notifications import show_info

from cinetrack import Case, Cine, CinetrackError, Geometry, io
from cinetrack.analysis.belonging import MISFIT
from cinetrack.cohort.sources import Sources
from cinetrack.io import masks, placing, reading, refusals
from cinetrack.io.formats import acdc, pairs
from cinetrack.io.formats.dicom import files as dicom_files
from cinetrack.io.record import has_record
from cinetrack.io.ridge_record import has_ridge_record
from cinetrack.notes import Note, as_notes, warn
from cinetrack.plugin.notices import plain
from cinetrack.plugin.workspace import layers
from cinetrack.plugin.workspace.axes import axes_of
from cinetrack.plugin.workspace.layers import LayerData
from cinetrack.plugin.workspace.tags import tag_of
from cinetrack.plugin.workspace.workspace import Workspace

Paths = str | list[str]

#: Enough to get past the viewers and read-me files on a patient's disc.
_MOST_FILES_TRIED = 2000
#: How a reader tells napari that all is well, though it has nothing to add.
NO_LAYERS: list[Any] = [(None,)]


def get_reader(path: Paths) -> Callable[[Paths], list[LayerData]] | None:
    """The function that reads `path`, or None, quickly, for what is not ours."""
    first = Path(path[0] if isinstance(path, list) else path)
    try:
        return read_layers if _is_ours(first) else None
    except OSError:
        return None


def read_layers(path: Paths) -> list[LayerData]:
    """The layers of a file or folder.

    Of several cines a list docks, and the largest opens unless they are of several patients.
    """
    path = path[0] if isinstance(path, list) and len(path) == 1 else path
    viewer = layers.open_viewer()
    if viewer is not None:
        # From now on it sees which outlines come and go with which images.
        Workspace.of(viewer)
    if found := _segmentation_layers(path, viewer):
        return found
    entries = io.list_cines(path)
    if viewer is not None and len(entries) > 1:
        from cinetrack.plugin.widgets.shared.opening import offer_cines

        offer_cines(viewer, entries, lambda number: _layers(path, entries, number, viewer))
        if entries[0].patient:
            return NO_LAYERS
    return _layers(path, entries, None, viewer)


def _is_ours(path: Path) -> bool:
    if path.is_dir():
        files = zip(range(_MOST_FILES_TRIED), dicom_files.files_under(path), strict=False)
        return any(_is_ours(file) for _, file in files)
    path = pairs.header_of(path) or path
    named = path.name.lower().endswith((*reading.SUFFIXES, *dicom_files.SUFFIXES, ".zip"))
    is_index = path.name.upper() in (acdc.INFO.upper(), "DICOMDIR")
    return named or is_index or dicom_files.is_dicom_file(path)


def _open_cines(viewer: Any) -> list[Cine]:
    """Each cine that this reader has put in the window, the one that is worked on first."""
    images = Workspace.of(viewer).images if viewer else []
    return [layers.cine_from_layer(image) for image in images if tag_of(image).geometry]


def _layers(path: Paths, entries: list[io.CineEntry], number: int | None, viewer: Any) -> list[Any]:
    cine = reading.open_entry(path, entries, number)
    source: Path = cine.source.path
    name = _name_among(entries, cine)
    if has_record(source) or has_ridge_record(source) or masks.looks_like_labels(cine):
        return _mask_layers(cine, _name_of(source), viewer)
    if len(entries) > 1:
        # That note points to the command; here the list is in the window.
        words = f"This is one of {len(entries)} cines; the others are listed under Cines."
        opened = Note(words, "series-chosen")
        notes = (opened if it.kind == "series-chosen" else it for it in as_notes(cine.notes))
        cine = replace(cine, notes=tuple(notes))
    if viewer is not None and cine.notes:
        show_info(plain(f"{name}: {' '.join(cine.notes)}"))
    if viewer is not None:
        _make_way_for(cine, viewer)
    found = [layers.cine_layer(cine, name)]
    if companion := masks.companion_labels(cine):
        labels = io.read_labels(companion, like=cine)
        found.append(layers.labels_layer(labels, cine.geometry, f"{name} labels"))
    return found


def _make_way_for(cine: Cine, viewer: Any) -> None:
    """Close the same images if labels brought them, as when both files are dropped at once."""
    for image in Workspace.of(viewer).images:
        if tag_of(image).brought and _is_same_file(layers.geometry_from_layer(image), cine):
            viewer.layers.remove(image)


def _is_same_file(geometry: Geometry, cine: Cine) -> bool:
    one, other = geometry.source, cine.source
    is_same = one and (one.path.resolve(), one.series) == (other.path.resolve(), other.series)
    return bool(is_same and geometry.shape == cine.shape)


def _mask_layers(mask: Cine, name: str, viewer: Any) -> list[LayerData]:
    """On the grid of an open cine that it fits, so that it is seen in its place; else as it is."""
    path: Path = mask.source.path
    cines = _open_cines(viewer)
    if has_record(path):
        try:
            return _case_layers(path, name, viewer)
        except CinetrackError as error:
            warn(f"{error} The labels are opened alone.")
    if has_ridge_record(path) and (layer := _ridges_layer(path, cines, name)):
        return [layer]
    labels = masks.whole_labels(mask.data, str(path))
    for cine in (each.geometry for each in cines):
        # A lone volume keeps its one frame, for the user to say which frame it is.
        is_whole = mask.data.size == math.prod(cine.shape)
        lone = mask.shape[0] == 1 and not is_whole and acdc.frame_of(path) is None
        like = replace(cine, shape=(1, *cine.shape[1:]), frame_interval_ms=None) if lone else cine
        with suppress(CinetrackError):
            placed = placing.place_labels(labels, mask.geometry, like, name=name)
            return [layers.labels_layer(placed, like, name)]
    return [layers.labels_layer(labels, mask.geometry, name)]


def _ridges_layer(path: Path, cines: list[Cine], name: str) -> LayerData | None:
    """A saved run of ridges, on its own cine if that is open."""
    refusal = None
    for cine in (*cines, None):
        try:
            run = io.read_ridges(path, cine)
        except CinetrackError as error:
            refusal = error
            continue
        if cine is None and cines:
            warn(f"{name} was made on images that are not open.")
        geometry = (cine or io.read(path)).geometry
        return layers.ridges_layer(run.on_cine(geometry.shape), geometry, name)
    warn(f"{refusal} The labels are opened alone.")
    return None


def _case_layers(path: Path, name: str, viewer: Any) -> list[LayerData]:
    """A saved case, after its own images if those can be found and are not open."""
    case, cines, placed = io.read_case(path), _open_cines(viewer), []
    for cine in cines:
        with suppress(CinetrackError):
            placed.append(placing.place_case(case, cine, name=name))
    # An old record takes the digest of images that it fits, and of no others.
    if own := next((each for each in placed if each.images_digest), None):
        return [layers.case_layer(own, name)]
    if found := _images_of(path, case, viewer):
        cine, case = found
        # Without a window there is no viewer to ask what is open.
        if viewer is None and any(_is_same_file(each, cine) for each in layers.cines_in_use()):
            return [layers.case_layer(case, name)]
        entries = io.list_cines(cine.source.path) if cine.source.series else []
        images = layers.cine_layer(cine, _name_among(entries, cine), brought=True)
        return [images, layers.case_layer(case, name)]
    if cines:
        warn(f"{name}: {MISFIT}" if placed else f"{name} was made on images that are not open.")
    return [layers.case_layer(placed[0] if placed else case, name)]


def _images_of(path: Path, case: Case, viewer: Any) -> tuple[Cine, Case] | None:
    """None also if they are open as a layer that another reader or a script has added."""
    workspace = viewer and Workspace.of(viewer)
    for image in workspace.images if workspace else ():
        with suppress(CinetrackError):
            if workspace.pairing.is_on(case, image, axes_of(image).order):
                return None
    return Sources(path.parent.parent).images_of(path, case)


def _segmentation_layers(path: Paths, viewer: Any) -> list[LayerData]:
    """DICOM SEG, if that is what `path` is, on the open cine that it was drawn on."""
    root, names = reading.root_of(path)
    if not dicom_files.may_hold_dicom(root):
        return []
    from cinetrack.io.formats.dicom import seg_reading

    with refusals.reading(root):
        if not seg_reading.holds_only_segmentations(root, names):
            return []
    refused = []
    for cine in (each for each in _open_cines(viewer) if getattr(each.source, "images", None)):
        try:
            if names is None:
                return [layers.case_layer(io.read_case(root, cine), _name_of(root))]
            with refusals.reading(root):
                found = seg_reading.read(root, cine.geometry, names)
            assert found
            case = Case.drawn(found[0], cine.geometry, label_names=found[1])
            return [layers.case_layer(case, _name_of(root))]
        except CinetrackError as error:
            refused.append(error)
    advice = "Open the DICOM images that it was drawn on first."
    raise refused[0] if refused else CinetrackError(f"{root} is a DICOM segmentation. {advice}")


def _name_among(entries: list[io.CineEntry], cine: Cine) -> str:
    """One of several cines is named after its view, and a lone one after its file or folder."""
    source = cine.source
    return str(entries[source.series - 1].short_name) if entries[1:] else _name_of(source.path)


def _name_of(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem if path.is_file() else path.name
