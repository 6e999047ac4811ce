import pytest

import cinetrack
from cinetrack.cli import options


def test_the_folder_of_a_dicom_seg_may_exist(tmp_path):
    (tmp_path / "seg.dcm").mkdir()
    (tmp_path / "labels.nii").mkdir()
    options.check_output(tmp_path / "seg.dcm", overwrite=True)
    with pytest.raises(cinetrack.CinetrackError, match="is a folder"):
        options.check_output(tmp_path / "labels.nii", overwrite=True)
