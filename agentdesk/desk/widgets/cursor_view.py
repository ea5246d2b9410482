"""A view of lines with a cursor: the table, the diff, the palette and every other list."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType

from agentdesk.desk.render.styles import Background
from agentdesk.desk.widgets.line_view import LineView

_ALL_THE_WAY = 1 << 30


class CursorView(LineView, can_focus=True):
    """A view whose cursor rests on an item, which is one or more lines. Where it cannot move, its keys scroll."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)", show=False, priority=True),
        Binding("down,j", "step(1)", show=False, priority=True),
        Binding("pageup", "turn(-1)", show=False, priority=True),
        Binding("pagedown", "turn(1)", show=False, priority=True),
        Binding("home", f"step(-{_ALL_THE_WAY})", show=False, priority=True),
        Binding("end", f"step({_ALL_THE_WAY})", show=False, priority=True),
    ]
    CONTEXT_LINES = 0
    """So many lines around the cursor are kept in sight."""

    cursor = 0
    tops: Sequence[int] = (0,)
    """The line at which each item begins, and then the line after the last."""

    def select(self, item: int) -> None:
        """Put the cursor on this item, or the nearest that there is."""
        self.cursor = max(min(item, len(self.tops) - 2), 0)
        self.refresh()

    def reveal(self) -> None:
        if self.size and self.cursor + 1 < len(self.tops):
            top = self.tops[self.cursor] - self.CONTEXT_LINES - self.PINNED_LINES
            bottom = self.tops[self.cursor + 1] + self.CONTEXT_LINES
            self._scroll_by(min(max(self.scroll_offset.y, bottom - self.size.height), top) - self.scroll_offset.y)

    def next_among(self, items: Iterable[int], direction: int) -> int:
        """The first of these items that lies beyond the cursor, going round at the end."""
        ordered = list(items)[::direction] or [self.cursor]
        return next((item for item in ordered if (item - self.cursor) * direction > 0), ordered[0])

    def action_step(self, items: int) -> None:
        before = self.cursor
        self.select(before + items)
        if self.cursor == before:
            self._scroll_by(items)
        else:
            self.reveal()

    def action_turn(self, pages: int) -> None:
        before, lines = self.cursor, pages * max(self.size.height - self.PINNED_LINES - 1, 1)
        self._scroll_by(lines)
        self.select(before + lines)
        if self.cursor != before:
            self.reveal()

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) and (item := self._item_at(self._number_at(at.y))) is not None:
            self.select(item)

    def background_of(self, line: int) -> Background | None:
        return "selected" if self._item_at(line) == self.cursor else None

    def _item_at(self, line: int) -> int | None:
        return bisect_right(self.tops, line) - 1 if self.tops[0] <= line < self.tops[-1] else None

    def _scroll_by(self, lines: int) -> None:
        self.scroll_to(y=self.scroll_offset.y + lines, animate=False, immediate=True)
