"""Registering one frame to a reference, from a guess of its displacement.

Damped Gauss-Newton steps lower the sum of the frames' mismatch, the squared gradient of the
displacement, the unevenness of its change of area and, given outlines, the pull of their borders.
The weights were fitted on the known motion and the ACDC patients that are not held out.
"""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel, subroutine
from cinetrack.curves.sampling import HALF, ONE, ZERO, clip, f32, u64, warped
from cinetrack.motion.borders import Borders, add_pull
from cinetrack.motion.diffusion import BX, BY, JXX, JYX, JYY, solve
from cinetrack.motion.mesh import QUARTER, at_pixels, halve_row, halved, stilled_by, unfold

#: The weight of the displacement's squared gradient, for grey levels from 0 to 1.
STIFFNESS = f32(0.001)
#: That of the Jacobian's departure from its local mean, which stops tissue bunching along an edge.
EVENNESS = f32(0.004)
#: That mean is taken by halving the mesh this many times: over about 9 px.
EVEN_OVER = 3
#: The weight of a step's squared gradient. With the stiffness it must match the evenness, which
#: is only a force in a step; else the steps swing.
DAMPING = f32(0.003)
#: A difference in grey level this large counts half, as something else may have come into view.
OUTLIER = f32(0.15)
#: Steps at full size, with one more for outlines, and the solver's sweeps in each.
STEPS, SWEEPS = 2, 10
#: A frame with this many times less contrast than the reference is blank, and shows no motion.
BLANK_GAIN = 5
#: The pyramid ends at the first level with a side shorter than this.
COARSEST_PX = 24
#: Tissue that is squeezed below this share of its area no longer tells the frame's gradient.
_SQUEEZED = f32(0.3)


def align(
    reference: Array, image: Array, guess: Array, outlines: tuple[Borders, Array] | None = None
) -> Array:
    """The mesh by which `image` at p + d looks like `reference` at p. It never folds.

    Parameters
    ----------
    reference, image
        (y, x) float32, at least 4×4, with levels from about 0 to 1 and no NaN.
    guess
        A mesh, such as the last frame's or `mesh.at_rest(shape)`. `mesh.at_pixels` turns a mesh
        into the displacement of every pixel.
    outlines
        The borders of the reference's labels, and the labels (y, x) on `image`.
    """
    pair = np.array([reference, stilled_by(image, guess)])
    gain, offset = _lighting(pair)
    if gain > BLANK_GAIN:
        # Only outlines can move it.
        return guess.copy() if outlines is None else align(0 * image, 0 * image, guess, outlines)
    pair[1] *= gain
    pair[1] += offset
    image = image * f32(gain) + f32(offset)
    mesh = _composed(guess, _rough_motion(halved(pair), halved(_in_view(guess))))
    in_view = _in_view(mesh)
    for _ in range(STEPS + (outlines is not None)):
        stilled = stilled_by(image, mesh)
        system = _match(reference, stilled)
        system *= in_view
        _add_tissue(mesh, _unevenness(mesh), system)
        if outlines is not None:
            add_pull(*outlines, mesh, halved((reference - stilled)[None] ** 2)[0], system)
        mesh += _solved(system, STIFFNESS + DAMPING)
    unfold(mesh)
    return mesh


def _rough_motion(pair: Array, in_view: Array) -> Array:
    """The displacement (2, y, x) within a `pair` of images, by one step at each level."""
    shape = pair.shape[1:]
    if 2 * min(shape) < COARSEST_PX:
        return np.zeros_like(pair)
    mesh = _rough_motion(halved(pair), halved(in_view))
    system = _match(pair[0], stilled_by(pair[1], mesh))
    system *= in_view
    mesh += _solved(system, DAMPING)
    # In the pixels of the level above.
    return at_pixels(2 * mesh, *shape)


def _composed(mesh: Array, first: Array) -> Array:
    """The mesh that moves by `first`, and then by `mesh`."""
    # A node is two pixels.
    moved: Array = first + warped(mesh, first, HALF)
    return moved


@kernel
def _unevenness(mesh: Array) -> Array:
    """(1, y, x): the Jacobian at each node, less its local mean."""
    levels = [_jacobian(mesh)]
    for _ in range(EVEN_OVER):
        levels.append(halved(levels[-1]))
    mean = levels.pop()
    for level in range(EVEN_OVER - 1, -1, -1):
        mean = at_pixels(mean, levels[level].shape[1], levels[level].shape[2])
    difference: Array = levels[0] - mean
    return difference


@kernel
def _lighting(pair: Array) -> tuple[float, float]:
    """The gain and offset that bring the second image of `pair` to the levels of the first."""
    gain, offset = 1.0, 0.0
    for _ in range(2):
        total = first = second = first_squared = second_squared = 0.0
        for y in range(0, pair.shape[1], 3):
            for x in range(0, pair.shape[2], 3):
                a, b = pair[0, y, x], pair[1, y, x]
                weight = 1 / (1 + ((a - gain * b - offset) / OUTLIER) ** 2)
                total, first, second = total + weight, first + weight * a, second + weight * b
                first_squared += weight * a * a
                second_squared += weight * b * b
        first, second = first / total, second / total
        # The floor keeps the gain of a blank frame finite.
        spreads = first_squared / total - first**2 + 1e-4, second_squared / total - second**2 + 1e-4
        gain = (spreads[0] / spreads[1]) ** 0.5
        offset = first - gain * second
    return gain, offset


