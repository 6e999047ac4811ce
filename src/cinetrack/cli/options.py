"""The options that several subcommands share, and the check of what `--out` names."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypedDict

from cyclopts import Parameter
from pydantic import BaseModel

import cinetrack
from cinetrack import CinetrackError, TrackParams
from cinetrack.io.atomic import check_writable
from cinetrack.tracking.params import Along, Method, Preset
from cinetrack.validation import values_set

Out = Annotated[Path, Parameter(alias="-o")]
OptionalOut = Annotated[Path | None, Parameter(alias="-o")]
Overwrite = Annotated[bool, Parameter(help="Replace output that exists.")]
Threads = Annotated[int | None, Parameter(help="How many threads to use; one a core if not given.")]
Frame = Annotated[
    int | None,
    Parameter(help="The frame, counted from 0, that labels of one volume were drawn on."),
]
Series = Annotated[
    str | None, Parameter(help="Which of several cines to read, as `cinetrack info` lists them.")
]
_AXES_HELP = (
    "The file's axes, where its header does not say: TYX for one slice over time, ZYX for a "
    "volume, YXT for time at the other end. Labels that are stored alike follow their cine."
)
Axes = Annotated[str | None, Parameter(help=_AXES_HELP)]
ParamsFile = Annotated[
    Path | None, Parameter(help="A parameter file, typed by hand or saved by `cinetrack tune`.")
]
_CYCLIC_HELP = "Whether the sequence is one heartbeat; judged from timing and images if not given."
Cyclic = Annotated[
    bool | None, Parameter(name="--cyclic", negative="--no-cyclic", help=_CYCLIC_HELP)
]


@Parameter(name="*")
@dataclass(frozen=True)
class TrackerOptions:
    """How to track.

    Attributes
    ----------
    method
        With the dynamic prior (srs-dp, the default) or without (srs).
    preset
        For hearts (cardiac), other time lapses (video), slices (volume), or as published (paper).
        The default, auto, chooses from the images.
    along
        Track along time, or through the slices of each drawn frame. The default is time, or slices
        if there is one frame.
    """

    method: Method | None = None
    preset: Preset | None = None
    along: Along | None = None
    params: ParamsFile = None

    def keywords(self, **params: Any) -> dict[str, Any]:
        """The arguments that were given, with `params` laid over the parameter file's."""
        file = cinetrack.read_params(self.params, TrackParams) if self.params else None
        params = values_set(file) | given(**params)
        return given(method=self.method, preset=self.preset, along=self.along, params=params)


TRACKER_UNSET = TrackerOptions()


def given(**values: Any) -> dict[str, Any]:
    """Without the options that were left out, which must not undo a saved value."""
    return {name: value for name, value in values.items() if value is not None}


def options_of(model: type[BaseModel], **own_types: Any) -> Any:
    """The type of a parameter that stands for an option for each field of `model`.

    Its value is a dict of those given: the core checks them, so that a refusal reads as in Python.
    """
    types = {
        name: Annotated[field.annotation, Parameter(help=f"{field.title}. {field.description}")]
        for name, field in model.model_fields.items()
    }
    values = TypedDict("values", types | own_types, total=False)  # type: ignore[misc]
    return Annotated[values | None, Parameter(name="*")]


def check_output(path: Path, overwrite: bool, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    if path.is_file():
        if any(source and source.exists() and path.samefile(source) for source in inputs):
            raise CinetrackError(f"{path} is also an input. Give the output another name.")
        if not overwrite:
            raise CinetrackError(f"{path} exists. Give another name, or add --overwrite.")
    # A DICOM SEG is a folder of files, which `io.check_output` looks into.
    if not (path.is_dir() and path.suffix.lower() == ".dcm"):
        check_writable(path, overwrite=overwrite)
