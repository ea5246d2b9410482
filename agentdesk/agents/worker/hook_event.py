"""One event from a CLI's hook: from an interactive session of ours, or from an agent that the person started."""

import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from agentdesk.agents.adapters.api import PermissionAnswer, Request, Withdrawn
from agentdesk.agents.permissions import PermissionBroker, objection
from agentdesk.agents.registry import family_of
from agentdesk.agents.runtime import instructions
from agentdesk.agents.session import ACTIVE, Session, Usage, refreshed, update
from agentdesk.agents.transcript import Transcript
from agentdesk.agents.worker.loop import MAX_SEND_BACKS, CheckClaim, LastWords, set_running
from agentdesk.cards.card import IN_HAND, Card, callers_card
from agentdesk.cards.lifecycle import try_move
from agentdesk.cards.turns import try_keep_turn
from agentdesk.gates.progress.describe import news_for_an_agent
from agentdesk.gates.run import Run
from agentdesk.journal.events import Event
from agentdesk.project import Project

_STILL_CHECKING = "Your work is still being checked. Change nothing, and give the same report again."
_MEND_OR_WAIT = "If that is your doing, mend it and commit. If not, give the same report again, to wait for the rest."


class _TooSlow(Exception):
    pass


class HookEvent:
    """Implements `api.HookContext`. An unattended session's questions and claims are left to its host."""

    def __init__(self, project: Project, cli: str, session_id: str | None, check_claim: CheckClaim) -> None:
        self._project, self._cli, self._check_claim = project, cli, check_claim
        card_id = callers_card(project)
        card = project.journal.get(Card, card_id) if card_id else None
        self._card = card if card and card.state in IN_HAND else None
        session = project.journal.get(Session, session_id) if session_id else None
        self._is_hosted = bool(session and not session.interactive)
        self._session = session if session and session.interactive and session.state in ACTIVE else None
        self._transcript = Transcript(session.transcript) if session else None
        self._broker = PermissionBroker(
            project, self._card, session.agent if session else cli, session_id or cli, self._transcript
        )
        self.since = self._session.started_at if self._session else None

    def objection(self, request: Request) -> str | None:
        return objection(self._project, request, self._project.repository.here)

    def permit(self, request: Request, seconds: float, withdrawn: Withdrawn = lambda: False) -> PermissionAnswer | None:
        return self._ask(partial(self._broker.permit, request), seconds, withdrawn)

    def choose(
        self, question: str, options: Mapping[str, str], seconds: float, withdrawn: Withdrawn = lambda: False
    ) -> PermissionAnswer | None:
        return self._ask(partial(self._broker.choose, question, options), seconds, withdrawn)

    def began(self, conversation: str) -> None:
        self._update(conversation=conversation)
        if self._session and self._session.state == "waiting" and not self._session.prompt_file.stat().st_size:
            self._update(state="idle")

    def prompted(self, message: str) -> None:
        if self._session and self._card:
            Transcript(self._session.transcript).prompted(message)
            set_running(self._project, self._card.id)
        elif self._card and self._card.cause == "gave_up" and not self._is_hosted:
            try_move(self._project, self._card, Event.CARD_RELEASED)  # The person has answered it.
        self._update(state="working")

    def waits(self, reason: str) -> None:
        if self._session:
            Transcript(self._session.transcript).noted(reason)
        self._update(state="waiting")

    def goes_on(self) -> None:
        self._update(state="working")

    def used(self, *, tokens: int | None = None, cost_usd: float | None = None, model: str | None = None) -> None:
        if self._session:
            family = family_of(self._project, self._session.agent, model)
            self._update(usage=Usage(tokens, cost_usd), **self._session.answered_by(model, family))

    def stopped(self, last_message: str, seconds: float) -> str | None:
        if self._session:
            Transcript(self._session.transcript).replied(last_message)
        self._update(state="idle")
        card, project = self._card, self._project
        if card and not self._is_hosted:
            problem = try_keep_turn(project, card, f"{self._cli}: {last_message}")
            if problem and self._transcript:
                self._transcript.noted(problem)
        if self._is_hosted or not card:
            return None
        deadline, faults = time.monotonic() + seconds, list[str | None]()

        def watch(run: Run) -> None:
            if news := news_for_an_agent(project.journal, run, Path(card.path)):
                raise _TooSlow(f"{news}\n\n{_MEND_OR_WAIT}")
            if time.monotonic() > deadline:
                raise _TooSlow(_STILL_CHECKING)

        try:
            self._check_claim(
                project, card, LastWords(last_message, last_message, is_attended=True), watch, faults.append
            )
        except _TooSlow as unfinished:
            return str(unfinished)
        return self._send_back(card, faults[-1]) if faults else None

    def compacting(self, last_words: str) -> None:
        if self._card:
            instructions.save_progress(self._project, self._card, last_words)

    def reminder(self) -> str | None:
        return instructions.reminder(self._project, self._card) if self._card else None

    def _send_back(self, card: Card, to_mend: str | None) -> str | None:
        journal, name = self._project.journal, f"send-backs {card.id} {card.attempts}"
        in_a_row = (journal.observed(name, int) or 0) + 1 if to_mend else 0
        journal.observe(name, in_a_row)
        if not 0 < in_a_row <= MAX_SEND_BACKS:
            return None
        if self._session:
            set_running(self._project, card.id)
        self._update(state="working")
        return f"{instructions.SENT_BACK}\n\n{to_mend}"

    def _ask(
        self, put: Callable[[Withdrawn], PermissionAnswer | None], seconds: float, withdrawn: Withdrawn
    ) -> PermissionAnswer | None:
        if self._is_hosted:
            return None
        deadline, parent = time.monotonic() + seconds, os.getppid()
        self._update(state="waiting")
        try:
            return put(lambda: time.monotonic() > deadline or os.getppid() != parent or withdrawn())
        finally:
            # Past the deadline the CLI's own dialog still waits. Before it, someone has answered.
            with self._project.journal.transaction():
                was_waiting = self._session and refreshed(self._project, self._session).state == "waiting"
                if was_waiting and time.monotonic() <= deadline:
                    self._update(state="working")

    def _update(self, **changes: Any) -> None:
        if self._session:
            update(self._project, self._session, **changes)
