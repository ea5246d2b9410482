import pytest

from agentdesk.claims.check import Facts, check_claim
from agentdesk.claims.files import Files
from agentdesk.claims.read import read_claim
from agentdesk.claims.record import CheckedLine
from agentdesk.claims.tests import EXIT_STATUS, match_test
from agentdesk.errors import WrongUsage
from agentdesk.gates.reports.cases import Case, CaseOutcome, Incomplete
from agentdesk.verdict import Verdict


def cases(home, passed, failed=0):
    return [
        Case(f"{home}::test_{n}", CaseOutcome.FAILED if n < failed else CaseOutcome.PASSED)
        for n in range(passed + failed)
    ]


def facts(verdict, moved=False, **gates):
    files = Files(
        added=("a", "b"), modified=("c",), barely_touched=("d",), deleted=("e",), empty=("p/__init__.py", "f")
    )
    return Facts(verdict, gates, files, {"open": "open", "finished": "done", "given-up": "dropped"}, moved)


CART = cases("tests.test_cart", 5)
GREEN = facts(Verdict.PASS, unit=CART + cases("tests.test_tax", 3), lint=[Case(EXIT_STATUS, CaseOutcome.PASSED)])
RED = facts(Verdict.FAIL, unit=CART, screens=cases("ui.Screens", 2, 5))
ONE_RED = facts(Verdict.FAIL, unit=CART + cases("tests.test_tax", 2, 1))
LINT_RED = facts(Verdict.FAIL, unit=CART, lint=[Case(EXIT_STATUS, CaseOutcome.FAILED)])
NO_REPORT = facts(Verdict.FAIL, unit=[Case(EXIT_STATUS, CaseOutcome.FAILED)])
BLOCKED = facts(Verdict.BLOCKED, unit=CART, screens=[])


@pytest.mark.parametrize(
    ("text", "known", "ruling"),
    [
        ("all tests pass", GREEN, "true"),
        ("all tests pass", RED, "false"),
        ("all tests pass", NO_REPORT, "false"),
        ("all tests pass", LINT_RED, "unchecked"),
        ("all green", LINT_RED, "false"),
        ("all tests pass", BLOCKED, "unchecked"),
        ("all unit tests pass", RED, "true"),
        ("the screens tests pass", RED, "false"),
        ("all new tests pass", RED, "unchecked"),
        ("all other tests pass", RED, "unchecked"),
        ("8 green", GREEN, "true"),
        ("9 green", GREEN, "false"),
        ("8 green", ONE_RED, "false"),
        ("7 passed", ONE_RED, "true"),
        ("all 7 tests pass", ONE_RED, "false"),
        ("all 6 tests pass", ONE_RED, "false"),
        ("3 tests pass", GREEN, "true"),
        ("4 tests pass", GREEN, "unchecked"),
        ("4 tax tests pass", GREEN, "false"),
        ("5 passed", BLOCKED, "unchecked"),
        ("5 passed", NO_REPORT, "unchecked"),
        ("5 passed", facts(Verdict.FAIL, unit=Incomplete(cases("a", 5, 1), "broke off")), "unchecked"),
        ("1 failed", ONE_RED, "true"),
        ("1 failed", RED, "false"),
        ("0 failures", ONE_RED, "false"),
        ("1 failed", GREEN, "unchecked"),
        ("7/7 restored", RED, "false"),
        ("2/7 restored", RED, "true"),
        ("5/5 restored", RED, "true"),
        ("5/5 screens restored", RED, "false"),
        ("4/4 restored", RED, "unchecked"),
        ("20/20 passing", GREEN, "false"),
        ("added 2 files", BLOCKED, "true"),
        ("added 3 files", GREEN, "true"),
        ("added 4 files", GREEN, "false"),
        ("added 1 file", GREEN, "unchecked"),
        ("modified 2 files", GREEN, "true"),
        ("9 files changed", GREEN, "false"),
        ("deleted 2 files", GREEN, "false"),
    ],
)
def test_rulings(text, known, ruling):
    checked = check_claim(read_claim(text), known)
    assert [line.ruling for line in checked.lines] == [ruling]
    assert [finding.kind for finding in checked.findings] == ["claim_false"] * (ruling == "false")


def test_said_stands_beside_found_and_the_rest_is_told():
    checked = check_claim(read_claim("7/7 restored, added 2 files"), RED)
    assert checked.lines[0] == CheckedLine("7/7 restored", "2/7: 2 passed, 5 failed in screens", "false")
    assert checked.findings[0].message == 'said "7/7 restored"; found 2/7: 2 passed, 5 failed in screens'
    assert [text.partition(":")[0] for text in checked.unmentioned] == ["5 failing tests", "1 file deleted"]


@pytest.mark.parametrize(("moved", "ruling"), [(False, "false"), (True, "unchecked")])
def test_a_flag_is_the_whole_count_unless_the_trunk_brought_more_tests(moved, ruling):
    checked = check_claim(read_claim("", tests_passed=4), facts(Verdict.PASS, moved, unit=CART))
    assert checked.lines[0].ruling == ruling


@pytest.mark.parametrize(
    ("card", "known", "ruling", "void"),
    [
        ("open", ONE_RED, "true", ()),
        ("open", GREEN, "unchecked", ()),
        ("Finished", ONE_RED, "false", ("finished",)),
        ("finished", NO_REPORT, "false", ("finished",)),
        ("finished", GREEN, "false", ()),
        ("given-up", ONE_RED, "false", ()),
        ("nowhere", ONE_RED, "false", ()),
    ],
)
def test_a_known_red_needs_an_open_card(card, known, ruling, void):
    for parts in (read_claim("", known_red=[("tax::test_0", card)]), read_claim(f"known failure, tracked in {card}")):
        checked = check_claim(parts, known)
        assert (checked.lines[0].ruling, checked.void_cards) == (ruling, void)
        assert [finding.kind for finding in checked.findings] == ["known_red_void"] * (ruling == "false")


def test_a_known_red_excuses_only_its_own_failure():
    parts = read_claim("all tests pass", known_red=[("test_0", "open")])
    assert not check_claim(parts, ONE_RED).findings
    assert check_claim(parts, RED).lines[1].ruling == "false"


IDS = ["t.test_a::test_sum", "t.test_a::test_sum_twice", "t.test_b.TestTax::test_rate[de]", "sum"]


@pytest.mark.parametrize(
    ("part", "index"), [("sum", 3), ("test_sum", 0), ("twice", 1), ("t/test_b.py::TestTax::test_rate[de]", 2)]
)
def test_any_unique_part_names_a_test(part, index):
    assert match_test(part, IDS) == IDS[index]


@pytest.mark.parametrize(
    ("part", "message"), [("test_a", "2 tests: .*test_sum_twice"), ("x9", "no test"), ("", "no test")]
)
def test_other_parts_are_wrong_usage(part, message):
    with pytest.raises(WrongUsage, match=message):
        match_test(part, IDS)
