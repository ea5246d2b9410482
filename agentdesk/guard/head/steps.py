"""HEAD's reflog, cut into what each command wrote. Pure rules.

An entry does not name the branch that HEAD was on. But while HEAD is on the trunk, git writes each
movement to the trunk's log too, so an entry's twin there, or the lack of one, tells.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from agentdesk.git.reflog import ReflogEntry

_CHECKOUT = re.compile(r"checkout: moving from (\S+) to (.+)")
_RENAME = re.compile(r"Branch: renamed refs/heads/(\S+) to refs/heads/(\S+)")
_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# Up to the first ": " stands the command, which may hold a URL. After it may stand a commit's subject.
_COMMAND = r"(?:(?!: ).)*"
# The second form of each is git 2.38's, with `rebase --apply`.
_REBASE_START = re.compile(rf"{_COMMAND}\(start\): |(?:rebase|pull{_COMMAND}): checkout (\S+)$")
_REBASE_END = re.compile(
    rf"{_COMMAND}(?:\(finish\)|\(abort\)|finished): (?:returning to refs/heads/(\S+))?|rebase: updating HEAD$"
)
_REBASED_BRANCH = re.compile(rf"{_COMMAND}(?:\(finish\)|finished): refs/heads/\S+ onto ")
_TWINS_APART_SECONDS = 2


class HeadStep(Struct, frozen=True):
    kind: Literal["checkout", "rename", "rebase", "unnamed", "update"]
    """`unnamed` may have changed branch without saying so, as `symbolic-ref` does. `update` did not."""
    first: ReflogEntry
    last: ReflogEntry
    twin: int | None = None
    """Its place in the trunk's log."""
    left: str | None = None
    named: str | None = None
    """What was asked for: a branch or, in a checkout, any revision."""


def steps(
    head_log: Sequence[ReflogEntry], trunk_log: Sequence[ReflogEntry], trunk: str, *, away: bool, rebasing: bool
) -> list[HeadStep]:
    """Cut HEAD's reflog into one step for each command.

    `away` says that HEAD is off the trunk at the start of the log, and `rebasing` that a rebase is unfinished at its
    end.
    """
    found: list[HeadStep] = []
    # Backwards, since a rebase is known by its end: all since its start is part of it, even a reset or a commit.
    is_open = rebasing
    for entry, twin in reversed(list(zip(head_log, _twins(head_log, trunk_log, trunk, away), strict=True))):
        step = _step(entry, twin)
        if is_open and step.kind in ("update", "unnamed") and twin is None:
            rest = found.pop() if found else HeadStep("rebase", entry, entry)
            step = HeadStep("rebase", entry, rest.last, rest.twin, named=rest.named)
        found.append(step)
        is_open = step.kind == "rebase" and not _REBASE_START.match(entry.message)
    return found[::-1]


def _step(entry: ReflogEntry, twin: int | None) -> HeadStep:
    if match := _CHECKOUT.match(entry.message):
        return HeadStep(
            "checkout", entry, entry, left=None if _OBJECT_ID.fullmatch(match[1]) else match[1], named=match[2]
        )
    if match := _RENAME.match(entry.message):
        return HeadStep("rename", entry, entry, twin, left=match[1], named=match[2])
    if match := _REBASE_END.match(entry.message):
        return HeadStep("rebase", entry, entry, twin, named=match[1])
    if match := _REBASE_START.match(entry.message):
        return HeadStep("unnamed", entry, entry, named=match[1])
    # GIT_REFLOG_ACTION replaces a checkout's message with one of no form.
    return HeadStep("update" if twin is not None or ": " in entry.message else "unnamed", entry, entry, twin)


def _twins(
    head_log: Sequence[ReflogEntry], trunk_log: Sequence[ReflogEntry], trunk: str, is_away: bool
) -> list[int | None]:
    places = defaultdict(list)
    for place, entry in enumerate(trunk_log):
        places[_likeness(entry, trunk)].append(place)
    to_come = Counter(_likeness(entry, trunk) for entry in head_log)
    twins: list[int | None] = []
    taken = -1
    for entry in head_log:
        likeness = _likeness(entry, trunk)
        to_come[likeness] -= 1
        if match := _CHECKOUT.match(entry.message):
            is_away = match[2] != trunk
        near = (n for n in places[likeness] if abs(trunk_log[n].time - entry.time) <= _TWINS_APART_SECONDS)
        # The same merge, made on a branch and then on the trunk, writes the same entry twice.
        twin = None if is_away and to_come[likeness] else next((n for n in near if n > taken), None)
        taken = taken if twin is None else twin
        twins.append(twin)
    return twins


def _likeness(entry: ReflogEntry, trunk: str) -> tuple[str, str | None]:
    """The key by which an entry is matched with its twin in the other reflog.

    Twins have the same commit and message, except at the end of a rebase.
    """
    ended = _REBASE_END.match(entry.message)
    is_rebased = _REBASED_BRANCH.match(entry.message) or (ended and ended[1] == trunk)
    return entry.commit, None if is_rebased else entry.message
