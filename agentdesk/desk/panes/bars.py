"""The lines above and below the panes: the header, the jobs' statuses, and the footer."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.binding import Binding

from agentdesk.desk.jobs import JobStatus
from agentdesk.desk.keys import key, shown_key
from agentdesk.desk.model.needs import describe_tally
from agentdesk.desk.model.state import DeskState
from agentdesk.desk.render.lines import Line, fit, hint, join, spread, toned, width_of, wrap
from agentdesk.desk.widgets.line_view import LineView
from agentdesk.status import words

_ALWAYS_HINTED = 3
_DONE_SECONDS = 8
_MOST_NAME_CELLS = 24


class Header(LineView):
    """Shows whether the trunk is safe, and whether anything needs the person."""

    def __init__(self) -> None:
        super().__init__()
        self._desk_state: DeskState | None = None

    def on_mount(self) -> None:
        self.draw(self._lay_out)
        # Every screen has one, so that nobody on another screen misses a prompt or an alarm.
        self.watch(self.app, "desk_state", self._show)

    def _show(self, desk_state: DeskState | None) -> None:
        self._desk_state = desk_state
        self.redraw()

    def _lay_out(self, width: int) -> list[Line]:
        name = toned(self.app.title, "strong")
        parts = [toned(" agentdesk ", "brand"), fit(name, min(width_of(name), _MOST_NAME_CELLS))]
        if not self._desk_state:
            return [join(parts)]
        overview, needing_me = self._desk_state.overview, self._desk_state.needing_me
        parts.append(words.trunk(overview))
        counts = [
            toned(" ALARM ", "urgent") if overview.loud_alarms and self.screen is not self.app.screen_stack[0] else (),
            toned(describe_tally(needing_me), "warning" if needing_me else "quiet"),
            toned(f"{len(overview.active)} running", "busy") if overview.active else (),
        ]
        right = join(counts, " · ") + toned(" ")
        # The names give way to the facts.
        while len(parts) > 1 and width_of(join(parts)) + width_of(right) >= width:
            del parts[0]
            parts[0] = toned(" ") + parts[0]
        return [spread(join(parts), right, width)]


class JobBar(LineView):
    """Shows how the jobs go. A success fades, and a failure stays until it is dismissed or the next job starts."""

    KEYS: ClassVar[list[Binding]] = [key("escape", "dismiss", "dismiss", "dismiss the report of a failure")]

    def __init__(self) -> None:
        super().__init__()
        self._statuses: dict[int, JobStatus] = {}

    def add(self, status: JobStatus) -> None:
        self._forget("done", *(["failed"] if status.state == "working" else []))
        self._statuses[status.job] = status
        if status.state == "done":
            self.set_timer(_DONE_SECONDS, lambda: self._fade(status))
        self.draw(self._lay_out)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return any(status.state == "failed" for status in self._statuses.values())

    def action_dismiss(self) -> None:
        self._forget("failed")
        self.redraw()

    def _forget(self, *states: str) -> None:
        self._statuses = {number: status for number, status in self._statuses.items() if status.state not in states}

    def _fade(self, status: JobStatus) -> None:
        self._statuses.pop(status.job, None)
        self.redraw()

    def _lay_out(self, width: int) -> list[Line]:
        lines = []
        for status in self._statuses.values():
            if status.state == "working":
                lines.append(fit(toned(f"… {status.text}", "busy"), width))
            elif status.state == "failed":
                lines += wrap(status.text, width, "bad", after=toned("✗ ", "bad"))
            elif status.text:
                # No tick: that the job is done says nothing of a verdict.
                lines += wrap(status.text, width, after=toned("› ", "key"))
        return lines


class Footer(LineView):
    """The keys that apply now, as many as fit. The last three, commands, help and quit, always do."""

    def __init__(self, keys: Sequence[Binding], applies: Callable[[Binding], bool]) -> None:
        super().__init__()
        self._keys, self._applies = [binding for binding in keys if binding.show], applies

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.redraw())
        self.draw(self._lay_out)

    def _lay_out(self, width: int) -> list[Line]:
        hints = [hint(shown_key(binding), binding.description) for binding in self._keys if self._applies(binding)]
        spare = width - width_of(join(hints))
        while len(hints) > _ALWAYS_HINTED and spare < 0:
            spare += width_of(hints.pop(-_ALWAYS_HINTED - 1)) + 2
        return [join(hints)]
