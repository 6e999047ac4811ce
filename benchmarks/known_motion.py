"""A real slice of a heart, moved by a formula: it contracts, twists, and has one weak side."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

import cinetrack
from benchmarks.cases import LEFT_VENTRICLE, MYOCARDIUM, Case

FRAMES, SLICE, POINTS, SECTORS = 20, 2, 60, 6
SYSTOLE = FRAMES // 2


@dataclass
class KnownMotion:
    case: Case
    #: Mid-wall points (n, 2) as (y, x), on frame 0 and at end systole.
    start: np.ndarray
    end: np.ndarray

    def errors(self, found):
        """Of the points' places, in px, and of the sectors' circumferential strain, in points."""
        strain = (_sector_lengths(found) - _sector_lengths(self.end)) / _sector_lengths(self.start)
        return np.hypot(*(found - self.end).T).mean(), 100 * np.abs(strain).mean()


def known_motion(patient, seed):
    random = np.random.default_rng(seed)
    image, labels = patient.cine.data[0, SLICE].astype(float), patient.truth[0, SLICE]
    cavity = labels == LEFT_VENTRICLE
    centre = np.argwhere(cavity).mean(axis=0) @ [1j, 1]
    inner, outer = np.sqrt([cavity.sum() / np.pi, (cavity | (labels == MYOCARDIUM)).sum() / np.pi])
    weak = random.uniform(0, 2 * np.pi)

    def move(points, frame):
        """Points are x + iy about the centre."""
        squeeze, angle = np.sin(np.pi * frame / FRAMES) ** 2, np.angle(points)
        radius = np.maximum(abs(points), 0.85 * inner)
        squeeze = squeeze * np.exp(-((np.maximum(radius - outer, 0) / 12) ** 2))
        vigour = 1 - 0.8 * np.exp(2 * (np.cos(angle - weak) - 1))
        shrunk = np.sqrt(radius**2 - 0.55 * squeeze * inner**2 * vigour)
        return points * (shrunk / radius * np.exp(0.1j * squeeze) - 1)

    rows, columns = np.indices(image.shape)
    grid, frames = columns + 1j * rows - centre, []
    for frame in range(FRAMES):
        source = grid
        for _ in range(30):
            source = source + 0.7 * (grid - source - move(source, frame))
        places = [(source + centre).imag, (source + centre).real]
        noise = random.normal(0, 0.04 * np.median(image[cavity]), (2, *image.shape))
        clean = ndimage.map_coordinates(image, places, mode="nearest")
        frames.append(np.hypot(clean + noise[0], noise[1]))
    truth = np.zeros((FRAMES, 1, *image.shape), np.uint8)
    truth[0, 0] = labels
    ring = (inner + outer) / 2 * np.exp(2j * np.pi * np.arange(POINTS) / POINTS)
    places = centre + ring, centre + ring + move(ring, SYSTOLE)
    start, end = (np.c_[place.imag, place.real] for place in places)
    cine = cinetrack.Cine(np.array(frames, np.float32))
    return KnownMotion(Case(cine, truth, patient.held_out), start, end)


def _sector_lengths(points):
    return np.hypot(*(np.roll(points, -1, axis=0) - points).T).reshape(SECTORS, -1).sum(axis=1)
