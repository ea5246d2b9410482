import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.gates.judge import is_complete
from agentdesk.gates.reports.cases import Case, CaseOutcome
from agentdesk.landing.evidence.baseline import Side, compare
from agentdesk.landing.trunk.red_trunk import first_bad
from agentdesk.verdict import Verdict

cases = st.lists(st.builds(Case, st.sampled_from("abcd"), st.sampled_from(CaseOutcome)), max_size=6)


@st.composite
def sides(draw, verdicts):
    verdict, told = draw(st.sampled_from(verdicts)), draw(cases)
    if verdict is Verdict.PASS:
        told = [case for case in told if case.outcome is not CaseOutcome.FAILED]
    return Side(verdict, told, bool(told) and draw(st.booleans()))


@given(sides(list(Verdict)), sides([Verdict.PASS, Verdict.FAIL]))
def test_red_is_admitted_only_where_it_provably_adds_no_failure(before, after):
    is_refused = any(finding.severity == "refuse" for finding in compare("unit", before, after).findings)

    proven = before.complete and after.complete and after.failures and after.failures <= before.failures
    assert is_refused == (after.verdict is Verdict.FAIL and not proven)


def test_a_baseline_that_could_not_be_checked_asks_even_about_green():
    (finding,) = compare("unit", Side(Verdict.BLOCKED, reason="stalled"), Side(Verdict.PASS)).findings
    assert (finding.kind, finding.severity) == ("baseline_unknown", "ask")


@pytest.mark.parametrize(("waived", "complete", "refused"), [("a", True, False), ("b", True, True), ("a", False, True)])
def test_a_waiver_excuses_its_own_test_in_a_whole_report(waived, complete, refused):
    after = Side(Verdict.FAIL, [Case("a", CaseOutcome.FAILED)], complete)
    assert bool(compare("unit", Side(Verdict.PASS), after, waived=[waived]).findings) == refused


@pytest.mark.parametrize(
    ("command", "log", "complete"),
    [
        ("pytest -q", [], True),
        ("pytest -xq", [], False),
        ("pytest --maxfail=2", [], False),
        ("make test", ["!!! stopping after 1 failures !!!"], False),
        ("mocha --bail", [], False),
        ("pytest && ruff check", [], False),
        ("cd api && pytest", [], True),
        ("cargo test", ["error: test failed, to rerun pass `--lib`"], False),
        ("cargo test --no-fail-fast", ["error: test failed, to rerun pass `--lib`"], True),
    ],
)
def test_a_runner_that_stops_early_gives_no_whole_report(command, log, complete):
    assert is_complete([Case("a", CaseOutcome.FAILED)], command, log) == complete


@given(st.integers(1, 128), st.integers(0, 127), st.sets(st.integers(0, 127)))
def test_bisecting_finds_the_culprit_in_few_runs(count, culprit, cached):
    runs = []

    def test(number):
        runs.append(number)
        return number <= culprit

    found = first_bad(count, lambda number: number <= culprit if number in cached else None, test)

    assert found == (culprit if culprit < count - 1 else None)
    assert len(runs) <= 14
    assert not cached.intersection(runs)


def test_a_regression_is_named_without_its_traceback():
    after = Side(Verdict.FAIL, [Case("a", CaseOutcome.FAILED, "2 != 1\nin totals\n\ndef test_a():")], True)
    (finding,) = compare("unit", Side(Verdict.PASS), after).findings
    assert finding.message.endswith("✗ a: 2 != 1 in totals")


def test_a_regression_keeps_the_values_that_its_message_announces():
    after = Side(Verdict.FAIL, [Case("a", CaseOutcome.FAILED, "Expected equal:\n\n2 !== 1\n\n    at a.js:1")], True)
    (finding,) = compare("unit", Side(Verdict.PASS), after).findings
    assert finding.message.endswith("✗ a: Expected equal: 2 !== 1")
