"""Measure labels over time: cardiac function for a heart, sizes and places for anything."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from cinetrack.analysis.belonging import MISFIT, check_images
from cinetrack.analysis.measuring.beats import add_medians, split_beats
from cinetrack.analysis.measuring.checks import add_checks
from cinetrack.analysis.measuring.coverage import leave_out_strays, warn_if_cut_off, whole_frames
from cinetrack.analysis.measuring.cut import counted_shares, tell_of_cut
from cinetrack.analysis.measuring.findings import Cycle, Findings
from cinetrack.analysis.measuring.heartbeat import rhythm_of
from cinetrack.analysis.measuring.lags import find_lags
from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.analysis.measuring.options import (
    Calibration,
    MeasureOptions,
    Options,
    resolve_options,
)
from cinetrack.analysis.measuring.phases import find_phases, find_right_phases
from cinetrack.analysis.measuring.regional import add_regional
from cinetrack.analysis.measuring.regions import find_regions
from cinetrack.analysis.measuring.roles import find_roles
from cinetrack.analysis.measuring.strain import add_strain, view_of
from cinetrack.analysis.measuring.volumes import add_function, add_indexed
from cinetrack.anchors import Anchors, Place
from cinetrack.cine import Array, Cine, Geometry, geometry_of
from cinetrack.errors import CinetrackError
from cinetrack.heart import ROLE_TITLES, Role, Roles, known_atria, named_roles, overruled
from cinetrack.labels import label_frame, label_series
from cinetrack.long_axis.landmarks import Landmarks
from cinetrack.progress import ProgressCallback, silent
from cinetrack.tracking.heartbeat import Rhythm
from cinetrack.tracking.result import DOUBTFUL, TrackResult
from cinetrack.validation import values_set
from cinetrack.wording import listed

_LEFT: tuple[Role, ...] = ("lv", "wall")


@runtime_checkable
class CaseLike(Protocol):
    """What `cinetrack.Case`, which is built on this package, adds to a result."""

    options: MeasureOptions
    calibration: Calibration
    untracked: list[Place]
    landmarks: Landmarks | None
    is_accepted: bool


def measure(
    labels: Any,
    cine: Cine | Geometry | None = None,
    options: Options = None,
    *,
    regional: bool = True,
    progress: ProgressCallback | None = None,
) -> Measurements:
    """Measure `labels`. What the input cannot support is left out, and `withheld` says why.

    Parameters
    ----------
    labels
        A `TrackResult`, a `Case` or integers (t, z, y, x). Frames with no label count as not drawn.
    cine
        The images, which give the intensities, the spacing and the timing, and tell whether this
        is one heartbeat; or their geometry alone. A result brings its own geometry, and is
        refused with other images. A case's typed spacing and frame time win over both.
    options
        A `MeasureOptions`, or a mapping of its fields. They are laid over a case's own.
    regional
        Whether to measure the wall by segment too, which takes most of the time.
    """
    progress = progress or silent
    given = labels if isinstance(labels, TrackResult) else None
    case = labels if isinstance(labels, CaseLike) else None
    result = given if given and given.tracked else None
    options = resolve_options(values_set(case.options if case else None) | values_set(options))
    labels = label_series(given.labels if given else labels)
    geometry = _geometry(labels, cine, given, options)
    images = cine.data if isinstance(cine, Cine) else None
    misfit = check_images(given, cine) if given and isinstance(cine, Cine) else ()
    misfit = (MISFIT,) if given and MISFIT in given.notes else misfit
    if case is not None:
        geometry = case.calibration.applied_to(geometry)
    shares = counted_shares(given) if given else {}
    regions = find_regions(labels, images, geometry, shares, progress)
    if not regions.records.size:
        raise CinetrackError("There is nothing to measure: the labels are empty.")
    findings = Findings(regions, options, warnings=list(misfit))
    if case is not None and case.untracked:
        frames, slices = (sorted(set(axis)) for axis in zip(*case.untracked, strict=True))
        where = listed("frame", frames) + f" of {listed('slice', slices)}" * (geometry.shape[1] > 1)
        text = (
            f"The corrections on {where} are not tracked yet, so the other frames do not follow "
            "them. Track again."
        )
        findings.warn("untracked", text, frames=frames, slices=slices)

    automatic = given.anchors.automatic if given else []
    automatic_frames = sorted({frame for frame, _ in automatic})
    if automatic:
        _tell_of_automatic(findings, automatic, is_accepted=bool(case and case.is_accepted))

    anchors = result.anchors if result else None
    given_names = given.label_names if given else {}
    landmarks = case.landmarks if case else None
    fullest = label_frame(labels, regions.fullest_frame())
    is_atrium = np.isin(fullest, known_atria(given_names, landmarks is not None))
    seen = find_roles(np.where(is_atrium, 0, fullest), regions.pixel)
    # Anything can be round or a crescent; without a beat, only a cavity in its wall is a heart.
    is_walled = {"lv", "wall"} <= seen.keys()
    is_told = bool(named_roles(given_names).keys() - {"wall"} or any(options.roles.values()))
    rhythm = rhythm_of(findings, labels, images, result, is_heart=is_walled or is_told)
    is_volume = result is not None and result.along == "slices" and len(labels) == 1
    if (not rhythm.beats or is_volume) and not is_walled:
        seen = {}
    roles = findings.roles = _roles(findings, seen, given_names)
    if rhythm.beats == 1 and options.shift_slices is not False:
        _put_in_step(findings)
    _add_curves(findings)
    tell_of_cut(findings, given)
    leave_out_strays(findings, given.notes if given else ())
    beats = _beats(findings, rhythm, anchors)
    view = view_of(beats[0], labels) if beats else options.view
    strains = []
    for beat in beats:
        beat.rv_phases = find_right_phases(beat, anchors)
        add_function(beat)
        strains.append(None if landmarks else add_strain(beat, labels, view, progress))
    if given is not None and landmarks is not None:
        # It brings in the tools of tracking, which are slow to load.
        from cinetrack.analysis.measuring.long_axes import add_long_axis

        strains.append(add_long_axis(findings, given, landmarks))
    wall = None
    if regional:
        in_doubt = _wall_in_doubt(findings, result)
        wall = add_regional(findings, beats, labels, images, in_doubt, view, progress)
    for beat in beats or [findings]:
        add_indexed(beat)
    several = add_medians(findings, beats) if beats and rhythm.beats != 1 else ()

    doubtful = np.flatnonzero((result.doubt > DOUBTFUL).any(axis=1)).tolist() if result else []
    add_checks(findings, None if landmarks else result)  # A long axis has its own check.
    warn_if_cut_off(findings)
    if landmarks is not None:  # Its discs give volumes after all.
        findings.withheld = [note for note in findings.withheld if note.kind != "one-slice"]
    names = {label: given_names.get(label, f"Label {label}") for label in findings.curves}
    # A role that was taken from a label must not live on in its name.
    names |= {label: f"Label {label}" for label in named_roles(names).values()}
    return Measurements(
        geometry=geometry,
        roles=roles,
        label_names=names | {label: ROLE_TITLES[role] for role, label in roles.items()},
        one_heartbeat=rhythm.beats == 1 and geometry.shape[0] > 1,
        view=view,
        end_diastole=findings.phases[0],
        end_systole=findings.phases[1],
        rv_end_diastole=findings.rv_phases[0] if "rv" in roles else None,
        rv_end_systole=findings.rv_phases[1] if "rv" in roles else None,
        curves=findings.curves,
        curve_unit=findings.unit,
        strain=_joined([strain for strain in strains if strain is not None]),
        doubtful_frames=tuple(doubtful),
        drawn_frames=tuple(sorted({*anchors.frames} - {*automatic_frames})) if anchors else (),
        automatic_frames=tuple(automatic_frames),
        figures=findings.figures,
        regional=wall,
        beats=several,
        warnings=tuple(dict.fromkeys(findings.warnings)),
        withheld=tuple(dict.fromkeys(findings.withheld)),
        conventions=tuple(dict.fromkeys(findings.conventions)),
        region_records=findings.regions,
        subject_code=options.subject_code,
    )


def _geometry(
    labels: Any, cine: Cine | Geometry | None, result: TrackResult | None, options: MeasureOptions
) -> Geometry:
    shape = tuple(labels.shape)
    own = result.geometry if result else Geometry(shape)
    # What the user typed in for the run is in the result, and not in the cine's file.
    geometry = (geometry_of(cine) or own).or_from(own)
    if tuple(geometry.shape) != shape:
        raise CinetrackError(
            f"The labels are {shape} in (t, z, y, x), but the cine is {tuple(geometry.shape)}."
        )
    phases = options.end_diastole, options.end_systole
    for frame in *phases, options.rv_end_diastole, options.rv_end_systole:
        if frame is not None and frame >= shape[0]:
            raise CinetrackError(
                f"There is no frame {frame}: there are {shape[0]}, counted from 0."
            )
    return geometry


def _tell_of_automatic(findings: Findings, planes: list[Place], *, is_accepted: bool) -> None:
    frames, slices = (sorted(set(axis)) for axis in zip(*planes, strict=True))
    text = f"The outlines on {listed('frame', frames)} were found automatically, not drawn."
    if is_accepted:
        findings.define(
            "automatic", f"{text} A reader accepted them.", frames=frames, slices=slices
        )
    else:
        advice = f"Look at them{', above all at the base' * (len(slices) > 1)}."
        findings.warn("automatic", f"{text} {advice}", frames=frames, slices=slices)


def _roles(findings: Findings, seen: Roles, names: Mapping[int, str]) -> Roles:
    """The user's choice comes first, then the names saved with the labels, then what is `seen`."""
    numbers, chosen = findings.regions.label_numbers, findings.options.roles
    for role, label in chosen.items():
        if label and label not in numbers:
            raise CinetrackError(
                f"There is no label {label} to be the {ROLE_TITLES[role].lower()}, only "
                f"{listed('label', numbers)}."
            )
        if label and list(chosen.values()).count(label) > 1:
            raise CinetrackError(f"Label {label} is chosen for two parts of the heart.")
    named = named_roles({label: names[label] for label in numbers if label in names})
    roles = overruled(overruled(seen, named), chosen)
    if roles:
        parts = (
            f"{label} is the {ROLE_TITLES[role].lower()} "
            f"({'chosen' if role in chosen else 'by name' if role in named else 'by shape'})"
            for role, label in roles.items()
        )
        findings.define("roles", f"Label {', '.join(parts)}.")
    return roles


