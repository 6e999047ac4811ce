"""The ACDC data set as it is published: one folder a patient, frames counted from 1."""

import re
from pathlib import Path

from cinetrack.notes import Note

INFO = "Info.cfg"


def cine_in(folder: Path) -> Path | None:
    """The patient's `*_4d.nii.gz`, if this is a patient's folder."""
    found = [path for path in folder.glob("[!.]*_4d.nii*") if path.is_file()]
    return min(found) if len({path.name.split(".")[0] for path in found}) == 1 else None


def frame_of(path: Path) -> int | None:
    """The frame, from 0, that a `*_frameNN_gt.nii.gz` belongs on."""
    match = re.fullmatch(r".*_frame0*([1-9]\d*)_gt\.nii(\.gz)?", path.name)
    return int(match[1]) - 1 if match else None


def labels_of(cine: Path) -> dict[int, Path]:
    """The label files beside a `*_4d.nii.gz`, by frame from 0."""
    patient, is_4d, _ = cine.name.rpartition("_4d.nii")
    beside = sorted(cine.parent.iterdir()) if is_4d else []
    frames = ((frame_of(path), path) for path in beside if path.name.startswith(f"{patient}_frame"))
    return {frame: path for frame, path in frames if frame is not None}


def notes_of(cine: Path) -> tuple[Note, ...]:
    """What `Info.cfg` says of the phases."""
    info = cine.with_name(INFO)
    if "_4d.nii" not in cine.name or not info.is_file():
        return ()
    text = info.read_text(encoding="utf-8-sig", errors="replace")
    phases = dict(re.findall(r"^\W*(ED|ES)\W+(\d+)", text.upper(), re.MULTILINE))
    if len(phases) < 2:
        return ()
    diastole, systole = (int(phases[name]) - 1 for name in ("ED", "ES"))
    text = f"{INFO} puts end diastole on frame {diastole} and end systole on frame {systole}"
    return (Note(f"{text}, counted from 0.", "stated-phases", frames=(diastole, systole)),)
