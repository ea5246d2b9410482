"""What a card has cost, and the caps on that."""

from collections.abc import Callable
from typing import ClassVar, Literal

from agentdesk.agents.adapters.api import OverBudget, TurnFailed
from agentdesk.agents.session import Session, Usage, sessions_of, total
from agentdesk.journal.events import Event, Record
from agentdesk.project import Project
from agentdesk.text import duration


class Extension(Record, frozen=True, kw_only=True):
    """The person's permission for a card to go on, from where its cap counts afresh. Its id is the card's."""

    TYPE: ClassVar[str] = "extension"

    state: Literal["granted"] = "granted"
    card: str
    spent: Usage


def spent_on(project: Project, card: str) -> Usage:
    """What the card's workers and reviewers have used."""
    return total(session.usage for session in sessions_of(project, card))


def describe(usage: Usage) -> str:
    tokens = "tokens unknown" if usage.tokens is None else f"{usage.tokens:,} tokens"
    if usage.cost_usd is None:
        cost = "cost unknown"
    else:
        cost = "under $0.01" if 0 < usage.cost_usd < 0.01 else f"${usage.cost_usd:.2f}"
    return ", ".join([tokens, cost, *([duration(usage.seconds)] if usage.seconds else [])])


def extend(project: Project, card: str) -> None:
    project.journal.add(Event.CAP_RAISED, Extension(id=card, card=card, spent=spent_on(project, card)))


UsdLeft = Callable[[Project, str], float | None]
"""What the cap on all cards together leaves for the session with this id. None where there is no cap."""


class TotalCap:
    """The cap on all cards together, which other sessions use up meanwhile, and which the person may change."""

    def __init__(self, project: Project, session: Session, usd_left: UsdLeft) -> None:
        self._project, self._session, self._read = project, session, usd_left
        self._version, self._usd = project.journal.version(), usd_left(project, session.id)
        # The person sits with an interactive agent, and means it when they start one after the cap is reached.
        self._is_exempt = session.interactive or (not session.is_queued and self._usd is not None and self._usd <= 0)

    def usd_left(self, used: Usage) -> float | None:
        if self._is_exempt:
            return None
        if self._version != (version := self._project.journal.version()):
            self._version, self._usd = version, self._read(self._project, self._session.id)
        return None if self._usd is None else round(self._usd - (used.cost_usd or 0), 6)

    def check(self, used: Usage) -> None:
        if (left := self.usd_left(used)) is not None and left <= 0:
            raise capped()


def capped() -> TurnFailed:
    return TurnFailed("capped", "the total cost cap is reached. Set a new one with: agentdesk queue cap DOLLARS")


class Budget:
    """What one session may use in all, given what the card's others have used."""

    def __init__(self, project: Project, card: str, session: Session) -> None:
        cap = project.fresh().lenient_config.cap
        extension = project.journal.get(Extension, card)
        excused = extension.spent if extension else Usage()
        others = total(other.usage for other in sessions_of(project, card) if other.id != session.id)
        self._tokens = None if cap.tokens is None else cap.tokens + (excused.tokens or 0) - (others.tokens or 0)
        self._usd = None if cap.usd is None else cap.usd + (excused.cost_usd or 0) - (others.cost_usd or 0)

    def usd_left(self, used: Usage) -> float | None:
        return None if self._usd is None else self._usd - (used.cost_usd or 0)

    def check(self, used: Usage) -> None:
        left = [self.usd_left(used), None if self._tokens is None else self._tokens - (used.tokens or 0)]
        if any(amount is not None and amount <= 0 for amount in left):
            raise OverBudget
