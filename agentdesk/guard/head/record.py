"""Journalling each movement of the main tree's HEAD and of the trunk, once."""

import time
from collections.abc import Callable

from msgspec import Struct

from agentdesk.cards.card import LANDED, Card
from agentdesk.git.reflog import Bookmark, ReflogEntry, read_since
from agentdesk.git.repository import current_branch, is_ancestor, resolve
from agentdesk.git.run import try_git
from agentdesk.git.worktrees import branch_being_rebased, rebase_folder
from agentdesk.guard.alarm import AlarmKind, open_alarms, raise_alarm
from agentdesk.guard.head.in_flight import is_in_flight
from agentdesk.guard.head.movements import Movement, Position, trace
from agentdesk.guard.head.movers import Mover, Note, attribute
from agentdesk.guard.head.rules import LostCommits, action, alarm_for, describe, is_calm
from agentdesk.journal.events import Event
from agentdesk.project import Project

OBSERVED = "head"
_NOTE_WAITS_SECONDS = 5


class HeadReading(Struct, frozen=True):
    trunk: str
    position: Position
    head_log: Bookmark
    trunk_log: Bookmark


def position(project: Project) -> Position:
    root = project.main_tree
    # As a rule HEAD is on the trunk, and one process then tells all three.
    listed = try_git(root, "for-each-ref", "--format=%(HEAD)%(refname) %(objectname)", project.trunk_ref) or ""
    name, _, tip = listed.partition(" ")
    if name == f"*{project.trunk_ref}":
        return Position(project.trunk, tip, tip)
    branch = current_branch(root) or branch_being_rebased(project.repository.main_git_dir)
    return Position(branch, resolve(root, "HEAD"), resolve(root, project.trunk_ref))


def last_seen_trunk(project: Project) -> str | None:
    last = project.journal.observed(OBSERVED, HeadReading)
    return last.position.trunk if last else None


def look_at_head(project: Project, notes: list[Note], has_more_notes: Callable[[], bool]) -> list[Note] | None:
    """Journal the movements since the last look.

    Returns the notes that must wait for the next look, or None if git is in the middle of a movement.
    """
    journal, started = project.journal, time.time()
    last = journal.observed(OBSERVED, HeadReading)
    last = last if last and last.trunk == project.trunk else None
    look, head_log, trunk_log = _read(project, last)
    movements = []
    if last and look != last:
        rebasing = rebase_folder(project.repository.main_git_dir) is not None
        # A command that ended while we were reading is caught by reading again.
        if is_in_flight(project) or _read(project, last)[0] != look or has_more_notes():
            return None
        if not last.position.head:
            # HEAD's log could not be read last time, and the trunk's told these already.
            head_log = [entry for entry in head_log if entry.mark not in last.trunk_log.marks]
        twinned = bool(look.trunk_log.marks)
        movements = trace(
            last.position, head_log, trunk_log, look.position, look.trunk, twinned=twinned, rebasing=rebasing
        )
    attributed, waiting = attribute(movements, notes)
    if look != last:
        losses = [_loss(project, movement) for movement, _ in attributed]
        with journal.transaction():
            for (movement, mover), loss in zip(attributed, losses, strict=True):
                _record(project, movement, mover, loss)
            journal.observe(OBSERVED, look)
    else:
        journal.observe(OBSERVED, look)  # It may have come from a memo.
    # An update is noted just before it happens, so a young note may still find its movement.
    return [note for note in waiting if note.kind == "update" and started - note.time < _NOTE_WAITS_SECONDS]


def _read(project: Project, last: HeadReading | None) -> tuple[HeadReading, list[ReflogEntry], list[ReflogEntry]]:
    root, now = project.main_tree, position(project)
    head_log, head_mark = read_since(root, "HEAD", last.head_log if last else Bookmark())
    trunk_log, trunk_mark = read_since(root, project.trunk_ref, last.trunk_log if last else Bookmark())
    return HeadReading(project.trunk, now, head_mark, trunk_mark), head_log, trunk_log


def _loss(project: Project, movement: Movement) -> LostCommits:
    root, before, after = project.main_tree, movement.before.trunk, movement.after.trunk
    if not before or before == after or (after and is_ancestor(root, before, after)):
        return "nothing"
    newest_pushed = try_git(root, "merge-base", before, project.remote_trunk_ref)
    # gc may have pruned a commit that was itself replaced before anyone looked.
    later = after and (resolve(root, f"{after}^{{commit}}") or project.trunk_ref)
    return "pushed" if newest_pushed and not (later and is_ancestor(root, newest_pushed, later)) else "unpushed"


def _record(project: Project, movement: Movement, mover: Mover, loss: LostCommits) -> None:
    before, after = movement.before, movement.after
    if (before.branch, before.head) == (after.branch, after.head):
        span = {"from": before.trunk, "to": after.trunk, "from_branch": project.trunk, "to_branch": project.trunk}
    else:
        span = {"from": before.head, "to": after.head, "from_branch": before.branch, "to_branch": after.branch}
    project.journal.note(
        Event.HEAD_MOVED,
        actor=mover.actor,
        card=mover.card,
        **span,
        reflog=action(movement),
        command=mover.command,
        pid=mover.pid,
        agent=mover.agent,
    )
    policy = project.lenient_config.guard.agents_on_main
    if kind := alarm_for(movement, mover, loss, project.trunk, policy):
        calm = is_calm(
            kind, movement, mover, loss, lost_a_landing=loss == "unpushed" and _lost_a_landing(project, movement)
        )
        _raise_or_update(project, kind, movement, describe(kind, movement, mover, project.trunk), calm=calm)


def _lost_a_landing(project: Project, movement: Movement) -> bool:
    lost = try_git(project.main_tree, "rev-list", f"{movement.after.trunk}..{movement.before.trunk}")
    landed = {card.landed_as or card.landed_tip for card in project.journal.find(Card, *LANDED)}
    return lost is None or not landed.isdisjoint(lost.split())


def _raise_or_update(project: Project, kind: AlarmKind, movement: Movement, message: str, *, calm: bool) -> None:
    """Raise an alarm, or update the open one of its kind.

    That one then tells of the latest movement, and remembers the trunk before the earliest.
    """
    journal, before = project.journal, movement.before.trunk
    trunk_before = before if before != movement.after.trunk else None
    # Calm ones are counted apart, so that the person's own movement never hides an agent's.
    already = {alarm.kind: alarm for alarm in open_alarms(journal) if alarm.is_calm == calm}
    if kind == "agent_on_main" and not trunk_before and "left_trunk" in already:
        return
    if alarm := already.get(kind):
        journal.change(Event.ALARM_UPDATED, alarm, message=message, trunk_before=alarm.trunk_before or trunk_before)
    else:
        raise_alarm(journal, kind, message, trunk_before=trunk_before, is_calm=calm)
