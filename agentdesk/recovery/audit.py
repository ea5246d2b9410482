"""The audit: gate the trunk on a new bench, and compare that, test by test, with its warm verdict."""

import re
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta

from agentdesk.config.schema import Gate
from agentdesk.gates.bench.audited import Audit, dropped_at
from agentdesk.gates.bench.checkout import Bench
from agentdesk.gates.reports.cases import Case, CaseOutcome
from agentdesk.gates.request import Result, Watch, request, wait
from agentdesk.gates.run import ACTIVE, Keys, Run, cold_key
from agentdesk.git.repository import commit_of, tree_of
from agentdesk.guard.alarm import raise_alarm
from agentdesk.isolation.clones import discard_installs
from agentdesk.journal.events import Event, now
from agentdesk.processes.locks import hold, try_hold
from agentdesk.project import Project
from agentdesk.recovery.prune import prune_benches
from agentdesk.text import listed, one_line
from agentdesk.verdict import Verdict

INTERVAL = timedelta(days=1)
# Some runners put a file's absolute path in a test's id.
_BENCH_IN_PATH = re.compile(r"(?<=/benches/)\d+(-cold-\w+)?")
_BEST_FIRST = (CaseOutcome.PASSED, CaseOutcome.SKIPPED, CaseOutcome.FAILED)


def audit_now(project: Project, watch: Watch | None = None) -> Audit:
    """Audit every gate, and wait for the outcome."""
    commit, gates = commit_of(project.main_tree, project.trunk_ref), project.config.gate
    with hold(project.lock("audit")):
        wait(project, request(project, commit, gates), watch)
        audit, results = _start(project, commit, gates, background=False)
        wait(project, results, watch)
        return _conclude(project, audit)


def audit_if_due(project: Project) -> None:
    """Start the day's audit if no gate is running, or conclude one whose runs have ended. It waits on nothing."""
    config, journal = project.lenient_config, project.journal
    if not project.setup or not (lock := try_hold(project.lock("audit"))):
        return
    with lock:
        last = journal.get(Audit, "audit")
        if any(run.is_alive for run in journal.find(Run, *ACTIVE)):
            return
        if last and last.state == "running":
            _conclude(project, last)
        elif config.bench.audit and _is_due(project, last):
            commit, keys = commit_of(project.main_tree, project.trunk_ref), Keys(project, config.worktree)
            tree = tree_of(project.main_tree, commit)
            if gates := [gate for gate in config.gate if (run := keys.last_run(gate, tree)) and run.reusable]:
                _start(project, commit, gates, background=True)


def differing_tests(warm: Sequence[Case], cold: Sequence[Case]) -> dict[str, str]:
    """Each test whose outcome differs, or that only one run has, with how."""
    before, after = _outcomes(warm), _outcomes(cold)
    return {
        test: f"{before.get(test, 'absent')} warm, {after.get(test, 'absent')} new"
        for test in before | after
        if before.get(test) != after.get(test)
    }


def _outcomes(cases: Sequence[Case]) -> dict[str, CaseOutcome]:
    worst_last = sorted(cases, key=lambda case: _BEST_FIRST.index(case.outcome))
    return {_BENCH_IN_PATH.sub("N", case.id): case.outcome for case in worst_last}


def _is_due(project: Project, last: Audit | None) -> bool:
    """Whether a day has passed since the last audit or, before the first, since a bench was made."""
    paths = (path for path in project.worktrees_dir.glob("benches/*/") if not path.is_symlink())
    benches = (Bench(project.main_tree, project.folder, path) for path in paths)
    since = last.started_at.timestamp() if last else min((bench.made_at for bench in benches), default=time.time())
    return time.time() - since >= INTERVAL.total_seconds()


def _start(project: Project, commit: str, gates: Sequence[Gate], *, background: bool) -> tuple[Audit, list[Result]]:
    keys, tree = Keys(project, project.config.worktree), tree_of(project.main_tree, commit)
    results = request(project, commit, gates, rerun=True, background=background, cold=True)
    audit = Audit(
        state="running",
        started_at=now(),
        commit=commit,
        keys=tuple(keys.of(gate, tree) for gate in gates),
        dropped_at=dropped_at(project.journal),
    )
    return project.journal.add(Event.AUDIT_STARTED, audit), results


def _conclude(project: Project, audit: Audit) -> Audit:
    journal = project.journal
    differences: list[str] = []
    doubts: list[str] = []
    for key in audit.keys:
        warm, cold = journal.get(Run, key), journal.get(Run, cold_key(key))
        if not (warm and cold):
            doubts.append("one of its runs is no longer in the journal")
        elif unjudged := [run for run in (warm, cold) if run.verdict not in (Verdict.PASS, Verdict.FAIL)]:
            where = "new" if unjudged[0] is cold else "warm"
            doubts.append(f"{warm.gate} is BLOCKED on a {where} bench: {unjudged[0].reason or 'it was cut short'}")
        else:
            differences += _differences(warm, cold)
    if not differences:
        return journal.change(
            Event.AUDIT_FINISHED, audit, state="unchecked" if doubts else "agreed", remarks=tuple(doubts)
        )
    with journal.transaction():
        for run in journal.find(Run, "finished"):
            if run.reusable:
                journal.change(Event.VERDICT_DROPPED, run, state="withdrawn", reusable=False, settled=None)
        message = f"{'; '.join(differences)}. The warm benches and their verdicts were dropped"
        raise_alarm(journal, "bench_differs", message)
        audit = journal.change(
            Event.AUDIT_FINISHED, audit, state="differed", remarks=tuple(differences), dropped_at=time.time()
        )
    discard_installs(project.worktrees_dir)  # Also those of benches in use, which cannot be pruned yet.
    prune_benches(project)
    return audit


def _differences(warm: Run, cold: Run) -> Iterator[str]:
    """Say how a gate's two runs differ. A test that is known to be flaky says nothing of the bench."""
    tests = differing_tests(warm.cases(), cold.cases())
    steady = [f"{one_line(test, 80)} ({how})" for test, how in tests.items() if test not in warm.flaky_tests]
    which = f": {listed(steady, 3)}" if steady else ""
    if warm.verdict is not cold.verdict and (steady or not tests):
        yield f"{warm.gate} was {warm.verdict} on a warm bench and is {cold.verdict} on a new one{which}"
    elif steady:
        yield f"{warm.gate} has other results on a new bench than on a warm one{which}"
