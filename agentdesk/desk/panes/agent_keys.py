"""The keys for the selected card's agent."""

import asyncio
import subprocess
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.binding import Binding
from textual.widget import Widget

from agentdesk.cards.card import IN_HAND, Card
from agentdesk.desk import actions
from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key, key_for
from agentdesk.desk.model.state import WorktreeEntry
from agentdesk.desk.widgets.dialogs import AgentDialog, Confirm, Question
from agentdesk.desk.widgets.drafts import Drafts
from agentdesk.errors import DeskError


class AgentKeys(Widget):
    DEFAULT_CSS = "AgentKeys { display: none; }"
    KEYS: ClassVar[list[Binding]] = [
        key("enter", "enter", "agent", "join an interactive agent, until ctrl+q; or watch an unattended one"),
        key("s", "start(False)", "start", "start an agent, unattended"),
        key("i", "start(True)", "interactive", "start one in its own interface, or resume it there", show=False),
        key("m", "tell", "message", "send it a follow-up; one that has exited is resumed"),
        key("S", "stop", "stop", "end it and all that it started; asks first"),
    ]

    def __init__(self, jobs: JobRunner, drafts: Drafts, show_transcript: Callable[[], None]) -> None:
        super().__init__()
        self._jobs, self._drafts, self._show_transcript = jobs, drafts, show_transcript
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
            self._show_transcript()
            return
        try:
            command = await asyncio.to_thread(attach_command, entry.project, card)
        except DeskError:
            return  # It has just exited, which the table is about to show.
        with self.app.suspend():
            subprocess.run(command, stdout=subprocess.DEVNULL)

    async def action_start(self, interactive: bool) -> None:
        if not (card := self._card) or not (entry := self.entry):
            return
        last, draft = entry.row.session, await self._drafts.open(f"message to {card.id}")

        def start(instructions: str, agent: str | None) -> None:
            resume = bool(interactive and last and last.conversation and last.agent == agent)
            work = draft.sent_by(actions.start)
            self._jobs.start(f"start an agent on {card.id}", work, card, agent, instructions, interactive, resume)

        agents = sorted(entry.agents, key=lambda name: name != card.agent)
        text = "Anything to add to the brief? You may leave this empty."
        await self.app.push_screen(AgentDialog(f"Start {card.id}", text, agents, start, needs_text=False, draft=draft))

    async def action_tell(self) -> None:
        if not (card := self._card):
            return
        draft = await self._drafts.open(f"message to {card.id}")

        def tell(message: str) -> None:
            self._jobs.start(f"tell {card.id}", draft.sent_by(actions.tell), card, message)

        await self.app.push_screen(Question(f"Follow-up for {card.id}", "What should its agent do next?", tell, draft))

    async def action_stop(self) -> None:
        if self.entry and (card := self.entry.row.card):
            key_ = key_for("message")
            text = f"All that it started is ended too. Its work is kept, and {key_} resumes its conversation."
            stop = partial(self._jobs.start, f"stop {card.id}", actions.stop, card)
            await self.app.push_screen(Confirm(f"Stop the agent on {card.id}?", text, "stop", stop))
