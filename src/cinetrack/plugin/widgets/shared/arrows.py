"""A field of displacements as a layer of arrows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from napari.layers import Vectors

from cinetrack.axes import Axes
from cinetrack.cine import Array
from cinetrack.labels import box_round
from cinetrack.plugin.workspace.layers import placed_like

#: Arrows along the longer side of a plane.
_ACROSS = 20
#: napari looks at every arrow whenever a slider moves, so a long series gets fewer a plane.
_MOST_ARROWS = 300_000


@dataclass(frozen=True, eq=False)
class Arrows:
    """`vectors` (n, 2, 4): where each starts and how far it goes, as (t, z, y, x)."""

    vectors: Array
    gap_px: int

    @classmethod
    def sampled(
        cls, field: Callable[[int, int], Array], frames: int, slices: Sequence[int], covered: Array
    ) -> Self:
        """Of `field(t, z)`, (2, y, x), on a grid over all that is `covered` (y, x), if any is."""
        box = box_round(covered)
        across = min(_ACROSS, math.isqrt(_MOST_ARROWS // (frames * len(slices))) + 1)
        gap = max(math.ceil(max(covered[box].shape) / across), 2)
        y, x = (grid.ravel() for grid in np.mgrid[tuple(slice(s.start, s.stop, gap) for s in box)])
        vectors = np.zeros((frames * len(slices), len(y), 2, 4), np.float32)
        for plane, place in zip(vectors, product(range(frames), slices), strict=True):
            plane[:, 0, :2], plane[:, 0, 2], plane[:, 0, 3] = place, y, x
            plane[:, 1, 2:] = field(*place)[:, y, x].T
        return cls(vectors.reshape(-1, 2, 4), gap)

    @property
    def longest_frame(self) -> int:
        """The frame whose arrows are longest in all."""
        lengths = np.linalg.norm(self.vectors[:, 1], axis=1)
        return int(np.bincount(self.vectors[:, 0, 0].astype(int), lengths).argmax())

    def layer(self, image: Any, axes: Axes, name: str, length: int = 1) -> Any:
        """A layer over `image`, with the arrows `length` times their size."""
        return Vectors(
            axes.from_cine_coordinates(self.vectors),
            name=name,
            length=length,
            edge_color="white",
            edge_width=self.gap_px / 10,
            vector_style="arrow",
            **placed_like(image, axes),
        )
