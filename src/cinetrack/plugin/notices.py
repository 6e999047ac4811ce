"""Keeping our words plain text in napari's pop-up notices and its status bar.

Those show as HTML whatever looks like it, and our words quote series, labels and files by name.
"""

from pathlib import Path

from napari.utils.notifications import Notification, notification_manager

import cinetrack

#: The word joiner, which is not seen.
_JOINER = "\u2060"


def plain(text: str) -> str:
    """`text`, so that Qt sees no markup in it."""
    return text.replace("<", f"<{_JOINER}").replace("&lt;", f"&{_JOINER}lt;")


def keep_notices_plain() -> None:
    """From now on, for our warnings and refusals. Other plugins' notices are left as they are."""
    notification_manager.notification_ready.connect(_make_plain, position="first")


def _make_plain(notice: Notification) -> None:
    source = Path(getattr(notice, "filename", None) or "")
    is_our_warning = source.is_relative_to(Path(cinetrack.__file__).parent)
    if is_our_warning or isinstance(getattr(notice, "exception", None), cinetrack.CinetrackError):
        notice.message = plain(notice.message)
