import pytest

from cinetrack import CinetrackError, RidgeParams, TrackParams
from cinetrack.io.parameter_files import read_params, write_params
from cinetrack.tracking.params import resolve_params

CLEAN = '{\n\t"region_weight": 0.5,\n\t"cyclic": true\n}\n'


def load(tmp_path, content):
    path = tmp_path / "mine.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_params(path, TrackParams)


@pytest.mark.parametrize(
    "params",
    [
        resolve_params("video"),
        TrackParams(region_weight=2),
        RidgeParams(**RidgeParams().model_dump()),
    ],
)
def test_what_is_saved_loads_back(tmp_path, params):
    write_params(tmp_path / "saved.json", params)
    loaded = read_params(tmp_path / "saved.json", type(params))
    assert (loaded, loaded.model_fields_set) == (params, params.model_fields_set)
    with pytest.raises(CinetrackError, match="exists"):
        write_params(tmp_path / "saved.json", params)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"// réglé à la main\n{CLEAN}".encode("cp1252"),
        "{region_weight: .5, 'cyclic': true, /* for now */}",
        '{"version": 1.0, "region_weight": "5e-1", "cyclic": "yes"}',
    ],
)
def test_files_as_people_save_and_type_them(tmp_path, content):
    assert load(tmp_path, content).model_dump(exclude_unset=True) == {
        "region_weight": 0.5,
        "cyclic": True,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"Region weight": 1}', "did you mean 'region_weight'"),
        ('{"region_weight": -1}', "region_weight is -1"),
        ('{"region_weight": NaN}', "region_weight is nan"),
        ('{"region_weight": "0,5"}', "region_weight is '0,5'"),
        ('{\n"region_weight": 0,5}', "line 2"),
        ('{"region_weight": 1, "region_weight": 2}', "Duplicate key"),
        ('{"version": 2}', "version 2"),
        ("[1, 2]", "no names and values"),
        ("", "is JSON"),
        pytest.param("[" * 5000, "is JSON", id="deep"),
        pytest.param(b"\x1f\x8b\x08" * 50_000, "not a parameter file", id="an image"),
    ],
)
def test_a_fault_is_named_with_the_file(tmp_path, content, message):
    with pytest.raises(CinetrackError, match=f"mine.json.*{message}"):
        load(tmp_path, content)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "p.json").write_text('{"cyclic": false}')
    assert read_params("~/p.json", TrackParams).cyclic is False
