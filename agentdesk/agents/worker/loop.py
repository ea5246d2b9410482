"""A worker's session, from its first turn to its claim. Its supervisor runs this."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from agentdesk.agents.adapters.api import OverBudget, Turn, TurnFailed
from agentdesk.agents.permissions import PermissionBroker
from agentdesk.agents.registry import Agent, wiring_of
from agentdesk.agents.runtime.budget import Budget, TotalCap, UsdLeft, capped, describe, extend, spent_on
from agentdesk.agents.runtime.ending import conclude, must_go_on
from agentdesk.agents.runtime.host import SessionHost, agent_environment
from agentdesk.agents.runtime.instructions import GO_ON, SENT_BACK, save_progress, task_text
from agentdesk.agents.session import (
    BLAMELESS,
    PROVIDERS_FAULT,
    Session,
    add_follow_up,
    refreshed,
    take_follow_ups,
    update,
)
from agentdesk.agents.transcript import Transcript
from agentdesk.agents.worker.fallback import successor
from agentdesk.agents.worker.start import agent_of, launch, take_over
from agentdesk.agents.worker.tmux import TmuxSession
from agentdesk.cards.card import IN_HAND, Card, find_card
from agentdesk.cards.lifecycle import try_move
from agentdesk.cards.slots import slot_environment, slot_of
from agentdesk.cards.turns import try_keep_turn, turns_of
from agentdesk.errors import DeskError
from agentdesk.failure import as_desk_error
from agentdesk.gates.request import Watch
from agentdesk.git.run import try_git
from agentdesk.journal.events import Event
from agentdesk.project import Project

MAX_SEND_BACKS = 3
_CHANGES_NAMED = 20
_PATIENCE_SECONDS = 60
"""How long a CLI may wait out a rate limit by itself, where another agent could go on."""


class LastWords(NamedTuple):
    message: str
    report: str
    """The part of the message that is checked as a claim."""
    is_attended: bool = False
    """The person may be there to answer."""


class CheckClaim(Protocol):
    def __call__(
        self,
        project: Project,
        card: Card,
        words: LastWords,
        watch: Watch,
        then: Callable[[str | None], None],
    ) -> None:
        """Check a last message. `then` gets what the agent should mend, in the transaction that moves the card."""


def work(project: Project, session: Session, check_claim: CheckClaim, usd_left: UsdLeft) -> None:
    try:
        _Work(project, session, check_claim, TotalCap(project, session, usd_left)).run()
    except TurnFailed as failed:
        _fail(project.fresh(), session, failed)
    except KeyboardInterrupt:
        conclude(project, session, "crashed", "its supervisor was ended from outside")
    except Exception as error:
        conclude(project, session, "crashed", as_desk_error(error).message)
    session = refreshed(project, session)
    ending = ": ".join(filter(None, [session.ending, session.reason]))
    Transcript(session.transcript).noted(f"{ending} ({describe(session.usage)})")


def _fail(project: Project, session: Session, failed: TurnFailed) -> None:
    """End the session. Where its provider failed, the next agent in line takes the card over."""
    assert session.card
    card = find_card(project, session.card)
    agent = _successor(project, session) if failed.ending in PROVIDERS_FAULT else None
    if agent and not refreshed(project, session).changed_nothing:
        save_progress(project, card, "", f"When {session.agent} was cut off")
    # In one transaction, so that the queue never finds the card between two agents.
    with project.journal.transaction():
        is_ours = refreshed(project, session).state != "exited" and find_card(project, card.id).state == "running"
        ended = conclude(project, session, failed.ending, failed.reason, failed.retry_at)
        opened = take_over(project, ended, agent) if agent and is_ours else None
    if opened:
        launch(project, *opened)


def _successor(project: Project, session: Session) -> Agent | None:
    try:
        return successor(project, session)
    except DeskError as error:  # The config has changed since the start.
        Transcript(session.transcript).noted(f"Nobody can take over: {error.message}")
        return None


def set_running(project: Project, card_id: str) -> None:
    try_move(project, find_card(project, card_id), Event.CARD_STARTED, ("open", "claimed", "rework", "blocked"))


class _Work:
    def __init__(self, project: Project, session: Session, check_claim: CheckClaim, total_cap: TotalCap) -> None:
        assert session.card
        self._project, self._session, self._check_claim = project, session, check_claim
        self._card, self._agent = find_card(project, session.card), agent_of(session)
        slot = slot_environment(slot_of(project, self._card))
        self._env = agent_environment(project, session, Path(self._card.path)) | slot
        self._broker = PermissionBroker(project, self._card, session.agent, session.id, Transcript(session.transcript))
        self._host = SessionHost(project, session, self._agent, self._env, self._broker)
        self._message: str | None = session.prompt_file.read_text(encoding="utf-8")
        self._total_cap = total_cap
        self._send_backs = 0
        self._unheard = session.told
        self._content: tuple[str, str] | None = None
        self._patience_seconds: float = _PATIENCE_SECONDS

    def run(self) -> None:
        self._snapshot(f"before {self._session.agent} began", if_changed=True)
        before = self._content
        try:
            while self._message is not None:
                try:
                    self._take_turn(self._message)
                except OverBudget:
                    self._ask_for_more()
        except TurnFailed as failed:
            if failed.ending in BLAMELESS and before and before == self._content:
                update(self._project, self._session, changed_nothing=True)
            raise
        finally:
            # The cap or the provider kept a follow-up from the model, so the card's next session gets it.
            if self._unheard:
                add_follow_up(self._project, self._session, self._unheard)

    def _take_turn(self, message: str) -> None:
        project, agent, host = self._project, self._agent, self._host
        session = refreshed(project, self._session)
        budget = Budget(project, self._card.id, session)
        self._total_cap.check(session.usage)
        budget.check(session.usage)
        for_all, for_card = self._total_cap.usd_left(session.usage), budget.usd_left(session.usage)
        budget_usd = min((usd for usd in (for_all, for_card) if usd is not None), default=None)
        turn = Turn(
            message=message,
            command=agent.command,
            cwd=Path(self._card.path),
            folder=Path(session.folder),
            conversation=session.conversation,
            model=agent.table.model,
            wiring=wiring_of(project, agent.cli),
            budget_usd=budget_usd,
        )
        if agent.adapter.resumes:
            self._message = GO_ON
        if session.interactive:
            try:
                TmuxSession(project, session, self._env).run(agent, turn, budget)
            finally:
                self._snapshot(f"when {session.agent} was closed", if_changed=True)
            self._message = None
            return
        if agent.adapter.resumes:
            host.prompted(message)
        unheard, self._unheard, text = self._unheard, "", "its turn was cut short"
        try:
            text = host.take_turn(turn, agent.table.timeout_seconds or math.inf, lambda: self._check(budget))
        except TurnFailed as failed:
            self._unheard = unheard if failed.ending in BLAMELESS else ""
            raise
        except OverBudget:
            budget.check(host.usage)
            if for_all is not None and for_all == budget_usd:
                raise capped() from None
            raise
        finally:
            self._snapshot(f"{session.agent}: {text}")
        host.record(state="idle")
        if follow_ups := take_follow_ups(project, session):
            self._unheard = follow_ups
            self._go_on(follow_ups)
        else:
            host.noted("Checking its claim")
            uncommitted = try_git(turn.cwd, "status", "--porcelain") or ""
            words = LastWords(text, agent.adapter.report_in(text))
            self._check_claim(
                project,
                self._card,
                words,
                lambda _: self._watch(),
                lambda to_mend: self._after_claim(to_mend, uncommitted),
            )

    def _check(self, budget: Budget) -> None:
        self._total_cap.check(self._host.usage)
        budget.check(self._host.usage)
        if self._host.limited_seconds > self._patience_seconds:
            if _successor(self._project, self._session):
                raise TurnFailed("rate-limited", "the rate limit did not lift in time")
            self._patience_seconds = math.inf

    def _after_claim(self, to_mend: str | None, uncommitted: str) -> None:
        """After a claim, give the agent what it must mend, or finish the session.

        It runs in the claim's transaction, so no card shows as claimed whose agent is about to go on.
        """
        self._watch()
        has_given_up = find_card(self._project, self._card.id).cause == "gave_up"
        if not has_given_up and (changes := uncommitted.splitlines()[:_CHANGES_NAMED]):
            lines = [to_mend, "These changes are not committed, and will not land:", *changes]
            to_mend = "\n".join(filter(None, lines))
        messages = [follow_ups := take_follow_ups(self._project, self._session)]
        # A command has no conversation to go back to. Its next attempt is told instead.
        if to_mend and self._agent.adapter.resumes and self._send_backs < MAX_SEND_BACKS:
            self._send_backs += 1
            messages.insert(0, f"{SENT_BACK}\n\n{to_mend}")
        elif to_mend:
            self._host.noted(to_mend)
        if any(messages) and find_card(self._project, self._card.id).state in IN_HAND:
            self._unheard = follow_ups
            self._go_on("\n\n".join(filter(None, messages)))
        else:
            conclude(self._project, self._session, "finished")
            self._message = None

    def _go_on(self, message: str) -> None:
        set_running(self._project, self._card.id)
        if not self._agent.adapter.resumes:
            message = task_text(self._project, self._card, instructions=message)
            self._session.prompt_file.write_text(message, encoding="utf-8", errors="replace")
        self._message = message

    def _ask_for_more(self) -> None:
        project, card = self._project, self._card.id
        spent = describe(spent_on(project, card))
        update(project, self._session, state="waiting")
        question = f"{card} has reached its cap ({spent}), and its agent is stopped. Let it spend as much again?"
        if not self._broker.confirm(question, lambda: refreshed(project, self._session).state == "exited"):
            raise TurnFailed("stopped", f"it reached the card's cap ({spent})")
        extend(project, card)
        update(project, self._session, state="working")

    def _snapshot(self, label: str, *, if_changed: bool = False) -> None:
        if problem := try_keep_turn(self._project, self._card, label, if_changed=if_changed):
            self._host.noted(problem)
        turns = [] if problem else turns_of(self._project, self._card)
        self._content = (turns[-1].head, turns[-1].tree) if turns else None

    def _watch(self) -> None:
        must_go_on(self._project, self._session)
