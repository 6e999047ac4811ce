"""Long axes and the cut of the stack: on phantoms, and on one labelled four-chamber echo."""

import numpy as np

import cinetrack
from benchmarks.report import print_table
from cinetrack.heart import LEFT_ATRIUM, LEFT_VENTRICLE, RIGHT_ATRIUM, RIGHT_VENTRICLE

#: This many of `HEARTS` were looked at while the long axes' method was made.
LOOKED_AT = 5
HEARTS = {
    "the sample": {},
    "3 mm up, 25 and 30 frames": {"shift_mm": -3, "frames": 25, "long_axis_frames": 30},
    "10 mm slices, noisy": {"slice_mm": 10, "shift_mm": 3, "noise": 0.06, "random_seed": 1},
    "weak": {"mapse_mm": 7, "tapse_mm": 11, "squeeze": 0.12, "shift_mm": 2, "random_seed": 2},
    "strong, 2 mm pixels": {"mapse_mm": 19, "tapse_mm": 25, "squeeze": 0.36, "size": 128},
    "7 mm slices": {"slice_mm": 7, "shift_mm": -1, "mapse_mm": 14, "frames": 30, "random_seed": 3},
    "stiff": {"squeeze": 0.2, "mapse_mm": 12, "tapse_mm": 18, "shift_mm": 1.5, "random_seed": 4},
    "16 and 25 frames": {"frames": 16, "long_axis_frames": 25, "shift_mm": 3.5, "noise": 0.04},
}
#: The standard deviation of a click about its true place.
CLICK_ERROR_MM = 1.0


def clicks_on(name, view, rng=None):
    """The keywords of `outline_long_axis` for a view of the phantom; exact without `rng`."""
    points = {"hinges": view.hinges[0], "apex": view.apex[0]}
    points["left_atrium"] = np.argwhere(view.truth[0, 0] == LEFT_ATRIUM).mean(axis=0)
    if view.tricuspid is not None:
        points["tricuspid"] = view.tricuspid[0]
        points["right_atrium"] = np.argwhere(view.truth[0, 0] == RIGHT_ATRIUM).mean(axis=0)
    error = CLICK_ERROR_MM / view.cine.spacing_mm[1]
    return {
        "view": name,
        **{key: rng.normal(at, error) if rng else at for key, at in points.items()},
    }


def phantom_errors(settings):
    heart = cinetrack.whole_heart(views=["four-chamber", "two-chamber"], **settings)
    rng = np.random.default_rng(0)
    views = [
        cinetrack.outline_long_axis(view.cine, **clicks_on(name, view, rng))
        for name, view in heart.long_axes.items()
    ]
    stack = cinetrack.track(heart.cine, heart.seed)
    both, one = (
        cinetrack.measure_study(cinetrack.Study.of(stack, *own).cut(heart.cine)).figures
        for own in (views, views[:1])
    )
    uncut = cinetrack.measure(stack).figures
    left, right = (heart.ejection_fractions_percent[k] for k in (LEFT_VENTRICLE, RIGHT_VENTRICLE))
    strain = np.mean([view.strain_percent.min() for view in heart.long_axes.values()])
    compared = {
        "left ejection fraction of the stack, points: uncut": (uncut["lv_ef_percent"], left),
        "cut by two views": (both["lv_ef_percent"], left),
        "cut by one": (one["lv_ef_percent"], left),
        "right ejection fraction: uncut": (uncut["rv_ef_percent"], right),
        "cut": (both["rv_ef_percent"], right),
        "biplane ejection fraction": (both["lv_biplane_ef_percent"], left),
        "MAPSE, mm": (both["lv_mapse_mm"], heart.mapse_mm),
        "TAPSE, mm": (both["rv_tapse_mm"], heart.tapse_mm),
        "longitudinal strain, points": (both["lv_gls_percent"], strain),
    }
    for side, key, label in ("left", "la", LEFT_ATRIUM), ("right", "ra", RIGHT_ATRIUM):
        least, most = heart.volumes_ml[label].min(), heart.volumes_ml[label].max()
        emptied = 100 * (1 - least / most)
        compared[f"{side} atrium: largest volume, mL"] = both[f"{key}_max_ml"], most
        compared[f"{side} atrium: emptying fraction, points"] = both[f"{key}_ef_percent"], emptied
    return {name: figure.value - truth for name, (figure, truth) in compared.items()}


def echo_rows(path):
    """Clicks are read off the first frame's labels; the last frame is end systole."""
    with np.load(path) as file:
        frames, truth, pixel_mm = file["frames"], file["truth"], float(file["pixel_mm"])

    def hinges(labels):
        valve = np.argwhere((labels[:-1] == LEFT_VENTRICLE) & (labels[1:] == LEFT_ATRIUM))
        return valve[[valve[:, 1].argmin(), valve[:, 1].argmax()]] + (0.5, 0)

    cavity, valve = np.argwhere(truth[0] == LEFT_VENTRICLE), hinges(truth[0])
    case = cinetrack.outline_long_axis(
        cinetrack.Cine(frames, (None, pixel_mm, pixel_mm)),
        view="four-chamber",
        hinges=valve,
        apex=cavity[np.linalg.norm(cavity - valve.mean(axis=0), axis=1).argmax()],
        left_atrium=np.argwhere(truth[0] == LEFT_ATRIUM).mean(axis=0),
    )
    for name, frame in ("end diastole", 0), ("end systole", -1):
        masks = [(case.labels[frame, 0] == k, truth[frame] == k) for k in (3, 4)]
        dice = [2 * (ours & true).sum() / (ours.sum() + true.sum()) for ours, true in masks]
        misses = np.linalg.norm(case.landmarks.hinges[frame] - hinges(truth[frame]), axis=1)
        yield name, *dice, *(misses * pixel_mm)


def run(folder):
    errors = [phantom_errors(settings) for settings in HEARTS.values()]

    def span(some, name):
        return " to ".join(f"{end(one[name] for one in some):+.1f}" for end in (min, max))

    parts = errors[:LOOKED_AT], errors[LOOKED_AT:]
    print_table(
        ["error", "five that were used in making the method", "the other three"],
        ([name, *(span(some, name) for some in parts)] for name in errors[0]),
    )
    header = "echo", "ventricle Dice", "atrium Dice", "septal hinge, mm", "lateral hinge, mm"
    print_table(header, echo_rows(folder / "sequences" / "echo" / "4CH.npz"))
