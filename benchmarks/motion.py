"""`cinetrack.register` beside chained optical flow: known motion, ACDC's walls, drift and speed."""

import time
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import ndimage
from skimage.transform import downscale_local_mean

import cinetrack
from benchmarks import cases, peers
from benchmarks.known_motion import SYSTOLE, known_motion
from benchmarks.report import print_table
from cinetrack.labels import box_round

PARTS = {"fitted": False, "held out": True}
BEATS = 8
VIDEO_FRAMES = (5, 10, 20)


def ours(case, z, result=None):
    """Like every method here, it gives a function from a frame to its displacement (2, y, x)."""
    one = cinetrack.Cine(case.cine.data[:, z]) if result is None else case.cine
    motion = cinetrack.register(one, result, threads=1)
    return partial(motion.displacement, z=0 if result is None else z)


def chained(flow, case, z):
    """Flow from each frame to the next, composed."""
    images = case.cine.data[:, z].astype(np.float32)
    images = np.clip(images / np.float32(np.percentile(images, 99.5)), 0, 1)
    grid = peers._grid(images.shape[1:])
    moves = [np.zeros_like(grid)]
    for before, after in pairwise(images):
        moves.append(moves[-1] + peers._remap(flow(after, before), grid + moves[-1]))
    return lambda frame: moves[frame].transpose(2, 0, 1)[::-1]


def run(data_dir):
    patients = cases.acdc(data_dir)
    _known([known_motion(patient, seed) for seed, patient in enumerate(patients)])
    _walls(patients)
    _drift(cases.york(data_dir)[::4])
    _videos(cases.davis(data_dir))
    _speed(data_dir, patients)


def _tracked(case):
    return cinetrack.track(case.cine, case.seed, threads=1)


def _known(hearts):
    def row(name, method):
        errors = []
        for heart in hearts:
            field = method(heart.case)(SYSTOLE)
            moves = [ndimage.map_coordinates(axis, heart.start.T, order=1) for axis in field]
            errors.append(heart.errors(heart.start + np.transpose(moves)))
        held_out = np.array([heart.case.held_out for heart in hearts])
        return [name, *np.ravel([np.array(errors)[held_out == h].mean(0) for h in PARTS.values()])]

    methods = {
        "register": partial(ours, z=0),
        "register, with a result": lambda case: ours(case, 0, _tracked(case)),
        "Farneback": partial(chained, peers.farneback, z=0),
        "DIS": partial(chained, peers.dis, z=0),
    }
    columns = [f"{what}, {part}" for part in PARTS for what in ("px", "strain points")]
    print_table(["known motion", *columns], (row(*pair) for pair in methods.items()))


def _walls(patients):
    """The share of the anchor's wall that lands in each wall at end systole, and folded pixels."""
    results = [_tracked(patient) for patient in patients]

    def shares(patient, result, method):
        frame, landed, folded = patient.end_systole, [], 0
        for z, field in enumerate(method(patient, result)):
            moves, wall = field(frame), patient.truth[0, z] == cases.MYOCARDIUM
            places = np.argwhere(wall).T + moves[:, wall]
            landed.append(
                [
                    ndimage.map_coordinates(labels[frame, z], places, order=0) == cases.MYOCARDIUM
                    for labels in (result.labels, patient.truth)
                ]
            )
            folded += sum((_jacobian(field(t)) <= 0).sum() for t in range(len(patient.truth)))
        return [*np.hstack(landed).mean(axis=1), folded]

    def row(name, method):
        scores = np.array([shares(*pair, method) for pair in zip(patients, results, strict=True)])
        held_out = np.array([patient.held_out for patient in patients])
        means = [scores[held_out == h, :2].mean(axis=0) for h in PARTS.values()]
        return [name, *np.ravel(means), int(scores[:, 2].sum())]

    def by_slice(method):
        return lambda case, _: [method(case, z) for z in range(case.cine.shape[1])]

    def with_result(case, result):
        motion = cinetrack.register(case.cine, result, threads=1)
        return [partial(motion.displacement, z=z) for z in range(case.cine.shape[1])]

    methods = {
        "register, with a result": with_result,
        "register": by_slice(ours),
        "Farneback": by_slice(partial(chained, peers.farneback)),
    }
    columns = [f"{whose}, {part}" for part in PARTS for whose in ("tracked", "clinician's")]
    print_table(["ACDC wall", *columns, "folded"], (row(*pair) for pair in methods.items()))


