"""Cardiac function from curves of size over time."""

from collections.abc import Iterable

import numpy as np

from cinetrack.analysis.measuring.findings import Cycle, Figure, Findings
from cinetrack.analysis.measuring.options import MeasureOptions
from cinetrack.analysis.measuring.phases import leader_of
from cinetrack.analysis.measuring.rates import EARLY_SHARE, FRAMES_FOR_RATES, peak_rates
from cinetrack.cine import Array
from cinetrack.heart import Role
from cinetrack.notes import Note
from cinetrack.tracking.heartbeat import FEWEST_FRAMES

MYOCARDIUM_G_PER_ML = 1.05

_RATE_TITLES = "ejection", "early filling", "atrial filling"
#: A jump of this many of a curve's largest steps is more than can happen between two frames.
_GAP_STEPS = 1.5


def add_function(findings: Findings) -> None:
    """Add every figure that the curves support, and say why others are missing."""
    unit, geometry = findings.unit, findings.regions.geometry
    for role, label in findings.roles.items():
        curve = findings.curves[label]
        if np.isnan(curve).all():
            continue
        if role != "wall":
            _add_ventricle(findings, role, label, curve)
            if unit == "mL" and (cycle := findings.cycle_of(role)):
                _add_rates(findings, role, curve, cycle)
        elif unit == "mL":
            _add_mass(findings, label, curve)
    _add_output(findings)

    if unit in ("mm²", "px"):
        findings.withhold(
            "one-slice", "No volumes, ejection fraction, mass or rates: one slice gives only areas."
        )
    else:
        findings.define("volume", "A volume is the sum of the slices' areas times their step.")
    if unit in ("voxels", "px"):
        missing = "spacing" if geometry.spacing_mm is None else "slice step"
        findings.withhold("no-spacing", f"Nothing in mm, mL or g: the cine has no {missing}.")
    findings.define(
        "papillary-muscles",
        "Papillary muscles and trabeculae count as whatever they are outlined as. Outlining by a "
        "click puts them in the cavity and not in the mass; tracking keeps to the drawn outline.",
    )


def _add_ventricle(findings: Findings, role: Role, label: int, curve: Array) -> None:
    """Add a ventricle's sizes at the two phases and, with both, what it ejects."""
    short, unit = role.upper(), findings.unit
    is_volume = unit in ("mL", "voxels")
    quantity = "volume" if is_volume else "area"
    sizes = []
    frames = findings.phases_of(role)
    for key, phase, frame in zip(("ed", "es"), ("diastol", "systol"), frames, strict=True):
        if frame is None:
            continue
        title = f"end-{phase}ic {quantity}"
        if np.isnan(curve[frame]):
            text = f"No {short} {title}: it is not outlined in full on frame {frame}."
            findings.withhold("incomplete-frame", text, label=label, frames=[frame])
            continue
        sizes.append(curve[frame])
        findings.add(role, f"{key}{quantity[0]}", f"{short} {title}", sizes[-1], unit)
    if len(sizes) < 2:
        return
    ejected = sizes[0] - sizes[1]
    percent = 100 * ejected / sizes[0]
    if is_volume:
        findings.add(role, "sv", f"{short} stroke volume", ejected, unit)
        findings.add(role, "ef", f"{short} ejection fraction", percent, "%")
    else:
        findings.add(role, "fac", f"{short} fractional area change", percent, "%")


def _add_rates(findings: Findings, role: Role, curve_ml: Array, cycle: Cycle) -> None:
    """Add a ventricle's peak rates of ejection, early filling and atrial filling."""
    interval_ms, short = findings.regions.geometry.frame_interval_ms, role.upper()
    if interval_ms is None:
        findings.withhold(
            "no-frame-time", "No ejection or filling rates: the cine has no frame time."
        )
    elif np.isnan(curve_ml[list(cycle.frames)]).any() or len(cycle.frames) < FRAMES_FOR_RATES:
        findings.withhold(
            "too-few-frames",
            "No ejection or filling rates for a ventricle that is not outlined on every frame, or "
            f"on fewer than {FRAMES_FOR_RATES}.",
        )
    else:
        rates = peak_rates(curve_ml, cycle, interval_ms)
        for key, title, rate in zip(("per", "pfr", "pafr"), _RATE_TITLES, rates, strict=True):
            if key == "pafr" and _stops_short(findings):
                text = "No peak atrial filling rate: the frames stop before the heart has filled."
                findings.withhold("beat-cut-short", text)
            elif rate > 0:
                findings.add(role, key, f"{short} peak {title} rate", rate, "mL/s")
            else:
                text = f"No {short} peak {title} rate: the volume curve shows no such peak."
                findings.withhold("no-peak", text, label=findings.roles[role])
        text = (
            f"Rates are central differences between frames {interval_ms:.3g} ms apart. Early "
            f"filling is the first {EARLY_SHARE:.0%} of diastole, and atrial filling the rest."
        )
        findings.define("rates", text)


