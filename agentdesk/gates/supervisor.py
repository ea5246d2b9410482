"""The detached process that carries one run from its request to its verdict."""

import contextlib
import glob
import json
import math
import os
import sys
import traceback
from functools import partial
from pathlib import Path

import msgspec

from agentdesk.cards.provision import TEARDOWN_LIMITS, failure
from agentdesk.cards.slots import slot_environment
from agentdesk.errors import Blocked, DeskError
from agentdesk.gates.bench.audited import dropped_at
from agentdesk.gates.bench.cargo import own_target
from agentdesk.gates.bench.checkout import Bench, bench_slot
from agentdesk.gates.bench.prepare import prepare
from agentdesk.gates.collect.collector import Collector, listen, reporter_sources, runners_heard
from agentdesk.gates.collect.tracing import results_folder
from agentdesk.gates.coverage_files import coverage_path, keep_coverage_files
from agentdesk.gates.judge import Judgement, blocked, changed_outcome, is_complete, judge
from agentdesk.gates.launch import await_order
from agentdesk.gates.metrics import read_metrics
from agentdesk.gates.outside_causes import DiskWatch, lacking_path, read_output, review_red
from agentdesk.gates.products import keep_products
from agentdesk.gates.progress.first_failure import FailureWatch
from agentdesk.gates.progress.read import read_progress
from agentdesk.gates.progress.suspects import note_outcome
from agentdesk.gates.reports.cases import Case, Unreadable, counts, failing
from agentdesk.gates.reports.read import FORMATS, read_report, read_sources, report_path
from agentdesk.gates.request import Order
from agentdesk.gates.run import ACTIVE, Run
from agentdesk.gates.scheduling.acquire import Preempted, give_way_if_due, take_bench
from agentdesk.gates.scheduling.durations import note_seconds
from agentdesk.gates.scope import matches_nothing
from agentdesk.isolation.environment import Environment
from agentdesk.isolation.imports import Imports
from agentdesk.isolation.siblings import link_siblings, linked_siblings, named_siblings, siblings_digest
from agentdesk.journal.events import Event, now
from agentdesk.journal.store import Journal
from agentdesk.logs.tail import last_lines
from agentdesk.processes.detach import heed_signals
from agentdesk.processes.supervise import Limits, supervise
from agentdesk.processes.tree import ProcessTree
from agentdesk.text import listed, one_line
from agentdesk.verdict import Verdict


