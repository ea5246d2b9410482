"""Gating new commits unasked while the desk is open, each worktree in its turn."""

import time
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from msgspec import Struct

from agentdesk.gates.request import parallel_runs, request
from agentdesk.gates.run import ACTIVE, Keys, Run
from agentdesk.journal.events import Event, now
from agentdesk.processes.locks import hold
from agentdesk.project import Project

_RECENT = timedelta(days=1)
_MEMO = "turns"


class Head(Struct, frozen=True):
    """The commit that a worktree is on."""

    worktree: Path
    commit: str
    tree: str
    committed_at: datetime


class RunningTree(Struct, frozen=True):
    """A tree whose gates are under way, however many those are."""

    worktree: Path | None
    tree: str


class LastGated(Struct, frozen=True):
    """When a worktree was last gated. A run that was cut short goes first next time, and is not cut short again."""

    served_at: float = 0
    is_owed: bool = False
    is_sheltered: bool = False


def dormant(heads: Collection[Head], main_tree: Path, opened_at: datetime) -> frozenset[Head]:
    """The worktrees' commits that opening the desk leaves ungated.

    Fifty forgotten worktrees are not worth fifty test runs.
    """
    return frozenset(head for head in heads if head.worktree != main_tree and opened_at - head.committed_at > _RECENT)


def whose_turn(
    due: Sequence[Head], flights: Collection[RunningTree], served_at: Mapping[str, float], limit: int
) -> list[Head]:
    """Choose the commits to gate next.

    It is one for each worktree and `limit` in all, so that a busy agent cannot keep the others waiting.
    """
    under_way, chosen = set(flights), []
    for head in sorted(due, key=lambda head: served_at.get(str(head.worktree), 0)):
        is_taken = any(head.worktree == flight.worktree or head.tree == flight.tree for flight in under_way)
        if len(under_way) < limit and not is_taken:
            under_way.add(RunningTree(head.worktree, head.tree))
            chosen.append(head)
    return chosen


def superseded(
    runs: Sequence[Run], wanted: Collection[str], turns: Mapping[str, LastGated], moment: datetime
) -> list[Run]:
    """Background runs whose key no worktree wants any more. One that is half done is worth finishing."""

    def is_half_done(run: Run) -> bool:
        seconds = (moment - run.started_at).total_seconds() if run.started_at else 0
        return run.usual_seconds is not None and seconds > run.usual_seconds / 2

    exposed = {path for path, turn in turns.items() if not turn.is_sheltered}
    ours = (run for run in runs if run.background and run.worktree in exposed)
    return [run for run in ours if run.id not in wanted and not run.superseded and not is_half_done(run)]


def take_turns(project: Project, heads: Sequence[Head]) -> None:
    """Request the gates that have never run on these commits. One that was BLOCKED has run."""
    config, journal = project.lenient_config, project.journal
    if not project.setup or not (gates := config.gates_for("commit")):
        return
    keys = Keys(project, config.worktree)
    # Held from reading to requesting, so that a second desk sees what the first has started.
    with hold(project.lock("turns")):
        runs = journal.find(Run, *ACTIVE)
        turns = {
            path: turn
            for path, turn in (journal.memo(_MEMO, dict[str, LastGated]) or {}).items()
            if Path(path).exists()
        }
        wanted = {keys.of(gate, head.tree) for head in heads for gate in gates}
        seen = {str(head.worktree) for head in heads}
        for run in superseded([run for run in runs if run.worktree in seen], wanted, turns, now()):
            turns[str(run.worktree)] = LastGated(is_owed=True)
            journal.remember(_MEMO, turns)
            journal.change(Event.GATE_SUPERSEDED, run, superseded=True)

        unrun = {head: [gate for gate in gates if not keys.last_run(gate, head.tree)] for head in heads}
        flights = {RunningTree(Path(run.worktree) if run.worktree else None, run.tree) for run in runs}
        served_at = {path: turn.served_at for path, turn in turns.items()}
        for head in whose_turn([head for head in heads if unrun[head]], flights, served_at, parallel_runs(config)):
            path = str(head.worktree)
            turns[path] = LastGated(time.time(), is_sheltered=turns.get(path, LastGated()).is_owed)
            journal.remember(_MEMO, turns)
            request(project, head.commit, unrun[head], worktree=head.worktree, background=True)
