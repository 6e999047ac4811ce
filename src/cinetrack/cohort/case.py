"""One case of a cohort, and what all cases share."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from cinetrack.analysis.measuring.options import MeasureOptions
from cinetrack.tracking.params import Method, Preset, TrackParams

TABLE_NAME = "cohort.csv"

_LONGEST_FOLDER_NAME = 60
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Case:
    """A cine and its seed.

    Attributes
    ----------
    frame
        The frame of a seed that is one volume.
    fault
        Why the case cannot be run, if that is plain from the list or the folder alone.
    """

    name: str
    cine: Path | None = None
    seed: Path | None = None
    frame: int | None = None
    series: str | None = None
    options: MeasureOptions | None = None
    fault: str | None = None

    @property
    def folder_name(self) -> str:
        """The case's name, made safe as one folder inside the output on any system."""
        safe = re.sub(r"[^\w .()+-]", "_", self.name)[:_LONGEST_FOLDER_NAME].strip(" .")
        if safe and safe == self.name != TABLE_NAME and not _WINDOWS_DEVICE.fullmatch(safe):
            return safe
        digest = hashlib.sha256(self.name.encode(errors="backslashreplace")).hexdigest()
        return f"{safe.replace('.', '_')}-{digest[:8]}"


@dataclass(frozen=True)
class Settings:
    """How every case is tracked."""

    method: Method
    preset: Preset
    params: TrackParams
    whole_frames: bool


def bare_name(path: Path) -> str:
    """A file's name without its suffix, of which ".nii.gz" is one."""
    return Path(re.sub(r"\.gz$", "", path.name, flags=re.IGNORECASE)).stem
