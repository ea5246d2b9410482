"""What a card put on the trunk, and the trunk without it."""

from collections.abc import Sequence
from pathlib import Path

from agentdesk.cards.card import Card
from agentdesk.cards.change import ChangeSpan, fork_before_landing
from agentdesk.cards.lifecycle import Advance
from agentdesk.git.merge import picked_tree
from agentdesk.git.repository import is_ancestor, tree_of
from agentdesk.git.run import git
from agentdesk.git.snapshot import commit_tree
from agentdesk.project import Project


def landings_of(project: Project, card: Card) -> list[ChangeSpan]:
    """Find each change that the card landed since it was last undone, oldest first, whatever the method."""
    root = project.main_tree
    steps = [step for step in project.journal.find(Advance, "finished") if step.card == card.id and step.base]
    if steps and steps[-1].new == card.landed_as and steps[-1].tip == card.landed_tip:
        standing = (step for step in steps if not (card.undone_by and is_ancestor(root, step.new, card.undone_by)))
        # One that was reset away has been landed again since, as part of a later one.
        return [ChangeSpan(s.base, s.new) for s in standing if s.base and is_ancestor(root, s.new, steps[-1].new)]
    # It arrived by a pull request or by hand, so only the card's own commits say what it changed.
    tip = card.landed_tip
    return [ChangeSpan(fork_before_landing(project, card, tip), tip)] if tip else []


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
