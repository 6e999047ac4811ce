"""Files appear whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cinetrack.errors import CinetrackError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike, *, overwrite: bool = False) -> None:
    """Refuse now what `atomic_write` would refuse, so that no long work is done in vain."""
    path = Path(path)
    with _refusing(path):
        if path.is_dir():
            raise CinetrackError(f"Cannot write {path}: it is a folder.")
        if path.exists() and not overwrite:
            raise CinetrackError(f"{path} exists already. Choose another name, or overwrite it.")
        if path.exists() and not os.access(path, os.W_OK):
            raise CinetrackError(f"Cannot write {path}: it is read-only.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise CinetrackError(f"Cannot write {path}: {folder} is not a folder.")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise CinetrackError(f"Cannot write {path}: no permission to write in {folder}.")


@contextmanager
def atomic_write(path: PathLike, *, overwrite: bool = False) -> Iterator[Path]:
    """Give a draft path of the same name to write to; it becomes `path` if the block succeeds.

    Missing folders are made. On any failure the draft is removed and an old file stays whole.
    """
    with atomic_files(Path(path).parent, overwrite=overwrite) as drafts:
        check_writable(path, overwrite=overwrite)
        with _refusing(Path(path)):
            yield drafts / Path(path).name


@contextmanager
def atomic_files(folder: PathLike, *, overwrite: bool = False) -> Iterator[Path]:
    """Give a draft folder, whose files all move into `folder` once the block has succeeded."""
    folder = Path(folder)
    with _refusing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        # Drafts get their real names, which tell libraries the format, and the usual permissions.
        with tempfile.TemporaryDirectory(prefix=".cinetrack-", dir=folder) as drafts:
            yield Path(drafts)
            _move_in(sorted(Path(drafts).iterdir()), folder, overwrite)


def _move_in(drafts: list[Path], folder: Path, overwrite: bool) -> None:
    for draft in drafts:
        check_writable(folder / draft.name, overwrite=overwrite)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if (folder / draft.name).exists():
            shutil.copymode(folder / draft.name, draft)
    old_files = Path(tempfile.mkdtemp(dir=drafts[0].parent)) if len(drafts) > 1 else None
    moved = []
    try:
        for draft in drafts:
            target = folder / draft.name
            if old_files and target.exists():
                shutil.copy2(target, old_files)
            draft.replace(target)
            moved.append(target)
    except BaseException:
        for target in moved:
            if old_files and (old_files / target.name).exists():
                (old_files / target.name).replace(target)
            elif old_files:
                target.unlink()
        raise


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror or error
        raise CinetrackError(f"Cannot write {path}: {cause}.") from error
