"""Print docs/parameters.md, from the parameter models. `make docs` saves it."""

import json
import sys
from typing import Literal, get_args, get_origin

from cinetrack import RidgeParams, TrackParams
from cinetrack.tracking.params import PRESETS, tiers

INTRODUCTION = """\
# Parameters

<!-- Generated from the parameter models by `make docs`. -->

The defaults are meant to work unchanged. To change a value, open a widget's expert settings, pass
`params=` in Python, or give a parameter file to `--params`.

A preset is a set of values, and those that you set are laid over it. The default, `auto`,
[chooses one](methods.md#choosing-the-preset) of `cardiac`, `video` and `volume`; a widget then
shows each of their defaults in grey. Weights differ between presets, so name the preset when you
set one.

## Parameter files

A parameter file is JSON, with the names below. It may leave any out, and those keep the preset's
values. Comments and trailing commas are allowed. A wrong or repeated name, or a value out of range,
is refused. A name that an earlier release had, and this one has retired, is skipped with a note.

```sh
echo '{"smoothness_weight": 0.01, "cyclic": true}' > smoother.json
cinetrack track cine.nii.gz seed.nii.gz -o smoother.nii.gz --params smoother.json
```

```python
import cinetrack
from cinetrack.io.parameter_files import read_params, write_params

write_params("smooth.json", cinetrack.TrackParams(smoothness_weight=0.01))
params = read_params("smooth.json", cinetrack.TrackParams)
```

The widgets load and save the same files. [`cinetrack tune`](commands.md#tune) fits the weights
to your own outlines and saves every value, so its file means the same under any preset.
"""

FINE_TUNING = """
## Fine tuning of the tracker

These seldom need a change. Each solver ignores the other's table, and plain SRS ignores
`prior_weight`, `prediction_variance` and `observation_variance`. If you change a value that is
ignored, the result's notes say so."""

LIMITS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def allowed(field):
    if get_origin(field.annotation) is Literal:
        return ", ".join(map(literal, get_args(field.annotation)))
    kinds = get_args(field.annotation) or (field.annotation,)
    limits = [
        f"{sign} {getattr(limit, side):g}"
        for limit in field.metadata
        for side, sign in LIMITS.items()
        if hasattr(limit, side)
    ]
    choices = ["`true`, `false`"] if bool in kinds else [" and ".join(limits)]
    return ", ".join(choices + ["`null`"] * (type(None) in kinds))


def literal(value):
    return f"`{json.dumps(value)}`"


def table(model, names, presets):
    yield "| name | on screen | default | allowed | effect |"
    yield "|---|---|---|---|---|"
    for name in names:
        field = model.model_fields[name]
        defaults = [literal(field.default)] + [
            f"{preset}: {literal(values[name])}"
            for preset, values in presets.items()
            if name in values
        ]
        cells = [f"`{name}`", field.title, "; ".join(defaults), allowed(field), field.description]
        yield (
            "| " + " | ".join(cell.replace("|", "\\|").replace("\n", " ") for cell in cells) + " |"
        )


def page():
    (_, main), *rest = tiers().items()
    lines = [
        INTRODUCTION,
        "## Tracking\n",
        "The default is the cardiac preset's; another preset is named where it differs.\n",
        *table(TrackParams, main, PRESETS),
        "\n## Ridges\n",
        *table(RidgeParams, RidgeParams.model_fields, {}),
        FINE_TUNING,
    ]
    for title, names in rest:
        lines += [f"\n### {title}\n", *table(TrackParams, names, PRESETS)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
