"""Keys that are borrowed from whatever the user has bound to them, and given back."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from napari.utils.key_bindings import coerce_keybinding


class BorrowedKeys:
    """Binds keys, named as napari names them, to actions that take no argument.

    If an action gives a function, that is called when the key comes up.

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
            self._loans[key] = _Loan(action, keymap.get(key))
            keymap[key] = self._loans[key].press

    def give_back(self) -> None:
        """A key that the user has bound again since stays theirs."""
        while self._loans:
            key, loan = self._loans.popitem()
            keymap, loan.action = self._viewer.keymap, None
            while (last := _loan_of(keymap.get(key))) and last.action is None:
                del keymap[key]
                if last.earlier is not None:
                    keymap[key] = last.earlier


class _Loan:
    def __init__(self, action: Callable[[], Any], earlier: Any) -> None:
        self.action: Callable[[], Any] | None = action
        self.earlier = earlier

    def press(self, _viewer: Any) -> Iterator[None]:
        # napari resumes a generator when the key comes up, but calls a function that is given
        # back only if the key was held for long.
        if callable(release := self.action and self.action()):
            yield
            release()


def _loan_of(binding: Any) -> _Loan | None:
    owner = getattr(binding, "__self__", None)
    return owner if isinstance(owner, _Loan) else None
