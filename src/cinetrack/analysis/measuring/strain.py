"""Global strain of the left ventricle, from the length of its endocardial outline."""

from typing import Any

import numpy as np

from cinetrack.analysis.measuring.findings import Findings
from cinetrack.analysis.measuring.options import View
from cinetrack.analysis.measuring.roles import Pixel, find_view, next_to
from cinetrack.cine import Array
from cinetrack.curves.outlines import largest, outlines_of, smooth_length
from cinetrack.labels import box_round
from cinetrack.progress import Progress, ProgressCallback
from cinetrack.wording import listed

# Where this share of an open outline touches the wall, the wall was drawn with no gap.
_MOSTLY_TOUCHING = 0.8


def view_of(findings: Findings, labels: Any) -> View | None:
    """As chosen, or as the left ventricle looks at end diastole."""
    regions, roles, diastole = findings.regions, findings.roles, findings.phases[0]
    if findings.options.view or "lv" not in roles or diastole is None:
        return findings.options.view
    if np.isnan(findings.curves[roles["lv"]][diastole]):
        return None
    return find_view(regions.volume(labels, diastole), roles, regions.pixel)


def add_strain(
    findings: Findings, labels: Any, view: View | None, progress: ProgressCallback
) -> Array | None:
    """Add the end-systolic strain, if both phases are measured, and give the curve."""
    regions, roles = findings.regions, findings.roles
    diastole, systole = findings.phases
    if "lv" not in roles or diastole is None or systole is None:
        return None
    measured = np.isfinite(findings.curves[roles["lv"]])
    if not (measured[diastole] and measured[systole]):
        return None
    drawn = (regions.pixels(roles["lv"]) > 0) & measured[:, None]
    wall = roles.get("wall") if view == "long-axis" else None
    if view == "long-axis":
        drawn &= regions.pixels(wall) > 0 if wall else False
    slices = drawn[diastole] & drawn[systole]
    planes = np.outer(drawn[:, slices].all(axis=1), slices)
    lengths = np.full(len(planes), np.nan)
    for frame in np.flatnonzero(planes.any(axis=1)).tolist():
        progress(Progress(frame, len(planes), "Measuring strain"))
        lengths[frame] = sum(
            outline_length(plane == roles["lv"], regions.pixel, plane == wall if wall else None)
            for plane in regions.volume(labels, frame)[planes[frame]]
        )
    strain: Array = 100 * (lengths / lengths[diastole] - 1)
    if np.isnan(strain[systole]):
        needed = (
            "cavity" if view == "short-axis" else "cavity and the wall, whose ends mark the valve,"
        )
        text = (
            f"No strain: in a {view} view it needs the {needed} on the same slice at end diastole "
            "and end systole."
        )
        findings.withhold("no-strain", text, label=roles["lv"], frames=(diastole, systole))
        return None
    key, kind = ("gcs", "circumferential") if view == "short-axis" else ("gls", "longitudinal")
    findings.add("lv", key, f"LV global {kind} strain", strain[systole], "%")
    outline = "endocardial outline, less the valve," if wall else "endocardial outline"
    text = (
        f"Global {kind} strain is the change in length of the {outline} from end diastole to end "
        f"systole, on {listed('slice', np.flatnonzero(slices))}, taken as a {view} view."
    )
    findings.define("strain", text, label=roles["lv"], slices=np.flatnonzero(slices))
    return strain


def outline_length(cavity: Array, pixel: Pixel = (1.0, 1.0), wall: Array | None = None) -> float:
    """The length of the outer outline of a (y, x) mask's largest piece.

    Given a `wall`, the stretch where it is open (the valve) is left out; the length is NaN if the
    wall is not beside the outline at all.
    """
    box = box_round(cavity, margin=2)
    points = largest(outlines_of(cavity[box])).points.T
    if wall is not None:
        walled = next_to(wall[box])[*np.maximum(points, 0).astype(int).T]
        if not walled.all():
            return _open_length(points, np.flatnonzero(walled), wall[box], pixel)
    return smooth_length(points * pixel, closed=True)


def _open_length(points: Array, walled: Array, wall: Array, pixel: Pixel) -> float:
    """Of the loop through `points`, less its longest stretch between two that are `walled`."""
    if len(walled) < 2:
        return np.nan
    valve = np.argmax(np.diff(walled, append=walled[0] + len(points)))
    first, last = walled[(valve + 1) % len(walled)], walled[valve]
    stretch = np.roll(points, -first, axis=0)[: (last - first) % len(points) + 1]
    # Nearness to the wall reaches round the corners into the valve, so end where they touch.
    padded = np.pad(wall, 1)
    sides = (np.floor(stretch).astype(int) + 1, np.ceil(stretch).astype(int) + 1)
    touching = np.flatnonzero(padded[*sides[0].T] | padded[*sides[1].T])
    if len(touching) > _MOSTLY_TOUCHING * len(stretch):
        stretch = stretch[touching[0] : touching[-1] + 1]
    return smooth_length(stretch * pixel, closed=False)