def _put_in_step(findings: Findings) -> None:
    """Have each slice that is out of step measured on its own phases, and say so."""
    regions, label = findings.regions, findings.roles.get("lv")
    lags = find_lags(regions.pixels(label)) if label else {}
    findings.regions = replace(regions, lags=lags)
    for z, lag in sorted(lags.items()):
        text = (
            f"Slice {z} is out of step with the others, so it is measured on its own phases: its "
            f"frame {lag} counts as frame 0."
        )
        findings.warn("shifted-slice", text, label=label, frames=[lag], slices=[z])


def _beats(findings: Findings, rhythm: Rhythm, anchors: Anchors | None) -> list[Findings]:
    """The findings of each beat, with its phases. Those of a lone beat are `findings` itself."""
    if not rhythm.beats:
        findings.withhold(
            "not-a-heartbeat",
            "No ejection fraction or other cardiac figures: this is not taken as one heartbeat, "
            f"because {rhythm.reason}.",
        )
        return []
    if not findings.roles:
        findings.withhold(
            "no-ventricle",
            "No cardiac figures: no label has the shape of a ventricle. If one is, choose it.",
        )
        return []
    if rhythm.beats != 1:
        return split_beats(findings, rhythm.beats)
    findings.phases = find_phases(findings, anchors)
    findings.cycle = Cycle.whole(findings.regions.geometry.shape[0], findings.phases)
    return [findings]


