"""Cardiac function from curves of size over time."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cinetrack.analysis.measurements import UNIT_KEYS, Figure
from cinetrack.analysis.options import MeasureOptions
from cinetrack.analysis.planes import listed
from cinetrack.analysis.roles import ROLE_TITLES, Role
from cinetrack.cine import Array
from cinetrack.errors import CinetrackError

MYOCARDIUM_G_PER_ML = 1.05

#: With fewer frames than this in a beat, differences between them miss the peak rates.
_FRAMES_FOR_RATES = 10
_VENTRICLES: tuple[Role, ...] = ("lv", "rv")


@dataclass
class Findings:
    """The figures and the remarks, as they are gathered."""

    figures: dict[str, Figure] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    conventions: list[str] = field(default_factory=list)

    def add(self, name: str, title: str, value: float, unit: str) -> None:
        self.figures[f"{name}_{UNIT_KEYS[unit]}"] = Figure(title, float(value), unit)


def find_phases(
    curves: Mapping[Role, Array], options: MeasureOptions, findings: Findings
) -> tuple[int | None, int | None]:
    """End diastole and end systole: as chosen, or where the leading ventricle is extreme."""
    leader = next((role for role in _VENTRICLES if np.isfinite(curves.get(role, [])).any()), None)
    diastole, systole = options.end_diastole, options.end_systole
    if leader is None:
        return diastole, systole
    curve, name = curves[leader], ROLE_TITLES[leader].lower()
    measured = np.flatnonzero(np.isfinite(curve))
    for phase, frame in ("diastole", diastole), ("systole", systole):
        if frame is not None and frame not in measured:
            raise CinetrackError(
                f"Frame {frame} cannot be end {phase}: the {name} is outlined in full only on "
                f"{listed('frame', measured)}."
            )
    if diastole is not None and diastole == systole:
        raise CinetrackError(f"Frame {diastole} cannot be both end diastole and end systole.")

    if diastole is None:
        diastole = max(measured[measured != systole].tolist(), key=curve.item, default=None)
    if systole is None:
        systole = min(measured[measured != diastole].tolist(), key=curve.item, default=None)
    if diastole is None or systole is None:
        findings.withheld.append(
            f"No ejection fraction: the {name} is outlined on frame {measured[0]} alone. Track it "
            "first."
        )
        phase = "systole" if diastole is None else "diastole"
        findings.conventions.append(f"The one outlined frame is taken as end {phase}.")
        return diastole, systole
    if curve[systole] > curve[diastole]:
        findings.warnings.append(f"The {name} is larger at end systole than at end diastole.")
    among = "" if len(measured) == len(curve) else f", of {listed('frame', measured)}"
    how = [
        "chosen" if chosen is not None else f"{name} {extreme}{among}"
        for chosen, extreme in (
            (options.end_diastole, "largest"),
            (options.end_systole, "smallest"),
        )
    ]
    findings.conventions.append(
        f"End diastole is frame {diastole} ({how[0]}) and end systole frame {systole} ({how[1]}), "
        f"counted from 0{', for both ventricles' if set(_VENTRICLES) <= set(curves) else ''}."
    )
    return diastole, systole


def add_ventricle(
    findings: Findings, role: Role, curve: Array, unit: str, phases: tuple[int | None, int | None]
) -> None:
    """Add a ventricle's sizes at the two phases and, with both, what it ejects."""
    short = role.upper()
    is_volume = unit in ("mL", "voxels")
    quantity = "volume" if is_volume else "area"
    sizes = []
    for key, phase, frame in zip(("ed", "es"), ("diastol", "systol"), phases, strict=True):
        if frame is None:
            continue
        if np.isnan(curve[frame]):
            findings.withheld.append(
                f"No {short} end-{phase}ic {quantity}: it is not outlined in full on frame {frame}."
            )
            continue
        sizes.append(curve[frame])
        findings.add(
            f"{role}_{key}{quantity[0]}", f"{short} end-{phase}ic {quantity}", sizes[-1], unit
        )
    if len(sizes) < 2:
        return
    ejected = sizes[0] - sizes[1]
    if is_volume:
        findings.add(f"{role}_sv", f"{short} stroke volume", ejected, unit)
        findings.add(f"{role}_ef", f"{short} ejection fraction", 100 * ejected / sizes[0], "%")
    else:
        findings.add(
            f"{role}_fac", f"{short} fractional area change", 100 * ejected / sizes[0], "%"
        )


def add_rates(findings: Findings, role: Role, curve_ml: Array, interval_ms: float | None) -> None:
    """Add a ventricle's peak ejection and filling rates."""
    if interval_ms is None:
        findings.withheld.append("No ejection or filling rates: the cine has no frame time.")
    elif np.isnan(curve_ml).any() or len(curve_ml) < _FRAMES_FOR_RATES:
        findings.withheld.append(
            "No ejection or filling rates for a ventricle that is not outlined on every frame, or "
            f"on fewer than {_FRAMES_FOR_RATES}."
        )
    else:
        # The last frame is not joined to the first: prospective gating leaves a gap between them.
        rates = np.gradient(curve_ml, interval_ms / 1000)
        findings.add(f"{role}_per", f"{role.upper()} peak ejection rate", -rates.min(), "mL/s")
        findings.add(f"{role}_pfr", f"{role.upper()} peak filling rate", rates.max(), "mL/s")
        findings.conventions.append(
            f"Rates are central differences between frames {interval_ms:.3g} ms apart."
        )


def add_mass(findings: Findings, wall_ml: Array, diastole: int | None) -> None:
    """Add the wall's mass, from the outlined frame nearest to end diastole."""
    measured = np.flatnonzero(np.isfinite(wall_ml))
    if not measured.size:
        return
    apart = np.abs(measured - (diastole or 0))
    frame = measured[np.argmin(np.minimum(apart, len(wall_ml) - apart))]
    findings.add("wall_mass", "LV wall mass", MYOCARDIUM_G_PER_ML * wall_ml[frame], "g")
    phase = " (end diastole)" if frame == diastole else ""
    findings.conventions.append(
        f"Mass is the myocardium's volume on frame {frame}{phase} times {MYOCARDIUM_G_PER_ML} g/mL."
    )


def add_indexed(findings: Findings, height_cm: float | None, weight_kg: float | None) -> None:
    """Add each volume and mass again, per m² of body surface."""
    if height_cm is None or weight_kg is None:
        if height_cm or weight_kg:
            findings.withheld.append("No indexed figures: they need both height and weight.")
        return
    surface_m2 = np.sqrt(height_cm * weight_kg / 3600)
    absolute = [item for item in findings.figures.items() if item[1].unit in ("mL", "g")]
    findings.add("bsa", "Body surface area", surface_m2, "m²")
    for key, (title, value, unit) in absolute:
        findings.add(key.rpartition("_")[0], f"{title} index", value / surface_m2, f"{unit}/m²")
    findings.conventions.append(
        f"Body surface area is Mosteller's, for {height_cm:g} cm and {weight_kg:g} kg."
    )
