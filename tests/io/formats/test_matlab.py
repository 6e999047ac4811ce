import numpy as np
import pytest
from scipy.io import savemat

from cinetrack import io
from cinetrack.phantoms.heart import beating_heart

DATA = beating_heart(size=64, frames=10, slices=3).cine.data[..., 4:-4, :]


@pytest.mark.parametrize("order", ["YXZT", "YXTZ", "TZYX", "YXT", "TYX"])
@pytest.mark.parametrize("phase", [1, 1j])
def test_a_plain_array_in_any_usual_order(tmp_path, order, phase):
    data = DATA if "Z" in order else DATA[:, 1:2]
    savemat(tmp_path / "a.mat", {"recon": np.einsum(f"TZYX->{order}", data) * phase, "TR": 3.1})
    for axes in None, order:
        cine = io.read(tmp_path / "a.mat", axes=axes)
        assert np.array_equal(cine.data, data) and cine.spacing_mm is None
        assert any("complex" in note for note in cine.notes) == (phase == 1j)


def test_each_array_is_a_cine_and_a_mask_is_known_by_its_name(tmp_path):
    images, mask = DATA.transpose(2, 3, 1, 0), np.zeros((56, 64, 3), bool)
    mask[20:30, 10:20] = True
    savemat(path := tmp_path / "a.mat", {"mask": mask, "images": images, "times": np.arange(10)})
    assert [entry.description for entry in io.list_cines(path)] == ["images", "mask"]
    labels = io.read_labels(path, io.read(path), frame=2)
    assert np.array_equal(labels[2], mask.transpose(2, 0, 1)) and labels.sum() == mask.sum()


def test_a_long_table_beside_the_images_does_not_refuse_the_file(tmp_path):
    savemat(tmp_path / "a.mat", {"ecg": np.zeros((17_000, 5)), "cine": DATA.transpose(2, 3, 1, 0)})
    assert np.array_equal(io.read(tmp_path / "a.mat").data, DATA)
