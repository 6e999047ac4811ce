"""A study on disk: a folder with each view's labels and record, and an index of the views."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from cinetrack.cine import Cine
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import PathLike, atomic_files, check_writable
from cinetrack.io.cases import read_case
from cinetrack.io.record import has_record, record_path
from cinetrack.io.refusals import Unreadable, reading
from cinetrack.io.tables import write_csv
from cinetrack.io.writing import write
from cinetrack.long_axis.landmarks import ViewName
from cinetrack.study.measuring import measure_study
from cinetrack.study.study import Study
from cinetrack.validation import validated

INDEX, VERSION = "study.cinetrack.json", 1


class _Index(BaseModel, frozen=True):
    version: Literal[1]
    views: list[ViewName | Literal["short-axis"]]


def check_study_output(folder: PathLike, *, overwrite: bool = False) -> None:
    """Refuse now a folder that `write_study` could not write to, or that holds a study."""
    check_writable(Path(folder) / INDEX, overwrite=overwrite)


def write_study(folder: PathLike, study: Study, *, overwrite: bool = False) -> None:
    """Save each view as NIfTI with its record, and `figures.csv` and `curves.csv`: all or none."""
    check_study_output(folder, overwrite=overwrite)
    for path in (Path(folder).expanduser() / f"{name}.nii.gz" for name in study.views):
        # A view's images may well have the view's name.
        if path.exists() and not has_record(path):
            raise CinetrackError(
                f"{path} is not part of a saved study, and is left as it is. Choose another folder."
            )
    found = measure_study(study)
    with atomic_files(folder, overwrite=overwrite) as drafts:
        for name, case in study.views.items():
            write(drafts / f"{name}.nii.gz", case)
        write_csv(drafts / "figures.csv", *found.figure_table())
        write_csv(drafts / "curves.csv", *found.curve_table())
        index = {"version": VERSION, "views": list(study.views)}
        (drafts / INDEX).write_text(json.dumps(index) + "\n", encoding="utf-8")


def view_paths(folder: PathLike) -> list[Path]:
    """The label files of a saved study."""
    path = Path(folder).expanduser() / INDEX
    with reading(path):
        try:
            index = validated(_Index, json.loads(path.read_bytes()))
        except ValueError as error:
            raise Unreadable(
                f"it is damaged, or from a newer napari-cinetrack ({str(error).rstrip('.')})"
            ) from error
    paths = [path.with_name(f"{name}.nii.gz") for name in index.views]
    for record in map(record_path, paths):
        with reading(record):
            record.stat()
    return paths


def frames_of_reference(cine: Cine) -> set[str]:
    """What DICOM calls the coordinates of a cine. Other files do not say."""
    phases = getattr(cine.source, "images", None) or ()
    return {image.file.frame_of_reference for phase in phases for image in phase}


def read_study(folder: PathLike) -> Study:
    """Open what `write_study` saved. It needs no images until a view is tracked again."""
    return Study.of(*map(read_case, view_paths(folder)))
