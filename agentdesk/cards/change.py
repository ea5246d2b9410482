"""What a card changes, as two trees that git can compare."""

from pathlib import Path

from msgspec import Struct

from agentdesk.cards.card import LANDED, Card
from agentdesk.errors import Refused
from agentdesk.git.repository import ref_tips, resolve
from agentdesk.git.run import try_git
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
        return ChangeSpan(fork_before_landing(project, card, card.landed_tip), card.landed_tip)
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


def fork_before_landing(project: Project, card: Card, tip: str) -> str:
    """Where `tip` left the trunk as it was before it took the card's work."""
    root = project.main_tree
    if (fork := fork_of(project, card, tip)) != tip:
        return fork
    for trunk in ref_tips(root, project.trunk_ref, project.remote_trunk_ref).values():
        since = (try_git(root, "rev-list", "--first-parent", trunk, f"^{tip}") or "").split()
        # Down the trunk's own line, the first commit that lacks the tip is the one that it was merged into.
        holding = set((try_git(root, "rev-list", "--ancestry-path", f"{tip}..{trunk}") or "").split())
        merge = next((commit for commit in reversed(since) if commit in holding), None)
        if merge and (fork := try_git(root, "merge-base", f"{merge}^", tip) or tip) != tip:
            return fork
    return card.start or tip


def commits_behind(project: Project, card: Card) -> int:
    """Count the commits of the remote's trunk, as last fetched, that the card lacks."""
    return int(
        try_git(project.main_tree, "rev-list", "--count", f"refs/heads/{card.branch}..{project.remote_trunk_ref}") or 0
    )
