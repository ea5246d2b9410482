"""Waiting for a bench, and leaving it when another run must have it."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from agentdesk.fastpath.result_key import digest
from agentdesk.gates.run import Run
from agentdesk.gates.scheduling.priority import giving_way, is_spent, likely_end, line, living_runs, next_in_line
from agentdesk.journal.events import Event, now
from agentdesk.journal.store import Journal
from agentdesk.processes.locks import try_hold

_POLL_SECONDS = 0.1


class Preempted(Exception):
    """The run must leave its bench or the line, with no verdict."""


@contextlib.contextmanager
def take_bench(journal: Journal, run: Run, parallel: int) -> Iterator[int]:
    """Wait for this run's turn, and hold its gate's `lock` and a bench. Gives the bench's number."""
    locks = journal.folder / "locks"
    while Path(run.folder).exists():
        runs = living_runs(journal)
        run = _itself(run, runs)
        if run.is_unwanted or is_spent(run, runs, parallel):
            raise Preempted
        with contextlib.ExitStack() as held:

            def take(name: str) -> bool:
                return bool((lock := try_hold(locks / name)) and held.enter_context(lock))

            if next_in_line(runs) == run and (not run.lock_name or take(f"gate-{digest(run.lock_name.encode())}")):
                # Lowest first, so that as few benches as possible need to be warm.
                for number in range(1, parallel + 1):
                    if take(f"bench-{number}"):
                        yield number
                        return
        if (place := line(runs).index(run) + 1) != run.place:
            journal.change(Event.GATE_PLACED, run, place=place, likely_end=likely_end(run, runs, parallel, now()))
        time.sleep(_POLL_SECONDS)
    raise SystemExit("the repository is gone")


def give_way_if_due(journal: Journal, run: Run, parallel: int) -> None:
    runs = living_runs(journal)
    if (run := _itself(run, runs)).is_unwanted or is_spent(run, runs, parallel) or run in giving_way(runs, parallel):
        raise Preempted


def _itself(run: Run, runs: list[Run]) -> Run:
    """Return the run as the journal now has it, since other processes may hurry or supersede it."""
    if current := next((other for other in runs if other.folder == run.folder), None):
        return current
    raise SystemExit("the journal no longer has this run")
