import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from cinetrack.curves.bilinear import Places


@pytest.mark.parametrize("shape", [(5, 7), (1, 4), (4, 1)])
def test_each_image_is_read_as_scipy_reads_it_also_past_its_border(shape):
    rng = np.random.default_rng(0)
    images, (y, x) = rng.random((2, *shape)), rng.uniform(-2, 9, (2, 3, 100))
    expected = [map_coordinates(image, [y, x], order=1, mode="nearest") for image in images]
    np.testing.assert_allclose(Places(y, x, shape).read(images), expected)
