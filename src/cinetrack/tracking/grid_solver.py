"""Eq. 16 minimised on the pixels of a narrow band, as the paper does it."""

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array
from cinetrack.tracking.kernels import state
from cinetrack.tracking.kernels.colours import local_log_odds
from cinetrack.tracking.kernels.front import evenly_spaced, zero_line
from cinetrack.tracking.kernels.level_set import flow_step, level_set_steps, signed_distance
from cinetrack.tracking.params import TrackParams

X = dict(reach=3,stride=3,h=.06,fall=.3,eps=.01,cnt=.5,dt=2.,bins=16,sm=.6,floor=.02,clip=3.,bias=0.,gw=1.,grow=2.)

class GridSolver:
    def __init__(self, image, front, starts, params, settings):
        self._params, self._settings = params, settings
        inside = self._level_set(front[:2], starts, image)[0] > 0
        self._anchor = _histograms(_bins(image), inside, len(image))

    def _level_set(self, points, starts, image):
        return signed_distance(points, starts, *image.shape[1:], np.float32(self._params.band_px))

    def observe(self, front, starts, before, after, first_guess):
        params = self._params
        carried, nearest = self._level_set(front[:2], starts, after)
        predicted = self._level_set(front[state.PREDICTED : state.PREDICTED + 2], starts, after)[0]
        pixels = np.nonzero(np.abs(carried) < params.band_px - 1e-3)
        band = np.array(pixels)
        bins = _bins(after)
        h = _histograms(bins, carried > 0, len(after))
        h += params.anchor_memory * (self._anchor - h)
        h += X['floor'] / h.shape[1]
        log_odds = X['gw']*np.clip(np.log(h[0] / h[1]), -X['clip'], X['clip']).astype(np.float32)[bins[pixels]] + np.float32(X['bias'])
        if params.local_weight:
            motion = front[state.MOTION : state.MOTION + 2]
            inside = (self._level_set(front[:2] - motion, starts, before)[0] > 0).astype(np.float32)
            origins = np.rint(band - motion[:, nearest[pixels]]).astype(np.int64)
            P = np.array([X[k] for k in 'reach stride h fall eps cnt'.split()], np.float32)
            log_odds += params.local_weight * local_log_odds(np.ascontiguousarray(after[:, *pixels]), np.ascontiguousarray(origins), before, inside, P)
        stiffness = _stiffness(after, band, params.edge_contrast)
        level_set, flow, warped = carried.copy(), first_guess.copy(), carried[pixels]
        rounds = max(params.flow_updates, 1)
        dt = np.float32(X['dt'])
        for _ in range(rounds):
            level_set_steps(level_set, warped, predicted[pixels], log_odds, stiffness, band, dt, -(-params.level_set_steps // rounds), self._settings)
            if params.flow_updates:
                flow_step(flow, flow - first_guess, before, after, level_set, carried, band, np.float32(5), self._settings)
                warped = ndimage.map_coordinates(carried, band - (flow - first_guess)[:, *pixels], order=1, mode="nearest")
        points, new_starts = zero_line(level_set)
        if not points.size:
            return front, starts, 0.0
        points, new_starts = evenly_spaced(points, new_starts)
        at = tuple(np.clip(np.rint(points).astype(int), 0, np.array(carried.shape)[:, None] - 1))
        owner = nearest[at]
        new = np.ascontiguousarray(front[:, owner])
        new[:2] = points
        new[state.MOTION : state.MOTION + 2] += (flow - first_guess)[:, *at]
        return new, new_starts, 1.0


def _bins(image):
    count = int(X['bins']) if len(image) > 1 else 48
    index = np.zeros(image.shape[1:], np.int32)
    for channel in image:
        index = index * count + (channel * count).astype(np.int32).clip(0, count - 1)
    return index


def _histograms(bins, inside, channels):
    count = int(X['bins']) if channels > 1 else 48
    size = count**channels
    h = np.bincount((bins + size * ~inside).ravel(), minlength=2 * size).reshape(2, *[count] * channels).astype(np.float32)
    h = ndimage.gaussian_filter(h, (0, *[X['sm']] * channels)).reshape(2, -1)
    return h / (h.sum(axis=1, keepdims=True) + 1e-9)


def _stiffness(image, band, contrast):
    if contrast is None:
        return np.ones((4, band.shape[1]), np.float32)
    last = np.array(image.shape[1:])[:, None] - 1
    here = image[:, *band]
    steps = [((image[:, *np.clip(band + np.array(d)[:, None], 0, last)] - here) ** 2).mean(axis=0) for d in ((-1, 0), (1, 0), (0, -1), (0, 1))]
    return 1 / (1 + np.array(steps) / contrast**2)
