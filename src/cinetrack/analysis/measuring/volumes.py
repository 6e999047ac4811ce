"""Cardiac function from curves of size over time."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cinetrack.analysis.measuring.measurements import UNIT_KEYS, Figure
from cinetrack.cine import Array, Geometry
from cinetrack.heart import Role

#: End diastole and end systole, as frames.
Phases = tuple[int | None, int | None]

MYOCARDIUM_G_PER_ML = 1.05

#: With fewer frames than this in a beat, differences between them miss the peak rates.
_FRAMES_FOR_RATES = 10


@dataclass
class Findings:
    """The figures and the remarks, as they are gathered."""

    figures: dict[str, Figure] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    conventions: list[str] = field(default_factory=list)

    def add(self, name: str, title: str, value: float, unit: str) -> None:
        self.figures[f"{name}_{UNIT_KEYS[unit]}"] = Figure(title, float(value), unit)


def add_function(
    findings: Findings, curves: Mapping[Role, Array], unit: str, phases: Phases, geometry: Geometry
) -> None:
    """Add every figure that the `curves`, in `unit`, support, and say why others are missing."""
    for role, curve in curves.items():
        if np.isnan(curve).all():
            continue
        if role != "wall":
            _add_ventricle(findings, role, curve, unit, phases)
            if unit == "mL":
                _add_rates(findings, role, curve, geometry.frame_interval_ms)
        elif unit == "mL":
            _add_mass(findings, curve, phases[0])

    if unit in ("mm²", "px"):
        findings.withheld.append(
            "No volumes, ejection fraction, mass or rates: one slice gives only areas."
        )
    else:
        findings.conventions.append("A volume is the sum of the slices' areas times their step.")
    if unit in ("voxels", "px"):
        missing = "spacing" if geometry.spacing_mm is None else "slice step"
        findings.withheld.append(f"Nothing in mm, mL or g: the cine has no {missing}.")
    findings.conventions.append(
        "Papillary muscles and trabeculae count as whatever they are outlined as. Outlining by a "
        "click puts them in the cavity and not in the mass; tracking keeps to the drawn outline."
    )


def _add_ventricle(findings: Findings, role: Role, curve: Array, unit: str, phases: Phases) -> None:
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


def _add_rates(findings: Findings, role: Role, curve_ml: Array, interval_ms: float | None) -> None:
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


def _add_mass(findings: Findings, wall_ml: Array, diastole: int | None) -> None:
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
