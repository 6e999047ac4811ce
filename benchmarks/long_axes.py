"""Long axes and the cut of the stack: on phantoms, and on one labelled four-chamber echo."""

import numpy as np

import cinetrack
from benchmarks.report import print_table, timed
from cinetrack.heart import LEFT_ATRIUM, LEFT_VENTRICLE, RIGHT_ATRIUM, RIGHT_VENTRICLE

#: The first five were looked at while the method was made, and the last three were not.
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
    atria = heart.volumes_ml[LEFT_ATRIUM], heart.volumes_ml[RIGHT_ATRIUM]
    compared = [
        *((figures["lv_ef_percent"], left) for figures in (uncut, both, one)),
        *((figures["rv_ef_percent"], right) for figures in (uncut, both)),
        (both["lv_biplane_ef_percent"], left),
        (both["lv_mapse_mm"], heart.mapse_mm),
        (both["rv_tapse_mm"], heart.tapse_mm),
        (both["lv_gls_percent"], strain),
        (both["la_max_ml"], atria[0].max()),
        (both["la_ef_percent"], 100 * (1 - atria[0].min() / atria[0].max())),
        (both["ra_max_ml"], atria[1].max()),
        (both["ra_ef_percent"], 100 * (1 - atria[1].min() / atria[1].max())),
    ]
    return [f"{figure.value - truth:+.1f}" for figure, truth in compared]


def echo_rows(path):
    """Clicks are read off the first frame's labels; the last frame is end systole."""
    with np.load(path) as file:
        frames, truth, pixel_mm = file["frames"], file["truth"], float(file["pixel_mm"])

    def hinges(labels):
        valve = np.argwhere((labels[:-1] == LEFT_VENTRICLE) & (labels[1:] == LEFT_ATRIUM))
        return valve[[valve[:, 1].argmin(), valve[:, 1].argmax()]] + (0.5, 0)

    cavity, valve = np.argwhere(truth[0] == LEFT_VENTRICLE), hinges(truth[0])
    case, seconds = timed(
        cinetrack.outline_long_axis,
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
        yield name, *dice, *(misses * pixel_mm), seconds


def run(folder):
    print("Errors on the phantom, in points, mm and mL\n")
    header = (
        *("heart", "LV EF uncut", "cut", "by one view", "RV EF uncut", "cut", "biplane EF"),
        *("MAPSE", "TAPSE", "strain", "LA volume", "LA fraction", "RA volume", "RA fraction"),
    )
    print_table(header, ((name, *phantom_errors(own)) for name, own in HEARTS.items()))
    header = "echo", "ventricle Dice", "atrium Dice", "septal hinge, mm", "lateral hinge, mm", "s"
    print_table(header, echo_rows(folder / "sequences" / "echo" / "4CH.npz"))
