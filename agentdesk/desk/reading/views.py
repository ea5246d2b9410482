"""The reading screen's widgets: the diff, the list of files, and the box for a comment."""

import asyncio
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import ClassVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.strip import Strip

from agentdesk.desk.reading.bookmarks import Spot
from agentdesk.desk.reading.files import ShownFile
from agentdesk.desk.reading.reader import Margin, MarginNote
from agentdesk.desk.reading.sheet import Sheet, end_of
from agentdesk.desk.render.lines import BLANK, Lazy, Line, printable, spread, toned, width_of
from agentdesk.desk.render.styles import Background
from agentdesk.desk.tabs.painter import Painter
from agentdesk.desk.widgets.cursor_view import CursorView
from agentdesk.desk.widgets.text_box import TextBox

_STRIPS_KEPT = 256


class SheetView(CursorView):
    """The diff. With no files it shows whatever is drawn on it."""

    CONTEXT_LINES = 2
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "take_side(True)", show=False, priority=True),
        Binding("right", "take_side(False)", show=False, priority=True),
    ]

    def __init__(self, on_move: Callable[[], None]) -> None:
        self._strip = lru_cache(_STRIPS_KEPT)(self._draw_strip)
        super().__init__(id="sheet")
        self.sheet, self.margin, self.is_split = Sheet((), (), 0, False), Margin(), False
        self._on_move, self._on_left, self._painter = on_move, False, Painter(self, self._repaint)

    @property
    def file(self) -> ShownFile | None:
        return self.sheet.files[self.sheet.file_at(self.cursor)] if self.sheet.files else None

    @property
    def spot(self) -> Spot | None:
        return self.sheet.spot_at(self.cursor, on_left=self._on_left) if self.sheet.files else None

    @property
    def note(self) -> MarginNote | None:
        return self.sheet.note_at(self.cursor) if self.sheet.files else None

    async def on_unmount(self) -> None:
        await asyncio.to_thread(self._painter.stop)

    def on_resize(self) -> None:
        if self.sheet.width != self.scrollable_content_region.width:
            self.show(self.sheet.files, self.margin)
        self.reveal()

    def show(self, files: Sequence[ShownFile], margin: Margin) -> None:
        """Lay these files out. The cursor stays with its line, at the same height on the screen."""
        spot, note, height = self.spot, self.note, self.tops[self.cursor] - self.scroll_offset.y
        self.margin = margin
        self._repaint()
        self.sheet = sheet = Sheet(files, margin.notes, self.scrollable_content_region.width, self.is_split)
        self.tops, self.virtual_size = sheet.tops, Size(0, sheet.tops[-1])
        same = next((item for item in sheet.asides if note and sheet.note_at(item) == note), None)
        self.select(same or (spot and sheet.item_of(spot)) or 0)
        self.scroll_to(y=self.tops[self.cursor] - height, animate=False, immediate=True, force=True)

    def redraw(self) -> None:
        if not self.sheet.files:
            super().redraw()

    def select(self, item: int) -> None:
        before, self.cursor = self.cursor, max(min(item, len(self.tops) - 2), 0)
        for each in (before, self.cursor):
            if each + 1 < len(self.tops):
                self.refresh_lines(self.tops[each], self.tops[each + 1] - self.tops[each])
        self._on_move()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strip.cache_clear()

    def go_to_file(self, number: int) -> None:
        if self.sheet.files:
            self.select(self.sheet.starts[number])
            self.scroll_to(y=self.tops[self.cursor + 1] - 1, animate=False, immediate=True, force=True)

    def action_take_side(self, is_left: bool) -> None:
        self._on_left = is_left
        self._repaint()

    def action_step(self, items: int) -> None:
        self._bring_cursor()
        super().action_step(items)

    def action_turn(self, pages: int) -> None:
        # By lines and not by items, which would pass over some where rows are wrapped.
        self._bring_cursor()
        lines, before = pages * max(self.size.height - 1, 1), self.scroll_offset.y
        self._scroll_by(lines)
        moved = self.scroll_offset.y - before
        self.select(bisect_right(self.tops, self.tops[self.cursor] + (moved or lines)) - 1)

    def render_line(self, y: int) -> Strip:
        if not self.sheet.files:
            return super().render_line(y)
        line = y + self.scroll_offset.y
        is_selected = self.tops[self.cursor] <= line < self.tops[self.cursor + 1]
        return self._strip(line, self.cursor if is_selected else -1, self.size.width)

    def _repaint(self) -> None:
        self._strip.cache_clear()
        self.refresh()

    def _draw_strip(self, line: int, cursor: int, width: int) -> Strip:
        parts = self.sheet.draw(line, cursor, self.margin.read, self._painter, on_left=self._on_left)
        spans = (Segment(printable(text), self.style_for(tone, under)) for part, under in parts for text, tone in part)
        return Strip(spans).crop_extend(0, width, self.style_for("plain"))

    def _bring_cursor(self) -> None:
        """The wheel may have left it off the screen."""
        top = self.scroll_offset.y
        first, last = (bisect_right(self.tops, line) - 1 for line in (top, top + self.size.height - 1))
        if not first <= self.cursor <= last:
            self.select(min(max(self.cursor, first), last))


class FileList(CursorView, can_focus=False):
    """The files by folder, each with its size, its comments, and whether it has been read."""

    def __init__(self, on_pick: Callable[[int], None]) -> None:
        super().__init__(id="files")
        self._on_pick = on_pick

    def show(self, files: Sequence[ShownFile], margin: Margin) -> None:
        notes = Counter(note.spot.path for note in margin.notes if note.state != "sent")
        entries: list[ShownFile | str] = []
        tops, folder = [0], ""
        for file in files:
            if folder != (folder := file.path.rpartition("/")[0]):
                entries.append(f"{folder or '.'}/")
            entries.append(file)
            tops.append(len(entries))

        def line(entry: ShownFile | str, width: int) -> Line:
            if isinstance(entry, str):
                return toned(end_of(entry, width), "quiet")
            is_read, noted = entry.path in margin.read, notes[entry.path]
            figures = tuple((f" {text.strip()}", tone) for text, tone in entry.about[:-1] if text.strip()[1:] != "0")
            right = (*(toned(f"┃{noted}", "accent") if noted else BLANK), *figures)
            name = toned(PurePosixPath(entry.path).name, "quiet" if is_read else "plain")
            mark = toned("✓ ", "good") if is_read else toned("  ")
            return spread(mark + name, right if width_of(right) < width // 2 else BLANK, width)

        self.tops = tops
        self.draw(lambda width: Lazy(len(entries), lambda at: line(entries[at], width)))

    def follow(self, number: int) -> None:
        if number != self.cursor:
            self.select(number)
            self.reveal()

    def background_of(self, line: int) -> Background | None:
        return super().background_of(line) if line + 1 in self.tops[self.cursor + 1 : self.cursor + 2] else None

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        super().on_click(event)
        self._on_pick(self.cursor)


class CommentBox(TextBox):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "finish", priority=True),
        Binding("escape", "put_aside", priority=True),
    ]

    def __init__(self, changed: Callable[[], None], finish: Callable[[], None], put_aside: Callable[[], None]) -> None:
        super().__init__(changed, "What should change here?")
        self.compact = self.display = False
        self._finish, self._put_aside = finish, put_aside

    def action_finish(self) -> None:
        self._finish()

    def action_put_aside(self) -> None:
        self._put_aside()
