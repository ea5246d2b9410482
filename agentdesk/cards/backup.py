"""A copy of each card outside the journal. Git holds a card's work, but not its title, brief or order."""

import json
from pathlib import Path

import msgspec

from agentdesk.cards.card import Card
from agentdesk.project import Project

SPARE = "card.json"


def keep_spare(project: Project, card: Card) -> None:
    folder = project.folder / "cards" / card.id
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{SPARE}.new"
    draft.write_text(json.dumps(msgspec.to_builtins(card)))
    draft.replace(folder / SPARE)


def read_spares(folder: Path) -> list[Card]:
    """Read the cards' backup copies from the journal's `folder`, oldest first."""
    cards = []
    for file in folder.glob(f"cards/*/{SPARE}"):
        try:
            cards.append(msgspec.convert(json.loads(file.read_bytes()), Card))
        except (ValueError, msgspec.ValidationError):
            continue
    return sorted(cards, key=lambda card: card.made_at)
