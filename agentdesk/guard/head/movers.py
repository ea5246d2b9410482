"""Matching movements with the notes that hooks left, to tell who made each. Pure rules."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.caller import PERSON
from agentdesk.guard.head.movements import Movement, Position


class Mover(Struct, frozen=True, kw_only=True):
    """Who made a movement, as far as a hook saw."""

    actor: str | None = None
    agent: str | None = None
    card: str | None = None
    command: str | None = None
    pid: int | None = None

    @property
    def is_agent(self) -> bool:
        return self.actor not in (None, PERSON)


class Note(Mover, frozen=True, kw_only=True):
    """A note that a hook left, through `hook_notes.leave`."""

    kind: Literal["switch", "update", "push", "idle", "refusal"]
    time: float
    ref: str | None = None
    """For a switch, where HEAD then pointed. None when detached."""
    old: str | None = None
    """None where git did not say."""
    new: str | None = None
    """For an idle push, a commit to a line."""
    remote: str | None = None


def attribute(movements: Sequence[Movement], notes: Sequence[Note]) -> tuple[list[tuple[Movement, Mover]], list[Note]]:
    """Pair each movement with who made it. Also returns the notes that may yet tell of a later one."""
    waiting = [note for note in notes if note.kind in ("switch", "update")]
    attributed: list[tuple[Movement, Mover]] = []
    for whole in movements:
        for movement in _parts(whole, waiting):
            fitting = [note for note in waiting if _fits(note, movement)]
            attributed.append((movement, fitting[0] if fitting else Mover()))
            # One command can fire several hooks. Notes older than its own told of nothing that happened.
            newest = {note.kind: note.time for note in fitting if note.pid == fitting[0].pid}
            waiting = [note for note in waiting if note.time > newest.get(note.kind, 0)]
    return attributed, waiting


def _fits(note: Note, movement: Movement) -> bool:
    before, after = movement.before, movement.after
    place = after.branch and f"refs/heads/{after.branch}"
    if note.kind == "switch":
        if movement.how == "rebase":
            return note.old == before.head and not note.ref
        return (before.branch, before.head) != (after.branch, after.head) and (note.ref, note.new) == (
            place,
            after.head,
        )
    if note.ref != "HEAD":
        return before.trunk != after.trunk and note.new == after.trunk and note.old in (None, before.trunk)
    if note.new == f"ref:{place}":
        return before.branch != after.branch
    is_moved = before.head != after.head or (before.branch and not after.branch)
    return bool(is_moved) and note.new == after.head and note.old in (None, before.head)


def _parts(movement: Movement, notes: list[Note]) -> list[Movement]:
    """Split a movement into the commands that the notes show.

    Where reflogs are off or have expired, several commands look like one.
    """
    before, after = movement.before, movement.after
    updates = [note for note in notes if note.kind == "update" and note.ref != "HEAD"]
    if before.branch != after.branch or any(note.old == before.trunk and note.new == after.trunk for note in updates):
        return [movement]
    way = [before]
    for note in updates:
        if way[-1].trunk != after.trunk and note.old == way[-1].trunk:
            way.append(Position(after.branch, note.new if after.head == after.trunk else before.head, note.new))
    if len(way) == 1 or way[-1].trunk != after.trunk:
        return [movement]
    earlier = [Movement(start, end, "unlogged") for start, end in pairwise(way[:-1])]
    return [*earlier, replace(movement, before=way[-2])]
