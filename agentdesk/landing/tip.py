"""Finding the commit that holds a card's work."""

import contextlib
from pathlib import Path

from agentdesk.cards.card import Card
from agentdesk.cards.lifecycle import refreshed
from agentdesk.errors import Refused
from agentdesk.git.merge import Conflict, picked_tree
from agentdesk.git.repository import is_ancestor, is_plainly_on, resolve, tree_of
from agentdesk.git.run import try_git
from agentdesk.git.worktrees import git_dir_of, unfinished_operation
from agentdesk.guard.renames import follow_renames
from agentdesk.project import Project

_MAKES_A_COMMIT = ("commit", "cherry-pick", "revert", "am")


def tip_of(project: Project, card: Card) -> str:
    """The last commit of the card's branch. Refused if its worktree is elsewhere, since work would be left behind."""
    path, tip = Path(card.path), resolve(project.main_tree, f"refs/heads/{card.branch}")
    if not tip:
        follow_renames(project)
        tip = resolve(project.main_tree, f"refs/heads/{refreshed(project, card).branch}")
    git_dir = git_dir_of(path)
    if git_dir and (operation := unfinished_operation(git_dir)):
        raise Refused(f"{card.id} is in the middle of a {operation}", f"Finish it or abort it, in {path}")
    is_ours = git_dir and git_dir.is_relative_to(project.repository.common_dir)
    is_on_it = is_ours and is_plainly_on(path, card.branch)
    if not tip or (git_dir and not is_on_it and resolve(path, "HEAD") != tip):
        raise Refused(
            f"the worktree of {card.id} has left its branch, {card.branch}",
            f"If its work is where it is now, run there: git switch -C {card.branch}",
        )
    return tip


def has_moved_on(project: Project, card: Card) -> bool:
    """Whether the card has commits that were made after it was proven."""
    tip = resolve(project.main_tree, f"refs/heads/{card.branch}")
    known = (card.landed_tip, project.trunk_ref)
    return tip is not None and not any(is_ancestor(project.main_tree, tip, other) for other in known if other)


def must_have_work(project: Project, card: Card, base: str, tip: str) -> None:
    """Refuse a card that has nothing to land.

    A branch that the trunk already holds passes only if somebody merged its work, and that still stands.
    """
    root = project.main_tree
    if not is_ancestor(root, tip, base):
        return
    log = try_git(root, "log", "--walk-reflogs", "--format=%H %gs", f"refs/heads/{card.branch}", "--") or ""
    made = (line.partition(" ") for line in log.splitlines())
    own = next((commit for commit, _, how in made if how.startswith(_MAKES_A_COMMIT)), None)
    if not own or not card.start or is_ancestor(root, own, card.start):
        raise Refused(f"{card.id} has no commits to land", f"Commit its work in {card.path}, or drop it.")
    # A conflict means that the trunk has built on the work since.
    with contextlib.suppress(Conflict):
        if picked_tree(root, base, tip, card.start) != tree_of(root, base):
            raise Refused(
                f"the commits of {card.id} are in {project.trunk}, but their changes were undone there",
                f"To bring them back, run `agentdesk update {card.id}` and revert the revert in it. Or drop it.",
            )
