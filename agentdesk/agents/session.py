"""A session: one run of an agent, from its start to its ending."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Literal

from msgspec import Struct

from agentdesk.journal.events import Event, now
from agentdesk.processes.job import DetachedJob
from agentdesk.project import Project

State = Literal["working", "waiting", "idle", "stalled", "rate-limited", "exited"]
Ending = Literal[
    "finished",
    "failed",
    "crashed",
    "stalled",
    "timed out",
    "stopped",
    "capped",
    "rate-limited",
    "outage",
    "unavailable",
]

ACTIVE = ("working", "waiting", "idle", "stalled", "rate-limited")
PROVIDERS_FAULT = ("rate-limited", "outage", "unavailable")
"""Endings after which another agent may do better. Unavailable is missing or logged out."""
BLAMELESS = (*PROVIDERS_FAULT, "capped")
"""Endings that say nothing of the agent or the brief, and so cost no attempt."""
WORKER = "worker"


class Usage(Struct, frozen=True):
    """What a session has used. What was not reported is None, never zero."""

    tokens: int | None = None
    cost_usd: float | None = None
    seconds: float = 0.0


def total(usages: Iterable[Usage]) -> Usage:
    """The sum of what is known."""
    parts = list(usages)
    tokens = [part.tokens for part in parts if part.tokens is not None]
    costs = [part.cost_usd for part in parts if part.cost_usd is not None]
    return Usage(sum(tokens) if tokens else None, sum(costs) if costs else None, sum(part.seconds for part in parts))


class Session(DetachedJob, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = "session"
    ACTIVE: ClassVar[tuple[str, ...]] = ACTIVE

    state: State
    card: str | None
    agent: str
    role: str = WORKER
    attempt: int = 1
    is_an_attempt: bool = True
    """False where it only goes on with the conversation of the one before."""
    started_at: datetime
    ended_at: datetime | None = None
    ending: Ending | None = None
    reason: str | None = None
    """Why it ended as it did."""
    retry_at: datetime | None = None
    """When a rate limit lifts, if the CLI said."""
    last_failure: str | None = None
    """What it was told had gone wrong before."""
    instructions: str | None = None
    """What it was told besides the brief."""
    stands_in_for: str | None = None
    """The card's own agent, whose provider was out or at its limit."""
    changed_nothing: bool = False
    """It was cut off before it had touched the worktree, so it is no author of the card."""
    usage: Usage = Usage()
    model: str | None = None
    """The one that really answered."""
    family: str | None = None
    families: tuple[str, ...] = ()
    """Each that has answered, since a model can be swapped on the way."""
    conversation: str | None = None
    """The CLI's own name for it, by which it can be resumed."""
    follow_ups: tuple[str, ...] = ()
    """Messages that the agent has yet to be given."""
    told: str = ""
    """The follow-up for which it was started."""
    is_queued: bool = False
    """The queue started it."""
    interactive: bool = False
    socket: str | None = None
    """Of the tmux server in which an interactive session runs."""

    @property
    def transcript(self) -> Path:
        return Path(self.folder, "transcript.log")

    @property
    def prompt_file(self) -> Path:
        return Path(self.folder, "prompt.md")

    @property
    def is_blameless(self) -> bool:
        return self.ending in BLAMELESS

    def answered_by(self, model: str | None, family: str | None) -> dict[str, Any]:
        """The changes that record which model answered last."""
        is_new = model and family and family not in self.families
        return {"model": model, "family": family, "families": (*self.families, family) if is_new else self.families}

    @property
    def seconds(self) -> float:
        return ((self.ended_at or now()) - self.started_at).total_seconds()


def sessions_of(project: Project, card: str) -> list[Session]:
    """The card's sessions in every role, oldest first."""
    return [session for session in project.journal.find(Session) if session.card == card]


def last_worker(project: Project, card: str) -> Session | None:
    return next((session for session in reversed(sessions_of(project, card)) if session.role == WORKER), None)


def sessions_by_card(project: Project) -> dict[str | None, list[Session]]:
    found: dict[str | None, list[Session]] = {}
    for session in project.journal.find(Session):
        found.setdefault(session.card, []).append(session)
    return found


def live_workers(project: Project) -> dict[str, Session]:
    """The workers that are alive, by card."""
    active = project.journal.find(Session, *ACTIVE)
    return {each.card: each for each in active if each.card and each.role == WORKER and each.is_alive}


def update(project: Project, session: Session, **changes: Any) -> Session:
    """Journal whatever is new, unless the session has ended."""
    with project.journal.transaction():
        session = refreshed(project, session)
        changes = {name: value for name, value in changes.items() if value != getattr(session, name)}
        if changes and session.state != "exited":
            return project.journal.change(Event.AGENT_UPDATED, session, **changes)
    return session


def add_follow_up(project: Project, session: Session, text: str) -> Session:
    with project.journal.transaction():
        waiting = refreshed(project, session).follow_ups
        return project.journal.change(Event.FOLLOW_UP_SENT, session, follow_ups=(*waiting, text))


def take_follow_ups(project: Project, session: Session) -> str:
    with project.journal.transaction():
        waiting = refreshed(project, session).follow_ups
        update(project, session, follow_ups=())
    return "\n\n".join(waiting)


def refreshed(project: Project, session: Session) -> Session:
    return project.journal.get(Session, session.id) or session
