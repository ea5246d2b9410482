"""The keys for the selected card's agent, and the dialog that chooses one."""

import asyncio
import subprocess
from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Input

from agentdesk.agents.runtime import ending
from agentdesk.cards.card import IN_HAND, Card
from agentdesk.cards.make import MAX_TITLE_CHARACTERS
from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key, key_for
from agentdesk.desk.model.state import WorktreeEntry
from agentdesk.desk.render.lines import BLANK, Line, flow, hint, toned, wrap
from agentdesk.desk.widgets.dialogs import Confirm, Dialog, Question
from agentdesk.desk.widgets.line_view import LineView
from agentdesk.errors import DeskError
from agentdesk.project import Project


class AgentDialog(Dialog):
    """A line to type, and an agent to go with it. None stands for no agent."""

    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("tab", "next_agent", priority=True)]

    def __init__(
        self,
        title: str,
        text: str,
        agents: Sequence[str | None],
        then: Callable[[str, str | None], None],
        *,
        needs_text: bool,
    ) -> None:
        choosing = [hint("tab", "next agent")] if len(agents) > 1 else []
        super().__init__(title, self._draw, [hint("enter", "go"), *choosing, hint("esc", "cancel")])
        self._text, self._agents, self._then, self._needs_text = text, agents, then, needs_text
        self._chosen = agents[0]

    def fields(self) -> ComposeResult:
        yield Input(compact=True, max_length=MAX_TITLE_CHARACTERS, select_on_focus=False)

    def action_next_agent(self) -> None:
        self._chosen = self._agents[(self._agents.index(self._chosen) + 1) % len(self._agents)]
        self.query_one("#text", LineView).redraw()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self.is_active and ((typed := event.value.strip()) or not self._needs_text):
            self._then(typed, self._chosen)
            self.dismiss()

    def _draw(self, width: int) -> list[Line]:
        names = [
            toned(f"● {name or 'no agent'}", "accent") if name == self._chosen else toned(f"○ {name or 'no agent'}")
            for name in self._agents
        ]
        return [*wrap(self._text, width), *([BLANK, *flow(names, width)] if any(self._agents) else [])]


class AgentKeys(Widget):
    DEFAULT_CSS = "AgentKeys { display: none; }"
    KEYS: ClassVar[list[Binding]] = [
        key("enter", "enter", "agent", "join an interactive agent, until ctrl+q; or watch an unattended one"),
        key("s", "start(False)", "start", "start an agent, unattended"),
        key("i", "start(True)", "interactive", "start one in its own interface, or resume it there", show=False),
        key("m", "tell", "message", "send it a follow-up; one that has exited is resumed"),
        key("S", "stop", "stop", "end it and all that it started; asks first"),
    ]

    def __init__(self, jobs: JobRunner) -> None:
        super().__init__()
        self._jobs = jobs
        self.entry: WorktreeEntry | None = None

    @property
    def _card(self) -> Card | None:
        card = self.entry.row.card if self.entry else None
        return card if card and card.state in IN_HAND else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        session = self.entry.row.session if self.entry else None
        is_at_work = bool(session and session.state != "exited")
        if action == "start":
            return bool(self._card and self.entry and self.entry.agents and not is_at_work)
        if action == "tell":
            return bool(self._card and session)
        return is_at_work if action == "stop" else session is not None

    async def action_enter(self) -> None:
        from agentdesk.agents.worker.tmux import attach_command

        if not (entry := self.entry) or not (card := entry.row.card) or not (session := entry.row.session):
            return
        if not session.interactive or session.state == "exited":
            await self.screen.run_action("in_pane('DetailPane', 'watch')")
            return
        try:
            command = await asyncio.to_thread(attach_command, entry.project, card)
        except DeskError:
            return  # It has just exited, which the table is about to show.
        with self.app.suspend():
            subprocess.run(command, stdout=subprocess.DEVNULL)

    async def action_start(self, interactive: bool) -> None:
        from agentdesk.agents.worker import start as starting

        if not (card := self._card) or not (entry := self.entry):
            return
        last = entry.row.session

        def start(instructions: str, agent: str | None) -> None:
            resume = bool(interactive and last and last.conversation and last.agent == agent)

            def work(project: Project) -> str:
                from agentdesk.queue.by_hand import prepare_by_hand

                prepare_by_hand(project, card)
                session = starting.start(
                    project,
                    card,
                    agent=agent,
                    instructions=instructions or None,
                    interactive=interactive,
                    resume=resume,
                )
                next_key = f"Press {key_for('agent')} to {'join' if interactive else 'watch'} it."
                return f"{session.agent} is at work on {card.id}. {next_key}"

            self._jobs.start(f"start an agent on {card.id}", work)

        agents = sorted(entry.agents, key=lambda name: name != card.agent)
        text = "Anything to add to the brief? You may leave this empty."
        await self.app.push_screen(AgentDialog(f"Start {card.id}", text, agents, start, needs_text=False))

    async def action_tell(self) -> None:
        from agentdesk.agents.worker import start as starting

        if not (card := self._card):
            return

        def tell(message: str) -> None:
            self._jobs.start(f"tell {card.id}", lambda project: starting.told(starting.tell(project, card, message)))

        await self.app.push_screen(Question(f"Follow-up for {card.id}", "What should its agent do next?", tell))

    async def action_stop(self) -> None:
        if not self.entry or not (card := self.entry.row.card):
            return

        def stop() -> None:
            self._jobs.start(f"stop {card.id}", lambda project: f"Stopped {ending.stop(project, card).agent}.")

        text = f"All that it started is ended too. Its work is kept, and {key_for('message')} resumes its conversation."
        await self.app.push_screen(Confirm(f"Stop the agent on {card.id}?", text, "stop", stop))
