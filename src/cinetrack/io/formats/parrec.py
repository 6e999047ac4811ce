"""Philips PAR/REC, of versions 4 to 4.2."""

import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.io import grid
from cinetrack.io.entries import CineEntry
from cinetrack.io.formats.pairs import pixels_of
from cinetrack.io.refusals import Unreadable, check_size
from cinetrack.notes import Note
from cinetrack.wording import listed

_PHASE, _DYNAMIC, _SLICE = "cardiac phase number", "dynamic scan number", "slice number"
_COUNTS = {_PHASE: "max_cardiac_phases", _DYNAMIC: "max_dynamics"}
#: Images that differ in any of these are of different cines.
_APART = {
    "image_type_mr": "type",
    "echo number": "echo",
    "scanning sequence": "sequence",
    "label type": "label",
    "diffusion b value number": "b value",
    "gradient orientation number": "gradient",
    _DYNAMIC: "dynamic",
}
_TYPES = {"type 0": "magnitude", "type 1": "real", "type 2": "imaginary", "type 3": "phase"}
_ADVICE = "export the scan again, or as DICOM"


def find(path: Path) -> list[CineEntry]:
    """One cine for each echo and kind of image. Time is the cardiac phase, or else the dynamic."""
    header = _read_header(path)
    images = header.image_defs
    if np.ptp(images["image angulation"], axis=0).max() > 1:
        raise Unreadable("it is a Philips PAR/REC file of several views; export it as DICOM")
    shape = (images["index in REC file"].max() + 1, *header.get_rec_shape()[1::-1])
    dtype = header.get_data_dtype()
    check_size(shape, 4, shape[1:])
    stored = np.fromfile(pixels_of(path, "a Philips PAR/REC", ".rec"), dtype, np.prod(shape))
    if stored.size < np.prod(shape):
        raise Unreadable(f"its Philips REC file is cut off before its last image; {_ADVICE}")
    planes = stored.reshape(shape)

    time = _PHASE if np.ptp(images[_PHASE]) else _DYNAMIC
    apart = [name for name in _APART if name in images.dtype.names and np.ptp(images[name])]
    apart = [name for name in apart if name != time]
    groups = defaultdict(list)
    for row, key in enumerate(images[apart].tolist() if apart else [()] * len(images)):
        groups[key].append(row)
    entries = []
    for key, rows in sorted(groups.items()):
        words = [f"{_APART[name]} {value}" for name, value in zip(apart, key, strict=True)]
        title = ", ".join(_TYPES.get(word, word) for word in words) or "PAR/REC"
        entries.append(_entry(title, header, images[rows], time, planes, path))
    return entries


def _read_header(path: Path) -> Any:
    from nibabel.parrec import PARRECHeader

    kind: Any = PARRECHeader
    with path.open(encoding="latin-1") as file, warnings.catch_warnings():
        # Holes are named here, one by one.
        warnings.simplefilter("ignore")
        try:
            return kind.from_fileobj(file, permit_truncated=True)
        except Exception as error:
            fault = "it is a Philips PAR/REC header that is damaged, or older than version 4"
            raise Unreadable(f"{fault}; {_ADVICE}") from error


def _entry(title: str, header: Any, images: Any, time: str, planes: Array, path: Path) -> CineEntry:
    slices = header.general_info["max_slices"]
    times = np.arange(images[time].min(), images[time].max() + 1)
    shape = (len(times), int(slices), planes.shape[1], planes.shape[2])
    counts = np.zeros(shape[:2], int)
    np.add.at(counts, (images[time] - times[0], images[_SLICE] - 1), 1)
    holes = [
        f"slice {z} {verb} {listed('frame', np.flatnonzero(wrong))}"
        for z, count in enumerate(counts.T)
        for verb, wrong in (("lacks", count == 0), ("repeats", count > 1))
        if wrong.any()
    ]

    def load() -> Cine:
        ordered = images[np.lexsort((images[_SLICE], images[time]))].reshape(shape[:2])
        data = planes[ordered["index in REC file"]]
        slope, intercept = ordered["rescale slope"], ordered["rescale intercept"]
        if (slope != 1).any() or intercept.any():
            data = data * slope.astype(np.float32)[..., None, None]
            data += intercept.astype(np.float32)[..., None, None]
        ms = ordered["trigger_time"] if time == _PHASE else 1000 * ordered["dyn_scan_begin_time"]
        step_ms = float(np.median(ms[-1] - ms[0])) / max(len(ms) - 1, 1)
        affine = header.get_affine()
        spacing = grid.spacing_of(affine, slices > 1)
        interval = step_ms if step_ms > 0 else None
        stated = header.general_info.get(_COUNTS[time], 0)
        text = f"The header speaks of {stated} frames, but lists only {len(data)}."
        notes = (Note(text, "frames-missing"),) * (stated > len(data))
        return Cine(data, spacing, interval, affine=affine, source=grid.Source(path), notes=notes)

    return CineEntry(title, shape, load, "; ".join(holes) or None)
