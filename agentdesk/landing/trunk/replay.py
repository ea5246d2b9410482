"""Moving work off the commits that the remote has withdrawn, and onto its trunk as it is now."""

from pathlib import Path

from agentdesk.cards.card import Card
from agentdesk.cards.lifecycle import move
from agentdesk.errors import Refused
from agentdesk.git.merge import Conflict, picked_tree
from agentdesk.git.repository import is_ancestor, tree_of
from agentdesk.git.run import GitFailed, git
from agentdesk.git.worktrees import git_dir_of
from agentdesk.guard.head.rules import OUR_REFLOG_PREFIX
from agentdesk.guard.push.withdrawn import commits_between, last_seen, withdrawn_in
from agentdesk.journal.events import Event
from agentdesk.landing.tip import tip_of
from agentdesk.landing.trunk.merge import author_and_message, commit_as_person
from agentdesk.project import Project
from agentdesk.text import listed

FOLLOW = f"{OUR_REFLOG_PREFIX}follow"


class Replay:
    """Copies commits onto `onto`, each only once, so that branches which shared work still share it."""

    def __init__(self, project: Project, onto: str) -> None:
        self._project, self._root, self._onto = project, project.main_tree, onto
        self._copies: dict[str, str] = {}

    def copy(self, tip: str, where: Path) -> str:
        """Return `tip` with its own work and no withdrawn commit. `where` is the place to resolve a conflict."""
        project = self._project
        if not (withdrawn := withdrawn_in(project, tip, self._onto)):
            return tip
        self._copies |= dict.fromkeys(withdrawn, self._onto)
        for commit in reversed(commits_between(project, [tip], [self._onto, *last_seen(project).withdrawn])):
            try:
                self._copies[commit] = self._copies.get(commit) or self._copy_one(commit, withdrawn)
            except Conflict as conflict:
                theirs = f"{project.remote}/{project.trunk}"
                raise Refused(
                    f"{commit[:8]} conflicts with the rewritten {theirs} in {listed(conflict.files)}",
                    f"To resolve it, run in {where}: git rebase --onto {theirs} {withdrawn[0][:12]}",
                ) from None
        return self._copies[tip]

    def move_card(self, card: Card) -> str | None:
        """Move a card's branch and worktree over. Returns the ref that keeps its old commits, if it moved."""
        project, path, tip = self._project, Path(card.path), tip_of(self._project, card)
        card = recall_if_stale(project, card, self._onto)
        if (new := self.copy(tip, path)) == tip:
            return None
        kept = move_branch(project, card.branch, tip, new, path if git_dir_of(path) else None)
        start, base = self.copy_of(card.start), None if card.base_is_trunk else self.copy_of(card.base)
        card = move(project, card, Event.CARD_FOLLOWED, start=start, base=base)
        if card.state == "claimed":
            move(project, card, Event.CARD_FOLLOWED, reason=None)  # The rewrite may be what held it.
        elif card.state == "merged":
            move(project, card, Event.CARD_FOLLOWED, landed_tip=self.copy_of(card.landed_tip))
        return kept

    def copy_of(self, commit: str | None) -> str | None:
        return self._copies.get(commit or "", commit)

    def _copy_one(self, commit: str, withdrawn: list[str]) -> str:
        root, onto = self._root, self._onto
        old_parents = git(root, "rev-parse", f"{commit}^@").split()
        parents = list(dict.fromkeys(self._copies.get(parent, parent) for parent in old_parents))
        if parents == old_parents:
            return commit
        # All that it adds to the withdrawn history, and not one parent's change: a merge's would hold that history.
        own = set(commits_between(self._project, [commit], []))
        tree = picked_tree(root, onto, commit, next(each for each in withdrawn if each in own))
        first, *others = parents
        others = [other for other in others if not is_ancestor(root, other, first)]
        if not others and tree == tree_of(root, first):
            return first
        author, message = author_and_message(root, commit)
        return commit_as_person(root, tree, [first, *others], message, author)


def recall_if_stale(project: Project, card: Card, trunk: str) -> Card:
    """Send a proposed card back if merging its branch would give the remote's `trunk` what that has dropped."""
    if card.state != "proposed" or not card.landed_as or not withdrawn_in(project, card.landed_as, trunk):
        return card
    reason = "its proposed branch has commits that the remote's trunk has dropped; land it again"
    return move(project, card, Event.CARD_SENT_BACK, reason=reason)


def move_branch(project: Project, branch: str, old: str, new: str, worktree: Path | None) -> str:
    """Move a branch, and the files of the worktree that is on it. Returns the ref that keeps the old commit."""
    root, kept = project.main_tree, f"refs/agentdesk/followed/{old[:12]}"
    git(root, "update-ref", kept, old)
    if not worktree:
        git(root, "update-ref", "-m", FOLLOW, f"refs/heads/{branch}", new, old)
        return kept
    try:
        git(worktree, "reset", "--quiet", "--keep", new, env={"GIT_REFLOG_ACTION": FOLLOW})
    except GitFailed as error:
        raise Refused(error.message, "Commit or stash that work, then try again.") from None
    return kept
