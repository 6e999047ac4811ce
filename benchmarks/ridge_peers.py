"""What a user would script in place of `track_ridges`. Each returns one-pixel lines."""

import numpy as np
from scipy import ndimage
from skimage.draw import line
from skimage.segmentation import active_contour


def snake(stack, seed, level):
    """scikit-image's active contour, each slice from the last, tuned for each level of noise."""
    sigma, alpha = ((1.5, 0.03), (2.0, 0.01))[level]
    points = np.argwhere(seed[0]).astype(float)
    points = points[np.argsort(np.arctan2(*(points - points.mean(axis=0)).T))]
    points = points[np.linspace(0, len(points), 150, endpoint=False).astype(int)]
    labels = seed > 0
    for image, drawn in zip(stack[1:], labels[1:], strict=True):
        smooth = ndimage.gaussian_filter(image / 255, sigma)
        points = active_contour(
            smooth, points, alpha=alpha, beta=0.3, gamma=0.1, w_line=1, w_edge=0, max_num_iter=100
        )
        corners = np.rint(points).astype(int).clip(0, np.array(image.shape) - 1)
        for start, stop in zip(corners, np.roll(corners, -1, axis=0), strict=True):
            drawn[line(*start, *stop)] = True
    return labels


def hessian_near(stack, seed, level):
    """Hessian crests near the last slice's, with hysteresis, tuned for each level of noise."""
    sigma, reach, low, high, shortest = ((3, 5, 2.0, 4.0, 20), (4, 4, 0.5, 2.5, 10))[level]
    labels = seed > 0
    for z in range(1, len(stack)):
        strength, is_crest, cross = _crests(stack[z], sigma)
        is_crest &= ndimage.distance_transform_edt(~labels[z - 1]) <= reach
        noise = np.sqrt(3) * np.median(np.abs(cross)) / 0.6745
        labels[z] = _hysteresis(strength * is_crest, low * noise, high * noise, shortest)
    return labels


def hessian_dark(stack):
    """Dark Hessian crests of each slice alone, as tuned for the membranes."""
    labels = np.zeros(stack.shape, bool)
    for image, drawn in zip(stack, labels, strict=True):
        strength, is_crest, _ = _crests(-image.astype(np.float32), 4)
        low, high = np.percentile(strength, (70, 90))
        drawn[:] = _hysteresis(strength * is_crest, low, high, 20)
    return labels


def _crests(image, sigma):
    """The stronger curvature, where it is a maximum across the line, and the mixed derivative."""
    yy, xy, xx = (ndimage.gaussian_filter(image, sigma, it) for it in ((2, 0), (1, 1), (0, 2)))
    strength = np.hypot((xx - yy) / 2, xy) - (xx + yy) / 2
    angle = 0.5 * np.arctan2(-2 * xy, yy - xx)
    here, normal = np.indices(strength.shape), np.array([np.sin(angle), np.cos(angle)])
    is_crest = np.ones(strength.shape, bool)
    for side in (-1, 1):
        is_crest &= strength >= ndimage.map_coordinates(strength, here + side * normal, order=1)
    return strength, is_crest, xy


def _hysteresis(strength, low, high, shortest):
    pieces, count = ndimage.label(strength > low, np.ones((3, 3)))
    is_kept = np.bincount(pieces.ravel()) >= shortest
    is_kept &= np.bincount(pieces[strength > high], minlength=count + 1) > 0
    return is_kept[pieces] & (pieces > 0)
