"""A card, and how to find one. Only `lifecycle` changes one."""

from datetime import datetime
from pathlib import Path
from typing import ClassVar, Literal

from msgspec.structs import force_setattr

from agentdesk.cards.brief import Brief
from agentdesk.errors import WrongUsage
from agentdesk.forge.record import PullRequest
from agentdesk.journal.events import Record
from agentdesk.project import Project
from agentdesk.text import listed

# "begun" and "abandoned" are never shown: until it has a worktree, a card does not exist.
CardState = Literal[
    "begun",
    "abandoned",
    "open",
    "running",
    "claimed",
    "rework",
    "blocked",
    "merged",
    "proposed",
    "done",
    "dropped",
]
IN_HAND: tuple[CardState, ...] = ("open", "running", "claimed", "rework", "blocked")
LIVE: tuple[CardState, ...] = (*IN_HAND, "merged", "proposed")
LANDED: tuple[CardState, ...] = ("merged", "done")
SHOWN: tuple[CardState, ...] = (*LIVE, "done", "dropped")

Cause = Literal[
    "setup_unfinished",
    "vetting_failed",
    "landing_rejected",
    "agent_ended",
    "taken_back",
    "gave_up",
    "ci_failed",
    "pull_request_closed",
    "other",
]


class Card(Record, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = "card"

    state: CardState
    title: str
    path: str
    branch: str
    made_at: datetime
    attempts: int = 0
    reason: str | None = None
    """Why it is in its state, for people to read."""
    cause: Cause | None = None
    """The same, for code to test."""
    base: str | None = None
    """The commit that its changes are counted from, where that is not the trunk."""
    base_is_trunk: bool = False
    """Its base is only the remote's trunk, which was ahead of the local one, and not a commit that was asked for."""
    agent: str | None = None
    slot: int | None = None
    after: tuple[str, ...] = ()
    brief: Brief | None = None
    kept_ref: str | None = None
    kept_folder: str | None = None
    start: str | None = None
    """Where its branch began. A branch that is still there has nothing to land."""
    landed_tip: str | None = None
    """Its own last commit, as it was proven."""
    landed_as: str | None = None
    """The commit that the trunk, or the proposed branch, was moved to."""
    wraps_up: tuple[str, ...] = ()
    """The failures on the trunk that it was opened for."""
    undone_by: str | None = None
    """A commit of the trunk by which its last landing had been taken back."""
    undoes: str | None = None
    """The card whose landing it was opened to take back."""
    pull_request: PullRequest | None = None

    def __post_init__(self) -> None:
        if self.reason and not self.cause:
            force_setattr(self, "cause", _cause_of_old_reason(self.reason, self.agent))


def _cause_of_old_reason(reason: str, agent: str | None) -> Cause:
    """Read the cause of a card that was stored before causes were. These sentences are stored data: never edit them."""
    openings: dict[str, Cause] = {
        "its set-up has not finished": "setup_unfinished",
        "its brief did not pass vetting": "vetting_failed",
        "the person said no": "landing_rejected",
        f"{agent}: ": "agent_ended",
    }
    return next((cause for opening, cause in openings.items() if reason.startswith(opening)), "other")


def find_card(project: Project, id_: str) -> Card:
    card = project.journal.get(Card, id_) or project.journal.get(Card, id_.lower())
    if card and card.state in SHOWN:
        return card
    import difflib

    close = difflib.get_close_matches(id_, [card.id for card in project.journal.find(Card, *SHOWN)], n=1)
    hint = f"Did you mean {close[0]}?" if close else "List the cards with: agentdesk status"
    raise WrongUsage(f"there is no card '{id_}'", hint)


def named_card(project: Project, name: str | None, *, likely: tuple[CardState, ...] = LIVE) -> Card:
    """The card that the person means: by its id, by a unique prefix of it, or with no name by where they are.

    A prefix is looked for among the cards in the `likely` states first, so that old cards do not spoil it.
    """
    if name is None:
        here = project.repository.here
        name = callers_card(project) or next(
            (c.id for c in project.journal.find(Card, "done") if Path(c.path) == here), ""
        )
    if not name:
        raise WrongUsage("which card?", "Name one, or run this in its worktree.")
    try:
        return find_card(project, name)
    except WrongUsage:
        begun = [card for card in project.journal.find(Card, *SHOWN) if card.id.lower().startswith(name.lower())]
        if not begun:
            raise
    first, *others = [card for card in begun if card.state in likely] or begun
    if others:
        raise WrongUsage(f"'{name}' could be {listed([card.id for card in (first, *others)])}", "Type more of the id.")
    return first


def card_at(project: Project, worktree: Path) -> Card | None:
    return next((card for card in project.journal.find(Card, *LIVE) if Path(card.path) == worktree), None)


def callers_card(project: Project) -> str | None:
    card = card_at(project, project.repository.here)
    return project.caller.card or (card.id if card else None)
