"""Waivers and overrides: how the person lets one failing test, or one red tree, be pushed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal

from agentdesk.caller import PERSON
from agentdesk.cards.card import LIVE, Card
from agentdesk.errors import Refused, WrongUsage
from agentdesk.fastpath.result_key import digest
from agentdesk.gates.reports.cases import CaseOutcome
from agentdesk.gates.request import request
from agentdesk.gates.run import Run
from agentdesk.git.repository import tree_of
from agentdesk.journal.events import Event, Record
from agentdesk.project import Project
from agentdesk.verdict import Verdict


class Waiver(Record, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = "waiver"

    state: Literal["granted", "spent", "void"]
    test: str
    card: str
    failures: dict[str, int] = {}  # noqa: RUF012 (msgspec copies it)
    """By gate, how many cases with this id were failing. Two packages may each have a test of one name."""


class Override(Record, frozen=True, kw_only=True):
    """The person's permission to push one tree past the gates. Its id is the tree."""

    TYPE: ClassVar[str] = "override"

    state: Literal["granted", "ended"]
    reason: str


def waive(project: Project, test: str, card: Card, seen: Iterable[Run] = ()) -> Waiver:
    """Record a waiver for a test, under a card. `seen` are the runs that show which failure is meant."""
    return waive_all(project, [test], card, seen)[0]


def waive_all(project: Project, tests: Sequence[str], card: Card, seen: Iterable[Run]) -> list[Waiver]:
    project.caller.must_be_person("waive a test")
    if card.state not in LIVE:
        raise Refused(
            f"{card.id} is {card.state}, so it tracks nothing", 'Open a card for the fix: agentdesk new "TITLE"'
        )
    by_gate: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for run in seen:
        if run.complete:
            by_gate[run.gate] |= _failures(run) if run.failing else Counter()
    waivers = []
    with project.journal.transaction():
        for test in tests:
            id_, failures = digest(ascii((test, card.id)).encode()), {gate: by_gate[gate][test] for gate in by_gate}
            waiver = Waiver(id=id_, state="granted", test=test, card=card.id, failures=failures)
            waivers.append(project.journal.add(Event.WAIVER_GRANTED, waiver))
    return waivers


def waived_tests(project: Project) -> dict[str, str]:
    """Each test whose waiver counts now, and the open card that tracks it."""
    return {waiver.test: waiver.card for waiver in _in_force(project)}


def is_excused(project: Project, run: Run) -> bool:
    """Whether a run is green, or red in waived tests alone.

    A report that broke off may hide others, so it is not excused.
    """
    if run.verdict is not Verdict.FAIL:
        return run.verdict is Verdict.PASS
    if not run.complete or not run.failing or not (waivers := _in_force(project)):
        return False
    failures = _failures(run)
    covered = {each.test for each in waivers if failures[each.test] <= each.failures.get(run.gate, failures[each.test])}
    return covered >= set(run.failing)


def spend_waivers(project: Project, trunk: str) -> None:
    """End the waivers whose tests pass on the trunk, or they would let the next breakage out too."""
    if not (waivers := project.journal.find(Waiver, "granted")):
        return
    runs = [result.run for result in request(project, trunk, project.config.gates_for("push"), background=True)]
    passing = {case.id for run in runs for case in run.cases() if case.outcome is CaseOutcome.PASSED}
    passing.difference_update(*(run.failing for run in runs))
    with project.journal.transaction():
        for waiver in (waiver for waiver in waivers if waiver.test in passing):
            project.journal.change(Event.WAIVER_SPENT, waiver, state="spent")


def grant_override(project: Project, commit: str, reason: str) -> Override:
    project.caller.must_be_person("override the gates")
    if not reason.strip():
        raise WrongUsage("an override needs a reason", "It goes in the journal.")
    override = Override(id=tree_of(project.main_tree, commit), state="granted", reason=reason)
    return project.journal.add(Event.OVERRIDE_GRANTED, override)


def override_for(project: Project, commit: str) -> Override | None:
    granted = project.journal.find(Override, "granted") if project.caller.actor == PERSON else []
    return next((override for override in granted if override.id == tree_of(project.main_tree, commit)), None)


def _in_force(project: Project) -> list[Waiver]:
    waivers = project.journal.find(Waiver, "granted")
    cards = {id_: project.journal.get(Card, id_) for id_ in {waiver.card for waiver in waivers}}
    return [waiver for waiver in waivers if (card := cards[waiver.card]) and card.state in LIVE]


def _failures(run: Run) -> Counter[str]:
    """Count each test's failures in a run. An old run's cases may have been pruned, and then each counts once."""
    return Counter(case.id for case in run.cases() if case.outcome is CaseOutcome.FAILED) or Counter(run.failing)
