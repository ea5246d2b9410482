"""A view of lines that lead somewhere: a diff's to their files, and a failure's to its test."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from agentdesk.desk.external import Location
from agentdesk.desk.render.lines import Line
from agentdesk.desk.render.styles import Background
from agentdesk.desk.widgets.cursor_view import CursorView

# Measuring every line of a long diff would take longer than reading it.
WIDEST_CELLS = 1200


class Document(Struct, frozen=True):
    lines: Sequence[Line]
    stops: Mapping[int, Line]
    """Where its files or failures begin, in order, each with its name."""
    find: Callable[[int], Location]
    """What a line is about. It may run git."""
    background_at: Callable[[int], Background | None] = lambda _: None


class DocumentView(CursorView):
    """Shows a document. Without one it has no cursor, and shows whatever is drawn on it."""

    document: Document | None = None

    def open(self, document: Document | None) -> None:
        self.document, self.tops = document, range(len(document.lines) + 1 if document else 1)
        if document:
            self.draw(lambda _: document.lines, widest=WIDEST_CELLS)
        self.select(self.cursor)

    def go_to(self, line: int) -> None:
        self.select(line)
        self.scroll_to(0, line, animate=False, immediate=True)

    def seek(self, direction: int) -> None:
        if self.document and self.document.stops:
            self.go_to(self.next_among(self.document.stops, direction))

    def action_step(self, items: int) -> None:
        # The wheel may have left the cursor off the screen.
        self.select(min(max(self.cursor, self.scroll_offset.y), self.scroll_offset.y + self.size.height - 1))
        super().action_step(items)

    def background_of(self, line: int) -> Background | None:
        if not self.document or line >= len(self.document.lines):
            return None
        return super().background_of(line) or self.document.background_at(line)