@kernel
def _in_view(mesh: Array) -> Array:
    """(1, y, x): 1 at the nodes that are carried to within the image, 0 at those that leave it."""
    _, rows, columns = mesh.shape
    result = np.empty((1, rows, columns), f32)
    for y in range(rows):
        for x in range(columns):
            down, across = f32(y) + HALF * mesh[0, y, x], f32(x) + HALF * mesh[1, y, x]
            margin = min(min(down, f32(rows - 1) - down), min(across, f32(columns - 1) - across))
            result[0, y, x] = clip(margin, ZERO, ONE)
    return result


@kernel
def _match(reference: Array, stilled: Array) -> Array:
    """The system of the mismatch, at the nodes, for a step on the reference's grid."""
    rows, columns = reference.shape
    system = np.empty((5, rows // 2 + 1, columns // 2 + 1), f32)
    terms, sums = np.zeros((5, columns), f32), np.zeros((5, columns), f32)
    jyy, jyx, jxx, by, bx = terms[JYY], terms[JYX], terms[JXX], terms[BY], terms[BX]
    flat_terms, flat_sums, one = terms.reshape(-1), sums.reshape(-1), u64(1)
    for y in range(2 * system.shape[1]):
        row = min(max(y, 1), rows - 2)
        a0, a, a1 = reference[row - 1], reference[row], reference[row + 1]
        b0, b, b1 = stilled[row - 1], stilled[row], stilled[row + 1]
        for x in range(one, u64(columns - 1)):
            gy = QUARTER * (a1[x] - a0[x] + b1[x] - b0[x])
            gx = QUARTER * (a[x + one] - a[x - one] + b[x + one] - b[x - one])
            rest = a[x] - b[x]
            weight = QUARTER / (ONE + rest * rest / (OUTLIER * OUTLIER))
            jyy[x], jyx[x], jxx[x] = weight * gy * gy, weight * gy * gx, weight * gx * gx
            by[x], bx[x] = weight * gy * rest, weight * gx * rest
        # A row of nodes takes its own row of pixels twice, and shares those on either side.
        times = f32(2 - y % 2)
        for i in range(len(flat_sums)):
            flat_sums[i] += times * flat_terms[i]
        if y % 2:
            for term in range(5):
                halve_row(sums[term], system[term, y // 2])
            for i in range(len(flat_sums)):
                flat_sums[i] = flat_terms[i]
    return system


@inlined
def _slopes(values: Array, i: int, row: np.uint64) -> tuple[np.float32, np.float32]:
    """Down and across, per pixel, at node `i` of a flattened plane."""
    one = u64(1)
    down, across = values[i + row] - values[i - row], values[i + one] - values[i - one]
    return QUARTER * down, QUARTER * across


@inlined
def _laplacian(values: Array, i: int, row: np.uint64) -> np.float32:
    around = values[i - row] + values[i + row] + values[i - u64(1)] + values[i + u64(1)]
    return f32(around - f32(4) * values[i])


@subroutine
def _jacobian(mesh: Array) -> Array:
    """(1, y, x). The outermost nodes repeat their neighbours."""
    result = np.empty((1, mesh.shape[1], mesh.shape[2]), f32)
    dy, dx, out = mesh[0].reshape(-1), mesh[1].reshape(-1), result.reshape(-1)
    row = u64(mesh.shape[2])
    for i in range(row, u64(len(out)) - row):
        (yy, yx), (xy, xx) = _slopes(dy, i, row), _slopes(dx, i, row)
        out[i] = (ONE + yy) * (ONE + xx) - yx * xy
    plane = result[0]
    for y in range(1, len(plane) - 1):
        plane[y, 0], plane[y, -1] = plane[y, 1], plane[y, -2]
    for x in range(plane.shape[1]):
        plane[0, x], plane[-1, x] = plane[1, x], plane[-2, x]
    return result


@kernel
def _add_tissue(mesh: Array, unevenness: Array, system: Array) -> None:
    """Turn `system` to one for a step of `mesh` itself, and add the forces within the tissue."""
    dy, dx, uneven = mesh[0].reshape(-1), mesh[1].reshape(-1), unevenness.reshape(-1)
    terms, row = system.reshape(5, -1), u64(mesh.shape[2])
    jyy, jyx, jxx, by, bx = terms[JYY], terms[JYX], terms[JXX], terms[BY], terms[BX]
    for i in range(row, u64(len(dy)) - row):
        (yy, yx), (xy, xx) = _slopes(dy, i, row), _slopes(dx, i, row)
        # The cofactors of the map, which take a gradient from the reference's grid to the frame's.
        a, b, c, d = ONE + xx, -xy, -yx, ONE + yy
        scale = ONE / max(a * d - b * c, _SQUEEZED)
        yy, yx, xx = scale * scale * jyy[i], scale * scale * jyx[i], scale * scale * jxx[i]
        jyy[i] = a * (a * yy + b * yx) + b * (a * yx + b * xx)
        jyx[i] = c * (a * yy + b * yx) + d * (a * yx + b * xx)
        jxx[i] = c * (c * yy + d * yx) + d * (c * yx + d * xx)
        # Stretched tissue would otherwise be pushed past its place.
        push = f32(8) * EVENNESS / max(a * a + b * b + c * c + d * d, f32(2))
        down, across = _slopes(uneven, i, row)
        down, across = scale * by[i] + push * down, scale * bx[i] + push * across
        by[i] = a * down + b * across + STIFFNESS * _laplacian(dy, i, row)
        bx[i] = c * down + d * across + STIFFNESS * _laplacian(dx, i, row)


@kernel
def _solved(system: Array, smoothness: np.float32) -> Array:
    step = np.zeros((2, system.shape[1], system.shape[2]), f32)
    solve(system, smoothness, SWEEPS, step)
    return step
