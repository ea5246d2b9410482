"""Putting the main tree back on the trunk. Whatever was in the way becomes a card.

It goes in journalled steps, so that it is safe to kill: first it only copies, and only then does
it change the main tree.
"""

from pathlib import Path
from typing import ClassVar, Literal

from msgspec import Struct

from agentdesk.cards.card import Card
from agentdesk.cards.make import add_worktree, choose_id, reap_half_made, set_up_card
from agentdesk.config import FILE_NAME
from agentdesk.errors import Blocked
from agentdesk.git.checkout import operation
from agentdesk.git.repository import current_branch, is_ancestor, resolve
from agentdesk.git.run import NO_HOOKS, git, try_git
from agentdesk.git.worktrees import branch_being_rebased, git_dir_of, list_worktrees
from agentdesk.guard import stray
from agentdesk.guard.alarm import Alarm, open_alarms
from agentdesk.guard.catch_up import catch_up
from agentdesk.guard.head.record import position
from agentdesk.guard.head.rules import OUR_REFLOG_PREFIX
from agentdesk.journal.events import Event, Record
from agentdesk.processes.locks import hold
from agentdesk.project import Project

_REFLOG = ("-m", f"{OUR_REFLOG_PREFIX}restore")


class Restore(Record, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = "restore"

    state: Literal["started", "saved", "put_back", "finished"]
    branch: str | None
    head: str
    trunk: str | None
    target: str
    card: str | None
    is_mirrored: bool
    """Whether the card gets the main tree's files and index, or only its commits."""
    kept_ref: str | None = None
    """Holds commits that were taken off the trunk and are not in the card."""
    kept_folder: str | None = None
    """Holds files that had to leave the main tree and have no place in the card."""


class Restored(Struct, frozen=True):
    restore: Restore | None
    card: Card | None = None


def restore(project: Project) -> Restored:
    project.caller.must_be_person("restore the main tree")
    project.must_be_set_up()
    journal = project.journal
    with hold(project.lock("landing")):
        if (lock := project.repository.main_git_dir / "index.lock").exists() or not catch_up(project):
            hint = f"Let it finish. If it has died, remove {lock}" if lock.exists() else "Let it finish."
            raise Blocked("git is at work in the main tree", hint)
        job = _next_job(project)
        if job and job.state == "started":
            job = _save(project, job)
        if job and job.state == "saved":
            job = _put_back(project, job)
        catch_up(project)
        with journal.transaction():
            for alarm in _alarms(project):
                journal.change(Event.ALARM_RESTORED, alarm, state="restored")
    if not job:
        return Restored(None)
    card = journal.get(Card, job.card) if job.card else None
    card = card and set_up_card(project.fresh(), card)
    return Restored(journal.change(Event.RESTORE_FINISHED, job, state="finished"), card)


def _alarms(project: Project) -> list[Alarm]:
    return [alarm for alarm in open_alarms(project.journal) if alarm.can_restore]


def _next_job(project: Project) -> Restore | None:
    """Return the restore that was killed, or begin a new one.

    A killed one is not resumed if that would drop commits made since.
    """
    at = position(project)
    killed = next((job for job in project.journal.find(Restore)[-1:] if job.state != "finished"), None)
    if not killed:
        return _begin(project, None)
    if killed.state == "saved" and {at.head, at.trunk} <= {killed.head, killed.trunk, killed.target, None}:
        return killed
    if killed.state == "put_back":
        return _begin(project, None) or killed
    return _begin(project, killed.card if killed.state == "started" and _is_refillable(project, killed) else None)


def _is_refillable(project: Project, killed: Restore) -> bool:
    with hold(project.lock("worktrees")):
        reap_half_made(project)
    card = project.journal.get(Card, killed.card or "")
    if not card or card.state == "abandoned":
        return True
    heads = {resolve(Path(card.path), "HEAD"), position(project).head or killed.target}
    return card.state == "open" and heads == {killed.head}


def _begin(project: Project, half_made_card: str | None) -> Restore | None:
    root, at = project.main_tree, position(project)
    target, is_busy = _target(project, at.trunk), operation.is_unfinished(root)
    if at.branch == project.trunk and at.head == target and not is_busy:
        return None
    must_have_the_trunk_free(project)
    head = at.head or target  # an orphan branch has no commit yet
    # An index that matches the trunk is no work: the branch was moved from under it.
    is_staged = stray.is_staged(root, at.head) and stray.is_staged(root, target)
    is_mirrored = is_busy or is_staged or stray.has_edits(root)
    card = None
    if is_mirrored or not is_ancestor(root, head, target):
        card = half_made_card or choose_id(project, f"restored {_stray_branch(project, at.branch) or ''}", None)
    job = Restore(
        id=f"r{project.journal.next_number(Restore)}",
        state="started",
        branch=at.branch,
        head=head,
        trunk=at.trunk,
        target=target,
        card=card,
        is_mirrored=is_mirrored,
    )
    return project.journal.add(Event.RESTORE_STARTED, job)


def must_have_the_trunk_free(project: Project) -> None:
    for worktree in list_worktrees(project.main_tree):
        git_dir = git_dir_of(worktree.path)
        is_another = git_dir not in (None, project.repository.main_git_dir)
        if is_another and project.trunk in (worktree.branch, git_dir and branch_being_rebased(git_dir)):
            raise Blocked(f"{project.trunk} is checked out in {worktree.path}", "Switch that to another branch.")


def _stray_branch(project: Project, branch: str | None) -> str | None:
    return branch if branch != project.trunk else None


def _target(project: Project, trunk: str | None) -> str:
    """Where the trunk stood before the first open alarm, though never behind what was pushed since."""
    root = project.main_tree
    moves = [alarm for alarm in _alarms(project) if alarm.trunk_before]
    # Undoing an agent's movement does not undo an earlier one of the person's own.
    moves = [alarm for alarm in moves if not alarm.is_calm] or moves
    before = resolve(root, f"{moves[0].trunk_before}^{{commit}}") if moves else None
    was_only_lost = all(alarm.kind in ("trunk_rewound", "left_trunk") for alarm in moves)
    if trunk and before and was_only_lost and is_ancestor(root, before, trunk):
        return trunk  # The person has mended it, and gone on.
    if not (target := before or trunk or resolve(root, project.remote_trunk_ref)):
        raise Blocked(
            f"there is no branch {project.trunk} to go back to", f"Make it with: git branch {project.trunk} COMMIT"
        )
    pushed = trunk and try_git(root, "merge-base", trunk, project.remote_trunk_ref)
    return pushed if pushed and is_ancestor(root, target, pushed) else target


def _save(project: Project, job: Restore) -> Restore:
    root, journal, kept_ref = project.main_tree, project.journal, None
    if job.trunk and not is_ancestor(root, job.trunk, job.target) and not is_ancestor(root, job.trunk, job.head):
        git(root, *NO_HOOKS, "update-ref", kept_ref := f"refs/agentdesk/restored/{job.id}", job.trunk)
    if job.card:
        card = journal.get(Card, job.card)
        if not card or card.state == "abandoned":
            title = f"Work restored from {_stray_branch(project, job.branch) or 'the main tree'}"
            card = add_worktree(project, title, job.card, job.head)
        if job.is_mirrored:
            stray.mirror(root, Path(card.path), _kept_folder(project, job), _staying(project, job))
            operation.copy(root, Path(card.path), card.branch)
    return journal.change(Event.RESTORE_SAVED, job, state="saved", kept_ref=kept_ref)


def _put_back(project: Project, job: Restore) -> Restore:
    root, kept = project.main_tree, _kept_folder(project, job)
    card = project.journal.get(Card, job.card) if job.card and job.is_mirrored else None
    # A card that was dropped after a kill no longer holds anything.
    copy = Path(card.path) if card and git_dir_of(Path(card.path)) else None
    stray.clear(root, job.target, copy, kept, _staying(project, job))
    if copy:
        stray.move_repositories(root, copy)
    if resolve(root, project.trunk_ref) != job.target:
        git(root, *NO_HOOKS, "update-ref", *_REFLOG, project.trunk_ref, job.target, job.trunk or "")
    if current_branch(root) != project.trunk:
        git(root, *NO_HOOKS, "symbolic-ref", *_REFLOG, "HEAD", project.trunk_ref)
    operation.forget(root)
    kept_folder = str(kept) if kept.exists() else None
    return project.journal.change(Event.RESTORE_PUT_BACK, job, state="put_back", kept_folder=kept_folder)


def _staying(project: Project, job: Restore) -> set[str]:
    return {FILE_NAME} if stray.config_stays(project.main_tree, job.head, job.target) else set()


def _kept_folder(project: Project, job: Restore) -> Path:
    return project.worktrees_dir / "kept" / f"restore-{job.id}"
