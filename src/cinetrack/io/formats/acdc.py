"""The ACDC data set as it is published: one folder a patient, frames counted from 1."""

import re
from pathlib import Path

from cinetrack.notes import Note

INFO = "Info.cfg"
_LABELS = r"(.*)_frame0*([1-9]\d*)_gt\.nii(\.gz)?"


def cine_in(folder: Path) -> Path | None:
    """The patient's `*_4d.nii.gz`, if this is a patient's folder."""
    found = [path for path in folder.glob("[!.]*_4d.nii*") if path.is_file()]
    return min(found) if len({path.name.split(".")[0] for path in found}) == 1 else None


def frame_of(path: Path, frames: int | None = None) -> int | None:
    """The frame, from 0, that a `*_frameNN_gt.nii.gz` belongs on, in a cine of so many `frames`.

    Some copies keep only the labelled frames' images. Those are then the cine's frames.
    """
    if not (match := re.fullmatch(_LABELS, path.name)):
        return None
    number, kept = int(match[2]), _numbers_of_images(path.parent, match[1])
    return kept.index(number) if frames == len(kept) and number in kept else number - 1


def labels_in(folder: Path) -> list[Path]:
    """The label files of a patient's folder; none if it holds several patients'."""
    matches = {path: re.fullmatch(_LABELS, path.name) for path in folder.glob("[!.]*_gt.nii*")}
    patients = {path: match[1] for path, match in sorted(matches.items()) if match}
    if images := cine_in(folder):
        own = images.name.rpartition("_4d.nii")[0]
        return [path for path, patient in patients.items() if patient == own]
    return list(patients) if len(set(patients.values())) == 1 else []


def _numbers_of_images(folder: Path, patient: str) -> list[int]:
    pattern = rf"{re.escape(patient)}_frame(\d+)\.nii(\.gz)?"
    matches = (re.fullmatch(pattern, path.name) for path in folder.glob("*_frame*"))
    return sorted({int(match[1]) for match in matches if match})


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
