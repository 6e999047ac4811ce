"""One scene, imaged on any grid, so that each pixel's right value is known."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation


class Scene:
    """Brightness rises evenly across the plane, so linear interpolation is exact."""

    frames, slices, matrix = 4, 6, (16, 20)

    def __init__(self, scanner):
        self.scanner = scanner
        scanner.data = np.zeros((self.frames, self.slices, *self.matrix), np.uint16)
        for t, z in np.ndindex(self.frames, self.slices):
            scanner.data[t, z] = self.view(t, z)[0]

    def view(self, t, z, rows=0, columns=0, zoom=1, turns=0, mirror=False, tilt=0, slip=0, gain=0):
        """Pixels and geometry with more rows or columns, larger pixels, and so on."""
        scanner = self.scanner
        centre = scanner.world(z, *(np.array(self.matrix) - 1) / 2) + slip * scanner.normal
        tilted = Rotation.from_rotvec(tilt * (0.6 * scanner.across + 0.8 * scanner.down), True)
        steps = tilted.apply([scanner.down, scanner.across]) * [[1.5 * zoom], [1.25 * zoom]]
        matrix = np.add(self.matrix, (rows, columns))
        points = centre + (np.moveaxis(np.indices(matrix), 0, -1) - (matrix - 1) / 2) @ steps
        points = np.rot90(points[::-1] if mirror else points, turns)
        down, across = points[1, 0] - points[0, 0], points[0, 1] - points[0, 0]
        spacing = np.linalg.norm([down, across], axis=1)
        slope = 40 * scanner.across + 20 * scanner.down
        pixels = 3000 + 7 * t + 100 * z + gain + (points - scanner.origin) @ slope
        return np.rint(pixels).astype(np.uint16), {
            "ImagePositionPatient": points[0, 0].round(5).tolist(),
            "ImageOrientationPatient": np.r_[across / spacing[1], down / spacing[0]]
            .round(6)
            .tolist(),
            "PixelSpacing": spacing.round(5).tolist(),
        }

    def slice(self, z, series=1, enhanced=False, header=(), **grid):
        """The files of one slice."""
        views = [self.view(t, z, **grid) for t in range(self.frames)]
        if not enhanced:
            return [
                self.scanner.image(t, z, series, pixels, **geometry, **dict(header))
                for t, (pixels, geometry) in enumerate(views)
            ]
        item, geometry = self.scanner.item, views[0][1]
        groups = {
            "PlanePositionSequence": item(ImagePositionPatient=geometry["ImagePositionPatient"]),
            "PlaneOrientationSequence": item(
                ImageOrientationPatient=geometry["ImageOrientationPatient"]
            ),
            "PixelMeasuresSequence": item(PixelSpacing=geometry["PixelSpacing"], SliceThickness=6),
        }
        places, pixels = [(t, z) for t in range(self.frames)], [each for each, _ in views]
        file = self.scanner.enhanced(places, series, lambda t, z: groups, np.array(pixels))
        file.update(dict(header))
        return [file]

    def stack(self, odd, layout="a series a slice"):
        """The files of all slices; `odd` has the grids of some, or None for one that is missing."""
        files = []
        for z in range(self.slices):
            series = 1 + {"one series": 0, "a series a grid": z * (z in odd)}.get(layout, z)
            if (grid := odd.get(z, {})) is not None:
                files += self.slice(z, series, layout == "enhanced", **grid)
        return files

    def assert_shown(self, cine, gains=0):
        """Each pixel, but for the rim that a smaller field lacks, shows what lies at its place."""
        scanner = self.scanner
        assert cine.shape == scanner.data.shape
        assert cine.spacing_mm == pytest.approx(scanner.spacing_mm, abs=1e-3)
        corner = (cine.affine @ (19, 15, 5, 1))[:3] * (-1, -1, 1)
        assert corner == pytest.approx(scanner.world(5, 15, 19), abs=0.01)
        error = cine.data.astype(int) - scanner.data - np.reshape(gains, (-1, 1, 1))
        # A tenth of a pixel is 5 grey levels.
        assert np.abs(error[..., 3:-3, 3:-3]).max() <= 3


@pytest.fixture
def scene(scanner):
    return Scene(scanner)
