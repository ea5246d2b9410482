"""The line for a bench: who goes next, who gives way, and when each run is likely to end."""

import heapq
from collections.abc import Sequence
from datetime import datetime, timedelta

from agentdesk.gates.run import ACTIVE, Run
from agentdesk.journal.store import Journal

# A background run that has waited this long is no longer passed by agents' runs, which may never stop coming.
_HANDICAP = timedelta(minutes=15)


def living_runs(journal: Journal) -> list[Run]:
    return [run for run in journal.find(Run, *ACTIVE) if run.is_alive]


def line(runs: Sequence[Run]) -> list[Run]:
    """Sort the runs: what the person waits on, then what an agent waits on, then the rest."""
    waiting = (run for run in runs if run.state != "running")
    return sorted(waiting, key=lambda run: (not run.urgent, run.requested_at + _HANDICAP * run.background, run.id))


def next_in_line(runs: Sequence[Run]) -> Run | None:
    """The run that gets the next bench. One that waits for its gate's `lock` holds up nobody else."""
    taken = {run.lock_name for run in runs if run.state == "running" and run.lock_name}
    return next((run for run in line(runs) if run.lock_name not in taken), None)


def giving_way(runs: Sequence[Run], parallel: int) -> list[Run]:
    """The running gates that must stop and start again later, so that the person waits on none of them."""
    running = [run for run in runs if run.state == "running"]
    free, chosen = parallel - len(running), []
    for waiting in (run for run in line(runs) if run.urgent):
        holders = [run for run in running if waiting.lock_name and run.lock_name == waiting.lock_name]
        if free > 0 and not holders:
            free -= 1
        # A setup is never cut short: whoever took the bench over would have to repeat it.
        elif able := [run for run in holders or running if run.started_at and not run.urgent]:
            chosen.append(min(able, key=_cost_of_stopping))
            running.remove(chosen[-1])
        else:
            continue
        running.append(waiting)
    return chosen


def staying(runs: Sequence[Run]) -> list[Run]:
    """The runs that still need a bench: not those that are withdrawn, nor an early run with nothing left to tell."""
    wanted = [run for run in runs if not run.is_unwanted]
    unheard = {run.id for run in wanted if not run.first_failure}
    return [run for run in wanted if not run.early_for or run.early_for in unheard]


def is_spent(run: Run, runs: Sequence[Run], parallel: int) -> bool:
    """Whether this is an early run that has nothing left to tell, or whose bench another run could use."""
    return bool(run.early_for) and (run not in (needing := staying(runs)) or len(needing) > parallel)


def likely_end(run: Run, runs: Sequence[Run], parallel: int, moment: datetime) -> datetime | None:
    """Estimate when a waiting run will end, from how long each gate took before. None where one has never finished."""
    running = [other for other in runs if other.state == "running"]
    waiting = line(runs)
    ahead = waiting[: [other.id for other in waiting].index(run.id) + 1]
    if not all(other.usual_seconds for other in (*running, *ahead)):
        return None
    benches = [moment] * max(parallel - len(running), 0)
    locks: dict[str | None, datetime] = {}
    for other in (*running, *ahead):
        if other.state == "running":
            start = other.started_at or moment
        else:
            start = max(heapq.heappop(benches), locks.get(other.lock_name, moment))
        end = max(start + timedelta(seconds=other.usual_seconds or 0), moment)
        heapq.heappush(benches, end)
        if other.lock_name:
            locks[other.lock_name] = end
    return end


def _cost_of_stopping(run: Run) -> tuple[bool, int, float]:
    """A sort key for which run to stop.

    Background runs come first, but not the same one each time, and otherwise the one with least to lose.
    """
    return not run.background, run.gave_way, -(run.started_at or run.requested_at).timestamp()
