"""The offer to restore work that was never saved."""

from datetime import datetime
from pathlib import Path
from typing import Any

from magicgui.widgets import Container, Widget

from cinetrack.errors import CinetrackError
from cinetrack.plugin.qt.controls import Note, button, row
from cinetrack.plugin.runner import Runner
from cinetrack.plugin.workspace.workspace import Workspace


class RestoreOffer(Container[Widget]):
    """Hidden unless the chosen image has a draft. Of several, it offers the newest first."""

    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self._workspace = workspace
        self.text = Note(bold=True)
        buttons = row(
            button("Restore", lambda: runner.attempt(lambda: f"Added '{self.restore().name}'.")),
            button("Discard", lambda: runner.attempt(self.discard), "Delete that work for good"),
        )
        super().__init__(widgets=[self.text, buttons], labels=False)
        self.margins = (0, 0, 0, 0)

    def follow(self) -> None:
        drafts = self._workspace.restorable()
        self.native.setHidden(not drafts)
        if drafts:
            when = datetime.fromtimestamp(drafts[0].stat().st_mtime)
            self.text.say(f"These images have unsaved outlines from {when:%d %b %Y, %H:%M}.")

    def restore(self) -> Any:
        return self._workspace.restore(self._newest())

    def discard(self) -> None:
        self._workspace.discard(self._newest())

    def _newest(self) -> Path:
        if drafts := self._workspace.restorable():
            return drafts[0]
        raise CinetrackError("These images have no unsaved outlines to restore.")
