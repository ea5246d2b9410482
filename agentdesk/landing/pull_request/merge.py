"""Merging a pull request once all is well, and reading the trunk back."""

import time

from msgspec.structs import replace

from agentdesk.cards.card import Card
from agentdesk.cards.lifecycle import move, refreshed, try_move
from agentdesk.config.schema import Method
from agentdesk.forge.api import Forge
from agentdesk.forge.client import Declined
from agentdesk.forge.look import obstacle_to
from agentdesk.forge.record import Obstacle
from agentdesk.git.merge import Conflict, merged_tree
from agentdesk.git.repository import is_ancestor
from agentdesk.journal.events import Event
from agentdesk.landing.pull_request.heed import is_as_proposed
from agentdesk.landing.trunk.propose import finish_proposed
from agentdesk.landing.trunk.replay import recall_if_stale
from agentdesk.landing.trunk.tips import fetch_tips
from agentdesk.project import Project
from agentdesk.review.comments import unsent_findings

# After a push, and after a move of the trunk, a forge takes a moment to work out whether it can merge.
PAUSES_SECONDS = (0, 0.5, 1, 2, 3)
_NOT_NOW = 405


def is_due_a_merge(project: Project, card: Card) -> bool:
    pull, table = card.pull_request, project.config.forge
    return bool(
        (table and table.merge and card.state == "proposed")
        and (pull and pull.is_green and pull.commit == card.landed_as and pull.obstacle in (None, "undecided"))
        and not unsent_findings(project, card)
        and is_as_proposed(project, card)
    )


def conflicts(project: Project, commit: str, trunk: str) -> bool:
    try:
        merged_tree(project.main_tree, trunk, commit)
    except Conflict:
        return True
    return False


def note_conflict(project: Project, card: Card, trunk: str) -> Card:
    """Record it if the pull request conflicts with this trunk. A forge says only that it cannot merge it."""
    assert card.pull_request
    return _record(project, card, obstacle="conflict") if conflicts(project, card.pull_request.commit, trunk) else card


def merge(project: Project, forge: Forge, card: Card, method: Method) -> Card:
    """Merge the proven commit and no other, or record what is in the way. Hold the landing lock."""
    if (trunk := fetch_tips(project).remote) and (card := recall_if_stale(project, card, trunk)).state != "proposed":
        return card
    assert card.pull_request
    known, refusals = card.pull_request, list[Declined]()
    if trunk and (card := note_conflict(project, card, trunk)).pull_request != known:
        return card
    for seconds in PAUSES_SECONDS:
        time.sleep(seconds)
        if (pull := forge.pull(known.number)).outcome != "open":
            return card if pull.outcome == "closed" else _record(project, card, is_merged=True)
        # The look has counted the approvals.
        if (obstacle := obstacle_to(forge, pull, known, forge.protection.approvals)) == "undecided":
            continue
        if obstacle:
            return _record(project, card, obstacle=obstacle)
        try:
            forge.merge(known.number, known.commit, method)
        except Declined as refusal:
            refusals.append(refusal)
            if refusal.status != _NOT_NOW or len(refusals) > 1:
                break
        else:
            return _record(project, card, is_merged=True)
    if not refusals:
        return _record(project, card, obstacle="undecided")
    # Gitea has one answer for every rule that is not met, so a moved trunk is taken to be the cause.
    if refusals[-1].status == _NOT_NOW and trunk and not is_ancestor(project.main_tree, trunk, known.commit):
        return _record(project, card, obstacle="behind")
    return _record(project, card, refusal=refusals[-1].words)


def read_back(project: Project, forge: Forge, card: Card) -> tuple[Card, list[str], str | None]:
    """Finish a card that the forge calls merged, if a fetch bears that out. Hold the landing lock.

    Returns the card, the news of every card that was finished, and the remote's trunk.
    """
    trunk = fetch_tips(project).remote
    news = finish_proposed(project, trunk) if trunk else []
    if (card := refreshed(project, card)).state == "proposed" and card.pull_request and trunk:
        made = forge.pull(card.pull_request.number).merge_commit_sha
        if made and is_ancestor(project.main_tree, made, trunk):
            reason = (
                f"{card.pull_request.url} was merged, but not with the change that was proven. "
                f"Land the card again for what is missing, or drop it."
            )
            card = try_move(project, card, Event.CARD_BLOCKED, ("proposed",), reason=reason)
    return card, news, trunk


def confirm_outdated(project: Project, card: Card) -> Card:
    """Take back "behind" unless a fetch bears it out, or the same commit would be proven again for ever."""
    assert card.pull_request
    commit = card.pull_request.commit
    trunk = fetch_tips(project).remote or commit
    return _record(project, card, obstacle="undecided") if is_ancestor(project.main_tree, trunk, commit) else card


def _record(
    project: Project,
    card: Card,
    *,
    is_merged: bool = False,
    obstacle: Obstacle | None = None,
    refusal: str | None = None,
) -> Card:
    assert card.pull_request
    seen = replace(card.pull_request, state="merged" if is_merged else "open", obstacle=obstacle, refusal=refusal)
    return card if seen == card.pull_request else move(project, card, Event.PULL_REQUEST_SEEN, pull_request=seen)
