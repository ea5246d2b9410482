"""The gates that run tests, and further runs of them whose verdicts never count."""

import re
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.config.schema import Gate
from agentdesk.gates.collect.tracing import Tracing
from agentdesk.gates.request import Result, Watch, request, wait
from agentdesk.gates.run import Keys, Run
from agentdesk.git.repository import tree_of
from agentdesk.project import Project
from agentdesk.proof.change import CardChange
from agentdesk.syntax.paths import language_of
from agentdesk.text import duration
from agentdesk.verdict import Verdict

_SLACK_SECONDS = 15
# `PYTHONPATH=src pytest` would shut out the folder that leads that variable, which holds the tracer.
_SETS_PYTHONPATH = re.compile(r"(?<![\w$])PYTHONPATH=")


class ComparedGate(Struct, frozen=True, eq=False):
    """A gate that the change bears on, with its runs on either side of it."""

    gate: Gate
    before: Run | None
    after: Run


class Experiments:
    """Runs that measure. Each has a key of its own, so a later call finds it under way or finished."""

    def __init__(self, project: Project, change: CardChange, gates: Sequence[Gate], watch: Watch | None) -> None:
        self.project, self.watch, self._change = project, watch, change
        self.was_hindered = False
        """A run failed for a cause that may be gone next time."""
        keys, self.gates = Keys(project, project.config.worktree), list[ComparedGate]()
        trees = [tree_of(project.main_tree, commit) for commit in (change.base, change.merged)]
        for gate in gates:
            before, after = (keys.last_run(gate, tree) for tree in trees)
            # The same run serves both sides where the gate's `paths` leave the change out.
            if after and after != before:
                self.gates.append(ComparedGate(gate, before, after))

    @cached_property
    def suites(self) -> list[ComparedGate]:
        """The gates that name their tests. Where none has a `report`, they are run again to hear if they have any."""
        change = self._change
        if any(suite.gate.report for suite in self.gates) or not any(language_of(f.path) for f in change.files):
            return [suite for suite in self.gates if suite.after.tests]
        heard = []
        for suite in self.gates:
            suite = replace(suite, gate=replace(suite.gate, report="auto"))
            after = self.finish(self.start(suite, "listing the tests", change.merged, Tracing(), 3))
            if after.tests:
                before = change.tests and self.finish(self.start(suite, "listing the tests", change.base, Tracing(), 3))
                heard.append(ComparedGate(suite.gate, before or None, after))
        return heard

    def start(self, suite: ComparedGate, name: str, commit: str, tracing: Tracing, slowness: float) -> Result:
        """`slowness` is how many times the gate's own time it may take."""
        limit = min(slowness * (suite.after.seconds or 0) + _SLACK_SECONDS, suite.gate.timeout_seconds)
        return self.start_within(suite, name, commit, tracing, self.project.config.proof.timeout_seconds or limit)

    def start_within(self, suite: ComparedGate, name: str, commit: str, tracing: Tracing, seconds: float) -> Result:
        run = _SETS_PYTHONPATH.sub(r"\g<0>${PYTHONPATH%%:*}:", suite.gate.run)
        gate = replace(suite.gate, name=name, run=run, paths=(), metric=(), products=(), timeout_seconds=seconds)
        return request(self.project, commit, [gate], tracing=tracing)[0]

    def finish(self, result: Result) -> Run:
        run = wait(self.project, [result], self.watch)[0].run
        self.was_hindered |= run.verdict not in (Verdict.PASS, Verdict.FAIL) and not run.overran and not run.seconds
        return run


def why_no_result(run: Run) -> str:
    if run.overran:
        return f"the tests did not end within {duration(run.seconds or 0)}"
    return run.reason or "the run was withdrawn"
