"""Preparing a card that the person starts by hand, as the queue would have."""

from agentdesk.cards.card import IN_HAND, Card
from agentdesk.cards.lifecycle import try_move
from agentdesk.git.repository import resolve
from agentdesk.journal.events import Event
from agentdesk.landing.rework.fix import conflict_with_trunk
from agentdesk.landing.update import update
from agentdesk.project import Project
from agentdesk.text import listed
from agentdesk.vetting.vet import must_not_be_defective


def prepare_by_hand(project: Project, card: Card) -> None:
    must_not_be_defective(project, card)
    # Its worktree was made before the cards that it follows had landed.
    if card.after and card.state in ("open", "blocked") and not card.attempts:
        update(project, card)
    elif card.state in IN_HAND and card.state != "running":
        _name_conflict(project, card)


def _name_conflict(project: Project, card: Card) -> None:
    """Put a conflict that no landing has met yet into the card's reason, which its agent is told."""
    if not (tip := resolve(project.main_tree, f"refs/heads/{card.branch}")):
        return
    trunk, files = conflict_with_trunk(project, tip)
    if files and (told := f"it conflicts with {trunk} in ") not in (card.reason or ""):
        conflict = f"{told}{listed(files, 50)}. In its worktree, run: git merge {trunk}"
        try_move(project, card, Event.CARD_HELD, IN_HAND, reason="\n".join(filter(None, [card.reason, conflict])))
