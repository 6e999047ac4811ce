"""The York data set as it is published: MATLAB files of images and of outlines."""

from pathlib import Path

import numpy as np

from cinetrack.axes import Axes
from cinetrack.cine import Array, Cine
from cinetrack.heart import LEFT_VENTRICLE, MYOCARDIUM
from cinetrack.io import grid
from cinetrack.io.refusals import check_size

IMAGES, OUTLINES = "sol_yxzt", "manual_seg_32points"

#: A plane has this many points on the endocardium, a row of zeros, and as many on the epicardium.
_POINTS = 32
_PUBLISHED_PLANE = (256, 256)


def read(path: Path, shapes: dict[str, tuple[int, ...]]) -> Cine:
    """The images, or the outlines filled in; `shapes` are those of the file's variables."""
    from scipy.io import loadmat, whosmat

    if IMAGES in shapes:
        check_size(shapes[IMAGES], 8, shapes[IMAGES][:2])
        images = loadmat(path, variable_names=[IMAGES])[IMAGES]
        data = np.ascontiguousarray(Axes("YXZT"[: images.ndim]).to_cine(images))
    else:
        beside = _twin(path, OUTLINES, IMAGES)
        planes = (
            (shape[:2] for name, shape, _ in whosmat(beside) if name == IMAGES) if beside else ()
        )
        plane = next(iter(planes), _PUBLISHED_PLANE)
        check_size((*shapes[OUTLINES], *plane), 1, plane)
        data = _filled(loadmat(path, variable_names=[OUTLINES])[OUTLINES].T, plane)
    return Cine(data, source=grid.Source(path, order="YXZT"))


def outlines_of(images: Path) -> Path | None:
    """The file of outlines beside a file of images."""
    return _twin(images, IMAGES, OUTLINES)


def _twin(path: Path, prefix: str, twins_prefix: str) -> Path | None:
    twin = path.with_name(path.name.replace(prefix, twins_prefix))
    return twin if twin != path and twin.is_file() else None


def _filled(cells: Array, plane: tuple[int, ...]) -> Array:
    from skimage.draw import polygon

    labels = np.zeros((*cells.shape, *plane), np.uint8)
    for place, points in np.ndenumerate(cells):
        if np.shape(points) == (2 * _POINTS + 1, 2):
            outer, inner = points[-_POINTS:], points[:_POINTS]
            for label, outline in (MYOCARDIUM, outer), (LEFT_VENTRICLE, inner):
                x, y = outline.T - 1.0
                labels[place][polygon(y, x, plane)] = label  # type: ignore[no-untyped-call]
    return labels
