"""The parts of a card's change that can be read on their own."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from agentdesk.cards.card import LANDED, Card
from agentdesk.cards.change import ChangeSpan
from agentdesk.git.merge import Conflict, picked_tree
from agentdesk.git.repository import resolve
from agentdesk.git.run import git
from agentdesk.git.snapshot import commit_tree
from agentdesk.landing.rework.resolution import resolutions_of
from agentdesk.project import Project
from agentdesk.text import listed

ScopeKind = Literal["all", "new", "commit", "resolution"]


class Scope(Struct, frozen=True):
    kind: ScopeKind
    title: str
    span: ChangeSpan


def commits_of(project: Project, card: Card, whole: ChangeSpan) -> Iterator[Scope]:
    """Each commit but the merges, oldest first, and then the uncommitted work."""
    root, has_landed = project.main_tree, card.state in LANDED
    if not (tip := card.landed_tip if has_landed else resolve(root, f"refs/heads/{card.branch}")):
        return
    flags = ("--reverse", "--topo-order", "--min-parents=1", "--max-parents=1", "--no-commit-header")
    listing = git(root, "rev-list", *flags, "--format=%P %H %s", f"{whole.before}..{tip}")
    for line in filter(None, listing.split("\n")):
        parent, commit, subject = line.split(" ", 2)
        yield Scope("commit", subject, ChangeSpan(parent, commit))
    if not has_landed and _tree(root, tip) != _tree(root, whole.after):
        yield Scope("commit", "not committed, so it would not land", ChangeSpan(tip, whole.after))


def resolutions(project: Project, card: Card) -> Iterator[Scope]:
    for each in resolutions_of(project, card):
        yield Scope("resolution", f"how the conflict in {listed(each.files, 3)} was resolved", each.span)


def change_since(root: Path, earlier: ChangeSpan, now: ChangeSpan) -> ChangeSpan | None:
    """What the card has done since it was `earlier`, or None if git has pruned that."""
    if not (tree := _tree(root, earlier.after)) or not _tree(root, earlier.before):
        return None
    if earlier.before == now.before:
        return ChangeSpan(tree, now.after)
    # What the card took in from the trunk is not its work, so the earlier change is moved onto that first.
    commit = commit_tree(root, tree, [earlier.before], "As it was last seen")
    try:
        return ChangeSpan(picked_tree(root, now.before, commit, earlier.before), now.after)
    except Conflict as conflict:
        return ChangeSpan(conflict.tree, now.after)


def _tree(root: Path, name: str) -> str | None:
    return resolve(root, f"{name}^{{tree}}")
