import pytest
from superqt import QCollapsible

from cinetrack.errors import CinetrackError
from cinetrack.plugin.qt.form import ParamsForm
from cinetrack.tracking.params import TrackParams, resolve_params, tiers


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


def test_only_the_first_tier_shows_until_the_rest_are_unfolded(qapp):
    form = ParamsForm(TrackParams, tiers=tiers())
    shown = [name for name, field in form.fields.items() if field.native.isVisibleTo(form.native)]
    assert set(shown) == set(next(iter(tiers().values())))
    for fold in form.native.findChildren(QCollapsible):
        fold.expand()
    assert all(field.native.isVisibleTo(form.native) for field in form.fields.values())


def test_null_is_loaded_and_saved_as_null(qapp, tmp_path):
    (tmp_path / "p.json").write_text('{"surprise_px": null, "cyclic": null}')
    form = ParamsForm(TrackParams, keeps_null=True)
    form.load(tmp_path / "p.json")
    assert form.value == {"surprise_px": None, "cyclic": None}
    params = resolve_params("video", form.value)
    assert (params.cyclic, resolve_params("cardiac", form.value).surprise_px) == (None, None)
