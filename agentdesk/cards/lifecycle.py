"""Every move of a card, and the one function that makes a move. No other code writes a card."""

from typing import ClassVar, Literal, NamedTuple, TypedDict, Unpack

from agentdesk.cards.brief import Brief
from agentdesk.cards.card import IN_HAND, LANDED, LIVE, SHOWN, Card, CardState, Cause
from agentdesk.errors import Refused
from agentdesk.forge.record import PullRequest
from agentdesk.journal.events import Event, Record
from agentdesk.project import Project


class Move(NamedTuple):
    sources: tuple[CardState, ...]
    target: CardState | None
    """None where the card stays in its state."""
    refusal: str = "that no longer applies"
    """Ends the sentence "CARD is STATE, so …"."""


_UNMERGED: tuple[CardState, ...] = (*IN_HAND, "proposed")

MOVES = {
    Event.CARD_MADE: Move(("begun",), "open"),
    Event.CARD_ABANDONED: Move(("begun",), "abandoned"),
    Event.CARD_STARTED: Move(IN_HAND, "running", "there is nothing to work on"),
    Event.CARD_CLAIMED: Move(IN_HAND, "claimed", "there is nothing to claim"),
    Event.CARD_SENT_BACK: Move(LIVE, "rework"),
    Event.CARD_BLOCKED: Move(_UNMERGED, "blocked"),
    Event.CARD_GIVEN_UP: Move(IN_HAND, "blocked", "there is nothing to give up"),
    Event.CARD_RELEASED: Move(("blocked",), "open"),
    Event.CARD_REQUEUED: Move(("rework", "blocked"), "rework"),
    Event.CARD_MERGED: Move(LIVE, "merged", "nothing was landed"),
    Event.CARD_PROPOSED: Move(LIVE, "proposed", "nothing was landed"),
    # From a card in hand too, since `tidy` may find its work in the trunk.
    Event.CARD_DONE: Move(LIVE, "done"),
    Event.CARD_REOPENED: Move(("done",), "open"),
    Event.CARD_UNDONE: Move(LANDED, "open", "there is no landing to undo"),
    Event.CARD_PUT_BACK: Move(IN_HAND, "open", "it cannot go back to an earlier turn"),
    # Dropping again finishes what a killed drop left.
    Event.CARD_DROPPED: Move((*_UNMERGED, "dropped"), "dropped", "there is nothing to give up"),
    Event.CARD_READY: Move(("open", "rework"), None),
    Event.CARD_HELD: Move(LIVE, None),
    Event.CARD_UPDATED: Move(_UNMERGED, None, "there is nothing to update"),
    Event.CARD_FOLLOWED: Move(LIVE, None),
    Event.CARD_RENAMED: Move(LIVE, None),
    Event.CARD_TIDIED: Move(("done", "dropped"), None),
    Event.BRIEF_CHANGED: Move(IN_HAND, None, "its brief stays as it was"),
    Event.WRAP_UP_OPENED: Move(SHOWN, None),
    Event.UNDO_OPENED: Move(SHOWN, None),
    Event.PULL_REQUEST_SUBMITTED: Move(SHOWN, None),
    Event.PULL_REQUEST_SEEN: Move(SHOWN, None),
    Event.SLOT_TAKEN: Move(SHOWN, None),
}

# A card that is rebuilt from git takes the state that git shows.
ENTRIES = {Event.CARD_BEGUN: ("begun",), Event.CARD_ADOPTED: ("open",), Event.CARD_REBUILT: SHOWN}


class Changes(TypedDict, total=False):
    """The fields that a move may set. The state comes from the table."""

    reason: str | None
    cause: Cause | None
    attempts: int
    agent: str
    slot: int
    after: tuple[str, ...]
    brief: Brief
    branch: str
    base: str | None
    start: str | None
    landed_tip: str | None
    landed_as: str | None
    kept_ref: str
    kept_folder: str
    wraps_up: tuple[str, ...]
    undone_by: str
    undoes: str
    pull_request: PullRequest


class Advance(Record, frozen=True, kw_only=True):
    """A fast-forward of the trunk, recorded before it begins so that a killed one can be finished."""

    TYPE: ClassVar[str] = "advance"

    state: Literal["started", "finished", "abandoned"]
    old: str
    new: str
    card: str | None
    tip: str | None
    saved: tuple[str, ...] = ()
    base: str | None = None
    """What the card was put on top of. That is not `old` where the remote's commits came in with it."""
    command: str = "push"
    """What the reflog calls it, where it lands no card."""
    is_on_the_way: bool = False
    """A card of a batch, but not its last. The trunk goes past `new` with the next step, and never stops there."""


def add_card(project: Project, event: Event, card: Card) -> Card:
    if card.state not in ENTRIES[event]:
        raise ValueError(f"{event} cannot leave a card {card.state}")
    return project.journal.add(event, card)


def move(project: Project, card: Card, event: Event, **changes: Unpack[Changes]) -> Card:
    """Move the card from the state that the journal has now, or raise `Refused`.

    A move to a state clears the reason, unless it gives one.
    """
    target = MOVES[event].target
    fields: dict[str, object] = {"state": target, "reason": None, **changes} if target else {**changes}
    if "reason" in fields:
        fields.setdefault("cause", "other" if fields["reason"] else None)
    with project.journal.transaction():
        return project.journal.change(event, must_allow(project, card, event), **fields)


def try_move(
    project: Project, card: Card, event: Event, only_from: tuple[CardState, ...] = SHOWN, **changes: Unpack[Changes]
) -> Card:
    """Move the card unless something else has moved it on meanwhile. Returns it as it then stands."""
    with project.journal.transaction():
        card = refreshed(project, card)
        is_allowed = card.state in only_from and card.state in MOVES[event].sources
        return move(project, card, event, **changes) if is_allowed else card


def must_allow(project: Project, card: Card, event: Event) -> Card:
    """Return the card as it stands, or refuse a move that it cannot make. This spares slow work before a `move`."""
    card = refreshed(project, card)
    if card.state not in MOVES[event].sources:
        raise Refused(f"{card.id} is {card.state}, so {MOVES[event].refusal}", f"See: agentdesk show {card.id}")
    # Git may already have moved the trunk, and then the card can only become merged.
    if event is Event.CARD_DROPPED and any(step.card == card.id for step in project.journal.find(Advance, "started")):
        raise Refused(f"{card.id} is being landed", "Let that finish. If it was killed, run: agentdesk recover")
    return card


def refreshed(project: Project, card: Card) -> Card:
    return project.journal.get(Card, card.id) or card
