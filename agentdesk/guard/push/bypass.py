"""Pushes that skipped the hook. Git logs each push on the remote-tracking ref, hook or no hook."""

from collections import Counter
from typing import ClassVar, Literal

from msgspec import Struct

from agentdesk.errors import DeskError
from agentdesk.gates.request import Result, request
from agentdesk.gates.run import Keys
from agentdesk.git.reflog import ReflogEntry, read_reflogs
from agentdesk.git.repository import is_ancestor, ref_tips, tree_of
from agentdesk.git.run import git
from agentdesk.guard.alarm import open_alarms, raise_alarm
from agentdesk.guard.head.movers import Note
from agentdesk.journal.events import Event, Record
from agentdesk.project import Project
from agentdesk.text import count
from agentdesk.verdict import Verdict, overall

OBSERVED = "pushes"
_TIPS = "remote tips"
_IDLE_SECONDS = 3
_PENDING = "The gates are running on it."


class Push(Record, frozen=True, kw_only=True):
    """The record of one push. Its id is the object pushed and the ref that it went to."""

    TYPE: ClassVar[str] = "push"

    state: Literal["allowed", "arrived", "bypassed"]
    commit: str
    ref: str
    remote: str | None
    by: str | None = None
    expected: int = 0
    """How many times the hook has allowed it and git has yet to log it. To push it once more is a bypass."""


class SeenPushes(Struct, frozen=True):
    """The marks of the pushes in each remote-tracking ref's log, and its tip."""

    marks: dict[str, list[int]]
    tips: dict[str, str] = {}
    """Kept as a memo, since every fetch changes them. Without them, each log is read again."""


class Pushes(Struct, frozen=True):
    before: SeenPushes | None
    now: SeenPushes
    new: list[tuple[str, ReflogEntry]]


def allow(project: Project, commit: str, ref: str, remote: str, actor: str | None) -> None:
    journal, id_ = project.journal, _id(commit, ref)
    with journal.transaction():
        expected = 1 + (earlier.expected if (earlier := journal.get(Push, id_)) else 0)
        push = Push(id=id_, state="allowed", commit=commit, ref=ref, remote=remote, by=actor, expected=expected)
        journal.add(Event.PUSH_ALLOWED, push)


def read_pushes(project: Project) -> Pushes:
    journal, tips = project.journal, ref_tips(project.main_tree, "refs/remotes")
    if before := journal.observed(OBSERVED, SeenPushes):
        before = SeenPushes(before.marks, journal.memo(_TIPS, dict[str, str]) or before.tips)
    known = before or SeenPushes({})
    # The trunk's is always read, since a push that was forced back leaves the tip as it was.
    moved = [ref for ref, tip in tips.items() if known.tips.get(ref) != tip or ref == project.remote_trunk_ref]
    logs = read_reflogs(project.main_tree, moved, "--basic-regexp", "--grep-reflog=update by push$")
    # `git remote rename` carries the logs over to new names.
    carried = [mark for ref, marks in known.marks.items() if ref not in tips for mark in marks]
    new = []
    for ref, entries in logs.items() if before else ():
        seen = Counter(known.marks.get(ref, carried))
        for entry in entries:
            seen[entry.mark] -= 1
            new += [(ref, entry)] if seen[entry.mark] < 0 else []
    marks = {ref: marks for ref, marks in known.marks.items() if ref in tips}
    marks |= {ref: [entry.mark for entry in entries] for ref, entries in logs.items()}
    return Pushes(before, SeenPushes(marks, tips), new)


