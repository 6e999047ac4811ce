from dataclasses import replace

import numpy as np
import pytest
from pydicom.uid import generate_uid

import cinetrack
from cinetrack.plugin.workspace.other_views import cut_each_other, long_axes_beside


@pytest.mark.parametrize(
    ("changes", "is_one"),
    [
        (lambda: {}, True),
        (lambda: {"FrameOfReferenceUID": "1.2.5"}, False),
        (lambda: {"PatientID": "ID-7"}, False),
        (lambda: {"StudyDate": "20200101"}, False),
        (lambda: {"FrameOfReferenceUID": generate_uid()}, True),
        (lambda: {"FrameOfReferenceUID": generate_uid(), "StudyInstanceUID": "1.2.9"}, False),
    ],
)
def test_dicom_views_must_be_of_one_examination(scanner, changes, is_one):
    stack = cinetrack.read(scanner.save(scanner.stack()))
    scanner.folder = scanner.folder.with_name("long axis")
    upright = {"ImageOrientationPatient": [*scanner.across.round(6), *scanner.normal.round(6)]}
    images = [scanner.image(t, 0, series=2, **upright, **changes()) for t in range(6)]
    assert cut_each_other(cinetrack.read(scanner.save(images)), stack) == is_one


def test_other_views_must_agree_where_they_cut():
    heart = cinetrack.whole_heart(size=64, frames=4, views=["two-chamber"])
    view = heart.long_axes["two-chamber"].cine
    assert cut_each_other(view, heart.cine)
    assert not cut_each_other(replace(view, data=view.data[..., ::-1, ::-1]), heart.cine)
    assert not cut_each_other(replace(view, affine=np.eye(4)), heart.cine)
    assert not cut_each_other(heart.cine, heart.cine)


def test_a_real_study_has_four_long_axes_and_another_patient_none_of_them(real):
    stack, other = (cinetrack.read(real(f"{n}.tar.xz")) for n in ("siemens_xa50_study", "ge_sax"))
    views = [view for _, view in long_axes_beside(stack)]
    assert len(views) == 4
    for view in *views, *(replace(each, source=None) for each in views):
        assert cut_each_other(view, stack)
        assert not cut_each_other(view, other)