def _stops_short(findings: Findings) -> bool:
    """Whether the ventricle gains more from the last frame to the first than a frame allows."""
    leader = leader_of(findings)
    if leader is None:
        return False
    # It is NaN, and so False, for one of several beats and for a curve with gaps.
    sizes = findings.curves[findings.roles[leader]]
    return bool(sizes[0] - sizes[-1] > _GAP_STEPS * np.abs(np.diff(sizes)).max())


def _add_output(findings: Findings) -> None:
    """Add the heart rate, and what each ventricle pumps in a minute."""
    rate, cycle = findings.options.heart_rate_bpm, findings.cycle
    interval_ms = findings.regions.geometry.frame_interval_ms
    # Data sets keep just end diastole and end systole, which span no beat.
    if rate is None and interval_ms and cycle and len(cycle.frames) >= FEWEST_FRAMES:
        if _stops_short(findings):
            text = (
                "The frames stop before the heart has filled, as with prospective gating, so they "
                "do not span a beat. Give the heart rate."
            )
            findings.warn("beat-cut-short", text)
        else:
            rate = 60_000 / (cycle.length * interval_ms)
            text = f"Heart rate is that of a beat of {cycle.length * interval_ms:.0f} ms."
            findings.define("heart-rate", text)
    strokes = [each for each in findings.figures.values() if each.key.endswith("_sv_ml")]
    if rate is None:
        if strokes:
            text = "No heart rate or cardiac output: the cine does not time a beat. Give the rate."
            findings.withhold("no-heart-rate", text)
        return
    findings.add(None, "heart_rate", "Heart rate", rate, "bpm")
    for stroke in strokes:
        title = f"{str(stroke.role).upper()} cardiac output"
        findings.add(stroke.role, "co", title, stroke.value * rate / 1000, "L/min")


def _add_mass(findings: Findings, label: int, wall_ml: Array) -> None:
    """Add the wall's mass, from the outlined frame nearest to end diastole."""
    diastole = findings.phases[0]
    measured = np.flatnonzero(np.isfinite(wall_ml))
    apart = np.abs(measured - (diastole or 0))
    frame = measured[np.argmin(np.minimum(apart, len(wall_ml) - apart))]
    findings.add("wall", "mass", "LV wall mass", MYOCARDIUM_G_PER_ML * wall_ml[frame], "g")
    phase = " (end diastole)" if frame == diastole else ""
    text = (
        f"Mass is the myocardium's volume on frame {frame}{phase} times {MYOCARDIUM_G_PER_ML} g/mL."
    )
    findings.define("mass", text, label=label, frames=[frame])


def add_indexed(findings: Findings) -> None:
    """Add each volume, mass and output again, per m² of body surface."""
    options = findings.options
    figures, conventions = indexed(findings.figures.values(), options)
    findings.figures |= figures
    findings.conventions += conventions
    if not figures and (options.height_cm or options.weight_kg):
        findings.withhold("no-body-size", "No indexed figures: they need both height and weight.")


def indexed(
    figures: Iterable[Figure], options: MeasureOptions
) -> tuple[dict[str, Figure], list[Note]]:
    """The body's surface and the indices of `figures`, with their convention, if it is known."""
    height_cm, weight_kg = options.height_cm, options.weight_kg
    if height_cm is None or weight_kg is None:
        return {}, []
    surface_m2 = float(np.sqrt(height_cm * weight_kg / 3600))
    added = [Figure(None, "bsa", "Body surface area", surface_m2, "m²")]
    for each in figures:
        if each.unit in ("mL", "g", "L/min"):
            title, unit, value = f"{each.title} index", f"{each.unit}/m²", each.value / surface_m2
            added.append(Figure(each.role, each.quantity, title, value, unit, each.key))
    text = f"Body surface area is Mosteller's, for {height_cm:g} cm and {weight_kg:g} kg."
    return {each.key: each for each in added}, [Note(text, "body-surface")]
