"""Slots: a number and a range of ports for each checkout, so that their servers do not collide."""

import os
from itertools import count
from pathlib import Path

from agentdesk.cards.card import LIVE, Card
from agentdesk.cards.lifecycle import move
from agentdesk.isolation.environment import Environment
from agentdesk.journal.events import Event
from agentdesk.project import Project

BENCH_SLOTS = 64
"""Slots 1 to 64 are the benches'."""
# Below 32768, where the system's own choice of ports begins, there is room for 1,200 cards.
_FIRST_PORT = 20_000
_PORTS_IN_A_SLOT = 10


def slot_of(project: Project, card: Card) -> int:
    """Return the card's slot, taking the lowest free one if it has none.

    It keeps that until its worktree is torn down.
    """
    journal = project.journal
    with journal.transaction():
        holders = (other for other in journal.find(Card) if other.state in LIVE or os.path.exists(other.path))
        slots = {other.id: other.slot for other in holders}
        slot = slots.pop(card.id, None)
        # A card that was reopened may find its slot given away.
        if slot is None or slot in slots.values():
            slot = next(number for number in count(BENCH_SLOTS + 1) if number not in slots.values())
            move(project, card, Event.SLOT_TAKEN, slot=slot)
    return slot


def card_environment(project: Project, card: Card) -> Environment:
    """The environment in which a card's `setup` and `teardown` run."""
    return Environment(project.journal, project.main_tree, Path(card.path), slot_environment(slot_of(project, card)))


def slot_environment(slot: int) -> dict[str, str]:
    first = _FIRST_PORT + slot * _PORTS_IN_A_SLOT
    last = first + _PORTS_IN_A_SLOT - 1
    return {"AGENTDESK_SLOT": str(slot), "AGENTDESK_PORT": str(first), "AGENTDESK_PORT_LAST": str(last)}
