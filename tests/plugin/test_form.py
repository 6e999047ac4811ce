import pytest

from cinetrack.errors import CinetrackError
from cinetrack.plugin.form import ParamsForm
from cinetrack.tracking.params import WEIGHTS, TrackParams


@pytest.fixture
def form(qapp):
    return ParamsForm(TrackParams)


def test_every_parameter_has_a_field_and_none_is_set_at_first(form):
    assert list(form.fields) == list(TrackParams.model_fields)
    assert form.value == {}


def test_a_parameter_file_loads_without_rounding(form, tmp_path):
    (tmp_path / "tuned é.json").write_text('{"length_weight": 1.23456789e-7, "cyclic": false}')
    form.value = {"region_weight": 2}
    form.load(tmp_path / "tuned é.json")
    assert form.value == {"length_weight": 1.23456789e-7, "cyclic": False}


@pytest.mark.parametrize("typed", ["0.25", " 0.25 ", "0,25", ".25", "2.5e-1", "0,250"])
def test_numbers_as_people_type_them(form, typed):
    form.fields["length_weight"].value = typed
    assert form.value == {"length_weight": 0.25}


@pytest.mark.parametrize("typed", ["much", "-1", "nan", "1,000", "__import__('os')"])
def test_a_bad_number_is_refused_by_its_title(form, typed):
    form.fields["length_weight"].value = typed
    with pytest.raises(CinetrackError, match=r"Length \(γ4\) is"):
        _ = form.value


def test_only_the_foremost_parameters_show_until_the_rest_are_unfolded(qapp):
    form = ParamsForm(TrackParams, foremost=WEIGHTS)
    shown = [name for name, field in form.fields.items() if field.native.isVisibleTo(form.native)]
    assert shown == list(WEIGHTS)
    form[-1].toggle()
    assert all(field.native.isVisibleTo(form.native) for field in form.fields.values())
