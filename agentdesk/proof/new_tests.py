"""The first fact: how a card's new tests fare on the trunk's source."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from agentdesk.gates.collect.tracing import Tracing
from agentdesk.gates.reports.cases import Case, CaseOutcome, failing, homes_of
from agentdesk.gates.request import Result
from agentdesk.gates.run import Run
from agentdesk.git.snapshot import commit_tree, tree_with
from agentdesk.logs.tail import last_lines
from agentdesk.proof.change import CardChange
from agentdesk.proof.record import NewTest
from agentdesk.proof.suites import ComparedGate, Experiments, why_no_result
from agentdesk.syntax.paths import language_of
from agentdesk.verdict import Verdict

# What a runner or a compiler says when the tests name something that the source lacks.
_DOES_NOT_LOAD = re.compile(
    r"\b(?:Import|ModuleNotFound|Attribute|Syntax|Type)Error\b|Cannot find module|error TS\d|could not compile"
    r"|COMPILATION ERROR|Compilation failed|undefined reference|:\d+: (?:fatal )?error:"
)
# Such an id differs from run to run. Node's own reporters give one to each file that has no test.
_NAMES_A_BENCH = re.compile(r"/benches/\d+/")


class OnTrunk:
    """Making one starts its runs, so that they go on while the lines are measured."""

    def __init__(self, change: CardChange, experiments: Experiments) -> None:
        self._change, self._experiments = change, experiments
        self.unmeasured: list[str] = []
        self.has_failures = False
        """Some test fails on the trunk's source that did not fail there before, whether it is new or changed."""
        self._new: list[tuple[ComparedGate, list[str]]] = []
        suites = experiments.suites if change.tests else [suite for suite in experiments.gates if suite.after.tests]
        for suite in suites:
            if (ids := _new_ids(suite)) is None:
                self.unmeasured.append(f"{suite.gate.name} does not list all its tests on the trunk")
            elif ids:
                self._new.append((suite, ids))
        if change.tests and not suites:
            self.unmeasured.append("no gate reports its tests")
        self._runs = self._start() if self._new and change.tests and change.others else []

    def new_tests(self) -> list[NewTest] | None:
        if not self._new:
            return None if self.unmeasured else []
        ids = list(dict.fromkeys(id_ for _, ids in self._new for id_ in ids))
        if not self._change.others:  # The card's source is the trunk's.
            return [NewTest(id_, "passed") for id_ in ids]
        if not self._runs:
            self.unmeasured.append("they are not in test files, so cannot be run apart from the source")
        outcomes: dict[str, Literal["failed", "passed"]] = {}
        for (suite, new), result in zip(self._new, self._runs, strict=False):
            found = self._read(suite, new, self._experiments.finish(result))
            outcomes |= {id_: outcome for id_, outcome in found.items() if outcomes.get(id_) != "failed"}
        return [NewTest(id_, outcomes.get(id_)) for id_ in ids]

    def _start(self) -> list[Result]:
        change = self._change
        taken_out = [file.old_path for file in change.tests if file.old_path]
        put_in = [(file.new_mode, file.new_blob, file.new_path) for file in change.tests if file.new_path]
        tree = tree_with(change.root, change.base, taken_out, put_in)
        commit = commit_tree(change.root, tree, [change.base], "A card's tests on the trunk's source")
        # A changed fixture or conftest may add tests to any file.
        paths = [path for *_, path in put_in]
        are_tests = all(language_of(path) and not path.endswith("conftest.py") for path in paths)
        tracing = Tracing(only=paths if are_tests else None)
        return [self._experiments.start(suite, "without the source", commit, tracing, 3) for suite, _ in self._new]

    def _read(self, suite: ComparedGate, new: list[str], run: Run) -> dict[str, Literal["failed", "passed"]]:
        if run.verdict not in (Verdict.PASS, Verdict.FAIL):
            self.unmeasured.append(why_no_result(run))
            return {}
        did_not_load = not run.tests and any(map(_DOES_NOT_LOAD.search, last_lines(Path(run.log), 200)))
        known = {case.id for case in suite.after.cases()}
        found = dict.fromkeys(new, "failed") if did_not_load else outcomes_on_trunk(new, known, run.cases())
        self.has_failures |= did_not_load or not set(run.failing) <= {*suite.after.failing, *_failing(suite.before)}
        if len(found) < len(new):
            self.unmeasured.append("they were skipped there, or never reached")
        return found  # type: ignore[return-value]


def outcomes_on_trunk(
    new: Sequence[str], known: Collection[str], cases: Sequence[Case]
) -> dict[str, Literal["failed", "passed"]]:
    """The outcomes that `cases` show for the `new` tests. `known` has every test that the card has.

    A failure that is not among those stands for a file, class or package that did not load. It fails the tests whose
    ids begin with its own. Where ids do not name their file, it fails all that are missing.
    """
    red = set(failing(cases))
    green = {case.id for case in cases if case.outcome is CaseOutcome.PASSED}
    listed = {case.id for case in cases}
    groups = {re.sub(r"::setUp(?:Class|Module)$", "", id_) for id_ in red.difference(known)}
    is_unplaced = bool(groups) and all(groups.isdisjoint(homes_of(id_)) for id_ in known)
    outcomes: dict[str, Literal["failed", "passed"]] = {}
    for id_ in new:
        if id_ in red or (id_ not in listed and (is_unplaced or not groups.isdisjoint(homes_of(id_)))):
            outcomes[id_] = "failed"
        elif id_ in green:
            outcomes[id_] = "passed"
    return outcomes


def _new_ids(suite: ComparedGate) -> list[str] | None:
    """The tests that pass with the card, and that the trunk does not have. None if that cannot be told."""
    before = suite.before
    if not before or (before.tests and not before.complete and before.verdict is not Verdict.PASS):
        return None
    old = {case.id for case in before.cases()}.union(suite.after.failing)
    passed = (case.id for case in suite.after.cases() if case.outcome is CaseOutcome.PASSED)
    return [id_ for id_ in dict.fromkeys(passed) if id_ not in old and not _NAMES_A_BENCH.search(id_)]


def _failing(run: Run | None) -> tuple[str, ...]:
    return run.failing if run else ()
