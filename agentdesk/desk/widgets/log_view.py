"""The pane that shows a live log. It draws the pages that a follower sends, and never touches the file."""

import asyncio
import re
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input

from agentdesk.desk.render.lines import Tone
from agentdesk.desk.widgets.boxes import LineBox
from agentdesk.desk.widgets.line_view import Toned, mark_overflow
from agentdesk.logs.pager import Page, Pager
from agentdesk.logs.rows import LogRow, Place
from agentdesk.logs.search import MAX_QUERY_CHARACTERS, containing
from agentdesk.text import inert

if TYPE_CHECKING:
    from agentdesk.logs.follower import Follower

WHEEL_ROWS = 3
PAN_CELLS = 16
_PADDING = re.compile(r"(?<=\S) {4,}(?=\[ *\d+%]$)|^[=_-]{4,}")


class LogView(Toned, can_focus=True):
    """Rows of a log above one line of status, which the search box covers while it is open."""

    DEFAULT_CSS = "LogView { width: 1fr; height: 1fr; & > Input { dock: bottom; display: none; } }"
    BINDINGS: ClassVar[list[BindingType]] = [
        # With priority, the box has the focus before the next key is read: a quick "/y" approves nothing.
        Binding("slash", "search", "search", priority=True),
        Binding("x", "first_failure", "first failure"),
        Binding("space", "toggle_follow", "pause/follow"),
        Binding("right_square_bracket", "next_match(False)", "next match", show=False),
        Binding("left_square_bracket", "next_match(True)", "previous match", show=False),
        Binding("escape", "cancel_search", "cancel search", show=False),
        Binding("up,k", "move(-1)", "up", show=False),
        Binding("down,j", "move(1)", "down", show=False),
        Binding("pageup", "turn(-1)", "page up", show=False),
        Binding("pagedown", "turn(1)", "page down", show=False),
        Binding("left", "pan(-1)", "left", show=False),
        Binding("right", "pan(1)", "right", show=False),
        Binding("home", "start", "start", show=False),
        Binding("end", "follow", "follow", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._path: Path | None = None
        self._empty = ""
        self._page: Page | None = None
        self._left_cells = 0
        self.is_searched = False
        self._focus_before_search: Widget | None = None
        self._box = LineBox("search the log", self._search_for, MAX_QUERY_CHARACTERS)

    @cached_property
    def _follower(self) -> "Follower":
        from agentdesk.logs.follower import Follower  # Slow to import, and the first paint needs none.

        return Follower(lambda page: self.call_later(self._show_page, page))

    def show(self, path: Path | None, empty: str = "") -> None:
        """Follow this file. `empty` is shown while there is no file, or nothing in it."""
        if empty != self._empty:
            self._empty = empty
            self.refresh()
        if path != self._path:
            self._path, self._page, self._left_cells, self.is_searched = path, None, 0, False
            self._follower.open(path)
            self._send_size()
            self.refresh()

    def compose(self) -> ComposeResult:
        yield self._box

    def on_mount(self) -> None:
        self._follower.start()

    async def on_unmount(self) -> None:
        await asyncio.to_thread(self._follower.stop)

    def on_resize(self) -> None:
        self._send_size()

    def _send_size(self) -> None:
        if self.is_mounted and self.size:
            width, height = self.size
            self._follower.request(lambda pager: pager.resize(width, height - 1))

    def _show_page(self, page: Page) -> None:
        before = self._page
        if page.path != self._path or page == before:
            return
        self._page = page
        if before is None or page.match != before.match:
            self._pan_to_match(page)
        self.refresh()

    def _pan_to_match(self, page: Page) -> None:
        for row in page.rows:
            if page.match and row.holds(page.match):
                start = page.match.column - row.place.column
                stop = next((match.stop for match in row.matches if match.start == start), start)
                fits = cell_len(row.text[:stop]) <= self.size.width
                self._left_cells = 0 if fits else max(cell_len(row.text[:start]) - self.size.width // 4, 0)

    def action_move(self, rows: int) -> None:
        self._follower.request(lambda pager: pager.scroll(rows))

    def action_turn(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - 2, 1))

    def action_pan(self, steps: int) -> None:
        widest = max((cell_len(row.text) for row in self._page.rows), default=0) if self._page else 0
        self._left_cells = max(min(self._left_cells + steps * PAN_CELLS, widest - self.size.width), 0)
        self.refresh()

    def action_start(self) -> None:
        self._left_cells = 0
        self._follower.request(Pager.go_to_start)
        self.refresh()

    def action_follow(self) -> None:
        self._left_cells = 0
        self._follower.request(Pager.follow)
        self.refresh()

    def action_toggle_follow(self) -> None:
        self._follower.request(Pager.toggle_follow)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.action_move(-WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.action_move(WHEEL_ROWS)

    def action_first_failure(self) -> None:
        self.is_searched = True
        self._follower.request(Pager.find_first_failure)

    def action_next_match(self, backwards: bool) -> None:
        self._follower.request(lambda pager: pager.find_next(backwards))

    def action_search(self) -> None:
        if not self._box.display:
            self._focus_before_search = self.screen.focused
            self._box.value = ""
            self._box.display = True
        self.screen.set_focus(self._box)

    def action_cancel_search(self) -> None:
        if self._box.display:
            self._close_box(self._focus_before_search)
        else:
            self.is_searched = False
            self._follower.request(Pager.cancel_search)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "search":
            # Textual 8 does not know that "slash" is a character, and would keep it from the box.
            return self.screen.focused is not self._box
        # With no search to cancel, escape is the app's.
        return action != "cancel_search" or self._box.display or self.is_searched

    def _search_for(self, wanted: str) -> None:
        self._close_box(self)
        if wanted:
            self.is_searched = True
            self._follower.request(lambda pager: pager.find(containing(wanted)))

    def on_input_blurred(self, event: Input.Blurred) -> None:
        event.stop()
        # The box stays open while it is the terminal's window that has lost the focus.
        if self.app.app_focus and self.screen.focused is not self._box:
            self._box.display = False

    def _close_box(self, focus: Widget | None) -> None:
        self.screen.set_focus(focus)
        self._box.display = False

    def render_line(self, y: int) -> Strip:
        page, (width, height) = self._page, self.size
        if page and page.problem:
            strip = self._words(page.problem, y, "bad")
        elif page and y == height - 1:
            strip = self._status(page)
        elif page and y < len(page.rows):
            strip = self._row(page, page.rows[y], width)
        elif self._path is None or (page and not page.rows):
            strip = self._words(self._empty, y, "quiet")
        else:
            return Strip.blank(width, self.style_for("plain"))
        plain = self.style_for("plain")
        return strip.apply_style(plain).adjust_cell_length(width, plain)

    def _row(self, page: Page, row: LogRow, width: int) -> Strip:
        pens = row.pens.copy()
        for match in row.matches:
            current = page.match == Place(row.place.offset, row.place.column + match.start)
            pen = self.style_for("current match" if current else "match")
            start, stop = max(match.start, 0), min(match.stop, len(pens))
            pens[start:stop] = [pen] * (stop - start)
        text = row.text
        if not self._left_cells and not row.matches:
            cut = _spare_padding(text, cell_len(text) - width)
            text, pens[cut] = text[: cut.start] + text[cut.stop :], []
        segments, start = [], 0
        for pen, run in groupby(pens):
            stop = start + len(list(run))
            segments.append(Segment(text[start:stop], pen))
            start = stop
        edge = self._left_cells + width
        return mark_overflow(Strip(segments), edge, self.style_for("quiet")).crop(self._left_cells, edge)

    def _status(self, page: Page) -> Strip:
        words = list(page.notices)
        if self._left_cells:
            words.append(f"column {self._left_cells + 1}")
        if page.paused_at_percent is not None:
            words.append(f"paused at {page.paused_at_percent}%")
        if words:
            return Strip([Segment(" · ".join(words).rjust(self.size.width), self.style_for("warning"))])
        return Strip([Segment("following".rjust(self.size.width), self.style_for("quiet"))] if page.rows else [])

    def _words(self, text: str, y: int, tone: Tone) -> Strip:
        width = max(self.size.width, 2)
        rows = [row for line in inert(text).split("\n") for row in chop_cells(line, width) or [""]]
        return Strip([Segment(row, self.style_for(tone)) for row in rows[y : y + 1]])


def _spare_padding(text: str, excess: int) -> slice:
    """What a line can lose to fit, with nothing unsaid. Test runners pad theirs to 80 columns, whatever the room."""
    padding = max((found.span() for found in _PADDING.finditer(text)), key=lambda at: at[1] - at[0], default=(0, 0))
    return slice(padding[0], padding[0] + excess) if 0 < excess < padding[1] - padding[0] - 1 else slice(0, 0)
