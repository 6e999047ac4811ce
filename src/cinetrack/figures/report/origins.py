"""Who made which outlines, in words."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, get_args

from cinetrack.analysis.comparison import METHOD_TITLES
from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.anchors import Origin, Place
from cinetrack.labels import labels_in
from cinetrack.tracking.result import TrackResult
from cinetrack.wording import first_few, listed, shortened


def origin_of_plane(result: TrackResult, plane: Place) -> str:
    """Such as "automatic, corrected"; nothing for a plane that was only tracked."""
    return ", ".join(_origins(result, plane))


def origins_told(labels: Any, found: Measurements) -> Iterator[tuple[str, str]]:
    """A title such as "Corrected" with its frames and slices, for each way to get an outline."""
    if not isinstance(labels, TrackResult):
        yield "Outlines", "given as labels, with no record of how they were made"
        return
    planes: dict[Origin, dict[tuple[int, str], list[int]]] = defaultdict(lambda: defaultdict(list))
    for frame, z in sorted(labels.anchors.planes):
        for origin, numbers in _origins(labels, (frame, z)).items():
            names = [shortened(found.label_names.get(n, f"Label {n}"), 30) for n in numbers]
            which = f" ({first_few(names)})" if origin == "corrected" else ""
            planes[origin][frame, which].append(z)
    for origin in get_args(Origin):
        # Labels from a file without a record are taken as drawn, but nobody has said so.
        title = "Drawn or given" if origin == "drawn" else origin.capitalize()
        yield title, _in_words(planes[origin], labels.labels.shape[1] > 1) or "none"
    if labels.tracked:
        yield "Tracked", f"all other outlines, by {METHOD_TITLES[labels.method]}"


def _origins(result: TrackResult, plane: Place) -> dict[Origin, list[int]]:
    """The labels of each origin. An absence counts only if it is a correction."""
    origins: dict[Origin, list[int]] = {}
    if known := result.anchors.planes.get(plane):
        drawn = labels_in(known.pixels)
        for label, origin in known.origins.items():
            if label in drawn or origin == "corrected":
                origins.setdefault(origin, []).append(label)
    return origins


def _in_words(planes: dict[tuple[int, str], list[int]], of_stack: bool) -> str:
    """Frames that have the same slices and labels are named together."""
    frames = defaultdict(list)
    for (frame, which), slices in planes.items():
        frames[f" of {listed('slice', slices)}" * of_stack + which].append(frame)
    return "; ".join(listed("frame", own) + rest for rest, own in frames.items())
