"""Reading two reflogs, HEAD's and the trunk's, as one story of movements. Pure rules."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Literal

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from agentdesk.git.reflog import ReflogEntry
from agentdesk.guard.head.steps import HeadStep, steps

MovementKind = Literal["switch", "update", "rebase", "outside", "unlogged"]
Branch = str | None

_NOT_A_BRANCH = re.compile(r"HEAD|@|[0-9a-f]{7,64}|refs/.*|.*[~^:{ ].*")


class Position(Struct, frozen=True):
    branch: Branch
    """None when detached. During a rebase, the branch being rebased."""
    head: str | None
    trunk: str | None


class Movement(Struct, frozen=True):
    before: Position
    after: Position
    how: MovementKind
    """`outside`: the trunk moved with no word in HEAD's log. `unlogged`: no log shows it at all."""
    message: str = ""


def trace(
    start: Position,
    head_log: Sequence[ReflogEntry],
    trunk_log: Sequence[ReflogEntry],
    end: Position,
    trunk: str,
    *,
    twinned: bool = True,
    rebasing: bool = False,
) -> list[Movement]:
    """Return the unbroken chain of movements that leads from `start` to `end`.

    `twinned` is false where the trunk keeps no log, so that a missing twin means nothing.
    """
    story = _Story(start, trunk_log, trunk, twinned)
    head_steps = steps(head_log, trunk_log, trunk, away=start.branch != trunk, rebasing=rebasing)
    for step, later in zip(head_steps, _hindsight(head_steps, end, trunk), strict=True):
        story.read(step, later)
    # Git shows no log for a HEAD on a branch with no commit, so the trunk's entries then lack their twins.
    story.read_trunk(len(trunk_log), "outside" if end.head else "update")
    story.move("unlogged", None, branch=end.branch, head=end.head, trunk=end.trunk)
    return story.movements


class _Later(Struct, frozen=True):
    """What the steps after one step tell about it."""

    branch: Branch | UnsetType
    """Where HEAD next proves to be."""
    twin: int | None = None
    is_unnamed: bool = False


def _hindsight(head_steps: list[HeadStep], end: Position, trunk: str) -> list[_Later]:
    found, later = [], _Later(end.branch)
    for step in reversed(head_steps):
        found.append(later)
        twin = later.twin if step.twin is None else step.twin
        if step.kind in ("checkout", "rename"):
            later = _Later(step.left, twin)
        elif step.kind == "update":
            later = later if step.twin is None else _Later(trunk, twin)
        else:
            later = _Later(UNSET, twin, is_unnamed=step.kind == "unnamed")
    return found[::-1]


class _Story:
    def __init__(self, start: Position, trunk_log: Sequence[ReflogEntry], trunk: str, twinned: bool) -> None:
        self.at = start
        self.movements: list[Movement] = []
        self._trunk_log = trunk_log
        self._trunk_read = 0
        self._trunk = trunk
        self._twinned = twinned

    def move(self, how: MovementKind, entry: ReflogEntry | None, **changes: str | None) -> None:
        after = replace(self.at, **changes)
        if after != self.at:
            self.movements.append(Movement(self.at, after, how, entry.message if entry else ""))
            self.at = after

    def read_trunk(self, until: int, how: MovementKind = "outside") -> None:
        for entry in self._trunk_log[self._trunk_read : until]:
            head = entry.commit if self.at.branch == self._trunk else self.at.head
            self.move(how, entry, head=head, trunk=entry.commit)
            self._trunk_read += 1

    def read(self, step: HeadStep, later: _Later) -> None:
        self.read_trunk(self._trunk_entries_before(step, later))
        self._trunk_read += step.twin is not None
        commit = step.last.commit
        if step.kind in ("checkout", "rename"):
            self._prove_to_be_on(step.left)
        if step.kind == "rename":
            trunk = {step.left: None, step.named: commit}.get(self._trunk, self.at.trunk)
            self.move("switch", step.first, branch=step.named, head=commit, trunk=trunk)
        elif step.kind == "update":
            self._update(step, later)
        else:
            branch = self._branch_after(step, later)
            # A rebase that has returned to the trunk leaves it here, even if gc has expired the twin.
            carries_trunk = step.named if step.kind == "rebase" else not self._twinned
            trunk = commit if branch == self._trunk and carries_trunk else self.at.trunk
            how: MovementKind = "rebase" if step.kind == "rebase" else "switch"
            self.move(how, step.first, branch=branch, head=commit, trunk=trunk)

    def _update(self, step: HeadStep, later: _Later) -> None:
        commit = step.last.commit
        if step.twin is not None:
            self._prove_to_be_on(self._trunk)
        elif self._twinned and self.at.branch == self._trunk and commit != self.at.head:
            self._prove_to_be_on(None if later.branch is UNSET or later.branch == self._trunk else later.branch)
        self.move("update", step.first, head=commit, trunk=commit if self.at.branch == self._trunk else self.at.trunk)

    def _prove_to_be_on(self, branch: Branch) -> None:
        """Add an unlogged movement if HEAD is not yet on `branch`. Something then wrote HEAD and no reflog entry."""
        if branch != self.at.branch:
            self.move("unlogged", None, branch=branch, head=self.at.trunk if branch == self._trunk else self.at.head)

    def _trunk_entries_before(self, step: HeadStep, later: _Later) -> int:
        if step.twin is not None:
            return step.twin
        until = self._trunk_read
        # Times are whole seconds, so within one it takes the commit to tell the order.
        for place, entry in islice(enumerate(self._trunk_log), until, later.twin):
            if entry.time < step.last.time or (entry.commit == step.last.commit != self.at.trunk):
                until = place + 1
        return until

    def _branch_after(self, step: HeadStep, later: _Later) -> Branch:
        if step.kind == "rebase":
            return step.named or (self.at.branch if later.branch is UNSET else later.branch)
        if step.named:
            # "to main" is also what a detach at the trunk writes.
            is_detached = later.branch is None or (later.branch != step.named and _NOT_A_BRANCH.fullmatch(step.named))
            return None if is_detached else step.named
        if later.branch is not UNSET:
            return later.branch
        is_at_trunk = step.last.commit == self.at.trunk
        if self.at.branch != self._trunk:
            return self._trunk if is_at_trunk else None
        # Two in a row at one commit are taken for a trip there and back.
        return self._trunk if is_at_trunk and not later.is_unnamed else None
