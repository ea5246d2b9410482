"""A sheet with a cursor, for lines that lead somewhere: a diff's to their files, a failure's to its test."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from msgspec import Struct
from textual import events
from textual.binding import Binding, BindingType

from agentdesk.desk.external import Location
from agentdesk.desk.render.lines import Line
from agentdesk.desk.render.styles import Background
from agentdesk.desk.widgets.line_view import LineView

# Measuring every line of a long diff would take longer than reading it.
WIDEST_CELLS = 1200
_ALL_THE_WAY = 1 << 30


class Document(Struct, frozen=True):
    lines: Sequence[Line]
    stops: Mapping[int, Line]
    """Where its files or failures begin, in order, each with its name."""
    find: Callable[[int], Location]
    """What a line is about. It may run git."""
    background_at: Callable[[int], Background | None] = lambda _: None


class DocumentView(LineView, can_focus=True):
    """With no document it is a plain sheet, and these keys scroll it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)", show=False, priority=True),
        Binding("down,j", "step(1)", show=False, priority=True),
        Binding("pageup", "turn(-1)", show=False, priority=True),
        Binding("pagedown", "turn(1)", show=False, priority=True),
        Binding("home", f"step(-{_ALL_THE_WAY})", show=False, priority=True),
        Binding("end", f"step({_ALL_THE_WAY})", show=False, priority=True),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.document: Document | None = None
        self.cursor = 0

    def open(self, document: Document | None) -> None:
        self.document = document
        self.cursor = min(self.cursor, len(document.lines) - 1) if document else 0
        if document:
            self.draw(lambda _: document.lines, widest=WIDEST_CELLS)
        self.refresh()

    def go_to(self, line: int) -> None:
        self.cursor = line
        self.scroll_to(0, line, animate=False, immediate=True)
        self.refresh()

    def seek(self, direction: int) -> None:
        if self.document and (stops := list(self.document.stops)[::direction]):
            self.go_to(next((stop for stop in stops if (stop - self.cursor) * direction > 0), stops[0]))

    def action_step(self, lines: int) -> None:
        top = self.scroll_offset.y + lines
        if self.document:
            # The wheel may have left the cursor off the screen.
            seen = min(max(self.cursor, self.scroll_offset.y), self.scroll_offset.y + self.size.height - 1)
            self.cursor = max(min(seen + lines, len(self.document.lines) - 1), 0)
            top = min(max(self.scroll_offset.y, self.cursor - self.size.height + 1), self.cursor)
            self.refresh()
        self.scroll_to(y=top, animate=False, immediate=True)

    def action_turn(self, pages: int) -> None:
        lines = pages * max(self.size.height - 1, 1)
        self.scroll_to(y=self.scroll_offset.y + lines, animate=False, immediate=True)
        if self.document:
            self.cursor = max(min(self.cursor + lines, len(self.document.lines) - 1), 0)
            self.refresh()

    def on_click(self, event: events.Click) -> None:
        if self.document and (at := event.get_content_offset(self)):
            self.cursor = min(at.y + self.scroll_offset.y, len(self.document.lines) - 1)
            self.refresh()

    def background_of(self, line: int) -> Background | None:
        if not self.document or line >= len(self.document.lines):
            return None
        return "selected" if line == self.cursor else self.document.background_at(line)
