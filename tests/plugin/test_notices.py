import warnings

import pytest
from napari.utils.notifications import notification_manager
from qtpy.QtWidgets import QLabel

from cinetrack import CinetrackError
from cinetrack.plugin import notices

NAMES = "cine <b>SAX</b>", "<img src=x>", "a &lt; b"


def is_shown_whole(text):
    guessing, literal = QLabel(text), QLabel(text)
    literal.setTextFormat(type(literal.textFormat()).PlainText)
    return guessing.sizeHint().width() == literal.sizeHint().width()


@pytest.mark.parametrize("name", NAMES)
def test_markup_in_a_name_is_shown_as_it_was_typed(qapp, name):
    assert is_shown_whole(notices.plain(name)) and not is_shown_whole(name)


def test_our_refusals_and_warnings_are_plain_before_napari_shows_them(monkeypatch):
    monkeypatch.setattr(notification_manager, "catch_error", True)
    monkeypatch.setattr(notification_manager, "exit_on_error", False)
    monkeypatch.setattr(notification_manager, "records", [])
    shown, name = [], NAMES[0]

    def show(notice):
        shown.append(notice.message)

    notification_manager.notification_ready.connect(show)
    notices.keep_notices_plain()
    notices.keep_notices_plain()
    notification_manager.receive_error(CinetrackError, CinetrackError(name))
    for source in notices.__file__, warnings.__file__:
        notification_manager.receive_warning(UserWarning(name), UserWarning, source, 1)
    notification_manager.notification_ready.disconnect(show)
    assert shown == [notices.plain(name), notices.plain(name), name]
