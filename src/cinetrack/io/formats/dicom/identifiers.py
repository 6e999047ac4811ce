"""Whose the images are, and which were taken together.

Anonymisers and converters give each file or phase a study or a series of its own. An identifier
that parts the moments of one slice like that is not believed. A patient's always is.
"""

from collections.abc import Callable, Hashable, Iterator
from itertools import chain

from cinetrack.io.formats.dicom.images import Image, Patient
from cinetrack.io.formats.dicom.phases import acquisitions_of, clustered, grouped, tell_time
from cinetrack.io.formats.dicom.stacks import by_place

#: Two pictures of one place, or two slices, are too few to show that they are one recording.
_ENOUGH = 3
#: The centres of one stack's slices lie this near a line, as two people's would hardly do.
_IN_LINE_MM = 5.0


def by_patient(images: list[Image]) -> dict[Patient, list[Image]]:
    """Files that leave out some of a patient's details are theirs, given their ID or study."""
    patients: dict[Patient, list[Image]] = {}
    groups = grouped(images, lambda image: image.file.patient)
    for group in sorted(groups, key=lambda group: group[0].file.patient.count("")):
        own, studies = group[0].file.patient, {image.file.study_uid for image in group} - {""}
        fitting = [
            known
            for known, theirs in patients.items()
            if own.fits(known)
            and (own.id or any(image.file.study_uid in studies for image in theirs))
        ]
        patients.setdefault(fitting[0] if len(fitting) == 1 else own, []).extend(group)
    return dict(sorted(patients.items()))


def by_study(images: list[Image]) -> Iterator[list[Image]]:
    """Of one patient's parallel images."""
    slices = []
    people = _by_traits(images)
    studies = chain(*(_believed(own, lambda image: image.file.study_uid) for own in people))
    for study in chain(*map(_by_sitting, studies)):
        if study[0].plane.is_placed and len(by_place(study)) == 1:
            slices.append(study)
        else:
            yield study
    for alike in clustered(slices, lambda these, those: _of_one_stack(these[0], those[0])):
        whole = list(chain(*alike))
        yield from [whole] if alike[1:] and len(by_place(whole)) >= _ENOUGH else alike


def by_series(images: list[Image]) -> Iterator[list[Image]]:
    """Of one study's parallel images."""
    for numbered in _believed(images, lambda image: image.file.series_number):
        yield from _believed(numbered, lambda image: image.file.series_uid)


def _by_traits(images: list[Image]) -> list[list[Image]]:
    """An anonymiser may give two people one alias and one study, but leave their age or weight."""

    def agree(these: list[Image], those: list[Image]) -> bool:
        pairs = zip(these[0].file.traits, those[0].file.traits, strict=True)
        return all(own == its or not (own and its) for own, its in pairs)

    groups = grouped(images, lambda image: image.file.traits)
    groups.sort(key=lambda group: group[0].file.traits.count(""))
    return [list(chain(*alike)) for alike in clustered(groups, agree)]


def _by_sitting(images: list[Image]) -> list[list[Image]]:
    """Where study UIDs were not believed, other things may still part people of one alias."""
    # A script that saves bare pictures stamps each with the time of saving.
    if len({image.file.study_uid for image in images}) == 1 or not images[0].plane.is_placed:
        return [images]
    by_time = _believed(images, lambda image: image.file.study_time)
    return list(
        chain(*(_believed(it, lambda image: image.file.frame_of_reference) for it in by_time))
    )


def _of_one_stack(one: Image, other: Image) -> bool:
    """Of slices with a study each: whether the patient lay in the scanner for both."""
    own, its = one.file, other.file
    if (own.visit, own.traits, own.study_time) != (its.visit, its.traits, its.study_time):
        return False
    if own.frame_of_reference and own.frame_of_reference == its.frame_of_reference:
        return True
    return bool(own.patient.id) and one.plane.aside_mm(other.plane) < _IN_LINE_MM


def _believed(images: list[Image], identifier: Callable[[Image], Hashable]) -> list[list[Image]]:
    """The groups that `identifier` makes, with those joined that hold one moment each."""
    groups = grouped(images, identifier)
    if len(groups) == 1:
        return groups
    found: list[list[Image]] = []
    stills: list[list[Image]] = []
    for group in groups:
        (stills if len(group) == 1 or len(by_place(group)) == len(group) else found).append(group)
    moving = list(found)
    for alike in grouped(stills, lambda still: (still[0].file.visit, still[0].file.protocol_stem)):
        moments = list(chain(*alike))
        if host := next((group for group in moving if _belong_to(moments, group)), None):
            host += moments
        else:
            found += [moments] if _are_one_cine(moments) else alike
    return found


def _belong_to(moments: list[Image], series: list[Image]) -> bool:
    """Whether they bear the number of `series`, and fall in with its beat on every slice."""
    if len({(each.file.series_number, each.file.visit) for each in (series[0], *moments)}) > 1:
        return False
    slices = map(acquisitions_of, by_place(series + moments))
    return all(len(taken) == 1 and taken[0].phases for taken in slices)


def _are_one_cine(moments: list[Image]) -> bool:
    images = max(by_place(moments), key=len)
    one_number = len({image.file.series_number for image in images}) == 1
    expected = (images[0].stated_phases or 0) > 1 or (one_number and images[0].file.series_number)
    if len(images) < (2 if expected else _ENOUGH):
        return False
    return tell_time(images) or (one_number and not acquisitions_of(images)[0].ambiguous)
