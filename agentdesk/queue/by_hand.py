"""Preparing a card that the person starts by hand, as the queue would have."""

from agentdesk.cards.card import Card
from agentdesk.landing.update import update
from agentdesk.project import Project
from agentdesk.vetting.vet import must_not_be_defective


def prepare_by_hand(project: Project, card: Card) -> None:
    must_not_be_defective(project, card)
    # Its worktree was made before the cards that it follows had landed.
    if card.after and card.state in ("open", "blocked") and not card.attempts:
        update(project, card)