class Supervisor:
    def __init__(self, folder: Path, order: Order) -> None:
        self.folder = folder
        self.order = order
        self.gate = self.order.gate
        self.journal = Journal(folder.parent.parent, None)
        run = self.journal.get(Run, self.order.key)
        assert run, "a supervisor is started only for a journalled run"
        self.run = run
        self.main_tree = Path(self.order.main_tree)
        self.worktrees_dir = Path(self.order.benches).parent
        self.log = folder / "gate.log"
        self.setup_log = folder / "setup.log"
        self.report = report_path(self.gate.report, folder)
        self.results = results_folder(folder)
        self.cases: list[Case] = []
        self.metrics: dict[str, float] = {}
        self.hung: Judgement | None = None
        self.overran = False
        self.bench_made_at = math.inf

    def supervise(self) -> None:
        try:
            judgement = self._take_turns()
        except DeskError as error:
            judgement = blocked(". ".join(filter(None, [error.message, error.hint])))
        except OSError as error:
            judgement = blocked(str(error))
        except KeyboardInterrupt:
            judgement = blocked("stopped from outside")
        except Exception:
            traceback.print_exc()
            judgement = blocked(f"a bug in agentdesk; the traceback is in {self.folder / 'supervisor.log'}")
        if judgement:
            with self.journal.transaction():
                if self.bench_made_at < dropped_at(self.journal) and not self.order.cold:
                    judgement = blocked("an audit dropped its bench while it ran; run it again")
                self._record(judgement)

    def _take_turns(self) -> Judgement | None:
        """Wait for a bench and run the gate, again each time that it must give way. None if the run was withdrawn."""
        if self.gate.paths and matches_nothing(self.main_tree, self.run.tree, self.gate.paths):
            return blocked(f"its `paths` match no file in this tree: {listed(self.gate.paths)}")
        self._note(Event.GATE_QUEUED, state="queued")
        while self.run.state == "queued":
            try:
                with take_bench(self.journal, self.run, self.order.parallel) as number:
                    return self._use_bench(number)
            except Preempted:
                self._step_back()
        return None

    def _use_bench(self, number: int) -> Judgement:
        # A path of its own leaves behind even the caches that tools keep elsewhere, filed under a checkout's path.
        name = f"{number}-cold-{self.run.mark[-8:]}" if self.order.cold else str(number)
        self.setup_log.touch()
        self._note(Event.SETUP_STARTED, state="running", log=str(self.setup_log), place=None)
        bench = Bench(self.main_tree, self.journal.folder, Path(self.order.benches, name))
        tear_down = partial(self._tear_down, bench)
        try:
            judgement = self._judge_with_siblings(bench)
        finally:
            if self.order.cold:
                bench.remove(tear_down)
        if not self.order.cold:
            bench.release()
        self.bench_made_at = bench.made_at
        return judgement

    def _judge_with_siblings(self, bench: Bench) -> Judgement:
        """Run the gate, and run it again if it did not pass and names a sibling that the benches lacked."""
        linked = linked_siblings(self.worktrees_dir)
        judgement = self._judge(bench)
        if judgement.verdict is not Verdict.PASS:
            names = named_siblings(self.main_tree, bench.path, read_output(self.setup_log, self.log))
            link_siblings(self.main_tree, self.worktrees_dir, names)
            if linked_siblings(self.worktrees_dir) != linked:
                self._clear_output()
                judgement = self._judge(bench)
        # The key stands for the siblings as they were when the run was asked for.
        is_current = siblings_digest(self.worktrees_dir) == self.order.siblings
        return judgement if is_current else msgspec.structs.replace(judgement, reusable=False)

    def _judge(self, bench: Bench) -> Judgement:
        tear_down = partial(self._tear_down, bench)
        bench.acquire(self.run.setup_mark, self.run.commit, tear_down, made_after=dropped_at(self.journal))
        environment = self._environment(bench)
        try:
            prepare(bench, self.order, self.run, environment, tear_down)
        except Blocked as error:
            # A service that is down fails the setup too, and the probe names it better.
            if bench.path.is_dir() and (unmet := self._probe(bench, environment)):
                return unmet
            cause = lacking_path(read_output(self.setup_log), environment)
            return blocked(". ".join(filter(None, [error.message, cause or error.hint])))
        return self.hung or self._probe(bench, environment) or self._run_gate(bench, environment)

    def _environment(self, bench: Bench) -> Environment:
        added = slot_environment(bench_slot(bench.path.name)) | own_target(os.environ)
        return Environment(self.journal, self.main_tree, bench.path, added)

    def _clear_output(self) -> None:
        """Delete an earlier try's output, so that half a report is not read as part of the next."""
        self.report.unlink(missing_ok=True)
        self.log.write_bytes(b"")
        self.cases = []
        if self.run.first_failure:
            self._note(Event.TEST_FAILED, first_failure=None)

    def _step_back(self) -> None:
        self._clear_output()
        with self.journal.transaction():
            # Read again, since somebody may have begun to wait on it.
            run = self.journal.get(Run, self.run.id) or self.run
            if run.is_unwanted or run.early_for:
                self._note(Event.GATE_WITHDRAWN, state="withdrawn")
            else:
                self._note(Event.GATE_GAVE_WAY, state="queued", started_at=None, gave_way=run.gave_way + 1)

    @property
    def _patience(self) -> float:
        """How long a probe or a teardown may stay silent."""
        return min(self.gate.stall_seconds, TEARDOWN_LIMITS.stall_seconds)

    def _tear_down(self, bench: Bench) -> None:
        if command := self.order.worktree.teardown:
            limits = Limits(self._patience, TEARDOWN_LIMITS.timeout_seconds)
            ending = supervise(command, bench.path, self._environment(bench).for_command(), self.setup_log, limits)
            # On a broken bench a failure is to be expected. A hang may have left a service half stopped.
            if ending.how != "exited":
                self.hung = blocked(failure("the old bench's teardown", ending, self.setup_log))

    def _probe(self, bench: Bench, environment: Environment) -> Judgement | None:
        if not self.gate.requires:
            return None
        log = self.folder / "requires.log"
        limits = Limits(self._patience, TEARDOWN_LIMITS.stall_seconds)
        ending = supervise(self.gate.requires, bench.path, environment.for_command(), log, limits)
        if ending.succeeded:
            return None
        if not self.run.started_at:
            self.run = msgspec.structs.replace(self.run, log=str(log))
        return blocked(failure(f"requires `{self.gate.requires}`, which", ending, log))

    def _run_gate(self, bench: Bench, environment: Environment) -> Judgement:
        # A report that is there already, committed or made by the setup, is not this run's.
        for stale in self._report_files(bench):
            stale.unlink()
        is_collected = self.gate.report == "auto" or self.order.tracing
        collector = Collector(self.gate.run, bench.path, self.log) if is_collected else None
        files = {"AGENTDESK_REPORT": str(self.report), "AGENTDESK_COVERAGE": str(coverage_path(self.folder))}
        env = environment.for_command() | files
        if collector:
            env = collector.start(env, self.order.tracing)
        elif self.gate.report == "junit" and self.order.tells_early:
            env = listen(self.gate.run, env, self.results)
        imports, disk = Imports(environment.checkout, env), DiskWatch(bench.path, self.folder)
        limits = Limits(self.gate.stall_seconds, self.gate.timeout_seconds)
        tree = ProcessTree(self.run.mark, folder=self.run.folder)
        # Only now, so that a service which the setup started is not taken for the gate's.
        tree.adopt_orphans()
        bench.set_owner(self.run.mark)
        self._note(Event.GATE_STARTED, log=str(self.log), started_at=now())
        check = partial(self._check, disk, FailureWatch(partial(self._cases_so_far, bench, collector), self.log), bench)
        try:
            ending = supervise(self.gate.run, bench.path, env, self.log, limits, tree, check)
        finally:
            tree.end()
            tree.stop_adopting()
        if ending.status is not None and 0 <= ending.status < 128:
            bench.note_exit()

        self.overran = ending.status is None
        unreadable = self._read_report(bench, collector, ending.succeeded)
        self.metrics = read_metrics(self.log, self.gate.metric)
        judgement = judge(ending, self.cases, unreadable, self._last_step())
        output = "" if judgement.verdict is Verdict.PASS else read_output(self.report, self.log)
        fault = imports.fault(self.gate.run, missed_a_module="No module named" in output)
        if judgement.verdict is Verdict.BLOCKED and ending.status != 0:
            cause = lacking_path(output, environment) or environment.tools.vanished()
            return blocked(f"{judgement.reason}: {cause}") if cause and ending.status in (126, 127) else judgement
        if not bench.holds(self.run.commit):
            return blocked("the bench was removed, or its HEAD moved, so the gate may have judged another tree")
        if fault:
            return blocked(fault)
        if not self.order.tracing:
            keep_coverage_files(bench.path, self.folder)
        if self.gate.products:
            keep_products(self._files(bench, self.gate.products), bench.path, self.folder)
        if judgement.verdict is Verdict.FAIL:
            return self._probe(bench, environment) or review_red(judgement, self.cases, output, disk, environment)
        if missing := [metric.name for metric in self.gate.metric if metric.name not in self.metrics]:
            return blocked(f"its output has no figure for the metric {missing[0]}")
        return judgement

    def _check(self, disk: DiskWatch, failures: FailureWatch, bench: Bench) -> None:
        disk.look()
        give_way_if_due(self.journal, self.run, self.order.parallel)
        if self.order.tells_early and self.gate.report and not self.run.first_failure and (case := failures.look()):
            self._tell_of(case.id, case.message.replace(f"{bench.path}/", ""))

    def _tell_of(self, test: str, message: str) -> None:
        """Journal a failure before the verdict. That of an early run is only a suspicion against the gate's own."""
        with self.journal.transaction():
            told = self.journal.get(Run, self.run.early_for) if self.run.early_for else self.run
            if told and told.state in ACTIVE and not told.first_failure:
                # On a full disk the name is still news.
                with contextlib.suppress(OSError):
                    told.failure_file.write_text(message, errors="replace")
                if self.run.early_for:
                    self.journal.change(Event.TEST_SUSPECTED, told, suspect=test)
            self._note(Event.TEST_FAILED, first_failure=test)

    def _cases_so_far(self, bench: Bench, collector: Collector | None) -> list[Case]:
        if collector:
            return collector.read_so_far()
        return read_sources(reporter_sources(self.results)) or self._declared_cases(bench)

    def _declared_cases(self, bench: Bench) -> list[Case]:
        kind = str(self.gate.report)
        if self.gate.report_files:
            return read_report(kind, self._report_files(bench))
        return read_report(kind, [self.log if FORMATS[kind].printed and not self.report.exists() else self.report])

    def _report_files(self, bench: Bench) -> list[Path]:
        return self._files(bench, self.gate.report_files)

    def _files(self, bench: Bench, patterns: tuple[str, ...]) -> list[Path]:
        matches = {
            bench.path / name
            for pattern in patterns
            for name in glob.glob(pattern, root_dir=bench.path, recursive=True, include_hidden=True)
        }
        return sorted(path for path in matches if path.is_file() and path.resolve().is_relative_to(bench.path))

    def _read_report(self, bench: Bench, collector: Collector | None, succeeded: bool) -> str | None:
        """Read the report's cases, or return why that could not be done."""
        if not self.gate.report:
            return None
        try:
            if collector and self.gate.report == "auto":
                self.cases = collector.read(succeeded=succeeded)
            else:
                self.cases = self._declared_cases(bench)
        except Unreadable as fault:
            return str(fault)
        # The bench's path would fill the line, and invite an edit to the bench.
        root = f"{bench.path}/"
        self.cases[:] = [
            msgspec.structs.replace(case, message=case.message.replace(root, "")) if root in case.message else case
            for case in self.cases
        ]
        return None

    def _last_step(self) -> str | None:
        lines = last_lines(self.log, 2000)
        if progress := read_progress(lines):
            return progress.step
        return f'"{one_line(lines[-1], 80)}"' if lines else None

    def _record(self, judgement: Judgement) -> None:
        if self.cases:
            (self.folder / "cases.json").write_bytes(msgspec.json.encode(list(self.cases)))
        run, red = self.run, failing(self.cases)
        if run.is_traced and (self.overran or judgement.verdict is Verdict.FAIL):
            # A planted defect may well hang or break the runner, and that is its result.
            judgement = msgspec.structs.replace(judgement, reusable=True)
        settled = judgement.verdict if judgement.reusable else run.settled
        changed = changed_outcome(run.settled, run.settled_failing, self.cases, was_complete=run.settled_complete)
        seconds = round((now() - run.started_at).total_seconds(), 3) if run.started_at else None
        complete = is_complete(self.cases, self.gate.run, last_lines(self.log, 30))
        # A run that broke off says nothing of how long the suite takes.
        if seconds and judgement.reusable and (complete or judgement.verdict is Verdict.PASS):
            note_seconds(self.journal, run.gate, seconds)
        if run.early_for and red and not run.first_failure:
            self._tell_of(red[0], next(case.message for case in self.cases if case.id == red[0]))
        elif self.order.tells_early and self.cases and not run.early_for:
            note_outcome(self.journal, run, runners_heard(self.results), red)
        self._note(
            Event.GATE_FINISHED,
            state="finished",
            verdict=judgement.verdict,
            reason=judgement.reason,
            log=run.log,
            reusable=judgement.reusable,
            seconds=seconds,
            tests=counts(self.cases) if self.cases else None,
            failing=tuple(red),
            complete=complete,
            overran=self.overran,
            metrics=self.metrics,
            settled=settled,
            settled_failing=tuple(red) if judgement.reusable else run.settled_failing,
            settled_complete=complete if judgement.reusable else run.settled_complete,
            failures_in_a_row=run.failures_in_a_row + judgement.reusable if settled is Verdict.FAIL else 0,
            flaky=run.flaky or run.settled not in (None, settled),
            flaky_tests=tuple(dict.fromkeys((*run.flaky_tests, *changed))) if judgement.reusable else run.flaky_tests,
        )

    def _note(self, kind: Event, **changes: object) -> None:
        self.run = self.journal.change(kind, self.run, **changes)


def main() -> None:
    heed_signals()
    folder = Path(sys.argv[1])
    if order := await_order(folder):
        supervisor = Supervisor(folder, msgspec.convert(json.loads(order), Order))
        supervisor.supervise()
        supervisor.journal.close()
    os._exit(0)  # Tearing the interpreter down would take a core from whoever waited for the verdict.


if __name__ == "__main__":
    main()
