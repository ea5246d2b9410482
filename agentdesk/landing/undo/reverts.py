"""The trunk without what a card put on it."""

from collections.abc import Sequence
from pathlib import Path

from agentdesk.cards.change import ChangeSpan
from agentdesk.git.merge import picked_tree
from agentdesk.git.repository import tree_of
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
