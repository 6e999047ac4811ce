import pytest

from cinetrack import io
from cinetrack.io.atomic import atomic_write


def test_drafts_lie_in_a_folder_with_the_usual_permissions(tmp_path):
    """On Windows a file keeps the permissions of the folder that it was made in."""
    (tmp_path / "usual").mkdir()
    with atomic_write(tmp_path / "a.txt") as draft:
        draft.touch()
        assert draft.parent.stat().st_mode == (tmp_path / "usual").stat().st_mode
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.txt", "usual"]


@pytest.mark.parametrize("name, place", [("~/a.nii", "home/a.nii"), ("~copy.nii", "~copy.nii")])
def test_a_tilde_is_the_home_folder_or_part_of_a_name(tmp_path, monkeypatch, oblique, name, place):
    monkeypatch.chdir(tmp_path)
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    io.write(name, oblique)
    assert (tmp_path / place).is_file() and io.read(name).shape == oblique.shape
