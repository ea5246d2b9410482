"""A screen that lists things, keeps them current, and acts on the selected one."""

import asyncio
from collections.abc import Callable, Sequence

from msgspec import Struct

from agentdesk.desk.jobs import JobRunner, RepeatingJob
from agentdesk.desk.render.lines import BLANK, Line, toned, wrap
from agentdesk.desk.screens.base import SubScreen
from agentdesk.desk.widgets.cursor_view import CursorView
from agentdesk.project import Project

_REFRESH_SECONDS = 2


class ListItem(Struct, frozen=True):
    """A paragraph after a label. Those with an id can be selected."""

    text: str = ""
    label: Line = BLANK
    id: str | None = None


class _List(CursorView):
    items: Sequence[ListItem] = (ListItem("Reading…"),)
    selected: str | None = None
    """Once made, the selection never moves by itself, even if its item goes."""

    def show(self, items: Sequence[ListItem]) -> None:
        self.items = items
        self.selected = self.selected or next(iter(self._ids), None)
        self.cursor = self._ids.index(self.selected) if self.selected in self._ids else -1
        self.draw(self._lay_out)
        self.refresh()

    def select(self, item: int) -> None:
        super().select(item)
        self.selected = self._ids[self.cursor] if self._ids else None
        self.redraw()
        if isinstance(self.screen, SubScreen):
            self.screen.show_keys()  # They may differ from item to item.

    @property
    def _ids(self) -> list[str | None]:
        return [item.id for item in self.items if item.id]

    def _lay_out(self, width: int) -> list[Line]:
        lines: list[Line] = []
        tops = []
        for item in self.items:
            tops += [len(lines)] if item.id else []
            pointer = toned("▸ " if item.id == self.selected else "  ", "key") if item.id else BLANK
            lines += wrap(item.text, width, after=pointer + item.label)
        self.tops = [*tops, len(lines)]
        return lines


class ListScreen(SubScreen):
    def __init__(self, jobs: JobRunner, title: str, what: str) -> None:
        self.list = _List(id="body")
        super().__init__(jobs, title, self.list)
        self._reading = RepeatingJob(f"read {what}", self._read_latest, self._show_problem, every=_REFRESH_SECONDS)

    def read(self, project: Project) -> Sequence[ListItem]:
        """Read the items. It is called on another thread."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self.list.show(self.list.items)
        self._reading.wake()

    async def on_unmount(self) -> None:
        await asyncio.to_thread(self._reading.stop)

    def act(self, what: str, change: Callable[[Project], object], *, is_quick: bool = True) -> None:
        """Make a change, and read again."""
        self.run_job(
            what, lambda: change(self._jobs.project.fresh()), lambda _: self._reading.wake(), is_quick=is_quick
        )

    def _read_latest(self) -> None:
        self.call_later(self._show, self.read(self._jobs.project.fresh()))

    def _show_problem(self) -> None:
        if problem := self._reading.problem:
            self.call_later(self._show, [ListItem(str(problem), toned("✗ ", "bad"))])

    def _show(self, items: Sequence[ListItem]) -> None:
        if items != self.list.items:
            self.list.show(items)
            self.show_keys()
