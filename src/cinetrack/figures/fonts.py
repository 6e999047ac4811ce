"""A font for what users type, in whatever script."""

from functools import lru_cache
from pathlib import Path

import matplotlib
from matplotlib.ft2font import FT2Font

USUAL_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


def legible(text: str) -> tuple[str, Path]:
    """`text` on one line, and a font that can show it.

    If no installed font can, what the usual one lacks is spelled by its number, such as
    "[U+5FC3]". Empty boxes would make two subjects' codes look alike.
    """
    text = " ".join(text.split())
    if not (missing := _missing_from(USUAL_FONT, text)):
        return text, USUAL_FONT
    # Listing the computer's fonts is slow, and seldom needed.
    from matplotlib.font_manager import fontManager

    upright = (each for each in fontManager.ttflist if (each.style, each.weight) == ("normal", 400))
    # Matplotlib's "Last Resort" has nothing but those boxes.
    for font in sorted({Path(each.fname) for each in upright if "Last Resort" not in each.name}):
        if font.exists() and not _missing_from(font, text):
            return text, font
    return "".join(f"[U+{ord(it):04X}]" if it in missing else it for it in text), USUAL_FONT


def _missing_from(font: Path, text: str) -> set[str]:
    return {letter for letter in set(text) if not _opened(font).get_char_index(ord(letter))}


@lru_cache(maxsize=2)
def _opened(font: Path) -> FT2Font:
    return FT2Font(str(font))
