import pytest

from cinetrack import CinetrackError
from cinetrack.cohort.finding import find_cases
from cinetrack.cohort.inputs import CaseInputs, folder_name


def cases_of_list(folder, text, encoding="utf-8"):
    (folder / "list.csv").write_bytes(text.encode(encoding))
    return find_cases(folder / "list.csv", folder / "out")[0]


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
        ("b,,s.nii", "line 3: It names no cine"),
        ("b,c.nii,s.nii,1.5", "whole number"),
        ("b,c.nii,s.nii,0,1.80", "height_cm is '1.80'"),
        ("b,c.nii,s.nii,0,180,5", "more cells"),
        ("A,c.nii,s.nii", "earlier case has this name"),
    ],
)
def test_a_bad_row_spoils_only_its_own_case(tmp_path, row, fault):
    good, bad = cases_of_list(tmp_path, f"case,cine,seed,frame,height\na,c.nii,s.nii\n{row}\n")
    assert isinstance(good, CaseInputs)
    assert fault in bad.reason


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
    assert case.name == folder_name(case.name) == "慌担盗船慌担盗船慌"


def test_a_subject_code_is_kept_as_typed(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("case,cine,Subject code\na,a.nii,S-01.0\nb,b.nii,\n", encoding="utf-8")
    first, second = find_cases(path, tmp_path / "out")[0]
    assert (first.options.subject_code, second.options) == ("S-01.0", None)
