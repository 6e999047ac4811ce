"""Checking values against a model or a choice, and saying what is wrong in the user's words."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from cinetrack.errors import CinetrackError

Model = TypeVar("Model", bound=BaseModel)

_MOST_FAULTS = 5
_LONGEST_VALUE = 60


def validated(model: type[Model], values: Any, context: str = "", *, titles: bool = False) -> Model:
    """`values` as a `model`, or a refusal that names each fault after `context`.

    With `titles`, a field is called what a form calls it.
    """
    try:
        return model.model_validate({} if values is None else values)
    except ValidationError as error:
        faults = (_worded(fault, model, titles) for fault in error.errors()[:_MOST_FAULTS])
        raise CinetrackError(" ".join([context, *faults]).strip()) from error


def values_set(given: BaseModel | Mapping[str, Any] | None) -> dict[str, Any]:
    """Only what the user set, so that it can be laid over other values."""
    if isinstance(given, BaseModel):
        return given.model_dump(exclude_unset=True)
    if not isinstance(given, Mapping | None):
        raise CinetrackError(f"Give settings as a dict of names and values, not {given!r}.")
    return dict(given or {})


def check_choice(name: str, value: object, choices: Any) -> None:
    """Refuse a `value` that is not one of the Literal type `choices`."""
    if value not in get_args(choices):
        raise CinetrackError(
            f"There is no {name} {value!r}. Choose from {', '.join(get_args(choices))}."
        )


def _worded(fault: Any, model: type[BaseModel], titles: bool) -> str:
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        close = get_close_matches(name.lower(), model.model_fields, n=1)
        hint = f"; did you mean {close[0]!r}?" if close else "."
        return f"{model.__name__} has no parameter {name!r}{hint}"
    if fault["type"] == "missing":
        return f"{name} is missing."
    if titles and name in model.model_fields:
        name = model.model_fields[name].title or name
    subject = f"{name} is {repr(fault['input'])[:_LONGEST_VALUE]}. " if name else ""
    return f"{subject}{fault['msg']}."
