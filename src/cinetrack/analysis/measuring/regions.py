"""Area, centroid and mean intensity of every label on every plane, in any time series."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cinetrack.analysis.table import Table
from cinetrack.cine import Array, Geometry
from cinetrack.labels import label_frame
from cinetrack.progress import Progress, ProgressCallback

_REGION = np.dtype(
    [
        ("label", np.uint64),
        ("z", np.intp),
        ("frame", np.intp),
        ("pixels", np.intp),
        ("y", float),
        ("x", float),
        ("intensity", float),
        ("on_edge", bool),
    ]
)


@dataclass(frozen=True, eq=False)
class Regions:
    """One record for each label on each plane where it is, sorted by label, slice and frame."""

    records: Array
    geometry: Geometry
    #: As in a `TrackResult`.
    shares: Mapping[int, Array]
    #: By how many frames each slice that is out of step is late.
    lags: Mapping[int, int] = field(default_factory=dict)

    @property
    def label_numbers(self) -> list[int]:
        return list(np.unique(self.records["label"]).tolist())

    @property
    def pixel(self) -> tuple[float, float]:
        return self.geometry.pixel

    def of(self, label: int) -> Array:
        """The records of one label."""
        start, stop = (
            np.searchsorted(self.records["label"], np.uint64(label), side)
            for side in ("left", "right")
        )
        return self.records[start:stop]

    def pixels(self, label: int) -> Array:
        """How many pixels `label` has on each plane, (t, z), with all slices in step."""
        records = self.of(label)
        counts = np.zeros(self.geometry.shape[:2], np.intp)
        counts[records["frame"], records["z"]] = records["pixels"]
        return self._in_step(counts)

    def counted(self, label: int) -> Array:
        """The same, with each plane by its share."""
        shares = self._in_step(self.shares[label]) if label in self.shares else None
        return counted_pixels(self.pixels(label), shares)

    def _in_step(self, values: Array) -> Array:
        """`values` (t, z), with each late slice's moved forward."""
        values = values.copy()
        for z, lag in self.lags.items():
            values[:, z] = np.roll(values[:, z], -lag)
        return values

    def own_frames(self, frames: Any, z: int) -> Any:
        """On which frames slice `z` shows the phases of `frames`."""
        return (frames + self.lags.get(z, 0)) % self.geometry.shape[0]

    def volume(self, labels: Any, frame: int) -> Array:
        """The `labels` (z, y, x) at the phase of `frame`."""
        volume = label_frame(labels, frame)
        if self.lags:
            volume = volume.copy()
        for z in self.lags:
            volume[z] = labels[self.own_frames(frame, z), z]
        return volume

    def fullest_frame(self) -> int:
        """The frame with the most outlines and, of those, the most labelled pixels."""
        frames = self.records["frame"]
        outlines, pixels = np.bincount(frames), np.bincount(frames, self.records["pixels"])
        return int(np.lexsort((pixels, outlines))[-1])

    def table(self) -> Table:
        """Columns in ms and mm are there only if the cine has a frame time or a spacing."""
        records = self.records
        columns = {"label": records["label"], "slice": records["z"], "frame": records["frame"]}
        if (times := self.geometry.times_ms) is not None:
            columns["time_ms"] = times[records["frame"]]
        columns["area_px"] = records["pixels"]
        columns["centroid_y_px"], columns["centroid_x_px"] = records["y"], records["x"]
        if self.geometry.spacing_mm is not None:
            _, row_mm, column_mm = self.geometry.spacing_mm
            columns["area_mm2"] = records["pixels"] * row_mm * column_mm
            columns["centroid_y_mm"] = records["y"] * row_mm
            columns["centroid_x_mm"] = records["x"] * column_mm
        columns["mean_intensity"] = records["intensity"]
        if self.shares:
            places = records[["label", "frame", "z"]].tolist()
            shares = (self.shares[k][t, z] if k in self.shares else 1 for k, t, z in places)
            columns["share"] = np.fromiter(shares, float).round(4)
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return Table(tuple(columns), list(rows))


def find_regions(
    labels: Any,
    images: Any,
    geometry: Geometry,
    shares: Mapping[int, Array],
    progress: ProgressCallback,
) -> Regions:
    """Go through (t, z, y, x) `labels` and, unless they are None, the `images` under them."""
    found = [np.empty(0, _REGION)]
    for frame in range(labels.shape[0]):
        progress(Progress(frame, labels.shape[0], "Measuring"))
        volume = label_frame(labels, frame)
        drawn = np.flatnonzero(volume.any(axis=(1, 2)))
        loaded = None
        if images is not None and drawn.size:
            # One read a frame: each read of a lazy array has a fixed cost.
            loaded = np.asarray(images[frame, drawn[0] : drawn[-1] + 1])
        for z in drawn:
            records = _plane_records(volume[z], None if loaded is None else loaded[z - drawn[0]])
            records["frame"], records["z"] = frame, z
            found.append(records)
    records = np.concatenate(found)
    order = np.lexsort((records["frame"], records["z"], records["label"]))
    return Regions(records[order], geometry, shares)


def _plane_records(plane: Array, image: Array | None) -> Array:
    # scikit-image's region properties take three times as long on a plane of 2,000 cells.
    rows, columns = plane.shape
    y, x = np.divmod(np.flatnonzero(plane != 0), columns)
    drawn = plane[y, x]
    numbers = np.unique(drawn)
    region = np.searchsorted(numbers, drawn)
    records = np.zeros(len(numbers), _REGION)
    records["label"] = numbers
    records["pixels"] = pixels = np.bincount(region)
    records["y"], records["x"] = np.bincount(region, y) / pixels, np.bincount(region, x) / pixels
    records["on_edge"][region[(y == 0) | (y == rows - 1) | (x == 0) | (x == columns - 1)]] = True
    records["intensity"] = np.nan if image is None else _finite_means(image[y, x], region)
    return records


def _finite_means(values: Array, region: Array) -> Array:
    """The mean of each region's finite values; that of a colour pixel is its channels' mean."""
    with np.errstate(invalid="ignore"):
        grey = values.mean(axis=1, dtype=float) if values.ndim == 2 else values.astype(float)
        finite = np.isfinite(grey)
        means: Array = np.bincount(region, np.where(finite, grey, 0)) / np.bincount(region, finite)
    return means


def counted_pixels(pixels: Array, shares: Array | None) -> Array:
    """A label's `pixels` (t, z), each plane by its share.

    Where a share is too small to be drawn, the outline's size is that of the frames either side,
    or, on a slice that never has one, that of the slice beside it.
    """
    counted = pixels.astype(float)
    if shares is None:
        return counted
    frames = np.arange(len(pixels))
    for z in np.flatnonzero((shares < 1).any(axis=0) & pixels.any(axis=0)):
        drawn = pixels[:, z] > 0
        between = np.interp(frames, frames[drawn], pixels[drawn, z], period=len(frames))
        counted[:, z] = shares[:, z] * np.where(shares[:, z] > 0.5, pixels[:, z], between)
    beside = np.pad(counted, ((0, 0), (1, 1)))
    for z in np.flatnonzero((shares <= 0.5).all(axis=0) & ~pixels.any(axis=0)):
        counted[:, z] = shares[:, z] * np.maximum(beside[:, z], beside[:, z + 2])
    return counted
