"""Comparing a gate on the merged tree with the same gate on the trunk, test by test. Pure rules."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from agentdesk.config.schema import Metric
from agentdesk.gates.reports.cases import Case, CaseOutcome, steady_id
from agentdesk.text import count, one_line
from agentdesk.verdict import Finding, Verdict

_TESTS_NAMED = 10
# Not after a colon, where Node's assert leaves a blank line before the values.
_PARAGRAPH_END = re.compile(r"(?<!:)\n\n")


class Side(Struct, frozen=True, dict=True):
    """One gate on one tree."""

    verdict: Verdict
    cases: Sequence[Case] = ()
    complete: bool = False
    metrics: Mapping[str, float] = {}
    reason: str | None = None

    @cached_property
    def failures(self) -> Counter[str]:
        """How often each test id failed. Several cases may share one."""
        return Counter(case.id for case in self.cases if case.outcome is CaseOutcome.FAILED)


class Comparison(Struct, frozen=True):
    broken: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    still_failing: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


def compare(
    gate: str, before: Side, after: Side, metrics: Sequence[Metric] = (), waived: Collection[str] = ()
) -> Comparison:
    """Compare one gate's two sides. `after` must be PASS or FAIL: what could not be checked is not compared."""
    was, now = before.failures, after.failures
    broken = tuple(test for test, times in now.items() if times > was.get(test, 0))
    if broken and was:
        # A failing test whose id only shifted is the same failure.
        more = Counter(map(steady_id, now.elements())) - Counter(map(steady_id, was.elements()))
        broken = tuple(test for test in broken if steady_id(test) in more)
    passing = {case.id for case in after.cases if case.outcome is CaseOutcome.PASSED} if was else set()
    if waived and broken:
        # A waiver is for a known failure. Breaking a test that the trunk has mended is a new one.
        waived = set(waived) - {case.id for case in before.cases if case.outcome is CaseOutcome.PASSED}.difference(was)
    findings = [
        *_regressions(gate, before, after, [t for t in broken if t not in waived], waived),
        *_worse(gate, before, after, metrics),
    ]
    if before.verdict is Verdict.BLOCKED and not findings:
        message = f"{gate} could not be checked on the trunk ({before.reason}), so a removed test would not show"
        findings.append(Finding("baseline_unknown", "ask", message))
    newly_failing = set(broken)
    return Comparison(
        broken,
        tuple(test for test in was if test in passing and test not in now),
        tuple(test for test in now if test not in newly_failing),
        tuple(findings),
    )


def _regressions(gate: str, before: Side, after: Side, broken: list[str], waived: Collection[str]) -> list[Finding]:
    if after.verdict is Verdict.PASS:
        return []
    failures = after.failures
    if after.complete and failures and failures.keys() <= set(waived):
        return []
    if before.verdict is not Verdict.PASS and not (before.complete and before.failures and after.complete and failures):
        # Two reds with no full list of tests may hide any number of new failures.
        message = (
            f"{gate} fails ({after.reason}). It does not pass on the trunk either, and without a whole report on "
            "both sides nothing shows that this card adds no failure. Only a green merge can land."
        )
    elif broken:
        message = f"{gate}: {count(len(broken), 'test')} that the trunk does not fail:{_listed(broken, after.cases)}"
    elif before.verdict is Verdict.PASS:
        message = f"{gate} passes on the trunk, and fails on the merged tree ({after.reason})"
    else:
        return []
    return [Finding("test_regressed", "refuse", message)]


def _listed(tests: list[str], cases: Sequence[Case]) -> str:
    named = tests[:_TESTS_NAMED]
    # What follows a message's first paragraph is a traceback, which the log has.
    messages = {case.id: _PARAGRAPH_END.split(case.message.strip())[0] for case in cases if case.id in named}
    lines = [": ".join(filter(None, [f"✗ {test}", one_line(messages.get(test, ""), 240)])) for test in named]
    more = [f"and {len(tests) - len(named)} more"] if len(tests) > len(named) else []
    return "".join(f"\n{line}" for line in [*lines, *more])


def _worse(gate: str, before: Side, after: Side, metrics: Sequence[Metric]) -> list[Finding]:
    findings = []
    for metric in metrics:
        was, now = before.metrics.get(metric.name), after.metrics.get(metric.name)
        if was is None:
            continue
        if now is None:
            findings.append(
                Finding("metric_worse", "refuse", f"{gate}: {metric.name} was {was:.10g}, and is no longer printed")
            )
        elif round(was - now if metric.better == "higher" else now - was, 9) > metric.tolerance:
            message = f"{gate}: {metric.name} went from {was:.10g} to {now:.10g}, and {metric.better} is better"
            findings.append(Finding("metric_worse", "refuse", message))
    return findings
