"""The timeline: the journal a page at a time, newest first, with a rule where the person last looked."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from textual.binding import BindingType

from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key, keys_of
from agentdesk.desk.model.event_text import PAGE_EVENTS, EventText, digest, read_events
from agentdesk.desk.model.last_seen import LastSeen
from agentdesk.desk.render.lines import BLANK, Line, fit, toned, width_of
from agentdesk.desk.screens.base import SubScreen
from agentdesk.desk.widgets.document_view import WIDEST_CELLS
from agentdesk.desk.widgets.line_view import LineView

_MOST_NAME_CELLS = 20


class TimelineScreen(SubScreen):
    BINDINGS: ClassVar[list[BindingType]] = keys_of(
        "timeline",
        key("right_square_bracket", "turn(1)", "older", "the page of events before this one"),
        key("left_square_bracket", "turn(-1)", "newer", "the page after it"),
        key("r", "turn(0)", "latest", "read the latest events"),
    )

    def __init__(self, jobs: JobRunner, last_seen: LastSeen) -> None:
        super().__init__(jobs, "Timeline", LineView(id="body", can_focus=True))
        self._journal, self._last_seen, self._since = jobs.project.journal, last_seen, last_seen.since
        self._last = self._newest = 0

    def on_mount(self) -> None:
        self.action_turn(0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action != "turn":
            return True
        there_is = {1: self._last > PAGE_EVENTS, -1: self._last < self._newest, 0: True}
        return not self.is_busy and there_is[int(str(parameters[0]))]

    def action_turn(self, pages_back: int) -> None:
        def read() -> list[Line]:
            self._newest = self._last_seen.since = self._journal.last_seq()
            self._last = min(self._last - pages_back * PAGE_EVENTS, self._newest) if pages_back else self._newest
            return list(_lay_out(read_events(self._journal, 0, self._last), self._since))

        def show(lines: list[Line]) -> None:
            first = max(self._last - PAGE_EVENTS, 0) + 1
            self.body.border_subtitle = f"events {first:,} to {self._last:,} of {self._newest:,}"
            self.body.draw(lambda _: lines, widest=WIDEST_CELLS)
            self.body.scroll_to(0, 0, animate=False, immediate=True)

        self.run_job("read the journal", read, show)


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
