"""Tracking one slice, and many of them on threads."""

import queue
import threading
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from cinetrack.cine import Cine
from cinetrack.progress import Progress, Steps
from cinetrack.tracking.combining import LabelTrack, combine
from cinetrack.tracking.passes import Job, plan_passes, run_passes
from cinetrack.tracking.structures import Planes, find_groups
from cinetrack.tracking.windows import WorkingView


@dataclass(frozen=True)
class SliceTrack:
    """The anchors of one slice, and the labels tracked from them, in drawing order."""

    planes: Planes
    #: The anchors with what they imply.
    known: Planes
    tracks: list[LabelTrack]

    def is_from(self, planes: Planes) -> bool:
        return planes.keys() == self.planes.keys() and all(
            plane.same_as(self.planes[frame]) for frame, plane in planes.items()
        )


def track_slice(cine: Cine, z: int, planes: Planes, job: Job) -> Generator[float, None, SliceTrack]:
    """Yields the share of the slice just done."""
    groups, known = find_groups(planes)
    tracks: list[LabelTrack] = []
    for group in groups:
        boxes = np.array([structure.box for structure in group])
        box = (*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0))
        frame = min(frame for one in group for frame, loops in one.loops.items() if loops)
        view = WorkingView(cine, z, job.params, max(one.area for one in group), frame, box)
        passes = [plan_passes(structure, view.scale, job) for structure in group]
        for share in run_passes([one for own in passes for one in own], view, job):
            yield share / len(groups)
        done: dict[int, LabelTrack] = {}
        for structure, own in zip(group[::-1], passes[::-1], strict=True):
            cavities = [done[label] for label in structure.cavities]
            done[structure.label] = combine(structure, own, cavities, view.scale, job)
        tracks += reversed(done.values())
    return SliceTrack(planes, known, tracks)


def track_slices(
    cine: Cine, wanted: Mapping[int, Planes], job: Job, threads: int
) -> Steps[dict[int, SliceTrack]]:
    """Track the `wanted` slices. Closing the generator stops each thread at its next window."""
    tracked: dict[int, SliceTrack] = {}

    def shares(z: int) -> Generator[float, None, None]:
        tracked[z] = yield from track_slice(cine, z, wanted[z], job)

    jobs = [shares(z) for z in wanted]
    done, total = 0.0, len(jobs) * job.frame_count
    for share in _in_turn(jobs) if min(threads, len(jobs)) <= 1 else _on_threads(jobs, threads):
        done += share * job.frame_count
        yield Progress(min(round(done), total), total, "Tracking")
    return tracked


def _in_turn(jobs: list[Generator[float, None, None]]) -> Generator[float, None, None]:
    for job in jobs:
        yield from job


def _on_threads(
    jobs: list[Generator[float, None, None]], threads: int
) -> Generator[float, None, None]:
    news: queue.SimpleQueue[float | None] = queue.SimpleQueue()
    stopped = threading.Event()

    def run(job: Generator[float, None, None]) -> None:
        try:
            while not stopped.is_set() and (share := next(job, None)) is not None:
                news.put(share)
        finally:
            news.put(None)

    with ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(run, job) for job in jobs]
        try:
            for _ in futures:
                yield from iter(news.get, None)
        finally:
            stopped.set()
    for future in futures:
        future.result()
