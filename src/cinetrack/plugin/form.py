"""A form generated from a pydantic model of parameters."""

import html
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from magicgui.widgets import Container, LineEdit, Widget
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from cinetrack.errors import CinetrackError
from cinetrack.io.parameter_files import read_params, write_params
from cinetrack.plugin.controls import (
    Folded,
    Menu,
    Note,
    ask_to_open,
    ask_to_save,
    button,
    labelled,
    row,
)

_FILES = "Parameters (*.json);;All files (*)"


class ParamsForm(Container[Widget]):
    """One field for each of the model's, and buttons to load and save a parameter file.

    `value` holds only what the user has set; the other fields show their defaults. `fields` has
    each field's widget by name. Those named in `elsewhere` are left for the caller to place. If
    `foremost` names some, the rest are folded away under them.
    """

    def __init__(
        self,
        model: type[BaseModel],
        *,
        elsewhere: Collection[str] = (),
        foremost: Collection[str] = (),
        files: bool = True,
    ) -> None:
        self.model = model
        self.fields = {name: _field(info) for name, info in model.model_fields.items()}
        self.message = Note()
        self._callbacks: list[Callable[[], None]] = []
        placed = {*elsewhere, *foremost}
        widgets: list[Widget] = [
            labelled(*(field for name, field in self.fields.items() if name not in placed))
        ]
        if foremost:
            first = labelled(*(self.fields[name] for name in foremost))
            widgets = [first, Folded("All other parameters", widgets)]
        if files:
            buttons = row(
                button("Load…", lambda: self._attempt(self._ask_to_load), "Load a parameter file"),
                button("Save…", lambda: self._attempt(self._ask_to_save), "Save a parameter file"),
                button("Reset", lambda: self._attempt(self.reset), "Back to the defaults"),
            )
            widgets = [buttons, self.message, *widgets]
        super().__init__(widgets=widgets, labels=False)
        self.margins = (0, 0, 0, 0)
        self.show_defaults({name: info.default for name, info in model.model_fields.items()})

    @property
    def value(self) -> dict[str, Any]:
        """The parameters that are set, checked against the model."""
        entered = {name: _entry(field) for name, field in self.fields.items()}
        return self._checked({name: value for name, value in entered.items() if value is not None})

    @value.setter
    def value(self, values: Mapping[str, Any] | BaseModel | None) -> None:
        if isinstance(values, BaseModel):
            values = values.model_dump(exclude_unset=True)
        checked = self._checked(values or {})
        for name, field in self.fields.items():
            value = checked.get(name)
            if isinstance(field, Menu):
                field.value = value
            else:
                field.value = "" if value is None else str(value)

    def reset(self) -> None:
        self.value = None

    def show_defaults(self, defaults: Mapping[str, Any], unknown: str = "automatic") -> None:
        """Say what the fields that are not set come to, such as a preset's values."""
        for name, default in defaults.items():
            field, text = self.fields[name], unknown if default is None else _unset_text(default)
            if isinstance(field, Menu):
                field.native.setItemText(0, text)
            else:
                field.native.setPlaceholderText(text)

    def on_edit(self, callback: Callable[[], None]) -> None:
        """Call back when the user has finished changing a field, or the whole form."""
        self._callbacks.append(callback)
        for field in self.fields.values():
            signal = (
                field.native.activated if isinstance(field, Menu) else field.native.editingFinished
            )
            signal.connect(lambda *_: callback())

    def load(self, path: str | PathLike[str]) -> None:
        """Take the values of a parameter file, in place of those that were set."""
        self.value = read_params(path, self.model)
        self.message.say(f"Loaded {Path(path).name}.")

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return self.model(**values).model_dump(mode="json", exclude_unset=True)
        except ValidationError as error:
            raise CinetrackError(" ".join(map(self._explain, error.errors()))) from error

    def _explain(self, fault: Any) -> str:
        if not fault["loc"]:
            return f"{fault['msg']}."
        name = fault["loc"][0]
        title = self.fields[name].label if name in self.fields else name
        return f"{title} is {fault['input']!r}. {fault['msg']}."

    def _attempt(self, action: Callable[[], None]) -> None:
        self.message.say("")
        try:
            action()
        except (CinetrackError, OSError) as error:
            self.message.say(str(error), error=True)
        for callback in self._callbacks:
            callback()

    def _ask_to_load(self) -> None:
        if path := ask_to_open(self, "Load parameters", _FILES):
            self.load(path)

    def _ask_to_save(self) -> None:
        params = self.model(**self.value)
        if path := ask_to_save(self, "Save parameters", "parameters", _FILES):
            write_params(path, params, overwrite=True)
            self.message.say(f"Saved {path.name}.")


def _field(info: FieldInfo) -> Any:
    """A menu for a field with few values. Numbers are typed: a spin box would round them."""
    choices: list[tuple[str, Any]] = []
    for kind in (info.annotation, *get_args(info.annotation)):
        if kind is bool:
            choices = [("yes", True), ("no", False)]
        elif get_origin(kind) is Literal:
            choices = [(str(value), value) for value in get_args(kind)]
    field = Menu("", [("default", None), *choices]) if choices else LineEdit()
    field.label = info.title or ""
    # Qt wraps a tooltip only if it is rich text.
    field.tooltip = f"<p>{html.escape(info.description or field.label)}</p>"
    return field


def _entry(field: Any) -> Any:
    if isinstance(field, Menu):
        return field.value
    text = field.value.strip()
    # A decimal comma is unmistakable unless it could be a thousands separator.
    whole, comma, decimals = text.partition(",")
    if comma and (len(decimals) != 3 or whole == "0"):
        with suppress(ValueError):
            return float(f"{whole}.{decimals}")
    return text or None


def _unset_text(default: Any) -> str:
    if isinstance(default, bool):
        return f"default ({'yes' if default else 'no'})"
    if isinstance(default, float):
        return f"{default:g}"
    return f"default ({default})" if isinstance(default, str) else str(default)
