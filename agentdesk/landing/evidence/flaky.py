"""Telling a flaky test from a regression: a gate is run again before a card is blamed."""

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from agentdesk.cards.card import Card
from agentdesk.claims.tests import EXIT_STATUS
from agentdesk.gates.run import Run
from agentdesk.git.run import git
from agentdesk.project import Project
from agentdesk.text import listed
from agentdesk.verdict import Finding, Severity, Verdict

MOST_RUNS = 4
_TRUNK_COMMITS = 1000


def flaky_in(run: Run) -> tuple[str, ...]:
    """What has both passed and failed under the run's key. A gate that names no test counts as one."""
    return run.flaky_tests or ((EXIT_STATUS,) if run.flaky else ())


def name_of(gate: str, test: str) -> str:
    return gate if test == EXIT_STATUS else test


def flaky_on_trunk(project: Project, base: str, baseline: Run) -> set[str]:
    """The gate's tests that have both passed and failed on one tree of the trunk, and were not mended since."""
    runs = [run for run in project.journal.find(Run) if run.gate == baseline.gate and flaky_in(run)]
    if not runs:
        return set()
    flags = ("--first-parent", f"--max-count={_TRUNK_COMMITS}", "--no-commit-header", "--format=%T")
    # A gate with `paths` keeps its result under the first tree that had those files.
    trees = {baseline.tree, *git(project.main_tree, "rev-list", *flags, base).split()}
    done = project.journal.find(Card, "done")
    return {test for run in runs if run.tree in trees for test in still_flaky(run, done)}


def still_flaky(run: Run, done: Sequence[Card]) -> list[str]:
    """The run's flaky tests, but for those that a card was opened for after it, and has landed."""
    mended = {name for card in done if card.made_at > run.requested_at for name in card.wraps_up}
    return [test for test in flaky_in(run) if name_of(run.gate, test) not in mended]


def run_until_sure(
    run: Run, blamed: Callable[[Run], Sequence[str]], known: Collection[str], run_again: Callable[[], Run]
) -> Run:
    """Repeat a run while its failure may be chance, and return the last.

    `blamed` gives the tests for which a run would refuse the card. `known` are flaky on the trunk.
    """
    for _ in range(MOST_RUNS - 1):
        if not _may_be_chance(run, blamed(run), known):
            break
        run = run_again()
    if (tests := blamed(run)) and set(tests) <= set(flaky_in(run)):
        # The card is not at fault, but a red tree could not be pushed.
        names = listed([name_of(run.gate, test) for test in tests])
        reason = f"{names} is flaky: it has passed on this tree, but the last run of {MOST_RUNS} was red again"
        return replace(run, verdict=Verdict.BLOCKED, reason=reason)
    return run


def _may_be_chance(run: Run, tests: Sequence[str], known: Collection[str]) -> bool:
    # A run that wrote none of its report is not kept, so a later pass could not be told from a steady one.
    if not tests or not run.reusable:
        return False
    never_passed = set(tests).difference(flaky_in(run))
    return not never_passed or run.failures_in_a_row < (MOST_RUNS if never_passed.issubset(known) else 2)


def flaky_findings(run: Run, known: Collection[str]) -> list[Finding]:
    def finding(severity: Severity, tests: list[str], remark: str) -> list[Finding]:
        names = listed([name_of("it", test) for test in tests], 10)
        message = f"{run.gate}: {names} has both failed and passed on this same tree, {remark}"
        return [Finding("flaky", severity, message)] if tests else []

    tests = flaky_in(run)
    return [
        *finding("note", [test for test in tests if test in known], "as it has on the trunk"),
        *finding("ask", [test for test in tests if test not in known], "which was never seen on the trunk"),
    ]
