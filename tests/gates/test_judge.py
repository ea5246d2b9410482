import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.gates.judge import changed_outcome, judge
from agentdesk.gates.reports.cases import Case, CaseOutcome
from agentdesk.processes.supervise import CommandEnding
from agentdesk.verdict import Verdict, overall

PASS, FAIL, BLOCKED = Verdict
GREEN, RED, SKIPPED = Case("a", CaseOutcome.PASSED), Case("b", CaseOutcome.FAILED), Case("c", CaseOutcome.SKIPPED)
MISSING = "report.xml was not written"
CUT_SHORT = [CommandEnding("stalled"), CommandEnding("timed out"), CommandEnding("flooded its log")]


def exited(status):
    return CommandEnding("exited", status)


@pytest.mark.parametrize(
    ("ending", "cases", "unreadable", "verdict", "reusable"),
    [
        *((ending, [RED], None, BLOCKED, False) for ending in CUT_SHORT),
        *((exited(status), [RED], None, BLOCKED, False) for status in (126, 127, 129, 130, 137, 143)),
        (exited(0), [GREEN, RED], None, FAIL, True),
        (exited(1), [GREEN], None, FAIL, True),
        (exited(1), [SKIPPED], None, FAIL, True),
        (exited(139), [], None, FAIL, True),
        (exited(1), [], MISSING, FAIL, False),
        (exited(0), [], MISSING, BLOCKED, False),
        (exited(0), [SKIPPED], None, BLOCKED, False),
        (exited(0), [GREEN, SKIPPED], None, PASS, True),
        (exited(0), [], None, PASS, True),
    ],
)
def test_the_first_row_that_fits_decides(ending, cases, unreadable, verdict, reusable):
    judgement = judge(ending, cases, unreadable, None)
    assert (judgement.verdict, judgement.reusable) == (verdict, reusable)


@given(
    st.sampled_from(CUT_SHORT) | st.just(exited(0)) | st.integers(0, 255).map(exited),
    st.lists(st.sampled_from([GREEN, RED, SKIPPED])),
    st.booleans(),
)
def test_only_a_clean_exit_with_a_green_report_passes(ending, cases, is_declared):
    unreadable = MISSING if is_declared and not cases else None
    judgement = judge(ending, cases, unreadable, "4/9 assets")
    is_green = RED not in cases and (GREEN in cases or not (cases or is_declared))
    assert (judgement.verdict is PASS) == (ending.status == 0 and is_green)
    assert judgement.verdict is PASS or judgement.reason
    assert not (judgement.verdict is BLOCKED and judgement.reusable)


def test_fail_outranks_blocked_which_outranks_pass():
    assert [overall(verdicts) for verdicts in ([PASS, BLOCKED, FAIL], [PASS, BLOCKED], [PASS], [])] == [
        FAIL,
        BLOCKED,
        PASS,
        BLOCKED,
    ]


@pytest.mark.parametrize(
    ("before", "failed_before", "changed"),
    [(None, (), []), (PASS, (), ["b"]), (FAIL, ("a", "b", "c"), ["a"])],
)
def test_a_test_is_flaky_once_it_has_both_passed_and_failed(before, failed_before, changed):
    assert changed_outcome(before, failed_before, [GREEN, RED, SKIPPED]) == changed
