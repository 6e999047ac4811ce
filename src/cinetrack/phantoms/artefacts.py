"""The generated heart with the flow artefact of a real cine, on which the dynamic prior counts."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array
from cinetrack.heart import LEFT_VENTRICLE, RIGHT_VENTRICLE
from cinetrack.phantoms.heart import Phantom, beating_heart

#: Flow does no harm under this share of its greatest speed.
_STEADY = 0.6
#: How far the blood's phase scatters at the greatest speed. The ghosts are strong, but the wall
#: shows through them. Much more, and SRS loses whole outlines, which leaves nothing to compare.
SCATTER_RAD = 1.0


def heart_with_artefacts(*, random_seed: int = 0) -> Phantom:
    """`beating_heart`, with the blood ghosted while it flows fast: in ejection and early filling.

    `random_seed` chooses the texture, the noise and the ghosts.
    """
    heart, rng = beating_heart(random_seed=random_seed), np.random.default_rng(random_seed)
    volumes = heart.volumes_ml[LEFT_VENTRICLE]
    speed = abs(np.roll(volumes, -1) - np.roll(volumes, 1))
    scatter = SCATTER_RAD * speed / speed.max()
    pixels = heart.cine.data.copy()
    for frame in np.flatnonzero(speed > _STEADY * speed.max()):
        for plane, labels in zip(pixels[frame], heart.truth[frame], strict=True):
            blood = np.isin(labels, (LEFT_VENTRICLE, RIGHT_VENTRICLE))
            plane[...] = np.rint(ghosted(plane, blood, scatter[frame], rng))
    return replace(heart, cine=replace(heart.cine, data=pixels))


def ghosted(image: Array, blood: Array, scatter_rad: float, rng: np.random.Generator) -> Array:
    """A (y, x) `image` as it is scanned when the phase of its `blood` differs from line to line.

    The blood loses signal, which is smeared up and down the image, along the phase encoding.
    """
    moving = image * ndimage.gaussian_filter(blood.astype(float), 1)
    phases = rng.normal(0, scatter_rad, len(image))
    lines = np.fft.fft(moving, axis=0) * np.exp(1j * phases)[:, None]
    return np.asarray(abs(image - moving + np.fft.ifft(lines, axis=0)))
