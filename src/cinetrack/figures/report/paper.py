"""A4 paper that is written on from top to bottom. Places are in inches from its top left."""

import io
import textwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox, Transform

from cinetrack.figures.fonts import USUAL_FONT, legible

WIDTH, HEIGHT, MARGIN = 8.27, 11.69, 0.6
TEXT_WIDTH = WIDTH - 2 * MARGIN
GREY, RED, GREEN = "#555555", "#a33000", "#00694d"
_FOOTER = 0.7
_DPI, _MOST_PIXELS_DOWN = 150, 30_000
#: The mean width of a letter of prose, as a share of the type's size.
_LETTER = 0.535


class Paper:
    """Pages or, if not `paged`, one sheet as long as it takes. `top` is where the writing is."""

    def __init__(self, *, paged: bool) -> None:
        self._paged, self._pages = paged, [Figure((WIDTH, HEIGHT), dpi=_DPI)]
        self.page, self.top = self._pages[0], MARGIN

    @property
    def inches(self) -> Transform:
        """From places to the page."""
        return Affine2D().scale(1 / WIDTH, -1 / HEIGHT).translate(0, 1) + self.page.transFigure

    def make_room(self, height: float) -> None:
        """Turn the page, unless this much fits on it."""
        if self._paged and self.top + height > HEIGHT - _FOOTER:
            self._pages.append(Figure((WIDTH, HEIGHT), dpi=_DPI))
            self.page, self.top = self._pages[-1], MARGIN

    def text(
        self, x: float, y: float, words: str, size: float, *, fit: float = 0, **style: Any
    ) -> None:
        """One line, made smaller if it is to `fit` a width. It may be a user's."""
        words, font = lettering(words, size, style.pop("weight", "normal"))
        if fit and words:
            width = text_to_path.get_text_width_height_descent(words, font, False)[0] / 72
            font.set_size(size * fit / max(width, fit))
        # Left to itself, matplotlib reads a user's "$" as the start of a formula.
        self.page.text(x, y, words, font=font, transform=self.inches, parse_math=False, **style)

    def paragraph(
        self, words: str, size: float = 8, indent: float = 0, bullet: bool = False, **style: Any
    ) -> None:
        """Wrapped lines from `top` on, over as many pages as they take."""
        left, leading = MARGIN + indent + 0.11 * bullet, 1.4 * size / 72
        width = WIDTH - MARGIN - left
        lines = textwrap.wrap(legible(words)[0], int(72 * width / (_LETTER * size)))
        for number, line in enumerate(lines):
            # No last line stands alone at the top of a page.
            self.make_room(leading * (2 if number == len(lines) - 2 else 1))
            self.top += leading
            if bullet and not number:
                self.text(MARGIN + indent, self.top, "•", size, **style)
            self.text(left, self.top, line, size, fit=width, **style)

    def heading(self, words: str, keep_with: float) -> None:
        """A ruled heading, on the same page as the first `keep_with` inches under it."""
        self.make_room(0.36 + keep_with)
        self.top += 0.36
        self.text(MARGIN, self.top - 0.1, words, 9.5, weight="bold")
        ends = (MARGIN, WIDTH - MARGIN), (self.top - 0.04,) * 2
        self.page.add_artist(Line2D(*ends, transform=self.inches, color="#bbbbbb", linewidth=0.6))

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        box = x / WIDTH, 1 - (y + height) / HEIGHT, width / WIDTH, height / HEIGHT
        return self.page.add_axes(box)

    def finished(self, kind: str, name: str, footer: str) -> bytes:
        """A "pdf", "png" or "svg" file, with `name` and `footer` at the foot of every page."""
        bottom = max(self.top + _FOOTER, HEIGHT)
        for number, page in enumerate(self._pages, 1):
            self.page = page
            place = f"Page {number} of {len(self._pages)}" * self._paged
            style: dict[str, Any] = {"y": bottom - 0.4, "size": 7, "color": GREY}
            self.text(MARGIN, words=footer, **style)
            right = " · ".join(filter(None, (name, place)))
            self.text(WIDTH - MARGIN, words=right, fit=TEXT_WIDTH / 2, ha="right", **style)
        # Drawn in memory, because matplotlib would hide why a write to disk failed.
        content = io.BytesIO()
        if self._paged:
            with PdfPages(content, metadata={"Title": name}) as document:
                for page in self._pages:
                    document.savefig(page)
        else:
            sheet = Bbox.from_extents(0, HEIGHT - bottom, WIDTH, HEIGHT)
            dpi = min(_DPI, _MOST_PIXELS_DOWN / bottom)
            self.page.savefig(content, format=kind, bbox_inches=sheet, dpi=dpi)
        return content.getvalue()


def lettering(words: str, size: float, weight: str = "normal") -> tuple[str, FontProperties]:
    """A user's `words` as they can be shown, and their font."""
    words, file = legible(words)
    if file == USUAL_FONT:
        return words, FontProperties(family="DejaVu Sans", size=size, weight=weight)
    return words, FontProperties(fname=file, size=size)
