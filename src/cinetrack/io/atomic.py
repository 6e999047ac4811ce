"""Files appear whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cinetrack.errors import CinetrackError

PathLike = str | os.PathLike[str]

_HIDDEN = ".cinetrack-"


def expanded(path: PathLike) -> Path:
    """`path` with ~ as the home folder. A name such as "~copy.nii" stays as it is."""
    # pathlib's raises for such a name.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_writable(path: PathLike, *, overwrite: bool = False) -> None:
    """Refuse now what `atomic_write` would refuse, so that no long work is done in vain."""
    path = expanded(path)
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
    path = expanded(path)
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
    folder = expanded(folder)
    with writing(name or folder):
        folder.mkdir(parents=True, exist_ok=True)
        # Drafts get their real names, which tell libraries the format, and the usual permissions.
        with _hidden_folder(folder) as drafts, _hidden_folder(folder) as backups:
            yield drafts
            files = sorted(draft for draft in drafts.rglob("*") if draft.is_file())
            moves = {draft: folder / draft.relative_to(drafts) for draft in files}
            _move_in(moves, backups, overwrite)


def remove_drafts(folder: Path) -> None:
    """Remove the unfinished files that a killed process left."""
    for drafts in folder.glob(f"{_HIDDEN}*"):
        shutil.rmtree(drafts, ignore_errors=True)


@contextmanager
def _hidden_folder(parent: Path) -> Iterator[Path]:
    """Not `tempfile`'s: that is its owner's alone, and on Windows so are files made in it."""
    folder = parent / f"{_HIDDEN}{secrets.token_hex(4)}"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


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
