"""`cinetrack track`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cinetrack.cli import shared
from cinetrack.tracking.params import Method, Preset, TrackParams, resolve_params


def track(
    cine: Path,
    seed: Path,
    /,
    *,
    out: Annotated[Path, Parameter(alias="-o")],
    method: Method = "srs-dp",
    preset: Preset = "cardiac",
    frame: int | None = None,
    whole_frames: bool = False,
    cyclic: shared.Cyclic = None,
    params: shared.ParamsFile = None,
    series: shared.Series = None,
    threads: shared.Threads = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Carry outlines to every frame of a cine.

    Parameters
    ----------
    cine
        The images: a file, or a folder of DICOM files or pictures.
    seed
        Labels on the cine's grid: one volume, or 4D with outlines on any frames.
    out
        The label file to write; its suffix chooses the format.
    method
        With the dynamic prior (srs-dp) or without (srs).
    preset
        For hearts (cardiac), for video and other time lapses (video), or as published (paper).
    frame
        The frame, counted from 0, that a seed of one volume was drawn on; 0 if not given.
    whole_frames
        Take each frame of the seed that has any label as complete: what is not drawn is absent.
    """
    from cinetrack import io
    from cinetrack.io.parameter_files import read_params
    from cinetrack.tracking.tracker import track

    shared.check_output(out, overwrite, inputs=[cine])
    overrides = read_params(params, TrackParams).model_dump(exclude_unset=True) if params else {}
    if cyclic is not None:
        overrides["cyclic"] = cyclic
    settings = resolve_params(preset, overrides)

    images = io.read(cine, series=series)
    shared.tell(images.notes)
    io.check_output(out, overwrite=overwrite, like=images)
    anchors = io.read_anchors(seed, like=images, frame=frame, whole_frames=whole_frames)
    shared.announce_compiling()
    with shared.progress_bar("Tracking") as progress:
        result = track(images, anchors, method, preset, settings, threads, progress=progress)
    io.write(out, result, overwrite=overwrite)
    shared.tell(result.notes)
    print(f"Wrote {out}")
