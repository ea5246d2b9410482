"""The banner: alarms, which stay until they are dealt with, and whatever is wrong with the desk or the set-up."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalGroup

from agentdesk.desk import actions
from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key, key_for
from agentdesk.desk.model.state import DeskState
from agentdesk.desk.render.lines import Line, flow, hint, join, toned, wrap
from agentdesk.desk.widgets.key_delay import KeyDelay
from agentdesk.desk.widgets.line_view import LineView
from agentdesk.guard.alarm import Alarm
from agentdesk.status.overview import Problem
from agentdesk.text import one_line

_MOST_CHARACTERS = 400


class Banner(VerticalGroup):
    KEYS: ClassVar[list[Binding]] = [
        key("r", "restore", "restore", "put the main tree back on the trunk; stray work becomes a card", show=False),
        key("a", "accept", "accept", "close the alarm: that was me", show=False),
    ]

    def __init__(self, jobs: JobRunner) -> None:
        super().__init__()
        self.delay = KeyDelay(self)
        self._jobs = jobs
        self._alarms: Sequence[Alarm] = ()
        self._of_set_up: Sequence[Problem] = ()
        self._of_desk: Sequence[Problem] = ()
        self._alarm_view, self._problem_view = LineView(id="alarm"), LineView(id="problems")

    def compose(self) -> ComposeResult:
        yield self._alarm_view
        yield self._problem_view

    def show(self, desk_state: DeskState) -> None:
        # The person's own movements wait behind anything that is loud.
        alarms = desk_state.overview.loud_alarms or desk_state.overview.alarms
        self._alarm_view.set_class(bool(alarms) and alarms[0].is_calm, "-calm")
        if [alarm.id for alarm in alarms[:1]] != [alarm.id for alarm in self._alarms[:1]]:
            self.delay.restart()
        self._alarms, self._of_set_up = alarms, desk_state.overview.standing.problems
        self._alarm_view.draw(self._draw_alarm)
        self._problem_view.draw(self._draw_problems)

    def warn(self, problems: Sequence[Problem]) -> None:
        self._of_desk = problems
        self._problem_view.draw(self._draw_problems)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._alarms) and (action != "restore" or self._alarms[0].can_restore)

    def action_restore(self) -> None:
        if self.delay.is_over:
            self.delay.restart()
            self._jobs.start("restore the main tree", actions.restore)

    def action_accept(self) -> None:
        if self.delay.is_over:
            self.delay.restart()
            self._jobs.start("accept the alarm", actions.accept, self._alarms[0].id)

    def _draw_alarm(self, width: int) -> list[Line]:
        if not self._alarms:
            return []
        alarm, total = self._alarms[0], len(self._alarms)
        if alarm.is_calm:
            said = wrap(one_line(alarm.message, _MOST_CHARACTERS), width - 2, "quiet")
            choices = [hint(key_for("accept"), "that was me"), hint(key_for("restore"), "put it back")]
            return [toned(" ") + line for line in flow([*said, join(choices)], width - 2)]
        label: Line = ((f" ✗ ALARM{f' 1/{total}' if total > 1 else ''} ", "urgent"), (" ", "plain"))
        keys = [hint(key_for("restore"), "restore the main tree")] if alarm.can_restore else []
        indent = toned(" " * (len(label[0][0]) + 1))
        return [
            *wrap(one_line(alarm.message, _MOST_CHARACTERS), width, "strong", after=label),
            *(indent + line for line in flow([*keys, hint(key_for("accept"), "accept: that was me")], width)),
        ]

    def _draw_problems(self, width: int) -> list[Line]:
        problems = (*self._of_set_up, *self._of_desk)
        return [line for each in problems for line in wrap(str(each), width, "warning", after=toned("! ", "warning"))]
