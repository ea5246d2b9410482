"""The timeline: the journal a page at a time, newest first, with a rule where the person last looked."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key, keys_of
from agentdesk.desk.model.event_text import PAGE_EVENTS, EventText, digest, read_events
from agentdesk.desk.model.last_seen import LastSeen
from agentdesk.desk.render.lines import BLANK, Line, fit, toned, width_of
from agentdesk.desk.screens.base import SubScreen
from agentdesk.desk.widgets.boxes import LineBox
from agentdesk.desk.widgets.document_view import WIDEST_CELLS
from agentdesk.desk.widgets.line_view import LineView

_MOST_NAME_CELLS = 20


class TimelineScreen(SubScreen):
    BINDINGS: ClassVar[list[BindingType]] = keys_of(
        "timeline",
        key("right_square_bracket", "turn(1)", "older", "the page of events before this one"),
        key("left_square_bracket", "turn(-1)", "newer", "the page after it"),
        key("r", "turn(0)", "latest", "read the latest events"),
        key("slash,F", "filter", "filter", "keep only the events that hold some words, such as a card's id"),
    )

    def __init__(self, jobs: JobRunner, last_seen: LastSeen) -> None:
        super().__init__(jobs, "Timeline", LineView(id="body", can_focus=True))
        self._journal, self._last_seen, self._since = jobs.project.journal, last_seen, last_seen.since
        self._last = self._newest = 0
        self._events: Sequence[EventText] | None = None
        self._box = _WordsBox("filter by a card, or any words", lambda _: self.set_focus(self.body))
        self._box.display = False

    def compose(self) -> ComposeResult:
        header, body, *below = super().compose()
        yield from (header, body, self._box, *below)

    def on_mount(self) -> None:
        self.action_turn(0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self.focused is self._box:
            return False
        if action != "turn":
            return True
        there_is = {1: self._last > PAGE_EVENTS, -1: self._last < self._newest, 0: True}
        return not self.is_busy and there_is[int(str(parameters[0]))]

    def action_turn(self, pages_back: int) -> None:
        def read() -> list[EventText]:
            self._newest = self._last_seen.since = self._journal.last_seq()
            self._last = min(self._last - pages_back * PAGE_EVENTS, self._newest) if pages_back else self._newest
            return read_events(self._journal, 0, self._last)

        self.run_job("read the journal", read, self._show)

    def action_filter(self) -> None:
        self._box.display = True
        self.set_focus(self._box)

    def on_input_changed(self) -> None:
        if self._events is not None:
            self._show(self._events)

    def _show(self, events: Sequence[EventText]) -> None:
        self._events, wanted = events, self._box.value.casefold().split()
        kept = [each for each in events if all(word in _words_of(each) for word in wanted)]
        nothing = [toned("No event on this page holds those words.", "quiet")]
        lines = list(_lay_out(kept, self._since)) if kept or not events else nothing
        first = max(self._last - PAGE_EVENTS, 0) + 1
        among = f"{len(kept):,} shown · " if wanted else ""
        self.body.border_subtitle = f"{among}events {first:,} to {self._last:,} of {self._newest:,}"
        self.body.draw(lambda _: lines, widest=WIDEST_CELLS)
        self.body.scroll_to(0, 0, animate=False, immediate=True)


class _WordsBox(LineBox):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel", show=False, priority=True)]

    async def action_cancel(self) -> None:
        self.value, self.display = "", False
        await self.action_submit()


def _words_of(event: EventText) -> str:
    return f"{event.who} {event.what} {event.detail}".casefold()


def _lay_out(events: Sequence[EventText], since: int) -> Iterator[Line]:
    if not events:
        yield toned("Nothing here. Cards, gates, prompts and pushes show as they happen.", "quiet")
        return
    new = [event for event in events if event.seq > since]
    if new:
        yield toned(f"Since you last looked: {digest(new) or 'nothing that needs you'}", "accent")
    who_cells = min(max(width_of(toned(event.who)) for event in events), _MOST_NAME_CELLS)
    what_cells = max(len(event.what) for event in events)
    day = None
    for number, event in enumerate(reversed(events)):
        if new and number == len(new):
            yield toned(f"{'─' * 8} you last looked here {'─' * 8}", "accent")
        if day != (day := event.at.date()):
            yield from [BLANK] if number or new else []
            yield toned(f"{day:%A} {day.day} {day:%B %Y}", "strong")
        yield (
            (f"{event.at:%H:%M:%S}  ", "quiet"),
            *fit(toned(event.who, "strong"), who_cells),
            (f"  {event.what:{what_cells}}  ", event.tone),
            (event.detail, "plain"),
        )
