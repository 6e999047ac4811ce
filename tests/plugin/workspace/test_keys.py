from itertools import permutations

import pytest
from napari.utils.key_bindings import KeymapHandler

from cinetrack.plugin.workspace.keys import BorrowedKeys


@pytest.mark.parametrize("order", list(permutations("ab")))
def test_a_key_goes_back_to_the_user_whichever_borrower_leaves_first(model, order):
    heard, handler = [], KeymapHandler()
    handler.keymap_providers = [model]
    model.bind_key("J", lambda _: heard.append("user"))
    keys = {n: BorrowedKeys(model, dict.fromkeys("JK", lambda n=n: heard.append(n))) for n in "ab"}
    for name in "aab":
        keys[name].borrow()
    handler.press_key("J")
    for name in order:
        keys[name].give_back()
        handler.press_key("J")
    assert heard == ["b", order[1], "user"]
    assert list(map(str, model.keymap)) == ["J"]
