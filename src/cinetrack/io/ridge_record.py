"""A run of `track_ridges` on disk: a NumPy archive beside its labels.

It holds what the user drew and corrected, and all that was found. It holds no file name, and
nothing that identifies the patient.
"""

import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from cinetrack import __version__
from cinetrack.cine import Array, Cine, Geometry
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import PathLike, expanded
from cinetrack.io.masks import read_labels
from cinetrack.io.refusals import Unreadable, check_size, reading
from cinetrack.notes import warn
from cinetrack.ridges.following.chains import Chains
from cinetrack.ridges.following.grid import is_inside
from cinetrack.ridges.following.labelling import Labelling
from cinetrack.ridges.params import Followed, RidgeMethod, resolve_ridge_params
from cinetrack.ridges.points import CHANCE, UPRIGHT, X, Y, points_at
from cinetrack.ridges.result import RidgeRequest, RidgeResult
from cinetrack.validation import values_set
from cinetrack.wording import counted

VERSION = 1
_STORED = [Y, X, UPRIGHT, CHANCE]
_OF_RESULT = ("images_digest", "widths_px", "followed", "followed_reason", "search_px")
_OF_REQUEST = ("shape", "axis", "spacing_mm", "method")

Index = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]


class _Header(BaseModel, frozen=True, allow_inf_nan=False):
    version: int
    software: str
    shape: tuple[Index, ...]
    axis: Annotated[int, Field(ge=0, le=2)]
    #: The stack's index in the cine, with None for a whole axis.
    place: tuple[Index | None, ...]
    spacing_mm: tuple[Positive | None, Positive, Positive] | None
    method: RidgeMethod
    params: dict[str, Any]
    images_digest: str
    widths_px: Annotated[tuple[Positive, ...], Field(min_length=1)]
    followed: Followed
    followed_reason: str
    search_px: Positive
    #: For each frame, `Labelling.expected`.
    expected: list[Index]
    #: The frames that were painted on. The archive has their pixels.
    seed: list[Index]
    corrections: list[Index]


def ridge_record_path(labels: PathLike) -> Path:
    """Where the run that made these labels is kept."""
    path = expanded(labels).absolute()
    return path.parent / f"{path.name}.ridges.npz"


def has_ridge_record(labels: PathLike) -> bool:
    with reading(Path(labels)):
        return ridge_record_path(labels).is_file()


def write_ridge_record(path: Path, result: RidgeResult) -> None:
    request, found = result.request, result.labellings
    header = _Header(
        version=VERSION,
        software=f"napari-cinetrack {__version__}",
        place=tuple(None if isinstance(index, slice) else index for index in request.place),
        params=values_set(request.params),
        expected=[each.expected for each in found],
        seed=list(request.seed),
        corrections=list(request.corrections),
        **{name: getattr(result, name) for name in (*_OF_RESULT, *_OF_REQUEST)},
    )
    arrays: dict[str, Any] = {"header": np.frombuffer(header.model_dump_json().encode(), np.uint8)}
    for name, strokes in ("seed", request.seed), ("corrections", request.corrections):
        arrays |= {f"{name}_{frame}": pixels for frame, pixels in strokes.items()}
    for frame, each in enumerate(found):
        arrays[f"points_{frame}"] = each.chains.points[:, _STORED]
        arrays[f"rejected_{frame}"] = each.rejected[:, _STORED]
        arrays[f"chains_{frame}"] = np.stack([each.chains.sizes, each.chains.closed])
    np.savez_compressed(path, **arrays)


def read_ridges(path: PathLike, like: Cine | Geometry | None = None) -> RidgeResult:
    """Open a saved run of `track_ridges`, with its drawing, corrections, curves and doubt.

    Frames that another program has edited since become corrections, with a warning. A cine that
    is given as `like` is refused unless the run was made on it.
    """
    record = ridge_record_path(path)
    if not has_ridge_record(path):
        raise CinetrackError(
            f"{path} has no run of ridges in {record.name} beside it. `read_labels` reads the "
            "labels alone."
        )
    with reading(record), np.load(record) as archive:
        saved = _restored(archive)
    if isinstance(like, Cine):
        saved.frames_in(like)
    labels = read_labels(path, like)
    if labels.size == np.prod(saved.shape):
        labels = labels.reshape(saved.shape)
    result = saved.with_strokes(labels)
    if edited := sum(a is not b for a, b in zip(saved.labellings, result.labellings, strict=True)):
        warn(
            f"{path} was edited elsewhere on {counted(edited, 'frame')} since it was saved. The "
            "edits are kept, as corrections."
        )
    return result


def _restored(archive: Any) -> RidgeResult:
    values = json.loads(archive["header"].tobytes())
    if values["version"] > VERSION:
        raise Unreadable(
            f"it is of version {values['version']}, and this napari-cinetrack reads up to version "
            f"{VERSION}; update it"
        )
    header = _Header.model_validate(values)
    check_size(header.shape, 1)
    request = RidgeRequest(
        params=resolve_ridge_params(header.params),
        place=tuple(slice(None) if index is None else index for index in header.place),
        seed={frame: archive[f"seed_{frame}"] for frame in header.seed},
        corrections={frame: archive[f"corrections_{frame}"] for frame in header.corrections},
        **{name: getattr(header, name) for name in _OF_REQUEST},
    )
    frames, size = request.frame_count, request.frame_size
    for frame, pixels in (*request.seed.items(), *request.corrections.items()):
        np.unravel_index(pixels, size)
        np.unravel_index(frame, frames)

    def table(name: str) -> Array:
        points = points_at(archive[name][:, :2])
        points[:, _STORED] = archive[name]
        if not is_inside(points, size).all():
            raise ValueError("a curve leaves its frame")
        return points

    labellings = []
    for frame, expected in zip(range(frames), header.expected, strict=True):
        points, (sizes, closed) = table(f"points_{frame}"), archive[f"chains_{frame}"]
        if sizes.sum() != len(points) or (sizes < 1).any():
            raise ValueError(f"the curves of frame {frame} do not fit their points")
        chains = Chains.of_sizes(points, sizes.astype(np.int64), closed.astype(bool))
        labellings.append(Labelling(chains, expected, table(f"rejected_{frame}")))
    found = {name: getattr(header, name) for name in _OF_RESULT}
    return RidgeResult(request=request, labellings=labellings, **found)
