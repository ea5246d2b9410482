"""Opening a card again, with its work, once the trunk has lost that work."""

from pathlib import Path

from agentdesk.cards.card import LANDED, Card
from agentdesk.cards.change import landings_of
from agentdesk.cards.lifecycle import move, refreshed
from agentdesk.cards.make import put_worktree_back
from agentdesk.cards.turns import prune_turns
from agentdesk.errors import DeskError
from agentdesk.git.repository import is_ancestor, resolve, tree_of
from agentdesk.git.run import NO_HOOKS, GitFailed, git
from agentdesk.guard.push.withdrawn import allow_copies, withdrawn_in
from agentdesk.journal.events import Event
from agentdesk.landing.approval import spend_approval
from agentdesk.landing.trunk.merge import author_and_message, commit_as_person
from agentdesk.landing.trunk.message import read_written
from agentdesk.landing.undo.reverts import reverted_by
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from agentdesk.text import one_line


def reopen_undone(project: Project, card: Card, trunk: str, reason: str) -> Card:
    """Make a landed card open. `trunk` is a commit of the trunk that no longer has its work.

    Git never merges a commit twice, so those of the card's that the trunk holds are made anew. They keep their trees,
    and so a worktree that is still there keeps its files as they are. If this is killed it can be run again.
    """
    root, ref = project.main_tree, f"refs/heads/{card.branch}"
    with hold(project.lock("worktrees")):
        if (card := refreshed(project, card)).state not in LANDED or not card.landed_tip:
            return card
        held = resolve(root, ref)
        tip = held or card.landed_tip
        fork = git(root, "merge-base", landings_of(project, card)[0].before, card.landed_tip)
        is_spent = git(root, "merge-base", trunk, tip) != fork or withdrawn_in(project, tip, trunk)
        if is_ancestor(root, card.landed_tip, tip) and is_spent:
            tip = _made_anew(root, fork, tip)
        allow_copies(project, tip, fork)
        git(root, *NO_HOOKS, "update-ref", "-m", "agentdesk undo", ref, tip, held or "")
        put_worktree_back(project, card)
        prune_turns(project, card)
        with project.journal.transaction():
            spend_approval(project, card)
            return move(
                project,
                card,
                Event.CARD_UNDONE,
                reason=reason,
                cause="taken_back",
                start=fork,
                landed_tip=None,
                undone_by=trunk,
            )


def reopen_if_reverted(project: Project, card: Card, trunk: str, reverts: dict[str, str]) -> str | None:
    """Reopen the card if one of these commits, given with their messages, reverted it. Returns what to say of that."""
    try:
        if not (revert := reverted_by(project.main_tree, landings_of(project, card), trunk, reverts)):
            return None
    except GitFailed:
        return None  # Its commits have been pruned, so there is no work to reopen it with.

    subject = one_line(reverts[revert].partition("\n")[0], 80)
    reason = f"its landing was reverted by {revert[:8]} ({subject})"
    try:
        reopen_undone(project, card, trunk, reason)
    except DeskError as error:
        return f"{card.id} stays {card.state}, though {reason}: {error.message}. Then run: agentdesk undo {card.id}"
    return f"{card.id} is open again: {reason}"


def _made_anew(root: Path, fork: str, tip: str) -> str:
    copies: dict[str, str] = {}
    listing = git(root, "rev-list", "--reverse", "--topo-order", "--parents", f"{fork}..{tip}")
    for commit, *parents in map(str.split, listing.splitlines()):
        author, message = author_and_message(root, commit)
        # Without this line, a copy made within the same second would be the very same commit.
        # It joins any trailers, since git reads those only from the last paragraph.
        gap = "\n" if read_written(root, "-1", commit)[0].trailers else "\n\n"
        message = f"{message.rstrip()}{gap}(cherry picked from commit {commit})"
        new_parents = [copies.get(parent, parent) for parent in parents]
        copies[commit] = commit_as_person(root, tree_of(root, commit), new_parents, message, author)
    return copies.get(tip, tip)
