"""What a card has cost, and the cap on that."""

from typing import ClassVar, Literal

from agentdesk.agents.adapters.api import OverBudget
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
