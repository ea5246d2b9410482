"""The main screen. It lays the panes out, hands them each state, and passes their keys on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from textual import actions, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container

from agentdesk.desk.jobs import JobRunner, JobStatus
from agentdesk.desk.keys import key
from agentdesk.desk.model.last_seen import LastSeen
from agentdesk.desk.model.needs import Need
from agentdesk.desk.model.state import NEEDS_FIRST, ORDERS, DeskState, arrange
from agentdesk.desk.panes.agent_keys import AgentKeys
from agentdesk.desk.panes.banner import Banner
from agentdesk.desk.panes.bars import Footer, Header, JobBar
from agentdesk.desk.panes.card_keys import CardKeys
from agentdesk.desk.panes.detail import DetailPane
from agentdesk.desk.panes.prompts import PromptsPane
from agentdesk.desk.panes.worktrees import WorktreesPane
from agentdesk.desk.render.lines import wrap
from agentdesk.desk.screens.base import ANYWHERE, BaseScreen
from agentdesk.desk.widgets.boxes import Box
from agentdesk.desk.widgets.drafts import Drafts
from agentdesk.desk.widgets.line_view import LineView
from agentdesk.status.overview import Problem

# By heading in the help.
_PANES: dict[str, type[Banner | PromptsPane | JobBar | CardKeys | AgentKeys | WorktreesPane | DetailPane]] = {
    "An alarm": Banner,
    "The prompt on show": PromptsPane,
    "A report": JobBar,
    "The selected card": CardKeys,
    "Its agent": AgentKeys,
    "The selected worktree": WorktreesPane,
    "Its tabs": DetailPane,
}
_OWN_KEYS = [
    key("full_stop", "next_need", "next for me", "go to the next thing that needs you"),
    key("h", "timeline", "timeline", "what happened, and what is new since you last looked", show=False),
    key("Q", "queue", "queue", "the queue: pause it, reorder it, cap its cost", show=False),
    key("M", "report", "report", "the morning's report, and where you were needed", show=False),
    key("z", "zoom", "zoom", "shrink the table to the selected row, or bring it back", show=False),
    *ANYWHERE,
    key("q", "quit", "quit", "close the desk; agents and gates go on, and prompts stay"),
]
_GROUPS = {
    heading: [replace(binding, action=f"in_pane({binding.action!r})") for binding in pane.KEYS]
    for heading, pane in _PANES.items()
}
_GROUPS["The desk"] = _OWN_KEYS
KEYS = [binding for group in _GROUPS.values() for binding in group]
_BY_NAME = {binding.id: binding for binding in KEYS}
# The footer drops keys from its end, so these come first. The banner and the prompts pane name their own.
_FOREMOST = (
    *("dismiss", "next-for-me", "edit", "review", "land", "land-all", "fix", "new-card", "next", "browse"),
    *("agent", "undo", "gate", "next-tab"),
)
_HINTED = sorted(KEYS, key=lambda binding: _FOREMOST.index(binding.id) if binding.id in _FOREMOST else len(_FOREMOST))
_LOOP = {
    "new-card": "start: describe a task, and give it to an agent",
    "next-for-me": "go to the next thing that needs you; ↑ ↓ go to any row",
    "approve": "answer yes to the question on show",
    "reject": "answer no",
    "agent": "watch the card's agent at work",
    "review": "read its change, and comment on its lines",
    "fix": "have its agent fix all that is wrong",
    "land": "see what landing it would do, and land it",
    "undo": "undo a landing",
    "quit": "quit; the agents go on",
}
_MOVING = [
    ("↑ ↓ j k", "a line; also the page keys, home, end and the wheel"),
    ("← →", "sideways, where lines end in …"),
    ("tab", "the next pane, and shift+tab the one before"),
]
_SIGNS = [
    ("✓ ✗ ?", "passed, failed, could not be checked"),
    ("●", "has uncommitted changes"),
    ("↑ ↓", "commits ahead of the trunk, and behind it"),
    ("2× 9%", "processes at work there, their CPU and memory"),
]


def _homes(desk_state: DeskState | None) -> dict[str, Path]:
    """The worktree that each pending prompt belongs to."""
    return {id_: entry.path for entry in desk_state.entries for id_ in entry.prompts} if desk_state else {}


class DeskScreen(BaseScreen):
    AUTO_FOCUS = "WorktreesPane"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        *KEYS,
        Binding("tab", "turn_focus(1)", priority=True),
        Binding("shift+tab", "turn_focus(-1)", priority=True),
    ]
    MORE_HELP: ClassVar[Mapping[str, Sequence[tuple[str, str]]]] = {"Moving": _MOVING, "Signs": _SIGNS}
    FIRST_HELP: ClassVar[Mapping[str, str]] = _LOOP

    def __init__(self, note: str | None, jobs: JobRunner, drafts: Drafts, last_seen: LastSeen) -> None:
        super().__init__()
        self._note, self._jobs, self._last_seen = note, jobs, last_seen
        self._desk_state: DeskState | None = None
        self._banner, self._detail, self._job_bar = Banner(jobs), DetailPane(jobs), JobBar()
        self._table = WorktreesPane(jobs, drafts, self._follow_selection)
        self._prompts = PromptsPane(jobs, drafts, self._go_to_prompt)
        self._agent_keys = AgentKeys(jobs, drafts, self._detail.show_transcript)
        self.card_keys = CardKeys(jobs, self._table)
        self._table.applies = lambda name: self.applies(_BY_NAME[name])
        panes = self._banner, self._prompts, self._job_bar, self.card_keys, self._agent_keys, self._table, self._detail
        self._owners = {binding.action: pane for pane in panes for binding in pane.KEYS}

    @classmethod
    def key_groups(cls) -> Mapping[str, Sequence[Binding]]:
        return _GROUPS

    def compose(self) -> ComposeResult:
        yield Header()
        yield LineView(id="note")
        yield self._banner
        yield self._table
        yield self._table.filter_box
        yield Container(self._detail, self._prompts, id="below")
        yield self._job_bar
        yield from (self._agent_keys, self.card_keys)
        yield Footer(_HINTED, self.applies)

    def on_mount(self) -> None:
        if note := self._note:
            self.query_one("#note", LineView).draw(lambda width: wrap(note, width, "accent"))

    async def mount_tabs(self) -> None:
        await self._detail.mount_tabs()

    def action_look_again(self) -> None:
        self._prompts.delay.restart()
        self._banner.delay.restart()
        self._table.look_again()
        self.refresh_bindings()

    def show(self, desk_state: DeskState) -> None:
        before, self._desk_state = self._desk_state, desk_state
        for pane in (self._banner, self.card_keys, self._table):
            pane.show(desk_state)
        self._follow_selection()
        if (homes := _homes(desk_state)) and homes != _homes(before) and self._is_free:
            self._table.delay.restart()
            self._go_to_prompt(next(each.prompt.id for each in desk_state.overview.prompts if each.prompt.id in homes))

    @property
    def _is_free(self) -> bool:
        """Whether the selection may go to a prompt by itself."""
        selected = self._table.selected
        is_busy = self._table.is_chosen and selected and not selected.row.is_main
        return not (is_busy or self._prompts.shown or self._is_typing)

    @property
    def _is_typing(self) -> bool:
        return isinstance(self.focused, Box)

    def _go_to_prompt(self, id_: str) -> None:
        self._table.go_to(_homes(self._desk_state)[id_])
        self._prompts.turn_to(id_)

    def action_next_need(self) -> None:
        entries = arrange(self._table.entries, ORDERS[NEEDS_FIRST])
        needy = [entry for entry in entries if entry.situation.need < Need.NOTHING]
        stops = [(entry.path, prompt) for entry in needy for prompt in entry.prompts or [None]]
        selected = self._table.selected
        here = (selected.path, self._prompts.shown if selected.prompts else None) if selected else None
        path, prompt = stops[(stops.index(here) + 1) % len(stops) if here in stops else 0]
        self._table.is_chosen, self._table.awaited = True, None
        if prompt:
            self._go_to_prompt(prompt)
        else:
            self._table.go_to(path)

    def warn(self, problems: Sequence[Problem]) -> None:
        self._banner.warn(problems)

    def report(self, report: JobStatus) -> None:
        self._job_bar.add(report)
        self.refresh_bindings()

    def _follow_selection(self) -> None:
        self._detail.show(self._table.selected)
        self._agent_keys.entry = self._table.selected
        self._prompts.show(self._desk_state.overview.prompts if self._desk_state else (), self._table.selected)
        self._table.label()
        self.refresh_bindings()

    @on(WorktreesPane.Gated)
    def _follow_gates(self, message: WorktreesPane.Gated) -> None:
        self._detail.log_tab.follow_gates(message.worktree)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        # While the person types, every key is text.
        if self._is_typing:
            return False
        if action == "next_need":
            return bool(self._desk_state and self._desk_state.needing_me)
        if action == "in_pane":
            _, name, arguments = actions.parse(str(parameters[0]))
            return self._owners[str(parameters[0])].check_action(name, arguments)
        return True

    async def action_in_pane(self, action: str) -> None:
        # Whoever has just answered is ready for the next question, and whoever does anything else is not.
        self._table.is_chosen = self._owners[action] is not self._prompts
        await self.app.run_action(action, self._owners[action])
        self.refresh_bindings()

    def action_turn_focus(self, direction: int) -> None:
        (self.focus_next if direction > 0 else self.focus_previous)()

    def action_turn_tab(self, places: int) -> None:
        self._detail.action_turn(places)

    def action_zoom(self) -> None:
        self._table.toggle_class("-shrunk")

    async def action_timeline(self) -> None:
        from agentdesk.desk.screens.timeline import TimelineScreen

        await self.app.push_screen(TimelineScreen(self._jobs, self._last_seen))

    async def action_queue(self) -> None:
        from agentdesk.desk.screens.queue import QueueScreen

        await self.app.push_screen(QueueScreen(self._jobs))

    async def action_report(self) -> None:
        from agentdesk.desk.screens.report import ReportScreen

        await self.app.push_screen(ReportScreen(self._jobs))

    async def action_review(self) -> None:
        from agentdesk.desk.screens.review import ReviewScreen

        if (entry := self._table.selected) and entry.row.card and entry.project.lenient_config.review:
            await self.app.push_screen(ReviewScreen(self._jobs, entry.row.card))
        else:
            await self.action_read()

    async def action_read(self) -> None:
        from agentdesk.desk.screens.reading import ReadingScreen

        if (entry := self._table.selected) and entry.row.card:
            confirms = self.card_keys.confirms_landing
            await self.app.push_screen(
                ReadingScreen(self._jobs, entry.row.card, entry.agents, confirms_landing=confirms)
            )

    async def action_tribunal(self) -> None:
        from agentdesk.desk.screens.tribunal import TribunalScreen

        await self.app.push_screen(TribunalScreen(self._jobs))

    def action_quit(self) -> None:
        self.app.exit()
