import pytest

from cinetrack import CinetrackError
from cinetrack.cohort.batch import find_cases
from cinetrack.cohort.case import Case


def cases_of_files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return find_cases(folder, folder / "out")[0]


def cases_of_list(folder, text, encoding="utf-8"):
    (folder / "list.csv").write_bytes(text.encode(encoding))
    return find_cases(folder / "list.csv", folder / "out")[0]


@pytest.mark.parametrize(
    ("cine", "seed", "others"),
    [
        ("p/cine.nii.gz", "p/seed.nii.gz", ["p/labels.nii.gz", "p/truth.nii.gz", "index.csv"]),
        ("p/p_sa.nii.gz", "p/p_sa_gt.nii.gz", ["p/._p_sa.nii.gz", "out/p/labels.nii.gz"]),
        ("p.nii.gz", "p_Seed.nrrd", ["README.md"]),
        ("p_cine.mhd", "p-mask.mhd", ["p_cine.raw", "old/cohort.csv"]),
        ("p", "p/seed.nii.gz", ["p/IM1", "p/IM2"]),
        ("p", "p_seed.nii.gz", ["p/1.dcm", "p/2.dcm"]),
    ],
)
def test_common_layouts_are_understood(tmp_path, cine, seed, others):
    files = [seed, *others, *([cine] if "." in cine else [])]
    expected = Case("p", tmp_path / cine, tmp_path / seed)
    assert cases_of_files(tmp_path, *files) == [expected]


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        (["p/cine.nii"], "no seed"),
        (["p_seed.nii"], "no cine"),
        (["p/a.nii", "p/b.nii", "p/seed.nii"], "cine could be a.nii or b.nii"),
        (["p/a.nii", "p/mask.nii", "p/labels.nii"], "seed could be labels.nii or mask.nii"),
    ],
)
def test_an_unclear_case_is_not_guessed_at(tmp_path, files, fault):
    (case,) = cases_of_files(tmp_path, *files)
    assert fault in case.fault


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("case,cine,seed,frame,weight_kg\nMüller,a/c.nii,a/s.nii,2,72.5\n", "utf-8"),
        ("case,cine,seed,frame,weight_kg\rMüller,a/c.nii,a/s.nii,2,72.5", "utf-8-sig"),
        ("sep=;\r\nCase;Cine;Seed;Frame;Weight (kg)\r\nMüller;a\\c.nii;a\\s.nii;2;72,5", "cp1252"),
        ("seed\tcine\tID\tweight\tframe\na/s.nii\ta/c.nii\tMüller\t72.5 kg\t2.0\n", "utf-16"),
        (
            "Our study,,\n\n case , cine, seed, frame, weight_kg, height_cm, note,\n,,,\n# remark\n"
            'Müller , "a/c.nii", a/s.nii, 2, "72,5", N/A, "two\nlines",\n\n',
            "utf-8",
        ),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    (case,) = cases_of_list(tmp_path, text, encoding)
    assert (case.name, case.frame, case.options.weight_kg) == ("Müller", 2, 72.5)
    assert (case.cine, case.seed) == (tmp_path / "a/c.nii", tmp_path / "a/s.nii")


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("b,c.nii", "line 3: It names no seed"),
        ("b,c.nii,s.nii,1.5", "whole number"),
        ("b,c.nii,s.nii,0,1.80", "height_cm is '1.80'"),
        ("b,c.nii,s.nii,0,180,5", "more cells"),
        ("A,c.nii,s.nii", "earlier case has this name"),
    ],
)
def test_a_bad_row_spoils_only_its_own_case(tmp_path, row, fault):
    good, bad = cases_of_list(tmp_path, f"case,cine,seed,frame,height\na,c.nii,s.nii\n{row}\n")
    assert good.fault is None
    assert fault in bad.fault


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("a,b\n1,2\n", "no header"),
        ("cine,seed\n", "no cases"),
        ("cine,seed,Seed\na,b,c\n", "two columns"),
        ('cine,seed\n"a,b\nc,d\n', "line 2: a quote is not closed"),
        ("PK\3\4\0\0\0", "Save the list of cases as CSV"),
    ],
)
def test_a_list_that_cannot_be_read_is_refused(tmp_path, text, message):
    with pytest.raises(CinetrackError, match=message):
        cases_of_list(tmp_path, text)


def test_a_name_in_any_script_is_kept(tmp_path):
    (case,) = cases_of_list(tmp_path, "case,cine,seed\n慌担盗船慌担盗船慌,c.nii,s.nii\n")
    assert case.name == case.folder_name == "慌担盗船慌担盗船慌"


def test_any_name_gives_a_folder_of_its_own_inside_the_output(tmp_path):
    names = ["../up", "..", "/root", "a/b", "a_b", "a\\b", "NUL", "cohort.csv", "é" * 300, "a."]
    folders = [tmp_path / Case(name).folder_name for name in names]
    for folder in folders:
        folder.mkdir()
    assert {folder.resolve().parent for folder in folders} == {tmp_path.resolve()}
    assert not {"NUL", "cohort.csv", "a."} & {folder.name for folder in folders}
