"""Keys that are borrowed from whatever the user has bound to them, and given back."""

from collections.abc import Callable, Mapping
from typing import Any

from napari.utils.key_bindings import coerce_keybinding


class BorrowedKeys:
    """Binds keys, named as napari names them, to actions that take no argument.

    Several may borrow one key, and give it back in any order: the last to `borrow` has it. The
    keys of the active layer come before these, as they do for any key of the viewer.
    """

    def __init__(self, viewer: Any, actions: Mapping[str, Callable[[], Any]]) -> None:
        self._viewer, self._actions = viewer, actions
        self._loans: dict[Any, _Loan] = {}

    def borrow(self) -> None:
        self.give_back()
        keymap = self._viewer.keymap
        for name, action in self._actions.items():
            key = coerce_keybinding(name)
            keymap[key] = self._loans[key] = _Loan(action, keymap.get(key))

    def give_back(self) -> None:
        """A key that the user has bound again since stays theirs."""
        while self._loans:
            key, loan = self._loans.popitem()
            keymap, loan.action = self._viewer.keymap, None
            while isinstance(last := keymap.get(key), _Loan) and last.action is None:
                del keymap[key]
                if last.earlier is not None:
                    keymap[key] = last.earlier


class _Loan:
    def __init__(self, action: Callable[[], Any], earlier: Any) -> None:
        self.action: Callable[[], Any] | None = action
        self.earlier = earlier

    def __call__(self, viewer: Any) -> Any:
        # If the action gives a function, napari calls that when the key comes up.
        return self.action and self.action()
