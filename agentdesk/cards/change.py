"""What a card changes, as two trees that git can compare."""

from itertools import islice
from pathlib import Path

from msgspec import Struct

from agentdesk.cards.card import LANDED, Card
from agentdesk.cards.lifecycle import Advance
from agentdesk.errors import Refused
from agentdesk.git.repository import is_ancestor, ref_tips, resolve
from agentdesk.git.run import git, try_git
from agentdesk.git.snapshot import nested_repositories, snapshot_tree
from agentdesk.git.worktrees import git_dir_of
from agentdesk.project import Project


class ChangeSpan(Struct, frozen=True):
    """A change, from one commit or tree to another."""

    before: str
    after: str


def change_of(project: Project, card: Card) -> ChangeSpan:
    """The card's work, uncommitted and untracked files included. Of a landed card, it is what landed."""
    path = Path(card.path)
    if card.state in LANDED and card.landed_tip:
        landings = landings_of(project, card)
        if len(landings) == 1:
            return landings[0]
        # Other cards may have landed in between, so no span of the trunk holds this one alone.
        return ChangeSpan(_fork_before_landing(project, card, card.landed_tip), card.landed_tip)
    if git_dir_of(path) and (head := resolve(path, "HEAD")):
        # During a merge the files already hold the trunk's side, which is not the card's change.
        fork = fork_of(project, card, resolve(path, "MERGE_HEAD") or head)
        return ChangeSpan(fork, snapshot_tree(path, without=nested_repositories(path)))
    names = filter(None, [f"refs/heads/{card.branch}", card.kept_ref])
    if not (tip := next(filter(None, (resolve(project.main_tree, name) for name in names)), None)):
        raise Refused(f"the worktree and the branch of {card.id} are gone", f"See: agentdesk show {card.id}")
    return ChangeSpan(fork_of(project, card, tip), tip)


def fork_of(project: Project, card: Card, tip: str) -> str:
    """The commit that the changes up to `tip` are counted from."""
    trunks = ref_tips(project.main_tree, project.trunk_ref, project.remote_trunk_ref).values()
    return try_git(project.main_tree, "merge-base", tip, *trunks, *filter(None, [card.base])) or card.start or tip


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
    return [ChangeSpan(_fork_before_landing(project, card, tip), tip)] if tip else []


def commits_behind(project: Project, card: Card) -> int:
    """Count the commits of the remote's trunk, as last fetched, that the card lacks."""
    return int(
        try_git(project.main_tree, "rev-list", "--count", f"refs/heads/{card.branch}..{project.remote_trunk_ref}") or 0
    )


def _fork_before_landing(project: Project, card: Card, tip: str) -> str:
    """Find where `tip` left the trunk, as the trunk was before it took the card's work."""
    root = project.main_tree
    if (fork := fork_of(project, card, tip)) != tip:
        return fork
    earlier = [card.start] if card.start else []
    for ref, trunk in ref_tips(root, project.trunk_ref, project.remote_trunk_ref).items():
        holding = {tip, *git(root, "rev-list", "--ancestry-path", f"{tip}..{trunk}").split()}
        # A merge shows in the trunk's own line of commits. A fast-forward shows only in its reflog.
        line = git(root, "rev-list", "--first-parent", "--parents", f"{tip}..{trunk}").splitlines()
        merged_into = [parents[0] for commit, *parents in map(str.split, line) if commit in holding]
        logged = (try_git(root, "rev-list", "--walk-reflogs", ref) or "").split()
        for commits in (merged_into, logged):
            lacking = (each for each in commits if each not in holding and not is_ancestor(root, tip, each))
            earlier += islice(lacking, 1)
    return (try_git(root, "merge-base", tip, *earlier) if earlier else None) or tip