def _jacobian(field):
    (yy, yx), (xy, xx) = np.gradient(field[0]), np.gradient(field[1])
    return (1 + yy) * (1 + xx) - yx * xy


def _drift(slices):
    """Each beat's first frame is the reference, shifted by breathing, so its motion is known."""
    random, series = np.random.default_rng(0), []
    for case in slices:
        lengths = random.integers(18, 21, BEATS)
        phases = np.concatenate([np.arange(length) for length in lengths])
        shifts = np.rint(4 * np.sin(np.arange(len(phases)) / 14)).astype(int)
        box = box_round(case.truth[0, 0] > 0, 32)
        frames = np.array(
            [np.roll(case.cine.data[t, 0], s, 0)[box] for t, s in zip(phases, shifts, strict=True)]
        )
        noisy = cases.Case(cinetrack.Cine(frames + random.normal(0, 4, frames.shape)), None)
        heart = ndimage.binary_dilation(case.truth[0, 0][box], iterations=6)
        series.append((noisy, heart, np.flatnonzero(phases == 0)[1:], shifts))

    def row(name, method):
        errors = []
        for case, heart, starts, shifts in series:
            field = method(case, 0)
            errors.append(
                [np.hypot(*(field(t) - [[[shifts[t]]], [[0]]]))[heart].mean() for t in starts]
            )
        return [name, *np.mean(errors, axis=0)]

    methods = {"register": ours, "Farneback": partial(chained, peers.farneback)}
    header = ["px after beat", *map(str, range(1, BEATS))]
    print_table(header, (row(*pair) for pair in methods.items()))


def _videos(videos):
    """The share of the first mask that lands in the mask of a later frame, at half size."""

    def landed(case, method):
        colours = case.cine.data[: VIDEO_FRAMES[-1] + 1].astype(np.float32)
        cine = cinetrack.Cine(downscale_local_mean(colours, (1, 1, 2, 2, 1)))
        masks = case.truth[: len(colours), :, ::2, ::2]
        field, inside = method(cine, masks), masks[0, 0] > 0
        places = {t: np.argwhere(inside).T + field(t)[:, inside] for t in VIDEO_FRAMES}
        return np.mean([ndimage.map_coordinates(masks[t, 0], places[t], order=0) for t in places])

    methods = {
        "register, with the masks": lambda cine, masks: (
            cinetrack.register(cine, cinetrack.Case.drawn(masks, cine.geometry)).displacement
        ),
        "register": lambda cine, _: cinetrack.register(cine).displacement,
        "Farneback": lambda cine, _: chained(
            peers.farneback, cases.Case(cinetrack.Cine(cine.data.mean(axis=-1)), None), 0
        ),
    }
    shares = {
        name: [landed(case, one) for case in videos.values()] for name, one in methods.items()
    }
    print_table(["DAVIS", *videos, "mean"], ([name, *s, np.mean(s)] for name, s in shares.items()))


def _speed(data_dir, patients):
    def seconds(method, some):
        start = time.process_time()
        for case in some:
            for z in range(case.cine.shape[1]):
                method(case, z)
        return time.process_time() - start

    def row(name, some):
        planes, farneback = sum(case.planes for case in some), partial(chained, peers.farneback)
        own, peer = (min(seconds(method, some) for _ in range(2)) for method in (ours, farneback))
        return [name, 1000 * own / planes, 1000 * peer / planes, peer / own]

    kinds = {"ACDC": patients[:4]}
    for kind in ("speech", "cells", "echo"):
        files = sorted((data_dir / "sequences" / kind).glob("*.npz"))
        kinds[kind] = [cases.Case(cinetrack.Cine(np.load(file)["frames"]), None) for file in files]
    header = ["CPU ms a frame", "register", "Farneback", "ratio"]
    print_table(header, (row(*pair) for pair in kinds.items()))
