"""Which frames are end diastole and end systole."""

import numpy as np

from cinetrack.analysis.measuring.findings import Findings, Phases
from cinetrack.anchors import Anchors
from cinetrack.cine import Array
from cinetrack.errors import CinetrackError
from cinetrack.heart import ROLE_TITLES, Role
from cinetrack.wording import listed

# The extreme of many tracked frames is partly their error, so a drawn frame near it is preferred.
# Near is within both of these: a share of the largest size, and a share of the range of sizes.
_NEAR = 0.04, 0.25
# Gating puts end diastole on frame 0, where readers draw it, so that frame may be further off.
_NEAR_AT_THE_TRIGGER = 0.2, 0.5
#: As a share of the beat. Systole lasts a quarter of it even in a slow heart.
_SHORTEST_SYSTOLE = 0.15
#: A chamber that shrinks through a frame at this share of its peak rate is already ejecting.
_EJECTING = 0.5
#: A tracked curve is blurred over this share of the beat before its trough is sought. With it,
#: the tracked size on ACDC is on average what it is on the clinicians' end systole.
_BLUR = 0.08
#: A curve that has this share of its frames shows the whole beat.
_MOSTLY = 0.8


def without_gaps(curve: Array) -> Array | None:
    """`curve`, bridged where a few frames are not measured; None if more are not."""
    known = np.flatnonzero(np.isfinite(curve))
    if len(known) < _MOSTLY * len(curve):
        return None
    return np.asarray(np.interp(np.arange(len(curve)), known, curve[known]))


def leader_of(findings: Findings) -> Role | None:
    """The ventricle that sets the phases: the left, or else the right."""
    roles, curves = findings.roles, findings.curves
    ventricles: list[Role] = [role for role in roles if role != "wall"]
    return next((role for role in ventricles if np.isfinite(curves[roles[role]]).any()), None)


def find_phases(findings: Findings, anchors: Anchors | None) -> Phases:
    """End diastole and end systole: as chosen, else from the left ventricle or the only one."""
    options, leader = findings.options, leader_of(findings)
    chosen = (
        _chosen_for_right(findings)
        if leader == "rv"
        else (options.end_diastole, options.end_systole)
    )
    if leader is None:
        return chosen
    label = findings.roles[leader]
    curve, name = findings.curves[label], ROLE_TITLES[leader].lower()
    measured = np.flatnonzero(np.isfinite(curve)).tolist()
    _check_chosen(chosen, measured, name)

    extremes = _extremes(curve, measured, chosen, is_tracked=anchors is not None)
    if extremes[0] is None or extremes[1] is None:
        text = (
            f"No ejection fraction: the {name} is outlined on frame {measured[0]} alone. Track it "
            "first."
        )
        findings.withhold("not-tracked", text, label=label, frames=measured)
        phase = "systole" if extremes[0] is None else "diastole"
        findings.define(
            "phases", f"The one outlined frame is taken as end {phase}.", frames=measured
        )
        return extremes

    apart = _apart(extremes[0], extremes[1], len(curve))
    if len(measured) < len(curve) and chosen[1] is None and apart < _SHORTEST_SYSTOLE:
        text = (
            f"No ejection fraction: the {name} is outlined in full only on "
            f"{listed('frame', measured)}, and its largest and smallest are too close in time to "
            "be end diastole and end systole. Track it first."
        )
        findings.withhold("not-tracked", text, label=label, frames=measured)
        findings.define(
            "phases", f"Frame {extremes[0]} is taken as end diastole.", frames=extremes[:1]
        )
        return extremes[0], None

    near = _near_extremes(curve, _drawn(findings, label, anchors))
    among = "" if len(measured) == len(curve) else f" of {listed('frame', measured)}"
    phases, reasons = [], []
    for given, sure, extreme, word in zip(
        chosen, near, (extremes[0], extremes[1]), ("largest", "smallest"), strict=True
    ):
        if given is not None or sure is None or sure in extremes:
            phases.append(extreme)
            reasons.append("chosen" if given is not None else f"{name} {word}{among}")
        else:
            phases.append(sure)
            how = "automatic" if anchors and anchors.of_frame(sure).automatic else "drawn"
            reasons.append(f"{how}, with the {name} nearly at its {word}")
            if not _is_near(curve, sure, extreme, _NEAR):
                text = (
                    f"The {how} frame {sure} is measured, but the {name} is {word} on the "
                    f"tracked frame {extreme}, by {abs(curve[extreme] / curve[sure] - 1):.0%}."
                )
                findings.warn("drawn-phase", text, label=label, frames=(sure, extreme))
    diastole, systole = phases
    _warn_if_reversed(findings, leader, diastole, systole)
    text = (
        f"End diastole is frame {diastole} ({reasons[0]}) and end systole frame {systole} "
        f"({reasons[1]}), counted from 0."
    )
    findings.define("phases", text, frames=phases)
    return diastole, systole


