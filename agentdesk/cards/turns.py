"""A snapshot of a card's worktree after each turn of its agent, and putting the card back to one.

A snapshot is a commit laid out as `git stash` lays one out: its tree holds the files, its first parent is HEAD, and its
second holds the index, and names the other side of an unfinished merge. The refs are the only record.
"""

import os
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from agentdesk.cards.card import Card
from agentdesk.cards.change import ChangeSpan
from agentdesk.cards.keep import kept_folder, move_aside
from agentdesk.cards.provision import bring_submodules
from agentdesk.errors import Refused, WrongUsage
from agentdesk.git.changes import changed_files
from agentdesk.git.repository import current_branch, ref_tips, resolve, tree_of
from agentdesk.git.run import NO_HOOKS, GitFailed, git
from agentdesk.git.snapshot import commit_tree, nested_repositories, snapshot_tree, staged_tree
from agentdesk.git.worktrees import git_dir_of, unfinished_operation
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from agentdesk.text import one_line

_SUBMODULE = "160000"


class TurnSnapshot(Struct, frozen=True):
    number: int
    label: str
    at: datetime
    commit: str
    tree: str
    head: str


def turns_of(project: Project, card: Card) -> list[TurnSnapshot]:
    """The card's snapshots, oldest first."""
    columns = "%(refname:lstrip=-1)%00%(subject)%00%(committerdate:unix)%00%(objectname)%00%(tree)%00%(parent)"
    listing = git(project.main_tree, "for-each-ref", f"--format={columns}", _refs(card))
    turns = [
        TurnSnapshot(int(number), label, datetime.fromtimestamp(int(at), UTC), commit, tree, parents.split()[0])
        for number, label, at, commit, tree, parents in (row.split("\0") for row in listing.split("\n") if row)
    ]
    return sorted(turns, key=lambda turn: turn.number)


def find_turn(project: Project, card: Card, number: int) -> TurnSnapshot:
    if turn := next((turn for turn in turns_of(project, card) if turn.number == number), None):
        return turn
    raise WrongUsage(f"{card.id} has no turn {number}", f"List them with: agentdesk turns {card.id}")


def change_in_turn(project: Project, card: Card, number: int) -> ChangeSpan:
    """What changed between a snapshot and the one before it."""
    turn = find_turn(project, card, number)
    return ChangeSpan(resolve(project.main_tree, f"{_refs(card)}{number - 1}") or turn.head, turn.commit)


def keep_turn(project: Project, card: Card, label: str, *, if_changed: bool = False) -> TurnSnapshot | None:
    """Take a snapshot, and touch nothing in the worktree. With `if_changed`, not if the last one is just the same."""
    root, path = project.main_tree, Path(card.path)
    if not git_dir_of(path) or not (head := resolve(path, "HEAD")):
        return None
    files = snapshot_tree(path, without=nested_repositories(path))
    staged = staged_tree(path) or files
    merging = resolve(path, "MERGE_HEAD")
    with hold(project.lock(f"snapshots/{card.id}")):
        last = next(reversed(turns_of(project, card)), None)
        was = last and (last.head, last.tree, tree_of(root, f"{last.commit}^2"), resolve(root, f"{last.commit}^2^2"))
        if if_changed and was == (head, files, staged, merging):
            return last
        index = commit_tree(root, staged, [head, merging] if merging else [head], "Index")
        commit = commit_tree(root, files, [head, index], one_line(label, 100))
        number = last.number + 1 if last else 0
        git(root, *NO_HOOKS, "update-ref", f"{_refs(card)}{number}", commit)
    return find_turn(project, card, number)


def try_keep_turn(project: Project, card: Card, label: str, *, if_changed: bool = False) -> str | None:
    """Take a snapshot for an agent, whose work must go on without one. Returns what went wrong, if anything did."""
    try:
        keep_turn(project, card, label, if_changed=if_changed)
    except GitFailed as error:
        return f"No snapshot was taken: {error.message}"
    return None


def restore_turn(project: Project, card: Card, number: int) -> TurnSnapshot:
    """Make the card's branch, index and files what they were. Returns the snapshot that holds what was there before."""
    root, path, turn = project.main_tree, Path(card.path), find_turn(project, card, number)
    if not (git_dir := git_dir_of(path)):
        raise Refused(f"the worktree of {card.id} is gone", f"Its files at that turn are in {_refs(card)}{number}")
    if (operation := unfinished_operation(git_dir)) not in (None, "merge"):
        raise Refused(f"{card.id} is in the middle of a {operation}", f"Finish it or abort it, in {path}")
    if current_branch(path) != card.branch:
        raise Refused(f"the worktree of {card.id} has left its branch", f"Run there: git switch {card.branch}")
    saved = keep_turn(project, card, f"before going back to {number}", if_changed=True)
    assert saved
    _clear_the_way(project, card, saved, turn)
    # With every file in the index, git removes those that the turn did not have, and rewrites only what differs.
    git(path, *NO_HOOKS, "read-tree", "--reset", saved.tree)
    git(path, *NO_HOOKS, "update-index", "-q", "--refresh")
    git(path, *NO_HOOKS, "read-tree", "--reset", "-u", turn.tree)
    git(path, *NO_HOOKS, "update-ref", "-m", f"agentdesk: back to turn {number}", "HEAD", turn.head, saved.head)
    git(path, *NO_HOOKS, "read-tree", "--reset", f"{turn.commit}^2")
    git(path, *NO_HOOKS, "merge", "--quit")
    if merging := resolve(root, f"{turn.commit}^2^2"):
        (git_dir / "MERGE_HEAD").write_text(f"{merging}\n")
    bring_submodules(root, project.folder, project.worktrees_dir, path, setup=None, was=saved.head)
    return saved


def prune_turns(project: Project, card: Card) -> None:
    if refs := ref_tips(project.main_tree, _refs(card)):
        git(project.main_tree, *NO_HOOKS, "update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs))


def _clear_the_way(project: Project, card: Card, saved: TurnSnapshot, turn: TurnSnapshot) -> None:
    """Move aside what no snapshot holds, such as a file that is ignored by now, where the turn needs its place."""
    path, changes = Path(card.path), changed_files(project.main_tree, saved.tree, turn.tree, renames=False)
    leaving = {change.old_path for change in changes if not change.new_path}
    for name in (change.new_path for change in changes if not change.old_path and change.new_mode != _SUBMODULE):
        for place in (*reversed(Path(name).parents[:-1]), Path(name)):
            is_a_folder_above = place != Path(name) and (path / place).is_dir() and not (path / place).is_symlink()
            if os.path.lexists(path / place) and not is_a_folder_above and str(place) not in leaving:
                move_aside(path / place, kept_folder(project, card) / place)


def _refs(card: Card) -> str:
    return f"refs/agentdesk/turns/{card.id}/"
