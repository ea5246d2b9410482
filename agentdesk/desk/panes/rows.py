"""The rows of the table, and the selection."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from agentdesk.desk.keys import key_for
from agentdesk.desk.model.columns import COLUMNS, GAP, ColumnNeeds, share_out
from agentdesk.desk.model.state import ORDERS, DeskState, WorktreeEntry, arrange, matches
from agentdesk.desk.render.lines import Lazy, Line, fit, join, toned, width_of
from agentdesk.desk.widgets.boxes import LineBox
from agentdesk.desk.widgets.cursor_view import CursorView
from agentdesk.desk.widgets.key_delay import KeyDelay
from agentdesk.text import one_line

_LEAST_ENDING_CELLS = 8
HOLD_SECONDS = 1.5
ROWS_MOVED = "The rows moved just as you pressed the key. Is this the one that you meant?"


class Rows(CursorView):
    PINNED_LINES = 1
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "screen.turn_tab(-1)", show=False, priority=True),
        Binding("right", "screen.turn_tab(1)", show=False, priority=True),
        Binding("escape", "unfilter", show=False),
    ]

    def __init__(self, on_select: Callable[[], None]) -> None:
        """`on_select` is called as the selection moves, so that no later key finds a pane still on the old row."""
        super().__init__()
        self._on_select = on_select
        self.is_chosen = False
        """Whether the person is busy with the selected row, so that a new prompt may not take them from it."""
        self.awaited: Callable[[WorktreeEntry], bool] | None = None
        """Knows a row that is about to appear. It is selected then, unless the person has moved on."""
        self.applies: Callable[[str], bool] = lambda _: False
        """Whether the key with this name can be used now."""
        self.entries: Sequence[WorktreeEntry] = ()
        self.filter_box = FilterBox(self)
        self.delay = KeyDelay(self, is_over=True)
        """Over once the person has had time to see which worktree is selected."""
        self._shuffle = KeyDelay(self, is_over=True)
        self._shown: Sequence[WorktreeEntry] = ()
        self._demands: Sequence[ColumnNeeds] = ()
        self._order, self._wanted = next(iter(ORDERS)), ""
        self._held_until = 0.0
        self._neighbours: Sequence[Path] = ()

    @property
    def selected(self) -> WorktreeEntry | None:
        return self._shown[self.cursor] if self._shown else None

    @property
    def is_steady(self) -> bool:
        return self.delay.is_over and self._shuffle.is_over

    def on_mount(self) -> None:
        self.draw(self._lay_out)
        self._hold = self.set_interval(HOLD_SECONDS, self.release_order, pause=True)

    def on_resize(self) -> None:
        self.reveal()

    def look_again(self) -> None:
        self.delay.resume()
        self._shuffle.resume()

    def show(self, desk_state: DeskState) -> None:
        self.entries, self._demands = desk_state.entries, desk_state.demands
        self._rearrange()
        if self.awaited and (new := next(filter(self.awaited, self.entries), None)):
            self.is_chosen, self.awaited = True, None
            self.delay.restart()
            self.go_to(new.path)

    def narrow(self, wanted: str) -> None:
        self._wanted, self._held_until = wanted, 0
        found = [entry for entry in arrange(self.entries, ORDERS[self._order]) if matches(entry, wanted)]
        stays = self.selected if self.selected and matches(self.selected, wanted) else None
        if chosen := stays or next(iter(found or self.entries), None):
            self.is_chosen = True
            self.go_to(chosen.path)

    def go_to(self, path: Path) -> None:
        """Select a worktree, even one that the filter leaves out."""
        self._place(path)
        self._note_neighbours()
        self._on_select()

    def action_filter(self) -> None:
        self.filter_box.open()

    def action_unfilter(self) -> None:
        self.filter_box.value = ""

    def action_sort(self) -> None:
        names = list(ORDERS)
        self._order, self._held_until = names[(names.index(self._order) + 1) % len(names)], 0
        self._rearrange()
        self._note_neighbours()

    def select(self, item: int) -> None:
        # The row that the person was making for may just have moved.
        if not self._shuffle.is_over:
            self.delay.restart()
        self._held_until = time.monotonic() + HOLD_SECONDS
        self._hold.reset()
        self.is_chosen, self.awaited = True, None
        self.cursor = max(min(item, len(self._shown) - 1), 0)
        self._note_neighbours()
        self.redraw()
        self._on_select()

    def release_order(self) -> None:
        self._hold.pause()
        self._held_until = 0
        self._rearrange()

    def _rearrange(self) -> None:
        before, paths = self.selected, [entry.path for entry in self._shown]
        self._place(before.path if before else None)
        if before and self.selected and self.selected.path != before.path:
            self.delay.restart()
            self._on_select()
        if paths != [entry.path for entry in self._shown[: len(paths)]]:
            self._shuffle.restart()

    def _place(self, selected: Path | None) -> None:
        order = ORDERS[self._order]
        if time.monotonic() < self._held_until:
            # While the person moves among the rows, the rows keep still.
            places = {entry.path: at for at, entry in enumerate(self._shown)}
            order = lambda entry: places.get(entry.path, len(places))  # noqa: E731
        kept = self.entries
        if self._wanted:
            kept = [each for each in kept if each.row.is_main or each.path == selected or matches(each, self._wanted)]
        self._shown = arrange(kept, order)
        self.tops = range(self.PINNED_LINES, self.PINNED_LINES + len(self._shown) + 1)
        paths = [entry.path for entry in self._shown]
        index = next((paths.index(path) for path in (selected, *self._neighbours) if path and path in paths), 0)
        if index != self.cursor:
            self.cursor = index
            self.call_after_refresh(self.reveal)
        self.redraw()

    def _note_neighbours(self) -> None:
        """Note which rows get the selection if its worktree goes: those below it, then those above.

        It is noted as the person chooses, since a card that lands jumps about the order before it goes.
        """
        paths = [entry.path for entry in self._shown]
        self._neighbours = [*paths[self.cursor + 1 :], *reversed(paths[: self.cursor])]

    def _lay_out(self, width: int) -> Sequence[Line]:
        self.label()
        if not (shown := self._shown):
            return [toned("  Reading the worktrees…", "quiet")]
        index, widths, advice = self.cursor, share_out(width - 2, self._demands), self._advice()

        def line(number: int) -> Line:
            if number > len(shown):
                return fit(toned(f"  {advice}", "quiet"), width)
            cells = shown[number - 1].cells if number else [toned(column.title, "quiet") for column in COLUMNS]
            fitted = (_fit_cell(cell, room) for cell, room in zip(cells, widths, strict=True) if room)
            return (("▸ " if number - 1 == index else "  ", "key"), *join(fitted, " " * GAP))

        return Lazy(1 + len(shown) + bool(advice), line)

    def _advice(self) -> str | None:
        if len(self._shown) > 1:
            return None
        if self._wanted:
            return "No other worktree matches. Press esc to see them all."
        return f"Press {key_for('new-card')} for a card with a worktree of its own. Other tools' show up too."

    def label(self) -> None:
        matching = f"“{one_line(self._wanted, 24)}”: esc shows all {len(self.entries)}" if self._wanted else None
        title = Content("Worktrees") + Content.styled(f" ── {matching or self._order}", "not bold $quiet")
        if title.markup != self.border_title:
            self.border_title = title
        if not (entry := self.selected):
            return
        place = Content(f"{self.cursor + 1} of {len(self._shown)}")
        if (next_key := entry.situation.next_key) and self.applies(next_key.name):
            advice = (key_for(next_key.name), "bold $primary"), (f" {next_key.does}", "$foreground")
            place = Content.assemble(*advice, " · ", place)
        if place.markup != self.border_subtitle:
            self.border_subtitle = place


class FilterBox(LineBox):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel", show=False, priority=True)]

    def __init__(self, rows: Rows) -> None:
        super().__init__("filter by any words in a row, or: needs me", self._close)
        self._rows = rows
        self.display = False

    def open(self) -> None:
        self.display = True
        self.screen.set_focus(self)

    def on_input_changed(self) -> None:
        self._rows.narrow(self.value.strip())

    def _close(self, wanted: str) -> None:
        self._rows.narrow(wanted.strip())
        self.screen.set_focus(self._rows)

    def on_input_blurred(self) -> None:
        self.display = self.screen.focused is self or not self.app.app_focus

    def action_cancel(self) -> None:
        self.value = ""
        self.screen.set_focus(self._rows)


def _fit_cell(cell: Line, room: int) -> Line:
    """Fit a cell to its column. A quiet ending of which next to nothing would show is left out."""
    is_crowded = len(cell) > 1 and cell[-1][1] == "quiet" and room - _LEAST_ENDING_CELLS < width_of(cell[:-1]) <= room
    return fit(cell[:-1] if is_crowded and width_of(cell) > room else cell, room)
