"""Fast-forwarding the main tree to a proven commit, around the person's own files, and safe to kill."""

import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.cards.card import Card
from agentdesk.cards.drop import working_in
from agentdesk.cards.lifecycle import Advance, must_allow, try_move
from agentdesk.errors import Blocked, Refused
from agentdesk.git.changes import changed_files
from agentdesk.git.repository import current_branch, is_ancestor, resolve
from agentdesk.git.run import NO_HOOKS, GitFailed, fields, git
from agentdesk.guard.alarm import open_alarms
from agentdesk.guard.head.record import position
from agentdesk.guard.head.rules import OUR_REFLOG_PREFIX
from agentdesk.journal.events import Event
from agentdesk.project import Project
from agentdesk.text import one_line

_ORPHAN_SECONDS = 10
_SUBMODULE = "160000"


class _Change(Struct, frozen=True):
    path: str
    mode: str
    old: str | None
    new: str | None


class CardCommit(Struct, frozen=True):
    """The `commit` that puts a card's `tip` on top of `base`."""

    card: Card
    tip: str
    base: str
    commit: str


def advance(project: Project, old: str, new: str, cards: Sequence[CardCommit] = (), *, command: str = "push") -> bool:
    """Fast-forward the trunk from `old` to `new`, in one move however many `cards` that lands. The last is at `new`.

    False if it is no longer at `old`. The caller holds the landing lock.
    """
    root, at = project.main_tree, position(project)
    if at.trunk != old:
        return False
    if at.branch == project.trunk:
        _must_not_overwrite(root, old, new)
    step = _start(
        project, Advance(id="", state="started", old=old, new=new, card=None, tip=None, command=command), cards
    )
    if current_branch(root) != project.trunk:
        return _move_the_ref_alone(project, step)
    flags = ("--ff-only", "--quiet", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", "--no-squash")
    try:
        git(root, "-c", "maintenance.auto=false", "merge", *flags, new, env={"GIT_REFLOG_ACTION": _action(step)})
    except GitFailed:
        if not _has_begun(root, _changes(root, old, new)):
            _abandon(project)
            if resolve(root, "HEAD") != old:
                return False
        raise
    _finish(project, step)
    return True


def _start(project: Project, move: Advance, cards: Sequence[CardCommit]) -> Advance:
    """Record a step for each card, which is what `undo` goes by. Returns the last, which is the trunk's move."""
    steps = [
        replace(move, new=each.commit, card=each.card.id, tip=each.tip, base=each.base, is_on_the_way=each != cards[-1])
        for each in cards
    ]
    journal = project.journal
    with journal.transaction():
        for each in cards:
            must_allow(project, each.card, Event.CARD_MERGED)
        for step in steps or [move]:
            move = journal.add(Event.ADVANCE_STARTED, replace(step, id=f"{journal.next_number(Advance)}"))
    return move


def _abandon(project: Project) -> None:
    with project.journal.transaction():
        for step in project.journal.find(Advance, "started"):
            project.journal.change(Event.ADVANCE_ABANDONED, step, state="abandoned")


def _move_the_ref_alone(project: Project, step: Advance) -> bool:
    """Advance the trunk while the main tree is on a branch of the person's own, whose files stay as they are."""
    try:
        git(project.main_tree, *NO_HOOKS, "update-ref", "-m", _action(step), project.trunk_ref, step.new, step.old)
    except GitFailed:
        _abandon(project)
        if resolve(project.main_tree, project.trunk_ref) != step.old:
            return False
        raise
    _finish(project, step)
    return True


def must_have_room(project: Project, old: str, new: str) -> None:
    if current_branch(project.main_tree) == project.trunk:
        _must_not_overwrite(project.main_tree, old, new)


def _must_not_overwrite(root: Path, old: str, new: str) -> None:
    if in_the_way := _in_the_way(root, _changes(root, old, new)):
        raise Refused(
            f"landing would overwrite your own files in the main tree: {one_line(', '.join(in_the_way), 400)}",
            "Commit, stash or move them, then try again. The verdicts are kept.",
        )


def repair(project: Project) -> list[str]:
    """Finish or abandon a fast-forward that was killed. Returns remarks for the person."""
    root, remarks = project.main_tree, []
    for step in (step for step in project.journal.find(Advance, "started") if not step.is_on_the_way):
        _clear_locks(project)
        trunk, changes = resolve(root, project.trunk_ref), _changes(root, step.old, step.new)
        if trunk and is_ancestor(root, step.new, trunk):
            _finish(project, step)
        elif trunk == step.old and current_branch(root) == project.trunk and _has_begun(root, changes):
            saved = _complete(project, step, changes)
            _finish(project, step, saved)
            remarks.append("finished a fast-forward that had been cut short")
            remarks += [f"a file that had changed since then is saved as {path}" for path in saved]
        else:
            _abandon(project)
    return remarks


def _finish(project: Project, move: Advance, saved: tuple[str, ...] = ()) -> None:
    journal = project.journal
    with journal.transaction():
        for step in [*(step for step in journal.find(Advance, "started") if step.is_on_the_way), move]:
            journal.change(Event.ADVANCE_FINISHED, step, state="finished", saved=saved if step is move else ())
            if step.card and (card := journal.get(Card, step.card)):
                reason = "not pushed yet"
                try_move(project, card, Event.CARD_MERGED, reason=reason, landed_tip=step.tip, landed_as=step.new)
        # The trunk has been built on, so `restore` must not take it back to before the person's own rewind.
        for alarm in open_alarms(journal):
            if alarm.is_calm and alarm.trunk_before:
                journal.change(Event.ALARM_UPDATED, alarm, trunk_before=None)


def _action(step: Advance) -> str:
    return f"{OUR_REFLOG_PREFIX}land {step.card}" if step.card else f"{OUR_REFLOG_PREFIX}{step.command}"


def _changes(root: Path, old: str, new: str) -> list[_Change]:
    return [
        _Change(
            file.path, file.new_mode, file.old_blob if file.old_path else None, file.new_blob if file.new_path else None
        )
        for file in changed_files(root, old, new, renames=False)
    ]


def _in_the_way(root: Path, changes: list[_Change]) -> list[str]:
    """List the person's files that the fast-forward would overwrite.

    Those are edited files, and untracked or ignored ones where the new tree has a file.
    """
    if not changes:
        return []
    edited = {line[3:] for line in fields(git(root, "status", "--porcelain", "-z", "--no-renames", "-uno"))}
    leaving = {change.path for change in changes if not change.new}
    found = [change.path for change in changes if change.path in edited and change.mode != _SUBMODULE]
    for change in (change for change in changes if not change.old and change.mode != _SUBMODULE):
        target = root / change.path
        above = (root / folder for folder in Path(change.path).parents[:-1])
        below = target.rglob("*") if target.is_dir() and not target.is_symlink() else ()
        files = (path for path in (*above, target, *below) if path.is_symlink() or path.is_file())
        found += [name for path in files if (name := str(path.relative_to(root))) not in leaving]
    return list(dict.fromkeys(found))


def _on_disk(root: Path, path: str) -> str | None:
    file = root / path
    if file.is_symlink():
        return git(root, "hash-object", "--stdin", stdin=os.readlink(file))
    return git(root, "hash-object", "--", path) if file.is_file() else None


def _has_begun(root: Path, changes: list[_Change]) -> bool:
    """Whether git had begun to write the new files.

    It removes a file before it writes it anew, so a missing one counts.
    """
    files = (change for change in changes if change.mode != _SUBMODULE and change.old != change.new)
    return any((found := _on_disk(root, change.path)) != change.old and found in (change.new, None) for change in files)


def _complete(project: Project, step: Advance, changes: list[_Change]) -> tuple[str, ...]:
    root, saved = project.main_tree, []
    for change in sorted(changes, key=lambda change: change.new is not None):
        file, found = root / change.path, _on_disk(root, change.path)
        if found and found not in (change.old, change.new):
            copy = project.worktrees_dir / "kept" / f"advance-{step.id}-{found[:8]}" / change.path
            copy.parent.mkdir(parents=True, exist_ok=True)
            saved.append(str(shutil.copy2(file, copy, follow_symlinks=False)))
        if found:
            file.unlink()
        elif change.new and change.mode != _SUBMODULE and file.is_dir():
            for folder, _, _ in os.walk(file, topdown=False):
                os.rmdir(folder)
    entries = "".join(f"{c.mode} {c.new or '0' * len(step.new)}\t{c.path}\0" for c in changes)
    git(root, *NO_HOOKS, "update-index", "--replace", "-z", "--index-info", stdin=entries)
    arriving = "".join(f"{change.path}\0" for change in changes if change.new and change.mode != _SUBMODULE)
    git(root, *NO_HOOKS, "checkout-index", "-u", "-z", "--stdin", stdin=arriving)
    git(root, *NO_HOOKS, "update-ref", "-m", _action(step), project.trunk_ref, step.new, step.old)
    return tuple(saved)


def _clear_locks(project: Project) -> None:
    """Remove the lock files that a killed fast-forward left.

    The git that we started may have outlived us, so they are stale only once no git is at work here.
    """
    deadline = time.monotonic() + _ORPHAN_SECONDS
    while any(usage.name == "git" for usage in working_in(project.main_tree)):
        if time.monotonic() > deadline:
            raise Blocked("a landing was cut short, and git is still at work in the main tree", "Let it finish.")
        time.sleep(0.1)
    git_dir, common_dir = project.repository.main_git_dir, project.repository.common_dir
    for name in ("index", "HEAD", "ORIG_HEAD", "AUTO_MERGE"):
        (git_dir / f"{name}.lock").unlink(missing_ok=True)
    (common_dir / f"{project.trunk_ref}.lock").unlink(missing_ok=True)
