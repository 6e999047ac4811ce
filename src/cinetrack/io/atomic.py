"""Files appear whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from cinetrack.errors import CinetrackError

PathLike = str | os.PathLike[str]

_HIDDEN = ".cinetrack-"


def check_writable(path: PathLike, *, overwrite: bool = False) -> None:
    """Refuse now what `atomic_write` would refuse, so that no long work is done in vain."""
    path = Path(path).expanduser()
    with writing(path):
        if path.is_dir():
            raise OSError("it is a folder")
        if path.exists() and not overwrite:
            raise CinetrackError(f"{path} exists already. Choose another name, or overwrite it.")
        if path.exists() and not os.access(path, os.W_OK):
            raise OSError("it is read-only")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise OSError(f"{_final_place(folder)} is not a folder")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise OSError(f"no permission to write in {_final_place(folder)}")


@contextmanager
def atomic_write(path: PathLike, *, overwrite: bool = False) -> Iterator[Path]:
    """Give a draft path of the same name to write to; it becomes `path` if the block succeeds.

    Missing folders are made. On any failure the draft is removed and an old file stays whole.
    """
    path = Path(path).expanduser()
    check_writable(path, overwrite=overwrite)
    with atomic_files(path.parent, overwrite=overwrite, name=path) as drafts:
        yield drafts / path.name


@contextmanager
def atomic_files(
    folder: PathLike, *, overwrite: bool = False, name: Path | None = None
) -> Iterator[Path]:
    """Give a draft folder, whose files all move into `folder` once the block has succeeded.

    A refusal speaks of `name`, or else of the folder.
    """
    folder = Path(folder).expanduser()
    with writing(name or folder):
        folder.mkdir(parents=True, exist_ok=True)
        # Drafts get their real names, which tell libraries the format, and the usual permissions.
        hidden = partial(tempfile.TemporaryDirectory, prefix=_HIDDEN, dir=folder)
        with hidden() as draft_folder, hidden() as backups:
            drafts = Path(draft_folder)
            yield drafts
            files = sorted(draft for draft in drafts.rglob("*") if draft.is_file())
            moves = {draft: folder / draft.relative_to(drafts) for draft in files}
            _move_in(moves, Path(backups), overwrite)


def remove_drafts(folder: Path) -> None:
    """Remove the unfinished files that a killed process left."""
    for drafts in folder.glob(f"{_HIDDEN}*"):
        shutil.rmtree(drafts, ignore_errors=True)


def _move_in(moves: dict[Path, Path], backups: Path, overwrite: bool) -> None:
    """All that can fail for want of space comes first; a later failure puts the old files back."""
    copies: dict[Path, Path] = {}
    for draft, target in moves.items():
        check_writable(target, overwrite=overwrite)
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
            if len(moves) > 1:
                copies[target] = Path(shutil.copy2(target, backups / str(len(copies))))
    try:
        for draft, target in moves.items():
            draft.replace(target)
    except BaseException:
        for draft, target in moves.items():
            if target in copies and not draft.exists():
                copies[target].replace(target)
            elif len(moves) > 1 and not draft.exists():
                target.unlink()
        raise


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn what the system raises into a refusal that names `path`."""
    try:
        yield
    except OSError as error:
        cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror or error
        raise CinetrackError(f"Cannot write {_final_place(path)}: {cause}.") from error


def _final_place(path: Path) -> Path:
    """Where `path` will end up, if it lies in another write's draft folder."""
    return Path(*(part for part in path.parts if not part.startswith(_HIDDEN)))
