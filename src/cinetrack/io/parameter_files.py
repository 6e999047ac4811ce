"""Parameter files: one JSON object of names and values, for the tracker or for ridges.

They are read as JSON5, so a hand-typed file may have comments, trailing commas and bare names.
"""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import PathLike, atomic_write, expanded
from cinetrack.validation import validated

FORMAT_VERSION = 1
MAX_BYTES = 100_000

Params = TypeVar("Params", bound=BaseModel)


def read_params(path: PathLike, model: type[Params]) -> Params:
    """Load a parameter file as `model`, which is `TrackParams` or `RidgeParams`.

    Only the names in the file count as set, so the others keep the preset's values.
    """
    values = _read_object(expanded(path))
    version = values.pop("version", FORMAT_VERSION)
    if version not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise CinetrackError(
            f"{path} has version {version!r}, and this release reads parameter files of version "
            f"{FORMAT_VERSION}."
        )
    return validated(model, values, f"{path}:")


def write_params(path: PathLike, params: BaseModel, *, overwrite: bool = False) -> None:
    """Save the values that are set in `params`; `read_params` gives the same back."""
    values = {"version": FORMAT_VERSION, **params.model_dump(mode="json", exclude_unset=True)}
    with atomic_write(path, overwrite=overwrite) as temporary:
        temporary.write_text(json.dumps(values, indent=2) + "\n", encoding="utf-8")


def _read_object(path: Path) -> dict[str, Any]:
    import json5

    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CinetrackError(f"Cannot read the parameter file {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise CinetrackError(f"{path} is not a parameter file: it has over {MAX_BYTES:,} bytes.")
    # Names and values are ASCII, so a byte of another encoding can only be in a comment.
    text = content.decode(json.detect_encoding(content), errors="replace")
    advice = 'A parameter file is JSON, such as {"name": 0.5, "other_name": true}.'
    try:
        _, bad_syntax, position = json5.parse(text)
        values = None if bad_syntax else json5.loads(text, allow_duplicate_keys=False)
    except (ValueError, RecursionError) as error:
        raise CinetrackError(f"Cannot read {path}: {error}. {advice}") from error
    if bad_syntax:
        line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
        raise CinetrackError(f"Cannot read {path} at line {line}, column {column}. {advice}")
    if not isinstance(values, dict):
        raise CinetrackError(f"{path} holds no names and values. {advice}")
    return values
