"""The rule that turns what a run did into its verdict."""

import re

from msgspec import Struct

from agentdesk.gates.reports.cases import Case, CaseOutcome, Incomplete, failing
from agentdesk.processes.supervise import CommandEnding
from agentdesk.text import count
from agentdesk.verdict import Verdict

_NOT_THE_CODES_FAULT = {
    126: "its command cannot be run (exit 126)",
    127: "its command was not found (exit 127)",
    **{status: f"killed from outside (exit {status})" for status in (129, 130, 137, 143)},
}
_GOES_ON = re.compile(
    r"(AGENTDESK_REPORT|\b(pytest|jest|vitest|mocha|(npm|pnpm|yarn|bun|cargo|go|make) test)\b|--test\b)[^;\n]*&&"
)
_FAILS_FAST = re.compile(r"pytest.* -[qvsl]*x|--(maxfail|exitfirst|bail|fail-fast)\b|-failfast|stopping after \d+ fail")
_CARGO_FAILED = re.compile(r"error: test failed, to rerun pass")


class Judgement(Struct, frozen=True):
    verdict: Verdict
    reason: str | None = None
    reusable: bool = False


def blocked(reason: str) -> Judgement:
    return Judgement(Verdict.BLOCKED, reason)


def judge(ending: CommandEnding, cases: list[Case], unreadable: str | None, last_step: str | None) -> Judgement:
    """Decide a run's verdict.

    `unreadable` says why a declared report gave no cases. With no report declared, there are neither.
    """
    if ending.status is None:
        return blocked(f"{ending.how} at {last_step}" if last_step else f"{ending.how} before any output")
    if ending.status in _NOT_THE_CODES_FAULT:
        return blocked(_NOT_THE_CODES_FAULT[ending.status])
    if red := failing(cases):
        return Judgement(Verdict.FAIL, f"{count(len(red), 'test')} failed", reusable=True)
    if ending.status != 0:
        # With no report at all the runner may just be missing, and that is not a fact about the tree.
        detail = f"; {unreadable}" if unreadable else ""
        return Judgement(Verdict.FAIL, f"{ending}{detail}", reusable=not unreadable)
    if unreadable:
        return blocked(f"exited 0, but {unreadable}")
    if cases and all(case.outcome is CaseOutcome.SKIPPED for case in cases):
        return blocked("every test was skipped")
    return Judgement(Verdict.PASS, reusable=True)


def changed_outcome(
    before: Verdict | None, failed_before: tuple[str, ...], cases: list[Case], *, was_complete: bool = False
) -> list[str]:
    """The tests that passed on one run of a tree and failed on the other."""
    red = failing(cases)
    if before is Verdict.PASS:
        return red
    green = {case.id for case in cases if case.outcome is CaseOutcome.PASSED}.difference(red)
    # A run that broke off may never have reached the tests that fail now.
    known = set(failed_before)
    newly_red = [test for test in red if test not in known] if was_complete else []
    return [test for test in failed_before if test in green] + newly_red


def is_complete(cases: list[Case], command: str, last_lines: list[str]) -> bool:
    """Whether a red run ran all its tests.

    A runner that stops at its first failure writes a report that looks whole, and hides the later ones.

    So does `pytest && lint`, whose second half never runs while a test is red.
    """
    # Unless told to go on, Cargo stops at the first test program that fails. Doctests come last.
    cargo_stopped = any(map(_CARGO_FAILED.match, last_lines)) and "--no-fail-fast" not in command
    stopped_early = failing(cases) and (
        cargo_stopped or _GOES_ON.search(command) or any(map(_FAILS_FAST.search, [command, *last_lines]))
    )
    return bool(cases) and not isinstance(cases, Incomplete) and not stopped_early
