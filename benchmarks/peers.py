"""What a user would script instead: optical flow that carries the anchor from frame to frame.

Each flow takes two frames scaled from 0 to 1, and gives for each pixel of the second where it
was in the first, as (y, x, 2) offsets in the order x, y.
"""

import cv2
import numpy as np
from scipy import ndimage

cv2.setNumThreads(1)
MARGIN_PX = 16


def _bytes(image):
    return (255 * image).astype(np.uint8)


def no_motion(before, _after):
    return np.zeros((*before.shape, 2), np.float32)


def farneback(before, after):
    return cv2.calcOpticalFlowFarneback(
        _bytes(after), _bytes(before), None, 0.5, 3, 9, 3, 5, 1.1, 0
    )


def dis(before, after):
    solver = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    solver.setFinestScale(0)
    solver.setVariationalRefinementAlpha(5)
    return solver.calc(_bytes(after), _bytes(before), None)


def demons(before, after):
    import SimpleITK as sitk

    solver = sitk.FastSymmetricForcesDemonsRegistrationFilter()
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    solver.SetNumberOfIterations(30)
    solver.SetStandardDeviations(1.2)
    field = solver.Execute(sitk.GetImageFromArray(after), sitk.GetImageFromArray(before))
    return sitk.GetArrayFromImage(field).astype(np.float32)


def tv_l1(before, after):
    from skimage.registration import optical_flow_tvl1

    return np.dstack(optical_flow_tvl1(after, before, attachment=50)[::-1])


def _remap(values, where):
    return cv2.remap(values, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _grid(shape):
    return np.dstack(np.indices(shape, np.float32)[::-1])


def box_round(anchor):
    (sides,) = ndimage.find_objects(np.sign(anchor))
    return tuple(slice(max(side.start - MARGIN_PX, 0), side.stop + MARGIN_PX) for side in sides)


def _distances(anchor):
    """The labels of `anchor`, and their signed distances (y, x, labels)."""
    numbers, away = np.unique(anchor[anchor > 0]), ndimage.distance_transform_edt
    distances = [away(anchor == k) - away(anchor != k) for k in numbers]
    return numbers, np.dstack(distances).astype(np.float32)


def chained(flow, case, box=(slice(None), slice(None))):
    """Carry each label's signed distance forward and backward from the anchor, within `box`."""
    labels, images = case.seed, case.cine.data[:, 0, *box]
    if case.cine.is_colour:
        images = np.array([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in images])
    images = images - np.float32(images.min())
    images = np.clip(images / np.float32(np.percentile(images, 99.5)), 0, 1)
    (numbers, distances), grid = _distances(labels[case.start, 0][box]), _grid(images.shape[1:])
    for direction, end in ((1, len(images)), (-1, -1)):
        back = np.zeros_like(grid)
        for frame in range(case.start + direction, end, direction):
            offsets = flow(images[frame - direction], images[frame])
            back = offsets + _remap(back, grid + offsets)
            depth = np.atleast_3d(_remap(distances, grid + back))
            labels[frame, 0][box] = np.where(
                depth.max(axis=2) > 0, numbers[depth.argmax(axis=2)], 0
            )
    return labels


def farneback_on_box(case):
    return chained(farneback, case, box_round(case.truth[case.start, 0]))


def two_way(flow, case):
    """Carry each label's signed distance both ways round the cycle, and blend linearly."""
    labels, count = case.seed, len(case.truth)
    for z in np.flatnonzero(labels[0].any(axis=(1, 2))):
        box = box_round(labels[0, z])
        images, anchor = case.cine.data[:, z, *box].astype(np.float32), labels[0, z][box]
        images = np.clip(images / np.float32(np.percentile(images, 99.5)), 0, 1)
        numbers, distances = _distances(anchor)
        grid, blended = _grid(anchor.shape), np.zeros((count, *distances.shape), np.float32)
        for direction in (1, -1):
            back = np.zeros_like(grid)
            for step in range(1, count):
                frame = direction * step % count
                offsets = flow(images[(frame - direction) % count], images[frame])
                back = offsets + _remap(back, grid + offsets)
                blended[frame] += (1 - step / count) * np.atleast_3d(_remap(distances, grid + back))
        labels[1:, z, *box] = np.where(
            blended[1:].max(axis=3) > 0, numbers[blended[1:].argmax(axis=3)], 0
        )
    return labels


def dis_grabcut(case):
    """DIS flow carries the mask, and one GrabCut iteration redraws a 9 px band round its edge."""
    frames, labels = case.cine.data[:, 0], case.seed
    solver = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    grid, band = _grid(frames.shape[1:3]), np.ones((9, 9), np.uint8)
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    for t in range(1, len(frames)):
        carried = _remap(
            labels[t - 1, 0].astype(np.float32), grid + solver.calc(greys[t], greys[t - 1], None)
        )
        mask = labels[t, 0] = (carried > 0.5).astype(np.uint8)
        core, reach = cv2.erode(mask, band), cv2.dilate(mask, band)
        if not core.any():
            continue
        hints = np.select(
            [core > 0, mask > 0, reach > 0], [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD], cv2.GC_BGD
        )
        x, y, width, height = cv2.boundingRect(reach)
        box = np.s_[
            max(y - MARGIN_PX, 0) : y + height + MARGIN_PX,
            max(x - MARGIN_PX, 0) : x + width + MARGIN_PX,
        ]
        cut = hints[box].astype(np.uint8)
        cv2.grabCut(
            frames[t][box].copy(),
            cut,
            None,
            np.zeros((1, 65)),
            np.zeros((1, 65)),
            1,
            cv2.GC_INIT_WITH_MASK,
        )
        labels[t, 0][box] = cut & 1
    return labels
