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
# Gating puts end diastole on frame 0, so that frame may be further off if end systole is drawn too.
_NEAR_AT_THE_TRIGGER = 0.2, 0.5
#: As a share of the beat. Systole lasts a quarter of it even in a slow heart.
_SHORTEST_SYSTOLE = 0.15


def find_phases(findings: Findings, anchors: Anchors | None) -> Phases:
    """End diastole and end systole: as chosen, else from the left ventricle or the only one."""
    roles, curves = findings.roles, findings.curves
    chosen = findings.options.end_diastole, findings.options.end_systole
    ventricles: list[Role] = [role for role in roles if role != "wall"]
    leader = next((role for role in ventricles if np.isfinite(curves[roles[role]]).any()), None)
    if leader is None:
        return chosen
    label = roles[leader]
    curve, name = curves[label], ROLE_TITLES[leader].lower()
    measured = np.flatnonzero(np.isfinite(curve)).tolist()
    _check_chosen(chosen, measured, name)

    extremes = _extremes(curve, measured, chosen)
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

    apart = abs(extremes[0] - extremes[1]) / len(curve)
    if (
        len(measured) < len(curve)
        and chosen[1] is None
        and min(apart, 1 - apart) < _SHORTEST_SYSTOLE
    ):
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

    # A frame is drawn in full if the label is known on every slice that ever has it.
    slices = np.unique(findings.regions.of(label)["z"]).tolist()
    drawn = [t for t in measured if anchors and all(label in anchors.known(t, z) for z in slices)]
    near = _near_extremes(curve, drawn)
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
            reasons.append(f"drawn, with the {name} nearly at its {word}")
            if not _is_near(curve, sure, extreme, _NEAR):
                text = (
                    f"The drawn frame {sure} is measured, but the {name} is {word} on the "
                    f"tracked frame {extreme}, by {abs(curve[extreme] / curve[sure] - 1):.0%}."
                )
                findings.warn("drawn-phase", text, label=label, frames=(sure, extreme))
    diastole, systole = phases
    if curve[systole] > curve[diastole]:
        text = f"The {name} is larger at end systole than at end diastole."
        findings.warn("reversed-phases", text, label=label, frames=phases)
    text = (
        f"End diastole is frame {diastole} ({reasons[0]}) and end systole frame {systole} "
        f"({reasons[1]}), counted from 0{', for both ventricles' if len(ventricles) > 1 else ''}."
    )
    findings.define("phases", text, frames=phases)
    return diastole, systole


def _check_chosen(chosen: Phases, measured: list[int], name: str) -> None:
    for phase, frame in zip(("diastole", "systole"), chosen, strict=True):
        if frame is not None and frame not in measured:
            raise CinetrackError(
                f"Frame {frame} cannot be end {phase}: the {name} is outlined in full only on "
                f"{listed('frame', measured)}."
            )
    if chosen[0] is not None and chosen[0] == chosen[1]:
        raise CinetrackError(f"Frame {chosen[0]} cannot be both end diastole and end systole.")


def _extremes(curve: Array, frames: list[int], chosen: Phases) -> Phases:
    """The `chosen` frames or, for one that is None, the largest or smallest of the others."""
    diastole, systole = chosen
    if diastole is None:
        diastole = max((at for at in frames if at != systole), key=curve.item, default=None)
    if systole is None:
        systole = min((at for at in frames if at != diastole), key=curve.item, default=None)
    return diastole, systole


def _near_extremes(curve: Array, drawn: list[int]) -> Phases:
    """The largest and the smallest of the `drawn` frames, each if it is near enough the curve's."""
    if not drawn:
        return None, None
    largest, smallest = max(drawn, key=curve.item), min(drawn, key=curve.item)
    systolic = _is_near(curve, smallest, int(np.nanargmin(curve)), _NEAR)
    shares = _NEAR_AT_THE_TRIGGER if systolic and largest == 0 else _NEAR
    diastolic = _is_near(curve, largest, int(np.nanargmax(curve)), shares)
    return largest if diastolic else None, smallest if systolic else None


def _is_near(curve: Array, frame: int, extreme: int, shares: tuple[float, float]) -> bool:
    high, low = np.nanmax(curve), np.nanmin(curve)
    return bool(
        abs(curve[frame] - curve[extreme]) < min(shares[0] * high, shares[1] * (high - low))
    )
