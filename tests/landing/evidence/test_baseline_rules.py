"""The comparison with the trunk, case by case. test_baseline.py states it as one property."""

import pytest

from agentdesk.config.schema import Metric
from agentdesk.gates.judge import is_complete
from agentdesk.gates.reports.cases import Case, CaseOutcome, Incomplete
from agentdesk.landing.evidence.baseline import Side, compare
from agentdesk.verdict import Verdict

PASS, FAIL, BLOCKED = Verdict
REFUSED = [("test_regressed", "refuse")]


def cases(failed="", passed="", skipped=""):
    """A letter for each test."""
    told = {CaseOutcome.FAILED: failed, CaseOutcome.PASSED: passed, CaseOutcome.SKIPPED: skipped}
    return [Case(test, outcome) for outcome, tests in told.items() for test in tests]


def red(failed, passed="", skipped="", *, complete=True):
    return Side(FAIL, cases(failed, passed, skipped), complete)


def found(comparison):
    return [(finding.kind, finding.severity) for finding in comparison.findings]


@pytest.mark.parametrize(
    ("before", "after", "waived", "findings"),
    [
        (red("a"), red("a", "b"), "", []),
        (red("a", "b"), red("ab"), "", REFUSED),
        (red("a", "a"), red("aa"), "", REFUSED),
        (red("a", complete=False), red("a"), "", REFUSED),
        (Side(FAIL, cases("a")), red("a"), "", REFUSED),
        (red("a"), red("a", complete=False), "", REFUSED),
        (red("a"), red("", "a"), "", REFUSED),
        (red("", "a"), red("a"), "", REFUSED),
        (Side(BLOCKED), red("a"), "", REFUSED),
        (Side(PASS), red("", "a"), "a", REFUSED),
        (Side(PASS), red("a"), "ab", []),
        (Side(PASS), red("ab"), "a", REFUSED),
        (red("a"), red("ab"), "b", []),
        (red("a"), red("abc"), "b", REFUSED),
        (red("a", "b"), red("ab"), "b", REFUSED),
        (red("a", skipped="b"), red("ab"), "b", []),
        (red("a", "a"), red("aa"), "a", []),
    ],
)
def test_what_may_land_red(before, after, waived, findings):
    assert found(compare("unit", before, after, waived=set(waived))) == findings


def test_a_test_is_fixed_only_where_it_now_passes():
    comparison = compare("unit", red("abcde", "f"), red("adf", "bd", "c"))
    assert (comparison.broken, comparison.fixed, comparison.still_failing) == (("f",), ("b",), ("a", "d"))


def test_a_refusal_names_the_first_ten_tests_with_their_messages():
    after = Side(FAIL, [Case("a", CaseOutcome.FAILED, "2 != 3"), *cases("bcdefghijkl")], complete=True)
    lines = compare("unit", Side(PASS), after).findings[0].message.split("\n")
    assert lines[:3] == ["unit: 12 tests that the trunk does not fail:", "✗ a: 2 != 3", "✗ b"]
    assert lines[10:] == ["✗ j", "and 2 more"]


@pytest.mark.parametrize(
    ("better", "tolerance", "now", "is_worse"),
    [
        ("higher", 0, 0.8, False),
        ("higher", 0, 0.9, False),
        ("higher", 0, 0.7, True),
        ("higher", 0.1, 0.7, False),
        ("higher", 0.1, 0.69, True),
        ("lower", 0, 0.7, False),
        ("lower", 0, 0.9, True),
        ("lower", 0.1, 0.9, False),
        ("lower", 9, None, True),
    ],
)
def test_a_metric_may_not_worsen_past_its_tolerance_or_vanish(better, tolerance, now, is_worse):
    metrics = [Metric(name, "(.*)", better, tolerance) for name in ("new", "share")]
    after = Side(PASS, metrics={"new": 5} | ({"share": now} if now else {}))
    comparison = compare("unit", Side(PASS, metrics={"share": 0.8}), after, metrics)
    assert found(comparison) == [("metric_worse", "refuse")] * is_worse


def test_a_report_that_is_empty_or_broke_off_is_not_whole():
    assert not is_complete([], "pytest", [])
    assert not is_complete(Incomplete(cases("a"), "it bailed out"), "pytest", [])
    assert not is_complete(cases("a"), "pytest && ruff check", [])
    assert is_complete(cases(passed="a"), "pytest -x", [])


def test_a_failure_whose_id_only_shifted_is_not_new():
    assert compare("unit", red(["test 2"]), red(["test 3"], "a")).still_failing == ("test 3",)
    assert found(compare("unit", red(["test 2"]), red(["test 2", "test 3"]))) == REFUSED
