"""Bringing a card up to date with the trunk."""

from pathlib import Path

from agentdesk.cards.card import Card
from agentdesk.cards.lifecycle import move, must_allow, refreshed
from agentdesk.cards.provision import bring_submodules
from agentdesk.errors import Refused
from agentdesk.git.merge import Conflict, merged_tree
from agentdesk.git.repository import is_ancestor
from agentdesk.git.run import GitFailed, git
from agentdesk.git.worktrees import git_dir_of
from agentdesk.guard.push.withdrawn import last_seen, withdrawn_in
from agentdesk.journal.events import Event
from agentdesk.landing.evidence.claimed import current_claim
from agentdesk.landing.tip import tip_of
from agentdesk.landing.trunk.merge import merge_trunk
from agentdesk.landing.trunk.replay import Replay
from agentdesk.landing.trunk.tips import known_tips, newest_known
from agentdesk.project import Project


def update(project: Project, card: Card) -> bool:
    """Merge the trunk into a card, whole or not at all. False if it was up to date."""
    root, path = project.main_tree, Path(card.path)
    must_allow(project, card, Event.CARD_UPDATED)
    if not git_dir_of(path):
        raise Refused(f"{card.id} is {card.state}, with no worktree in hand", f"See: agentdesk show {card.id}")
    tip, trunk = tip_of(project, card), newest_known(project, known_tips(project))
    held = last_seen(project).tip or trunk
    if has_followed := bool(withdrawn_in(project, tip, trunk, held) and Replay(project, held).move_card(card)):
        card = refreshed(project, card)
        tip = tip_of(project, card)
    if is_ancestor(root, trunk, tip):
        return has_followed
    try:
        is_behind = is_ancestor(root, tip, trunk)
        new = trunk if is_behind else merge_trunk(root, merged_tree(root, tip, trunk), [tip, trunk], project.trunk)
        git(path, "merge", "--ff-only", "--quiet", "--no-overwrite-ignore", "--no-autostash", new)
    except Conflict as conflict:
        hint = f"To resolve it, run in {path}: git merge {project.trunk}"
        raise Refused(f"{card.id} conflicts with {project.trunk} in {conflict}; nothing was changed", hint) from None
    except GitFailed as error:
        raise Refused(error.message, "Commit that work first.") from None
    move(project, card, Event.CARD_UPDATED, start=new if tip == card.start else card.start)
    current_claim(project, card, new)  # A false one moves with the work, and so stays on show.
    # Left behind, a submodule looks edited, and the next `commit -a` would undo the trunk's change to it.
    bring_submodules(root, project.folder, project.worktrees_dir, path, setup=None, was=tip)
    return True
