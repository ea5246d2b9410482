"""Running a gate on a planted tree, and any gate against the clock."""

import time
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from agentdesk.config.schema import Config, Gate
from agentdesk.gates.request import Result, Watch, request, wait
from agentdesk.gates.run import Run
from agentdesk.journal.events import Event, now
from agentdesk.planting.commits import planted_commit
from agentdesk.planting.defects import Defect
from agentdesk.processes.tree import ProcessTree
from agentdesk.project import Project

# Under a name of its own, a planted run shares neither a key nor a usual duration with the gate.
PLANTED = "with a planted defect"
_SLACK_SECONDS = 15


def is_planted(run: Run) -> bool:
    """Whether the run was made to learn about the tests, so that its failing is no news."""
    return run.gate == PLANTED or run.is_traced


def run_planted(
    project: Project,
    config: Config,
    gate: Gate,
    commit: str,
    defects: Sequence[Defect],
    seconds: float,
    watch: Watch,
    usual_seconds: float,
) -> Run:
    planted = planted_commit(project.main_tree, commit, defects)
    # A defect can make a loop endless, and that one should not use up the others' time.
    gate = replace(gate, name=PLANTED, paths=(), timeout_seconds=3 * usual_seconds + _SLACK_SECONDS)
    [result] = request(project, planted, [gate], config=config, rerun=True)
    return wait_or_withdraw(project, result.run, watch, seconds)


def wait_or_withdraw(project: Project, run: Run, watch: Watch, seconds: float = float("inf")) -> Run:
    """A run outlives whoever waits on it. This one is ended when its time is up, or the wait is interrupted."""
    deadline = time.monotonic() + seconds

    def watch_the_clock(current: Run) -> None:
        watch(current)
        if time.monotonic() > deadline:
            _withdraw(project, current)

    try:
        return _wait(project, run, watch_the_clock)
    except BaseException:
        _wait(project, run, lambda current: _withdraw(project, current))
        raise


def wait_until(project: Project, run: Run, watch: Watch | None, deadline: datetime) -> Run:
    """Wait for a run, and end it at the deadline. If the wait is interrupted, it goes on for the next to find."""

    def watch_the_clock(current: Run) -> None:
        if watch:
            watch(current)
        if now() > deadline:
            _withdraw(project, current)

    return _wait(project, run, watch_the_clock)


def _wait(project: Project, run: Run, watch: Watch) -> Run:
    return wait(project, [Result(run, cached=False)], watch)[0].run


def _withdraw(project: Project, run: Run) -> None:
    if not run.is_unwanted:
        project.journal.change(Event.GATE_SUPERSEDED, run, superseded=True, background=True)
    # A supervisor heeds that in the line and in the gate, but lets a setup finish.
    if run.state == "running" and not run.started_at:
        ProcessTree(run.setup_mark, folder=run.folder).end()
