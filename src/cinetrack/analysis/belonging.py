"""Whether outlines belong to the images that they are put with."""

from itertools import product
from typing import Any

import numpy as np

from cinetrack.cine import Array, Cine, standardised
from cinetrack.errors import CinetrackError
from cinetrack.labels import box_round, label_frame, labels_in, spread, widened
from cinetrack.notes import Note
from cinetrack.tracking.heartbeat import judge_rhythm
from cinetrack.tracking.result import TrackResult

#: Outlines that fit lie on edges this many times as strong as those beside them. Set on ACDC, York
#: and Sunnybrook, whose outlines give 1.52 or more on their own images, and 1.40 at most on others.
#: A lone label may have few edges to lie on, as an epicardium has, so little is asked of it.
LEAST_FIT, LEAST_FIT_OF_ONE_LABEL = 1.45, 1.05
#: A label has a say in its frame if it fits some frame this well. It leaves the first frame if that
#: fits by under this share of the best. Set on ACDC, York and Sunnybrook, at both phases.
CLEAR_FIT, WORSE_FIT = 0.4, 0.86
#: Frames within this share of the beat of the first are much like it.
SAME_PHASE = 0.15
_BESIDE_PX, _SHIFT_PX, _STRETCH_PX = 3, 5, 12
_SHIFTS = np.array(list(product((0, -_SHIFT_PX, _SHIFT_PX), repeat=2)))
#: A reader may keep to one side of an edge all the way round. One of Sunnybrook's is 2 px outside.
_INSETS_PX = np.arange(-1, 3)
_MOST_FRAMES, _MOST_SLICES, _MOST_LABELS, _MOST_STRETCHES = 4, 6, 8, 200

MISFIT = Note(
    "The outlines do not follow the edges of these images. Check that they were made on them.",
    "misfit",
)


def other_images(name: str) -> CinetrackError:
    """The refusal of outlines, called `name`, that are put with images not their own."""
    return CinetrackError(
        f"{name} was made on other images: their pixels differ from this cine's. Give it its own "
        "images. To use it as a mere drawing on these, take its labels without their record."
    )


def check_images(result: TrackResult, cine: Cine, name: str = "The result") -> tuple[Note, ...]:
    """Refuse images that are not the result's. Where it does not know its own, judge by the fit."""
    if result.images_digest is None:
        return (MISFIT,) if is_misfit(result.labels, cine) else ()
    if result.images_digest != cine.digest():
        raise other_images(name)
    return ()


def is_misfit(labels: Any, cine: Cine) -> bool:
    """Whether the edges along the outlines are hardly stronger than those a few pixels away.

    Without outlines or without edges there is no evidence, and so no misfit.
    """
    by_label: dict[int, list[Array]] = {}
    for frame in spread(np.flatnonzero([np.any(volume) for volume in labels]), _MOST_FRAMES):
        volume = label_frame(labels, frame)
        for z in spread(np.flatnonzero(volume.any(axis=(1, 2))), _MOST_SLICES):
            box = box_round(volume[z], margin=2 * _SHIFT_PX)
            image = np.asarray(cine.data[frame, z, *box], float)
            grey = image.mean(axis=-1) if cine.is_colour else image
            slopes, plane = _slopes(np.where(np.isfinite(grey), grey, 0)), volume[z][box]
            for label in sorted(labels_in(plane))[:_MOST_LABELS]:
                by_label.setdefault(label, []).append(_edge_strengths(plane == label, slopes))
    best = (np.sum(own, axis=0).max(axis=0) for own in by_label.values())
    strengths = sum(best, np.zeros(len(_SHIFTS)))
    least = LEAST_FIT if len(by_label) > 1 else LEAST_FIT_OF_ONE_LABEL
    return bool(strengths[0] < least * strengths[1:].mean())


def frame_that_fits(volume: Array, cine: Cine) -> int:
    """The frame of the labels `volume` (z, y, x): 0, unless they fit another phase of a heart.

    A label's fit is its correlation with the grey levels near its outline.
    """
    fits: dict[int, list[Array]] = {}
    for z in spread(np.flatnonzero(volume.any(axis=(1, 2))), _MOST_SLICES):
        box = box_round(volume[z], margin=_BESIDE_PX)
        images = np.nan_to_num(np.asarray(cine.data[:, z, *box], np.float32), posinf=0, neginf=0)
        greys = images.mean(axis=-1) if cine.is_colour else images
        for label in sorted(labels_in(volume[z]))[:_MOST_LABELS]:
            mask = volume[z][box] == label
            if (band := widened(mask, _BESIDE_PX) & widened(~mask, _BESIDE_PX)).any():
                fit = standardised(greys[:, band]) @ standardised(mask[band])
                fits.setdefault(label, []).append(np.r_[np.abs(fit), 1] * band.sum())
    sums = (np.sum(own, axis=0) for own in fits.values())
    clear = [own[:-1] for own in sums if own[:-1].max() > CLEAR_FIT * own[-1]]
    fit = np.sum(clear, axis=0) if clear else np.zeros(1)
    best = int(fit.argmax())
    is_far = min(best, len(fit) - best) > SAME_PHASE * len(fit)
    is_clear = is_far and fit[0] < WORSE_FIT * fit[best]
    # In another series a later frame may merely show the same object more clearly.
    return best if is_clear and judge_rhythm(cine, best, volume).is_heart else 0


def _edge_strengths(mask: Array, slopes: Array) -> Array:
    """The image's `slopes` across the outline, summed: (each of the insets, each of the shifts)."""
    normals = _slopes(mask * 1.0)
    on_outline = np.argwhere(normals.any(axis=0))
    stretches = (on_outline // _STRETCH_PX) @ [mask.shape[1], 1]
    # One label may mark a thousand cells, and a sample of their outlines says as much.
    sampled = spread(np.unique(stretches), _MOST_STRETCHES)
    is_sampled = np.isin(stretches, sampled)
    on_outline, stretches = on_outline[is_sampled], stretches[is_sampled]
    inward = normals[:, *on_outline.T].T
    insets = np.rint(_INSETS_PX[:, None, None] * inward / np.hypot(*inward.T)[:, None]).astype(int)
    places = on_outline + insets[:, None] + _SHIFTS[:, None]
    y, x = np.moveaxis(np.clip(places, 0, np.subtract(mask.shape, 1)), -1, 0)
    across = slopes[0, y, x] * inward[:, 0] + slopes[1, y, x] * inward[:, 1]
    # Within a stretch the slopes keep their signs, so that speckle and noise cancel.
    return np.asarray(np.abs(across @ (stretches[:, None] == sampled)).sum(axis=-1))


def _slopes(image: Array) -> Array:
    """Sobel's, along y and x. Importing scipy for it would slow every `cinetrack track`."""
    down, across = np.gradient(np.pad(image, 1, "edge"))
    down = down[1:-1, :-2] + 2 * down[1:-1, 1:-1] + down[1:-1, 2:]
    return np.array([down, across[:-2, 1:-1] + 2 * across[1:-1, 1:-1] + across[2:, 1:-1]])
