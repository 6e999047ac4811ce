"""What a list or a folder says of one case, and where its outputs go."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from cinetrack.analysis.measuring.options import MeasureOptions

TABLE_NAME = "cohort.csv"

_LONGEST_FOLDER_NAME = 60
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


class CaseInputs(NamedTuple):
    """A case's cine and seed, with the `frame` of a seed that is one volume, or to outline."""

    name: str
    cine: Path
    seed: Path | None
    frame: int | None = None
    series: str | None = None
    options: MeasureOptions | None = None
    axes: str | None = None


class Faulty(NamedTuple):
    """A case that cannot be run, as is plain from the list or the folder alone."""

    name: str
    reason: str


def folder_name(name: str) -> str:
    """A case's name, made safe as one folder inside the output on any system."""
    safe = re.sub(r"[^\w .()+-]", "_", name)[:_LONGEST_FOLDER_NAME].strip(" .")
    if safe and safe == name != TABLE_NAME and not _WINDOWS_DEVICE.fullmatch(safe):
        return safe
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()
    return f"{safe.replace('.', '_')}-{digest[:8]}"


def bare_name(path: Path) -> str:
    """A file's name without its suffix, of which ".nii.gz" is one."""
    return Path(re.sub(r"\.gz$", "", path.name, flags=re.IGNORECASE)).stem
