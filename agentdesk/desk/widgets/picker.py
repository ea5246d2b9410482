"""A dialog that narrows a list as the person types: the command palette, and a diff's files."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from msgspec import Struct
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input

from agentdesk.desk.render.lines import Lazy, Line, fit, flow, hint, toned, words_of
from agentdesk.desk.widgets.cursor_view import CursorView
from agentdesk.desk.widgets.line_view import LineView

_PAGE_ROWS = 10


class Option(Struct, frozen=True):
    line: Line
    """Its first span is its name, and a match there comes first."""
    then: Callable[[], object] | None
    """None where it cannot be picked now."""


def matching(options: Sequence[Option], typed: str) -> list[Option]:
    wanted = typed.casefold().split()

    def rank(option: Option) -> tuple[bool, ...]:
        name, whole = option.line[0][0].casefold().strip(), " ".join(wanted)
        # A name comes before being usable: "land" must never run some other action that mentions landing.
        return name != whole, not all(word in name for word in wanted), not option.then, not name.startswith(whole)

    return sorted((o for o in options if all(word in words_of(o.line).casefold() for word in wanted)), key=rank)


class Picker(ModalScreen[None]):
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", priority=True),
        Binding("up", "step(-1)", priority=True),
        Binding("down,tab", "step(1)", priority=True),
        Binding("pageup", f"step(-{_PAGE_ROWS})", priority=True),
        Binding("pagedown", f"step({_PAGE_ROWS})", priority=True),
    ]

    def __init__(self, title: str, options: Sequence[Option]) -> None:
        super().__init__()
        self._heading, self._options, self._shown = title, options, options
        self._box = Input(placeholder="type to narrow the list", compact=True, max_length=200)
        self._list, self._hints = CursorView(id="options", can_focus=False), LineView(id="hints")

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title = Content(self._heading)
            yield from (self._box, self._list, self._hints)

    def on_mount(self) -> None:
        self.set_focus(self._box)
        self._narrow("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value)

    def on_input_submitted(self) -> None:
        if self.is_active and self._shown and (then := self._shown[self._list.cursor].then):
            then()
            self.dismiss()

    def on_click(self, event: events.Click) -> None:
        # The list has had the click first, and moved its cursor if there is an option there.
        line = event.screen_y - self._list.content_region.y + self._list.scroll_offset.y
        if event.widget is self._list and line < len(self._shown):
            self.action_step(0)
            self.on_input_submitted()

    def action_step(self, rows: int) -> None:
        self._list.action_step(rows)
        is_usable = not self._shown or self._shown[self._list.cursor].then
        first = hint("enter", "go") if is_usable else toned("This does not apply just now.", "warning")
        self._hints.draw(lambda width: flow([first, hint("↑ ↓", "choose"), hint("esc", "cancel")], width))

    def _narrow(self, typed: str) -> None:
        self._shown = shown = matching(self._options, typed)
        nothing = [toned("Nothing matches. Try fewer words.", "quiet")]
        self._list.draw(lambda width: Lazy(len(shown), lambda at: fit(shown[at].line, width)) if shown else nothing)
        self._list.tops = range(len(shown) + 1)
        self.action_step(-len(self._options))
