"""What opens over the desk: a question, a confirmation, the help, and a list to pick from."""

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import ClassVar

from msgspec import Struct
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen

from agentdesk.desk.render.lines import BLANK, Lazy, Line, fit, flow, hint, join, printable, toned, words_of, wrap
from agentdesk.desk.widgets.boxes import LineBox
from agentdesk.desk.widgets.cursor_view import CursorView
from agentdesk.desk.widgets.drafts import Draft
from agentdesk.desk.widgets.key_delay import KeyDelay
from agentdesk.desk.widgets.line_view import Drawing, LineView

WRITING_HINTS = (hint("ctrl+j", "new line"), hint("ctrl+g", "your editor"))
_LEAST_HELP_CELLS = 54
_SCROLLING = (hint("↑ ↓", "scroll"), hint("esc", "close"))


class Dialog(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", priority=True)]

    def __init__(self, title: str, drawing: Drawing, hints: Sequence[Line]) -> None:
        super().__init__()
        self._heading, self._drawing, self._hints = title, drawing, hints

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title = Content(printable(self._heading))
            yield LineView(id="text", can_focus=True)
            yield from self.fields()
            yield LineView(id="hints")

    def fields(self) -> ComposeResult:
        return ()

    def on_mount(self) -> None:
        self.show(self._drawing, self._hints)
        # At once, so that what is typed straight after the key that opened it is not lost.
        self.set_focus(self.query("#text, TextBox").last())

    def show(self, drawing: Drawing, hints: Sequence[Line]) -> None:
        self.query_one("#text", LineView).draw(drawing)
        self.query_one("#hints", LineView).draw(lambda width: flow(hints, width))


class AgentDialog(Dialog):
    """Asks for some text, and an agent to go with it. None stands for no agent."""

    AUTO_FOCUS = "TextBox"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "next_agent", priority=True),
        Binding("enter", "submit", priority=True),
        Binding("escape", "close", priority=True),
    ]

    def __init__(
        self,
        title: str,
        text: str,
        agents: Sequence[str | None],
        then: Callable[[str, str | None], None],
        *,
        needs_text: bool,
        draft: Draft | None = None,
        more_hints: Sequence[Line] = (),
    ) -> None:
        from agentdesk.desk.widgets.text_box import TextBox

        choosing = [hint("tab", "next agent")] if len(agents) > 1 else []
        leaving = hint("esc", "keep for later" if draft else "cancel")
        hints = [hint("enter", "go"), *choosing, *WRITING_HINTS, *more_hints, leaving]
        super().__init__(title, lambda width: wrap(text, width), hints)
        self.box, self._foot = TextBox(self.follow_text), LineView(id="foot")
        self._agents, self._then, self._needs_text, self._draft = agents, then, needs_text, draft
        self._chosen = agents[0]
        self._objection: str | None = None

    def fields(self) -> ComposeResult:
        yield from (self.box, self._foot)

    def on_mount(self) -> None:
        if self._draft:
            self.box.take_up(self._draft)
        self.follow_text()

    def follow_text(self) -> None:
        self._objection = None
        self._foot.draw(self._draw_foot)

    def objection(self, typed: str) -> str | None:
        """Why this cannot be sent, if it cannot."""
        return None

    def action_next_agent(self) -> None:
        self._chosen = self._agents[(self._agents.index(self._chosen) + 1) % len(self._agents)]
        self._foot.redraw()

    def action_submit(self) -> None:
        self.box.note_change()
        if self.box.is_too_long or not ((typed := self.box.text.strip()) or not self._needs_text):
            return
        self._objection = self.objection(typed)
        self._foot.redraw()
        if not self._objection:
            self.dismiss()
            self._then(typed, self._chosen)

    def action_close(self) -> None:
        self.box.note_change()
        self.dismiss()

    def _draw_foot(self, width: int) -> list[Line]:
        names = [
            toned(f"● {name or 'no agent'}", "accent") if name == self._chosen else toned(f"○ {name or 'no agent'}")
            for name in self._agents
        ]
        names += [] if self._chosen else [toned("press tab to give it to one", "warning")]
        problem = self._objection or self.box.problem
        return [
            *([BLANK, *flow(names, width)] if any(self._agents) else []),
            *([BLANK, *wrap(problem, width, "bad", after=toned("✗ ", "bad"))] if problem else []),
        ]


class Question(AgentDialog):
    """Asks for some text alone."""

    def __init__(self, title: str, text: str, then: Callable[[str], None], draft: Draft | None = None) -> None:
        super().__init__(title, text, [None], lambda typed, _: then(typed), needs_text=True, draft=draft)


