"""The widget that draws nearly everything: lines of any number, of which only the visible are painted."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding, BindingType
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from agentdesk.desk.render.lines import BLANK, Line, Tone, printable
from agentdesk.desk.render.styles import Background, style_of

Drawing = Callable[[int], Sequence[Line]]
"""The lines for a given width."""

_PAN_CELLS = 16
_STRIPS_KEPT = 128


def mark_overflow(strip: Strip, edge: int, style: Style) -> Strip:
    """End a line that goes on past the edge with an ellipsis."""
    return Strip([*strip.crop(0, edge - 1), Segment("…", style)]) if 0 < edge < strip.cell_length else strip


class Toned(Widget):
    """A widget that draws text in the theme's tones."""

    _colours: object = None

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._tones.clear()
        # To the style sheet, a theme that differs only in its tones is the same theme.
        if self.is_attached and self._colours is not self.app.theme_variables:
            self._colours = self.app.theme_variables
            self.refresh()

    def style_for(self, tone: Tone, background: Background | None = None) -> Style:
        if (background, tone) not in self._tones:
            self._tones[background, tone] = style_of(self.app.theme_variables, self.rich_style, background, tone)
        return self._tones[background, tone]

    @cached_property
    def _tones(self) -> dict[tuple[Background | None, Tone], Style]:
        return {}


class LineView(ScrollView, Toned, can_focus=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("k", "scroll_up", show=False),
        Binding("j", "scroll_down", show=False),
        Binding("left", "pan(-1)", show=False),
        Binding("right", "pan(1)", show=False),
    ]
    PINNED_LINES = 0
    """So many lines at the top do not scroll."""

    def __init__(self, *, id: str | None = None, can_focus: bool | None = None) -> None:
        # A new title in the border has every line painted again, and that comes with each key in the table.
        self._strip_of = lru_cache(_STRIPS_KEPT)(self._paint)
        super().__init__(id=id, can_focus=can_focus)
        self._drawing: Drawing = lambda _: ()
        self._lines: Sequence[Line] = ()
        self._widest = self._drawn_width = 0

    def draw(self, drawing: Drawing, *, widest: int = 0) -> None:
        """Show this, now and after each resize. With `widest`, it scrolls sideways to that many cells."""
        self._drawing, self._widest = drawing, widest
        self.redraw()

    def redraw(self) -> None:
        width, height = self.size
        shown = [self._line_at(y) for y in range(height)]
        self._drawn_width = self.scrollable_content_region.width
        self._lines = self._drawing(self._drawn_width or self.app.size.width)
        self.virtual_size = Size(self._widest, len(self._lines))
        for y, before in enumerate(shown):
            if self._line_at(y) != before:
                self.refresh(Region(0, y, width, 1))

    def on_resize(self) -> None:
        if self.scrollable_content_region.width != self._drawn_width:
            self.redraw()

    def action_pan(self, steps: int) -> None:
        self.scroll_to(x=self.scroll_x + steps * _PAN_CELLS, animate=False)

    def background_of(self, line: int) -> Background | None:
        """What lies under that line."""
        return None

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strip_of.cache_clear()

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Tones have ANSI colours only in a theme that keeps them, so this filter would copy each line for nothing.
        return [each for each in super().get_line_filters() if not isinstance(each, ANSIToTruecolor)]

    def render_line(self, y: int) -> Strip:
        left, background = self.scroll_offset.x, self.background_of(self._number_at(y))
        edge = left + self.scrollable_content_region.width if self._widest else 0
        return self._strip_of(self._line_at(y), background, left, self.size.width, edge)

    def _paint(self, line: Line, background: Background | None, left: int, width: int, edge: int) -> Strip:
        strip = Strip([Segment(printable(text), self.style_for(tone, background)) for text, tone in line])
        strip = mark_overflow(strip, edge, self.style_for("quiet", background))
        return strip.crop_extend(left, left + width, self.style_for("plain", background))

    def _number_at(self, y: int) -> int:
        return y if y < self.PINNED_LINES else y + self.scroll_offset.y

    def _line_at(self, y: int) -> Line:
        number = self._number_at(y)
        return self._lines[number] if number < len(self._lines) else BLANK
