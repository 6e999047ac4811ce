"""MATLAB files of plain arrays, which have no spacing."""

from pathlib import Path

import numpy as np

from cinetrack.axes import Axes
from cinetrack.cine import Cine
from cinetrack.io import grid
from cinetrack.io.entries import CineEntry
from cinetrack.io.formats import york
from cinetrack.io.refusals import Unreadable, check_size, real_pixels
from cinetrack.wording import first_few

_NUMBERS = ("double", "single", "logical", "int", "uint")
#: By the number of axes. MATLAB puts rows and columns first.
_ORDERS = {2: "YX", 3: "YXT", 4: "YXZT"}
#: A smaller table is a list of points or of settings.
_LEAST_SIDE = 5


def find(path: Path) -> list[CineEntry]:
    """One cine an array, the largest first."""
    from scipy.io import whosmat

    try:
        variables = whosmat(path)
    except NotImplementedError:
        raise Unreadable("it is a MATLAB 7.3 file; save it again with -v7") from None
    shapes = {name: shape for name, shape, _ in variables}
    if york.IMAGES in shapes or york.OUTLINES in shapes:
        return [CineEntry.of(york.read(path, shapes), "York data set")]
    arrays = {
        name: shape
        for name, shape, kind in variables
        if kind.startswith(_NUMBERS) and sum(side >= _LEAST_SIDE for side in shape) > 1
    }
    usable = [name for name, shape in arrays.items() if len(_without_ones(shape)) in _ORDERS]
    if not usable:
        held = [f"{name} ({'×'.join(map(str, shape))} {kind})" for name, shape, kind in variables]
        raise Unreadable(
            f"it is a MATLAB file with no array of images, only {first_few(held) or 'a header'}; "
            "save one as a variable of its own, (y, x, time) or (y, x, slice, time)"
        )
    usable.sort(key=lambda name: -np.prod(arrays[name], dtype=float))
    return [_entry(path, name, _without_ones(arrays[name])) for name in usable]


def _without_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    return shape if len(shape) in _ORDERS else tuple(side for side in shape if side > 1)


def _entry(path: Path, name: str, lengths: tuple[int, ...]) -> CineEntry:
    order = _ORDERS[len(lengths)]

    def load() -> Cine:
        from scipy.io import loadmat

        check_size(lengths, 8, lengths[:2])
        stored = loadmat(path, variable_names=[name])[name]
        array, notes = real_pixels(stored.reshape(lengths, order="F"))
        source = grid.Source(path, order=order, names_axes=False)
        return Cine(Axes(order).to_cine(array), source=source, notes=notes)

    return CineEntry(name, Axes(order).cine_shape(lengths), load)