class Confirm(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "confirm", priority=True),
        Binding("n,q", "dismiss", priority=True),
    ]

    def __init__(self, title: str, text: str, verb: str, then: Callable[[], None], *, is_wary: bool = False) -> None:
        """With `is_wary` it ignores a `y` that was already on its way, since the person may not expect this dialog."""
        super().__init__(title, lambda width: wrap(text, width), [hint("y", verb), hint("n", "cancel")])
        self._then = then
        self.delay = KeyDelay(self, is_over=not is_wary)

    def on_screen_resume(self) -> None:
        self.delay.resume()

    def action_confirm(self) -> None:
        if self.delay.is_over:
            self.dismiss()
            self._then()


class Help(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,q", "dismiss", priority=True),
        Binding("space,enter,right,down,j,pagedown", "show_every", priority=True),
    ]

    def __init__(self, sections: Mapping[str, Sequence[tuple[str, str]]], first: Sequence[tuple[str, str]]) -> None:
        """Each section lists keys or signs, with what they do. Any keys in `first` get a page before those."""
        self._sections = sections
        if first:
            hints = [hint("space", "the other keys"), hint("esc", "close")]
            super().__init__("Keys", lambda width: _section("All day, you need these ten", first, width)[:-1], hints)
        else:
            super().__init__("Keys that apply here", self._draw_every, _SCROLLING)
            self.add_class("-every")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "show_every" or not self.has_class("-every")

    def action_show_every(self) -> None:
        self.add_class("-every")
        self.query_one(Vertical).border_title = "Keys that apply here"
        self.show(self._draw_every, _SCROLLING)

    def _draw_every(self, width: int) -> list[Line]:
        columns = max(width // _LEAST_HELP_CELLS, 1)
        room = width // columns
        blocks = [_section(heading, entries, room - 2 * (columns > 1)) for heading, entries in self._sections.items()]
        return _side_by_side(blocks, columns, room)


def _section(heading: str, entries: Sequence[tuple[str, str]], width: int) -> list[Line]:
    lines = [line for sign, text in entries for line in wrap(text, width, after=toned(f"  {sign:8} ", "key"))]
    return [toned(heading, "strong"), *lines, BLANK]


def _side_by_side(blocks: Sequence[list[Line]], columns: int, width: int) -> list[Line]:
    stacks: list[list[Line]] = [[] for _ in range(columns)]
    for block in blocks:
        min(stacks, key=len).extend(block)
    return [join((fit(line, width) for line in row), "") for row in zip_longest(*stacks, fillvalue=BLANK)][:-1]


_PAGE_ROWS = 10
_MOST_OF_SCREEN = 0.6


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
    """A list that narrows as the person types: the command palette, and a diff's files."""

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
        self._box = LineBox("type to narrow the list", lambda _: self._pick())
        self._typed: str | None = None
        self._list, self._hints = CursorView(id="options", can_focus=False), LineView(id="hints")

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title = Content(printable(self._heading))
            yield from (self._box, self._list, self._hints)

    def on_mount(self) -> None:
        # Set once, so that the box keeps still as the list narrows.
        self._list.styles.height = max(min(len(self._options), int(self.app.size.height * _MOST_OF_SCREEN)), 1)
        self.set_focus(self._box)
        self.action_step(0)

    def on_input_changed(self) -> None:
        self.action_step(0)

    def _pick(self) -> None:
        self.action_step(0)
        if self.is_active and self._shown and (then := self._shown[self._list.cursor].then):
            self.dismiss()
            then()

    def on_click(self, event: events.Click) -> None:
        # The list has had the click first, and moved its cursor if there is an option there.
        line = event.screen_y - self._list.content_region.y + self._list.scroll_offset.y
        if event.widget is self._list and line < len(self._shown):
            self._pick()

    def action_step(self, rows: int) -> None:
        # The box tells of a change only later, and this key may have come first.
        if self._typed != self._box.value:
            self._narrow(self._box.value)
        self._list.action_step(rows)
        is_usable = not self._shown or self._shown[self._list.cursor].then
        first = hint("enter", "go") if is_usable else toned("This does not apply just now.", "warning")
        self._hints.draw(lambda width: flow([first, hint("↑ ↓", "choose"), hint("esc", "cancel")], width))

    def _narrow(self, typed: str) -> None:
        self._typed = typed
        self._shown = shown = matching(self._options, typed)
        nothing = [toned("Nothing matches. Try fewer words.", "quiet")]
        self._list.draw(lambda width: Lazy(len(shown), lambda at: fit(shown[at].line, width)) if shown else nothing)
        self._list.tops = range(len(shown) + 1)
        self._list.action_step(-len(self._options))
