"""What each card does next, or what it waits for. Pure rules."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from agentdesk.cards.card import Card
from agentdesk.queue.overlap import overlap
from agentdesk.text import listed

QueueStep = Literal["start", "check", "land"]
NO_AGENT = "has no agent. Start it with --agent, or set `[queue] agent`"


class Board(Struct, frozen=True, kw_only=True):
    """All that the rules look at. Cards are named by id."""

    cards: Sequence[Card]
    """In the queue's order."""
    parallel: int
    default_agent: str | None = None
    at_work: frozenset[str] = frozenset()
    """With a living agent, whoever started it."""
    in_hand: Mapping[str, QueueStep] = {}
    """The steps that the leader has under way."""
    asked: Mapping[str, str] = {}
    """The prompt that a card waits on."""
    resting: Mapping[str, str] = {}
    """Why a card backs off."""
    unchecked: frozenset[str] = frozenset()
    """Claimed, with no verdict from the gates yet."""
    outdated: str | None = None
    """The proposed card that is to be proven again, on a trunk that has moved."""
    stopped: str | None = None
    """Why nothing begins."""
    out_of_money: str | None = None


class QueuePlace(Struct, frozen=True):
    card: Card
    step: QueueStep | None
    why: str
    """What it is doing, or what it waits for."""
    is_explained: bool = False
    """Whether the card's own reason would add nothing to `why`."""

    @property
    def reason(self) -> str:
        """`why`, followed by what went wrong last."""
        return self.why if self.is_explained or not self.card.reason else f"{self.why}, after: {self.card.reason}"


def is_the_queues(card: Card, default_agent: str | None) -> bool:
    has_agent = bool(card.agent or default_agent)
    return card.state in ("claimed", "merged", "proposed") or (has_agent and card.state not in ("done", "dropped"))


def schedule(board: Board) -> list[QueuePlace]:
    """Decide, for each of the queue's cards, its next step or what it waits for."""
    states = {card.id: card.state for card in board.cards}
    working = board.at_work | {id_ for id_, step in board.in_hand.items() if step == "start"}
    # A card keeps its files until it has landed, or the next would start from a trunk that is about to change.
    # One that waits for the person gives them up, since that may take all night.
    holders = [
        card
        for card in board.cards
        if card.id in working or (card.state == "claimed" and not _held_up(card, board, states))
    ]
    is_landing = "land" in board.in_hand.values()
    turns = []
    for card in (card for card in board.cards if is_the_queues(card, board.default_agent)):
        step: QueueStep | None
        if why := _under_way(card, board) or _held_up(card, board, states):
            step = None
        elif card.id in board.unchecked:
            step, why = "check", "next to be gated"
        elif card.state in ("claimed", "merged", "proposed"):
            step, why = (None, "in line to land") if is_landing else ("land", "next to land")
        elif why := board.out_of_money or _no_room(card, holders, len(working), board.parallel):
            step = None
        else:
            step, why = "start", "next to start"
            working |= {card.id}
            holders.append(card)
        waits_for_person = card.state == "blocked" or (card.id in board.asked and card.state != "proposed")
        # A card that backs off is often held for the very same reason.
        is_explained = (waits_for_person and not _under_way(card, board)) or (card.reason or "") in why
        turns.append(QueuePlace(card, step, why, is_explained))
    return turns


def passed_over(board: Board, turns: Sequence[QueuePlace]) -> dict[str, str]:
    """Why each card that could be started is not, where that is the card's own matter."""
    whys = {turn.card.id: turn.why for turn in turns if not turn.step and not _under_way(turn.card, board)}
    whys |= {card.id: NO_AGENT for card in board.cards if not is_the_queues(card, board.default_agent)}
    told_anyway = (None, board.stopped, *board.resting.values())
    startable = (card.id for card in board.cards if card.state in ("open", "rework"))
    return {id_: whys[id_] for id_ in startable if whys.get(id_) not in told_anyway}


def _under_way(card: Card, board: Board) -> str | None:
    if card.id in board.at_work or card.state == "running":
        return f"{card.agent} is at work"
    return {"start": "starting", "check": "being gated", "land": "landing"}.get(board.in_hand.get(card.id, ""))


def _held_up(card: Card, board: Board, states: Mapping[str, str]) -> str | None:
    if card.state == "blocked":
        return card.reason or "needs you"
    if card.state == "open" and card.cause == "taken_back":
        return "waits for you to start it"
    if card.state == "proposed" and card.id != board.outdated:
        return "waits for its pull request"
    if card.id in board.asked:
        return f"waits for your answer to {board.asked[card.id]}"
    unfinished = [
        f"{other} ({states.get(other, 'no such card')})" for other in card.after if states.get(other) != "done"
    ]
    if unfinished and card.state != "merged":
        return f"comes after {listed(unfinished)}"
    return board.stopped or board.resting.get(card.id)


def _no_room(card: Card, holders: Sequence[Card], working: int, parallel: int) -> str | None:
    for other in holders:
        if card.brief and other.brief and overlap(card.brief.edit, other.brief.edit):
            return f"may edit the same files as {other.id}"
    return f"waits for a free place, of {parallel}" if working >= parallel else None