def find_right_phases(findings: Findings, anchors: Anchors | None) -> Phases:
    """The right ventricle's: as chosen, else as drawn at or beside the left's, else its own."""
    if "rv" not in findings.roles or leader_of(findings) == "rv":
        return findings.phases
    label, name = findings.roles["rv"], ROLE_TITLES["rv"].lower()
    curve, options = findings.curves[label], findings.options
    measured = np.flatnonzero(np.isfinite(curve)).tolist()
    chosen = _chosen_for_right(findings)
    cycle = findings.cycle
    if cycle and cycle.closing != cycle.frames[0]:
        # One of several beats. It keeps its first frame, and a choice counts only in its own beat.
        measured = [frame for frame in measured if frame in cycle.frames]
        chosen = cycle.frames[0], chosen[1] if chosen[1] in measured[1:] else None
    elif measured:
        _check_chosen((options.rv_end_diastole, options.rv_end_systole), measured, name)
    drawn = _drawn(findings, label, anchors)
    near = _near_extremes(curve, drawn)
    own = _extremes(curve, measured, chosen, is_tracked=anchors is not None)
    is_whole = len(measured) >= _MOSTLY * len(cycle.frames if cycle else curve)
    phases: list[int | None] = []
    for given, left, sure, extreme in zip(chosen, findings.phases, near, own, strict=True):
        if given is not None or left is None:
            phases.append(extreme if given is None and is_whole else given)
            continue
        beside = [at for at in drawn if _apart(at, left, len(curve)) * len(curve) < 1.5]
        if not is_whole:
            # Among a few outlined frames, the smallest may be nowhere near end systole.
            is_timely = (
                extreme is not None and _apart(extreme, left, len(curve)) < _SHORTEST_SYSTOLE
            )
            extreme = extreme if is_timely else left
        found = (
            left if left in drawn else beside[0] if beside else extreme if sure is None else sure
        )
        phases.append(left if found in phases else found)
    diastole, systole = phases
    if diastole is not None and systole is not None:
        if diastole == systole:
            raise CinetrackError(f"Frame {diastole} cannot be both end diastole and end systole.")
        _warn_if_reversed(findings, "rv", diastole, systole)
        if (diastole, systole) != findings.phases:
            text = f"The {name} has its own phases: frames {diastole} and {systole}."
            findings.define("rv-phases", text, label=label, frames=phases)
    return diastole, systole


def _chosen_for_right(findings: Findings) -> Phases:
    options = findings.options
    diastole, systole = options.rv_end_diastole, options.rv_end_systole
    return (
        options.end_diastole if diastole is None else diastole,
        options.end_systole if systole is None else systole,
    )


def _drawn(findings: Findings, label: int, anchors: Anchors | None) -> list[int]:
    """The measured frames on which `label` is known on every slice that is in step and has it."""
    regions = findings.regions
    slices = set(np.unique(regions.of(label)["z"]).tolist()) - set(regions.lags)
    measured = np.flatnonzero(np.isfinite(findings.curves[label])).tolist()
    return [t for t in measured if anchors and all(label in anchors.known(t, z) for z in slices)]


def _warn_if_reversed(findings: Findings, role: Role, diastole: int, systole: int) -> None:
    label = findings.roles[role]
    if findings.curves[label][systole] > findings.curves[label][diastole]:
        text = f"The {ROLE_TITLES[role].lower()} is larger at end systole than at end diastole."
        findings.warn("reversed-phases", text, label=label, frames=(diastole, systole))


def _apart(first: int, second: int, count: int) -> float:
    """As a share of a beat of `count` frames, the shorter way round."""
    return min((first - second) % count, (second - first) % count) / count


def _check_chosen(chosen: Phases, measured: list[int], name: str) -> None:
    for phase, frame in zip(("diastole", "systole"), chosen, strict=True):
        if frame is not None and frame not in measured:
            raise CinetrackError(
                f"Frame {frame} cannot be end {phase}: the {name} is outlined in full only on "
                f"{listed('frame', measured)}."
            )
    if chosen[0] is not None and chosen[0] == chosen[1]:
        raise CinetrackError(f"Frame {chosen[0]} cannot be both end diastole and end systole.")


def _extremes(curve: Array, frames: list[int], chosen: Phases, *, is_tracked: bool) -> Phases:
    """The `chosen` frames or, for one that is None, the largest or smallest of the others.

    The least of many tracked frames is the one that errs most, so there the trough's middle counts.
    """
    from scipy.ndimage import gaussian_filter1d

    diastole, systole = chosen
    whole = without_gaps(curve) if is_tracked else None
    trough = curve if whole is None else gaussian_filter1d(whole, _BLUR * len(curve), mode="wrap")
    if diastole is None:
        diastole = max((at for at in frames if at != systole), key=curve.item, default=None)
    if systole is None:
        systole = min((at for at in frames if at != diastole), key=trough.item, default=None)
    return diastole, systole


def _near_extremes(curve: Array, drawn: list[int]) -> Phases:
    """The largest and the smallest of the `drawn` frames, each if it is near enough the curve's."""
    if not drawn:
        return None, None
    largest, smallest = max(drawn, key=curve.item), min(drawn, key=curve.item)
    top = int(np.nanargmax(curve))
    systolic = _is_near(curve, smallest, int(np.nanargmin(curve)), _NEAR)
    is_trigger = largest == 0 and (systolic or starts_a_beat(curve, top))
    diastolic = _is_near(curve, largest, top, _NEAR_AT_THE_TRIGGER if is_trigger else _NEAR)
    return largest if diastolic else None, smallest if systolic else None


def starts_a_beat(curve: Array, top: int) -> bool:
    """Whether frame 0 can be the trigger: close to the `top` in time, and not yet ejecting."""
    falls = np.roll(curve, 1) - curve
    is_ejecting = min(falls[:2]) > _EJECTING * np.fmax.reduce(falls[1:], initial=0)
    return _apart(0, top, len(curve)) <= _SHORTEST_SYSTOLE and not is_ejecting


def _is_near(curve: Array, frame: int, extreme: int, shares: tuple[float, float]) -> bool:
    high, low = np.nanmax(curve), np.nanmin(curve)
    return bool(
        abs(curve[frame] - curve[extreme]) < min(shares[0] * high, shares[1] * (high - low))
    )