def look_at_pushes(project: Project, pushes: Pushes, notes: list[Note]) -> None:
    journal = project.journal
    for note in notes:
        if note.kind == "push":
            allow(project, note.new or "", note.ref or "", note.remote or "", note.actor)
    if pushes.now == pushes.before:
        journal.observe(OBSERVED, SeenPushes(pushes.now.marks))  # It may have come from a memo.
    else:
        known = pushes.before.tips if pushes.before else {}
        remotes = git(project.main_tree, "remote").split()
        expected: list[Push] = []
        arrivals, others = [], []
        for tracking, entry in pushes.new:
            push = _push(tracking, entry.commit, remotes)
            allowed = journal.get(Push, push.id)
            if allowed and allowed.expected > expected.count(allowed):
                expected.append(allowed)
                arrivals.append(entry.time)
            else:
                others.append((push, entry, known.get(tracking)))
        bypasses = [
            (push, _describe(project, push, list(known.values())))
            for push, entry, tip_before in others
            if not _was_idle(project, entry, notes, arrivals, tip_before)
        ]
        # The scans are over, so nobody waits long for the journal.
        with journal.transaction():
            for allowed in expected:
                left = (journal.get(Push, allowed.id) or allowed).expected - 1
                journal.change(Event.PUSH_ARRIVED, allowed, state="arrived", expected=left)
            for push, message in bypasses:
                journal.add(Event.PUSH_BYPASSED, push)
                raise_alarm(journal, "push_bypassed", message, awaits_verdict_on=push.commit)
            journal.observe(OBSERVED, SeenPushes(pushes.now.marks))
            journal.remember(_TIPS, pushes.now.tips)
    _fill_in_verdicts(project)


def _id(commit: str, ref: str) -> str:
    return f"{commit} {ref!a}"


def _push(tracking: str, commit: str, remotes: list[str]) -> Push:
    name = tracking.removeprefix("refs/remotes/")
    # A remote's name may hold slashes.
    remote = next((remote for remote in remotes if name.startswith(f"{remote}/")), name.partition("/")[0])
    ref = f"refs/heads/{name.removeprefix(f'{remote}/')}"
    return Push(id=_id(commit, ref), state="bypassed", commit=commit, ref=ref, remote=remote)


def _was_idle(
    project: Project, entry: ReflogEntry, notes: list[Note], arrivals: list[int], tip_before: str | None
) -> bool:
    """Whether this logged push sent nothing for its ref.

    Git logs such a ref right after the hook or, if there was something else to send, along with that.
    """
    is_meant = any(
        0 <= entry.time - moment <= _IDLE_SECONDS
        for note in notes
        if note.kind == "idle" and entry.commit in (note.new or "").split()
        for moment in (int(note.time), *(time - 1 for time in arrivals if time > note.time))
    )
    # A rejected push looks idle to the hook too, and what follows that is often a forced one.
    return is_meant and (not tip_before or is_ancestor(project.main_tree, tip_before, entry.commit))


def _describe(project: Project, push: Push, known: list[str]) -> str:
    from agentdesk.guard.push.judge import scan_outgoing

    what = f"{push.commit[:8]} was pushed to {push.remote}/{push.ref.removeprefix('refs/heads/')} without the hook."
    try:
        kinds = Counter(finding.kind for finding in scan_outgoing(project, [push.commit], known))
    except DeskError as error:
        return f"{what} It could not be scanned: {error.message}. {_PENDING}"
    found = " and ".join(count(number, kind) for kind, number in kinds.items())
    return f"{what} The scan found {found} in it. {_PENDING}" if found else f"{what} {_PENDING}"


def _fill_in_verdicts(project: Project) -> None:
    for alarm in open_alarms(project.journal):
        if alarm.awaits_verdict_on and (verdict := _verdict_on(project, alarm.awaits_verdict_on)):
            message = alarm.message.replace(_PENDING, verdict)
            project.journal.change(Event.ALARM_UPDATED, alarm, message=message, awaits_verdict_on=None)


def _verdict_on(project: Project, commit: str) -> str | None:
    from agentdesk.gates.progress.describe import summary

    try:
        if not (gates := project.config.gates_for("push")):
            return "There are no gates to judge it."
        keys, tree = Keys(project, project.config.worktree), tree_of(project.main_tree, commit)
        runs = {gate: keys.last_run(gate, tree) for gate in gates}
        results = [Result(run, cached=True) for run in runs.values() if run]
        results += request(project, commit, [gate for gate in gates if not runs[gate]], background=True)
    except DeskError as error:
        return f"Its gates: {Verdict.BLOCKED} ({error.message})."
    if any(result.run.state != "finished" for result in results):
        return None
    details = "; ".join(f"{r.run.gate}: {summary(r.run)}" for r in results if r.verdict is not Verdict.PASS)
    return f"Its gates: {overall([result.verdict for result in results])}{f' ({details})' if details else ''}."
