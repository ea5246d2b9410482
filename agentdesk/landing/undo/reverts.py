"""The trunk without what a card put on it, and the commit that made it so."""

from collections.abc import Sequence
from pathlib import Path

from agentdesk.cards.change import ChangeSpan
from agentdesk.git.merge import Conflict, changed_paths, picked_tree
from agentdesk.git.repository import is_ancestor, tree_of
from agentdesk.git.run import git
from agentdesk.git.snapshot import commit_tree


def tree_without(root: Path, commit: str, landings: Sequence[ChangeSpan]) -> str:
    """Work out the commit's tree with the landings reverted, or raise `Conflict`."""
    tree = tree_of(root, commit)
    for landing in reversed(landings):
        revert = commit_tree(root, tree_of(root, landing.before), [landing.after], "Stand-in")
        tree = picked_tree(root, tree, revert, landing.after)
    return tree


def commits_of(root: Path, landings: Sequence[ChangeSpan]) -> list[str]:
    """List the commits that `git revert` would have to be given, newest first."""
    spans = (f"{landing.before}..{landing.after}" for landing in reversed(landings))
    return [commit for span in spans for commit in git(root, "rev-list", "--first-parent", span).split()]


def reverted_by(root: Path, landings: Sequence[ChangeSpan], trunk: str, reverts: dict[str, str]) -> str | None:
    """Find the commit that took away the last of the landings' change, unless the trunk has it again."""
    paths = {path for landing in landings for path in changed_paths(root, landing.before, landing.after)}
    near = [commit for commit in reverts if not paths.isdisjoint(changed_paths(root, f"{commit}^", commit))]
    later = [commit for commit in near if not is_ancestor(root, commit, landings[-1].before)]
    if not later or _is_gone(root, trunk, landings) is False:
        return None
    for commit in later:
        if _is_gone(root, commit, landings) and not _is_gone(root, f"{commit}^", landings):
            return commit
    # A revert whose conflicts were resolved by hand is known only by what it says.
    said = "\n".join(reverts[commit] for commit in later)
    return later[0] if all(f"reverts commit {commit}" in said for commit in commits_of(root, landings)) else None


def _is_gone(root: Path, commit: str, landings: Sequence[ChangeSpan]) -> bool | None:
    """Whether nothing of the landings is left to revert. None where other changes to their lines hide that."""
    try:
        return tree_without(root, commit, landings) == tree_of(root, commit)
    except Conflict:
        return None
