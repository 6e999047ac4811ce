"""A form generated from a pydantic model of parameters."""

import html
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from magicgui.widgets import LineEdit, Widget
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from cinetrack import read_params, write_params
from cinetrack.plugin.qt.controls import (
    Column,
    Folded,
    Menu,
    ask_to_open,
    ask_to_save,
    labelled,
    row,
)
from cinetrack.plugin.runner import Runner
from cinetrack.validation import validated, values_set

_NULL = "null"
_FILES = "Parameters (*.json);;All files (*)"


class ParamsForm(Column):
    """One field for each of the model's, and buttons to load and save a parameter file.

    `value` holds only what the user has set; the other fields show their defaults. `fields` has
    each field's widget by name, and `loaded` the values of the file that was loaded last.

    Parameters
    ----------
    elsewhere
        Fields that are left for the caller to place.
    tiers
        Titles with their fields. The first tier is shown, and the others are folded away.
    keeps_null
        Whether None is a value to choose, since a preset may have another.
    """

    def __init__(
        self,
        model: type[BaseModel],
        *,
        elsewhere: Collection[str] = (),
        tiers: Mapping[str, Sequence[str]] | None = None,
        keeps_null: bool = False,
        files: bool = True,
    ) -> None:
        self.model, self._keeps_null = model, keeps_null
        self.fields = {name: _field(info, keeps_null) for name, info in model.model_fields.items()}
        self.loaded: dict[str, Any] = {}
        runner = Runner()
        self.message = runner.message
        self._callbacks: list[Callable[[], None]] = []
        for field in self.fields.values():
            field.changed.connect(self._announce)
        widgets: list[Widget] = []
        for title, names in (tiers or {"": list(self.fields)}).items():
            tier = labelled(*(self.fields[name] for name in names if name not in elsewhere))
            widgets.append(Folded(title, [tier]) if widgets else tier)
        if files:
            buttons = row(
                runner.button("Load…", self._ask_to_load, "Load a parameter file"),
                runner.button("Save…", self._ask_to_save, "Save a parameter file"),
                runner.button("Reset", self.reset, "Back to the defaults"),
            )
            widgets = [buttons, runner, *widgets]
        super().__init__(*widgets)
        self.show_defaults({name: info.default for name, info in model.model_fields.items()})

    @property
    def value(self) -> dict[str, Any]:
        """The parameters that are set, checked against the model."""
        entered = {
            name: field.value.strip() or None if self._is_text(name) else _entry(field)
            for name, field in self.fields.items()
        }
        return self._checked(
            {
                name: None if it == _NULL and not self._is_text(name) else it
                for name, it in entered.items()
                if it is not None
            }
        )

    @value.setter
    def value(self, values: Mapping[str, Any] | BaseModel | None) -> None:
        self.show_quietly(values)
        self._announce()

    def show_quietly(self, values: Mapping[str, Any] | BaseModel | None) -> None:
        """Set `value`, and call nobody back."""
        checked = self._checked(values_set(values))
        self.message.say("")
        for name, field in self.fields.items():
            is_null = self._keeps_null and checked.get(name, "") is None
            value = _NULL if is_null else checked.get(name)
            text = "" if value is None else str(value)
            with field.changed.blocked():
                field.value = value if isinstance(field, Menu) else text

    def reset(self) -> None:
        self.value, self.loaded = None, {}

    def show_defaults(self, *defaults: Mapping[str, Any], unknown: str = "automatic") -> None:
        """Say what the fields that are not set come to, such as the values of either preset."""
        for name in defaults[0]:
            field, text = self.fields[name], _unset_text([each[name] for each in defaults], unknown)
            if isinstance(field, Menu):
                field.native.setItemText(0, text)
            else:
                field.native.setPlaceholderText(text)

    def on_edit(self, callback: Callable[[], None]) -> None:
        """Call back whenever a field, or the whole form, has changed."""
        self._callbacks.append(callback)

    def load(self, path: str | PathLike[str]) -> None:
        """Take the values of a parameter file, in place of those that were set."""
        self.value = self.loaded = values_set(read_params(path, self.model))
        self.message.say(f"Loaded {Path(path).name}.")

    def _is_text(self, name: str) -> bool:
        """Free text is taken as it is typed, and not read as a number or a keyword."""
        return str in get_args(self.model.model_fields[name].annotation)

    def _announce(self) -> None:
        for callback in self._callbacks:
            callback()

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        checked = validated(self.model, values, titles=True)
        return checked.model_dump(mode="json", exclude_unset=True)

    def _ask_to_load(self) -> None:
        if path := ask_to_open(self, "Load parameters", _FILES):
            self.load(path)

    def _ask_to_save(self) -> None:
        params = self.model(**self.value)
        if path := ask_to_save(self, "Save parameters", "parameters", _FILES):
            write_params(path, params, overwrite=True)
            self.message.say(f"Saved {path.name}.")


def _field(info: FieldInfo, keeps_null: bool) -> Any:
    """A menu for a field with few values. Numbers are typed: a spin box would round them."""
    choices: list[tuple[str, Any]] = []
    for kind in (info.annotation, *get_args(info.annotation)):
        if kind is bool:
            choices = [("yes", True), ("no", False)]
        elif get_origin(kind) is Literal:
            choices = [(str(value), value) for value in get_args(kind)]
    can_be_null = keeps_null and type(None) in get_args(info.annotation)
    if choices and can_be_null:
        choices.append(("automatic", _NULL))
    field = Menu("", [("default", None), *choices]) if choices else LineEdit()
    field.label = info.title or ""
    # Qt wraps a tooltip only if it is rich text.
    hint = f" Type {_NULL} to unset it." if can_be_null and not choices else ""
    field.tooltip = f"<p>{html.escape(info.description or field.label)}{hint}</p>"
    return field


def _entry(field: Any) -> Any:
    if isinstance(field, Menu):
        return field.value
    text = field.value.strip().lower()
    # A decimal comma is unmistakable unless it could be a thousands separator.
    whole, comma, decimals = text.partition(",")
    if comma and (len(decimals) != 3 or whole == "0"):
        with suppress(ValueError):
            return float(f"{whole}.{decimals}")
    return text or None


def _unset_text(defaults: list[Any], unknown: str) -> str:
    def worded(default: Any) -> str:
        if isinstance(default, bool):
            return "yes" if default else "no"
        return f"{default:g}" if isinstance(default, float) else str(default)

    text = " or ".join(dict.fromkeys(unknown if it is None else worded(it) for it in defaults))
    return f"default ({text})" if any(isinstance(it, bool | str) for it in defaults) else text
