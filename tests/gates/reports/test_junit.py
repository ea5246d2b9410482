import re
from pathlib import Path

import pytest

from agentdesk.gates.reports.cases import (
    MESSAGE_CHARACTERS,
    Case,
    CaseOutcome,
    Counts,
    Incomplete,
    Unreadable,
    counts,
    failing,
)
from agentdesk.gates.reports.read import read_report

SHARED = Path(__file__).parents[4] / "shared" / "reports"
# Each runner's report of one small suite: three tests pass, `totals` fails, `ships` crashes, and one is skipped.
SAMPLES = Path(__file__).parent / "samples" / "junit"


@pytest.fixture
def read(tmp_path):
    def read(xml, encoding="utf-8"):
        (tmp_path / "report.xml").write_text(xml, encoding)
        return read_report("junit", [tmp_path / "report.xml"])

    return read


@pytest.mark.parametrize(
    ("runner", "failed"),
    [
        ("ctest", {"totals::totals", "ships::ships"}),
        ("jest", {"cart totals::cart totals", "cart ships::cart ships"}),
        ("node", {"test::totals", "test::ships"}),
        ("pytest", {"test_cart::test_totals", "test_cart::test_ships"}),
        ("surefire", {"shop.CartTest::totals", "shop.CartTest::ships"}),
        ("vitest", {"cart.test.js::cart > totals", "cart.test.js::cart > ships"}),
    ],
)
def test_a_real_runners_report_is_counted_and_its_failures_are_named(runner, failed):
    cases = read_report("junit", [SAMPLES / f"{runner}.xml"])

    assert counts(cases) == Counts(3, 2, 1)
    assert set(failing(cases)) == failed


@pytest.mark.parametrize("runner", ["jest", "node", "pytest", "surefire", "vitest"])
def test_a_real_runners_failure_keeps_its_reason(runner):
    [crashed] = [case for case in read_report("junit", [SAMPLES / f"{runner}.xml"]) if case.id.endswith("ships")]

    assert "no courier" in crashed.message


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared reports")
def test_other_peoples_reports_give_their_known_counts():
    known = re.findall(r"^\| (\S+\.xml) \| (\w+) \| ?(\d*) \| ?(\d*) \|", (SHARED / "README.md").read_text(), re.M)
    assert {name for name, *_ in known} == {path.name for path in SHARED.glob("*.xml")}
    for name, *numbers in known:
        if numbers[0] == "BLOCKED":
            with pytest.raises(Unreadable):
                read_report("junit", [SHARED / name])
        else:
            assert counts(read_report("junit", [SHARED / name])) == Counts(*map(int, numbers)), name


def test_cases_are_counted_and_totals_are_not(read):
    cases = read("""<testsuite tests="9" failures="0">
        <testcase classname="cart" name="adds"><flakyFailure message="once"/></testcase>
        <testcase classname="cart" name="adds"><error message="boom">trace</error><skipped/></testcase>
        <testcase classname="cart" name="adds"><failure message="no">no, twice</failure></testcase>
        <testcase name="bare"><skipped message="later"/><system-out>noise</system-out></testcase>
        <testcase name="off" status="notrun"/></testsuite>""")

    assert cases == [
        Case("cart::adds", CaseOutcome.PASSED),
        Case("cart::adds", CaseOutcome.FAILED, "boom\n\ntrace"),
        Case("cart::adds", CaseOutcome.FAILED, "no, twice"),
        Case("bare", CaseOutcome.SKIPPED),
        Case("off", CaseOutcome.SKIPPED),
    ]
    assert counts(cases) == Counts(1, 2, 2)
    assert failing(cases) == ["cart::adds"]


@pytest.mark.parametrize("tag", ["error", "failure"])
def test_a_suite_that_fails_outside_its_tests_is_a_failure(read, tag):
    cases = read(f'<testsuites><testsuite name="db"><testcase name="a"/><{tag}>no</{tag}></testsuite></testsuites>')

    assert cases == [Case("a", CaseOutcome.PASSED), Case("db", CaseOutcome.FAILED, "no")]


def test_a_suite_that_pytest_could_not_collect_is_incomplete(read):
    cases = read('<testsuite><testcase name="test_a"><error message="collection failure"/></testcase></testsuite>')

    assert isinstance(cases, Incomplete)
    assert failing(cases) == ["test_a"]


def test_a_long_message_keeps_both_ends(read):
    [case] = read(f"<testsuite><testcase><failure>first{'x' * 3_000_000}last</failure></testcase></testsuite>")

    assert len(case.message) <= MESSAGE_CHARACTERS
    assert case.message.startswith("first")
    assert case.message.endswith("last")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_marks_are_ordinary(read, encoding):
    assert read('<testsuite>\r\n<testcase name="café"/></testsuite>', encoding)[0].id == "café"


@pytest.mark.parametrize(
    ("xml", "reason"),
    [
        ('<testsuite tests="3"/>', "no junit test results"),
        ('<testsuite><testcase name="a"/>', "not well-formed"),
        ("1..1\nok 1\n", "not well-formed"),
        ('<?xml version="1.0" encoding="nonsense"?><testsuite/>', "not well-formed"),
        ("<html><testcase/></html>", "not JUnit"),
        ("<testsuite>" * 1000, "deep"),
        (
            '<!DOCTYPE t [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><testsuite name="&b;"/>',
            "entities",
        ),
        ('<!DOCTYPE t [<!ATTLIST testcase name CDATA "a">]><testsuite><testcase/></testsuite>', "defaults"),
    ],
    ids=lambda value: value[:24],
)
def test_what_is_not_a_whole_report_is_refused(read, xml, reason):
    with pytest.raises(Unreadable, match=reason):
        read(xml)


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ('<failure message=""/>', "cart.c:12: expected 3"),
        ('<failure message="Failed"/>', "Failed\n\ncart.c:12: expected 3"),
        ("<failure>3 != 4</failure>", "3 != 4"),
    ],
)
def test_a_failure_that_gives_no_detail_has_what_the_test_printed(read, failure, message):
    case = f'<testcase name="tax">{failure}<system-out>cart.c:12: expected 3\n</system-out></testcase>'

    assert [each.message for each in read(f"<testsuite>{case}</testsuite>")] == [message]
