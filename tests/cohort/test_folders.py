import pytest

from cinetrack.cohort.finding import find_cases
from cinetrack.cohort.inputs import CaseInputs


def cases_of_files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return find_cases(folder, folder / "out")[0]


@pytest.mark.parametrize(
    ("cine", "seed", "others"),
    [
        ("p/cine.nii.gz", "p/seed.nii.gz", ["p/labels.nii.gz", "p/truth.nii.gz", "index.csv"]),
        ("p/p_sa.nii.gz", "p/p_sa_gt.nii.gz", ["p/._p_sa.nii.gz", "out/p/labels.nii.gz"]),
        ("p.nii.gz", "p_Seed.nrrd", ["README.md"]),
        ("p_cine.mhd", "p-mask.mhd", ["p_cine.raw", "old/cohort.csv"]),
        ("p/cine.nii.gz", "p/seed.nii.gz", ["p/dicom/IM1"]),
        ("p/cine.nii.gz", "p/seed.nii.gz", ["p/cine_dicom/IM1", "p/cine/IM1"]),
        ("p/image.nrrd", "p/seed.nii.gz", ["p/DICOM/IM1"]),
        ("p/scan.nii", "p/seed.nii.gz", ["p/original/IM1"]),
        ("p/scan.hdr", "p/seed.hdr", ["p/scan.img", "p/seed.img"]),
        ("p.PAR", "p_seed.nii", ["p.REC"]),
        ("p", "p/seed.nii.gz", ["p/1.img", "p/2.img"]),
        ("p", "p", [f"p/p_frame{n}{end}.nii" for n in ("01", "12") for end in ("", "_gt")]),
        ("p", "p/seed.nii.gz", ["p/IM1", "p/IM2"]),
        ("p", "p_seed.nii.gz", ["p/1.dcm", "p/2.dcm"]),
    ],
)
def test_common_layouts_are_understood(tmp_path, cine, seed, others):
    files = [*others, *(name for name in (seed, cine) if "." in name)]
    expected = CaseInputs("p", tmp_path / cine, tmp_path / seed)
    assert cases_of_files(tmp_path, *files) == [expected]


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        (["p_seed.nii"], "no cine"),
        (["p/a.nii", "p/b.nii", "p/seed.nii"], "cine could be a.nii or b.nii"),
        (["p/cine1_cine.nii", "p/cine.nii", "p/seed.nii"], 'Leave "cine" in the name of only one'),
        (["p/a.nii", "p/mask.nii", "p/labels.nii"], "seed could be labels.nii or mask.nii"),
    ],
)
def test_an_unclear_case_is_not_guessed_at(tmp_path, files, fault):
    (case,) = cases_of_files(tmp_path, *files)
    assert fault in case.reason


def test_a_folder_that_is_itself_a_case_may_keep_its_dicom(tmp_path):
    cases = cases_of_files(tmp_path, "cine.nii.gz", "seed.nii.gz", "dicom/IM1")
    assert cases == [CaseInputs(tmp_path.name, tmp_path / "cine.nii.gz", tmp_path / "seed.nii.gz")]
