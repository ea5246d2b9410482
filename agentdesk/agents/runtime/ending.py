"""How a session ends: by itself, because it was stopped, or because its supervisor died."""

import shutil
import time
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from agentdesk import prompts
from agentdesk.agents.adapters.api import TurnFailed
from agentdesk.agents.session import ACTIVE, BLAMELESS, WORKER, Ending, Session, last_worker, refreshed
from agentdesk.agents.transcript import Transcript
from agentdesk.cards.card import Card
from agentdesk.cards.drop import working_in
from agentdesk.cards.lifecycle import move
from agentdesk.errors import Refused
from agentdesk.git.worktrees import git_dir_of
from agentdesk.journal.events import Event, now
from agentdesk.processes.locks import is_held
from agentdesk.processes.tree import ProcessTree
from agentdesk.project import Project

_STOP_SECONDS = 8
_ABANDONED_SECONDS = 2


def conclude(
    project: Project, session: Session, ending: Ending, reason: str | None = None, retry_at: datetime | None = None
) -> Session:
    """Record a session's ending, and move its card on. The first ending stands, so a late one changes nothing."""
    journal = project.journal
    with journal.transaction():
        if (session := refreshed(project, session)).state == "exited":
            return session
        session = journal.change(
            Event.AGENT_EXITED,
            session,
            state="exited",
            ending=ending,
            reason=reason,
            retry_at=retry_at,
            ended_at=now(),
            usage=replace(session.usage, seconds=round(session.seconds, 3)),
        )
        for prompt in journal.find(prompts.Prompt, "pending", "answered"):
            if prompt.session == session.id:
                prompts.withdraw(project, prompt.id)
        card = journal.get(Card, session.card) if session.card and session.role == WORKER else None
        if card and card.state == "running":
            _move_on(project, card, session)
    return session


def must_go_on(project: Project, session: Session) -> None:
    if refreshed(project, session).state == "exited":
        raise TurnFailed("stopped", "stopped from outside")
    card = project.journal.get(Card, session.card) if session.card else None
    if card and card.state == "dropped":
        raise TurnFailed("stopped", "its card was dropped")


def stop(project: Project, card: Card) -> Session:
    """End the card's agent, and all that it started. Its work and its conversation are kept."""
    reap_dead_sessions(project)
    session = last_worker(project, card.id)
    if not session or session.state == "exited":
        raise Refused(f"no agent of ours is at work on {card.id}", f"Start one with: agentdesk start {card.id}")
    session = conclude(project, session, "stopped", f"stopped by the {project.caller.actor}")
    # The supervisor goes first, since it alone knows a child that has cleared its environment.
    deadline = time.monotonic() + _STOP_SECONDS
    while is_held(session.lock) and time.monotonic() < deadline:
        time.sleep(0.02)
    ProcessTree(session.mark, folder=session.folder).end()
    return session


def reap_dead_sessions(project: Project) -> None:
    """End each session whose supervisor has died, and its agent, which nobody would hear or answer."""
    for session in project.journal.find(Session, *ACTIVE):
        if not session.is_alive and refreshed(project, session).state in ACTIVE:
            ProcessTree(session.mark, folder=session.folder).end()
            Transcript(session.transcript).keep_screen()
            conclude(project, session, "crashed", session.describe_death())
            shutil.rmtree(copy_of(project, session), ignore_errors=True)
    withdraw_abandoned(project)


def withdraw_abandoned(project: Project) -> None:
    """Withdraw the prompts that no hook waits on. A CLI that gives up on a request may kill its hook."""
    for prompt in project.journal.find(prompts.Prompt, "pending"):
        is_old = (now() - prompt.asked_at).total_seconds() > _ABANDONED_SECONDS
        if prompt.session and is_old and not prompts.is_awaited(project, prompt):
            with project.journal.transaction():
                # The asker may have left just now, with its answer.
                if prompts.find_prompt(project, prompt.id).state == "pending":
                    prompts.withdraw(project, prompt.id)


def stale_locks(project: Project, card: Card) -> list[Path]:
    """Git's lock files that have outlived a killed agent, and would stop the next one at its first commit."""
    path = Path(card.path)
    if not (git_dir := git_dir_of(path)):
        return []
    branch_lock = project.repository.common_dir / f"refs/heads/{card.branch}.lock"
    locks = [lock for lock in (*git_dir.glob("*.lock"), branch_lock) if lock.exists()]
    return locks if locks and not working_in(path) else []


def clear_card_locks(project: Project, card: Card) -> None:
    for lock in stale_locks(project, card):
        lock.unlink(missing_ok=True)


def copy_of(project: Project, session: Session) -> Path:
    """Where a session that only reads has its throwaway copy."""
    return project.worktrees_dir / "copies" / session.mark


def _move_on(project: Project, card: Card, session: Session) -> None:
    reason = f"{session.agent}: {session.reason}"
    attempts = card.attempts - (session.ending in BLAMELESS and session.is_an_attempt)
    if session.ending == "finished":
        move(project, card, Event.CARD_CLAIMED)
    else:
        event = Event.CARD_BLOCKED if session.ending in ("stopped", "unavailable") else Event.CARD_SENT_BACK
        move(project, card, event, reason=reason, cause="agent_ended", attempts=attempts)
