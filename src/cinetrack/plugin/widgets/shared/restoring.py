"""The offer to restore work that was never saved."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from cinetrack import CinetrackError, read_case
from cinetrack.plugin.qt.controls import Column, Paragraph, row
from cinetrack.plugin.runner import Runner
from cinetrack.plugin.workspace.backups import discard
from cinetrack.plugin.workspace.workspace import Workspace


class RestoreOffer(Column):
    """Offers the chosen image's newest backup that no open layer has, or else is hidden."""

    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self._workspace = workspace
        self.text = Paragraph(bold=True)
        buttons = row(
            runner.button("Restore", lambda: f"Added '{self.restore().name}'."),
            runner.button("Discard", self.discard, "Delete that work for good"),
        )
        super().__init__(self.text, buttons)

    def follow(self) -> None:
        backups = self._backups()
        self.native.setHidden(not backups)
        if backups:
            when = datetime.fromtimestamp(backups[0].stat().st_mtime)
            self.text.say(f"These images have unsaved outlines from {when:%d %b %Y, %H:%M}.")

    def restore(self) -> Any:
        workspace, backup = self._workspace, self._newest()
        name = f"{workspace.image.name} restored"
        layer = workspace.add(workspace.image, read_case(backup), name, unsaved=True)
        workspace.backups.hand_over(backup, layer)
        workspace.choose(workspace.image)
        return layer

    def discard(self) -> None:
        discard(self._newest())
        self._workspace.choose(self._workspace.image)

    def _newest(self) -> Path:
        if backups := self._backups():
            return backups[0]
        raise CinetrackError("These images have no unsaved outlines to restore.")

    def _backups(self) -> list[Path]:
        image = self._workspace.image
        in_use = {str(layer.unique_id) for viewer in Workspace.all for layer in viewer.layers}
        with suppress(CinetrackError):
            return self._workspace.backups.of_image(image, but=in_use) if image else []
        return []