def _wall_in_doubt(findings: Findings, result: TrackResult | None) -> Array:
    """(t, z): where the tracker doubts the left ventricle or its wall."""
    if result is None:
        return np.zeros(findings.regions.geometry.shape[:2], bool)
    own = [result.label_doubt.get(findings.roles.get(role, 0), result.doubt) for role in _LEFT]
    return np.asarray(np.max(own, axis=0) > DOUBTFUL)


def _joined(curves: list[Array]) -> Array | None:
    """Curves that are NaN outside their own beats, as one. A beat's start overrules an end."""
    joined = None
    for curve in curves:
        joined = curve if joined is None else np.where(np.isnan(curve), joined, curve)
    return joined


def _add_curves(findings: Findings) -> None:
    """Add the unit that the geometry supports, and each label's size in it on every frame."""
    regions = findings.regions
    spacing = regions.geometry.spacing_mm
    if len(np.unique(regions.records["z"])) == 1:
        unit, pixel_size = ("px", 1.0) if spacing is None else ("mm²", spacing[1] * spacing[2])
    elif spacing is None or spacing[0] is None:
        unit, pixel_size = "voxels", 1.0
    else:
        unit, pixel_size = "mL", spacing[0] * spacing[1] * spacing[2] / 1000
    findings.unit = unit
    for label in regions.label_numbers:
        counts = regions.counted(label).sum(axis=1)
        findings.curves[label] = np.where(counts, counts * pixel_size, np.nan)
    for role, label in findings.roles.items():
        whole = whole_frames(findings, role)
        if unit in ("mL", "voxels") and regions.pixels(label).any(axis=0).sum() == 1:
            whole[:] = False
            text = (
                f"No volume of the {ROLE_TITLES[role].lower()}: it is outlined on one slice only."
            )
            findings.withhold("one-slice", text, label=label)
        findings.curves[label][~whole] = np.nan
