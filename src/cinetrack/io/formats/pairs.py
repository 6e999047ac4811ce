"""Formats that keep their header in one file and their pixels in another."""

from pathlib import Path

from cinetrack.io.refusals import Unreadable

#: The endings of the files of pixels, and of the headers by which they are opened.
_HEADERS = {
    (".img", ".img.gz"): (".hdr", ".hdr.gz"),
    (".rec",): (".par",),
    (".raw", ".zraw", ".raw.gz"): (".mhd", ".nhdr"),
}


def header_of(path: Path) -> Path | None:
    """The header beside `path`, if that is a file of pixels."""
    for endings, suffixes in _HEADERS.items():
        if path.name.lower().endswith(endings):
            return _twin(path, suffixes)
    return None


def pixels_of(header: Path, kind: str, *suffixes: str) -> Path:
    """The file beside a `header` of this `kind` that has one of these `suffixes`, in any case."""
    if found := _twin(header, suffixes):
        return found
    raise Unreadable(f"it is {kind} header, and its {suffixes[0]} file of pixels is not beside it")


def _twin(path: Path, suffixes: tuple[str, ...]) -> Path | None:
    stem = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
    twins = (path.with_name(stem + end) for it in suffixes for end in (it, it.upper()))
    return next((twin for twin in twins if twin.is_file()), None)
