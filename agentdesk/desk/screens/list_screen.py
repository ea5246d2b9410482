"""A room that lists things, keeps them current, and acts on the selected one."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from msgspec import Struct
from textual import work
from textual.binding import Binding, BindingType
from textual.geometry import Region

from agentdesk.desk.render.lines import BLANK, Line, toned, wrap
from agentdesk.desk.screens.base import SubScreen
from agentdesk.desk.widgets.line_view import LineView
from agentdesk.failure import as_desk_error
from agentdesk.project import Project

_REFRESH_SECONDS = 2


class ListItem(Struct, frozen=True):
    """A paragraph after a label. One with an id can be selected."""

    text: str = ""
    label: Line = BLANK
    id: str | None = None


class _Body(LineView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "screen.step(1)", priority=True),
        Binding("up,k", "screen.step(-1)", priority=True),
    ]


class ListScreen(SubScreen):
    def __init__(self, project: Project, title: str) -> None:
        super().__init__(title, _Body(id="body"))
        self.selected: str | None = None
        self._project = project
        self._items: Sequence[ListItem] = [ListItem("Reading…")]
        self._trouble = ""
        self._asked = self._shown = self._selected_at = 0

    def read(self, project: Project) -> Sequence[ListItem]:
        """Called on another thread."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self.body.draw(self._lines)
        self.act()
        self.set_interval(_REFRESH_SECONDS, self._keep_current)

    def act(self, change: Callable[[Project], object] | None = None) -> None:
        """Make the change, if there is one, and read again."""
        self._asked += 1
        self._trouble = "" if change else self._trouble
        self._work(self._asked, change)

    def action_step(self, steps: int) -> None:
        if ids := [item.id for item in self._items if item.id]:
            place = ids.index(self.selected) + steps if self.selected in ids else 0
            self.selected = ids[min(max(place, 0), len(ids) - 1)]
            self.body.redraw()
            self.body.scroll_to_region(Region(0, self._selected_at, 1, 1), animate=False)
        else:
            self.body.scroll_relative(y=steps, animate=False)

    def _keep_current(self) -> None:
        if self._shown == self._asked:
            self.act()

    @work(thread=True)
    def _work(self, number: int, change: Callable[[Project], object] | None) -> None:
        try:
            project = self._project.fresh()
            if change:
                change(project)
            self.call_later(self._show, number, self.read(project), "")
        except Exception as cause:
            error = as_desk_error(cause)
            self.call_later(self._show, number, self._items, f"{error.message}. {error.hint}")

    def _show(self, number: int, items: Sequence[ListItem], trouble: str) -> None:
        self._trouble = trouble or self._trouble
        if number > self._shown:
            self._shown, self._items = number, items
        # Once made, the selection never moves by itself.
        self.selected = self.selected or next((item.id for item in self._items if item.id), None)
        self.show_keys()
        self.body.redraw()

    def _lines(self, width: int) -> list[Line]:
        lines = wrap(self._trouble, width, "bad") if self._trouble else []
        for item in self._items:
            is_selected = item.id is not None and item.id == self.selected
            self._selected_at = len(lines) if is_selected else self._selected_at
            pointer = toned("▸ " if is_selected else "  ", "key") if item.id else BLANK
            lines += wrap(item.text, width, after=pointer + item.label) or [pointer + item.label]
        return lines
