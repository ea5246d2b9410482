"""The third fact: whether the tests notice a small defect in a changed line that they run."""

import itertools
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta

from agentdesk.gates.collect.tracing import Tracing
from agentdesk.gates.run import Run
from agentdesk.journal.events import now
from agentdesk.planting.catches import is_caught
from agentdesk.planting.commits import content_of, planted_commit
from agentdesk.planting.defects import Defect, defect_for_each_line
from agentdesk.planting.runs import PLANTED, wait_until
from agentdesk.proof.change import CardChange
from agentdesk.proof.lines import Reach, tests_reaching
from agentdesk.proof.record import DefectsCaught
from agentdesk.proof.suites import ComparedGate, Experiments
from agentdesk.syntax.tree import NotRead, parse
from agentdesk.text import duration
from agentdesk.verdict import Verdict

MAX_DEFECTS = 20
_SLACK_SECONDS = 5
_UNJUDGED = {"overran": "kept the tests from ending", "unjudged": "ended the run before any test judged"}

_Selection = dict[ComparedGate, Sequence[str] | None]


class _OutOfTime(Exception):
    pass


class Planting:
    """One defect at a time, so that a bench stays free for the gates.

    The time spent is read from the runs, so a claim that is cut short and made again goes on where it was.
    """

    def __init__(self, change: CardChange, experiments: Experiments, reaches: Sequence[Reach], seconds: float) -> None:
        self._change, self._experiments, self._budget = change, experiments, seconds
        self._left = seconds
        self._controls: dict[ComparedGate, Run] = {}
        self._plan = list(itertools.islice(_in_turns([self._defects(reach) for reach in reaches]), MAX_DEFECTS + 1))
        self.unmeasured: list[str] = []

    def measure(self) -> DefectsCaught | None:
        if not self._plan:
            self.unmeasured.append("no small defect fits a changed line that runs")
            return None
        rulings: list[tuple[Defect, str]] = []
        try:
            for defect, selection in self._plan[:MAX_DEFECTS]:
                rulings.append((defect, self._try(defect, selection)))
        except _OutOfTime:
            self.unmeasured.append(f"the budget of {duration(self._budget)} ran out, with more to try")
        else:
            self.unmeasured += [f"only {MAX_DEFECTS} are tried"] if len(self._plan) > MAX_DEFECTS else []
        self.unmeasured += [f"{defect}, which {_UNJUDGED[ruling]}" for defect, ruling in rulings if ruling in _UNJUDGED]
        tally = Counter(ruling for _, ruling in rulings)
        survivors = sorted((d for d, ruling in rulings if ruling == "survived"), key=lambda d: (d.path, d.line))
        tried = tally["caught"] + len(survivors)
        return DefectsCaught(tried, tally["caught"], survivors) if tried else None

    def _defects(self, reach: Reach) -> Iterator[tuple[Defect, _Selection]]:
        source = reach.source
        # A statement counts as one line, however many it is written on.
        counted = {line: first for at, first in source.changed.items() for line in source.statements[at].own_lines}
        text, chance = content_of(self._change.root, source.file.new_blob), random.Random(source.file.new_blob)
        defects = defect_for_each_line(source.path, text, counted.keys() & source.changed_lines)
        chance.shuffle(defects)
        for defect in {counted[defect.line]: defect for defect in defects}.values():
            if (selection := tests_reaching(reach, defect.line)) and (source.unread or _parses(defect, text)):
                yield defect, selection

    def _try(self, defect: Defect, selection: _Selection) -> str:
        commit = planted_commit(self._change.root, self._change.merged, [defect])
        rulings = set()
        for suite, tests in selection.items():
            clean = self._control(suite)
            run = self._run(suite, commit, Tracing(only=tests, stops_early=not clean.failing, gives_way=True), clean)
            if is_caught(run, clean):
                return "caught"
            # A coverage threshold fails a run of a few tests, defect or none.
            is_as_before = run.tests and run.verdict in (Verdict.PASS, clean.verdict) and run.verdict != Verdict.BLOCKED
            is_as_before = is_as_before and set(run.failing) <= set(clean.failing)
            rulings.add("survived" if run.verdict is Verdict.PASS or is_as_before else _why_unjudged(run))
        return min(rulings - {"survived"}, default="survived")

    def _control(self, suite: ComparedGate) -> Run:
        """The chosen tests with no defect. One that needs others to run before it fails anyway, and catches nothing."""
        if suite not in self._controls:
            chosen = [selection[suite] for _, selection in self._plan if suite in selection]
            tests = sorted({test for each in chosen for test in each or ()})
            tracing = Tracing(only=tests, gives_way=True)
            self._controls[suite] = (
                self._run(suite, self._change.merged, tracing, suite.after) if tests else suite.after
            )
        return self._controls[suite]

    def _run(self, suite: ComparedGate, commit: str, tracing: Tracing, like: Run) -> Run:
        if self._left <= 0:
            raise _OutOfTime
        usual = (like if tracing.only else suite.after).seconds or 0
        # A defect can make a loop endless, and that one should not use up the others' time.
        limit = self._experiments.project.config.proof.timeout_seconds or 3 * usual + _SLACK_SECONDS
        run = self._experiments.start_within(suite, PLANTED, commit, tracing, limit).run
        deadline = run.requested_at + timedelta(seconds=self._left)
        run = wait_until(self._experiments.project, run, self._experiments.watch, deadline)
        if run.state == "withdrawn" or (not run.started_at and now() > deadline):
            raise _OutOfTime
        self._left -= ((run.started_at or now()) - run.requested_at).total_seconds() + (run.seconds or 0)
        return run


def _why_unjudged(run: Run) -> str:
    return "overran" if run.overran else "unjudged"


def _parses(defect: Defect, text: str) -> bool:
    lines = text.split("\n")
    lines[defect.line - 1] = defect.planted
    try:
        parse(defect.path, "\n".join(lines).encode(errors="replace").decode("utf-8-sig"))
    except NotRead:
        return False
    return True


def _in_turns(files: list[Iterator[tuple[Defect, _Selection]]]) -> Iterator[tuple[Defect, _Selection]]:
    """So that every file has a defect before any has two."""
    for turn in itertools.zip_longest(*files):
        yield from filter(None, turn)
