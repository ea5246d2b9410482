"""What a round comes to: its verdict, and each finding that a landing acts on."""

import pytest

from agentdesk.review.opinion import Opinion, Remark
from agentdesk.review.run_reviewers import weighed
from agentdesk.review.tally import findings_of, verdict_of
from tests.review.rounds import ANN, LEAK, SKEPTIC, by, round_of

SLOW = Remark("warning", "The loop is slow")
WHOLE = (by(ANN), by(SKEPTIC))


def found(round_):
    return [f"{finding.severity} {finding.kind}" for finding in findings_of(round_)]


@pytest.mark.parametrize(
    ("round_", "verdict", "findings"),
    [
        (round_of(*WHOLE), "PASS", []),
        (round_of(by(ANN, failure="crashed"), by(SKEPTIC)), "BLOCKED", ["refuse review"]),
        (round_of(by(ANN), by(SKEPTIC, failure="crashed")), "BLOCKED", ["refuse no_skeptic"]),
        (round_of(by(ANN, LEAK)), "FAIL", ["refuse review", "refuse no_skeptic"]),
        (round_of(by(ANN, SLOW), by(SKEPTIC)), "PASS", ["ask review"]),
        (round_of(by(ANN, SLOW), by(SKEPTIC), rulings={SLOW.id: "accepted"}), "PASS", ["ask review"]),
        (round_of(by(ANN, SLOW), by(SKEPTIC), rulings={SLOW.id: "dismissed"}), "PASS", ["note review"]),
        (round_of(by(ANN, Remark("note", "A typo")), by(SKEPTIC)), "PASS", ["note review"]),
        (round_of(*WHOLE, comments=[SLOW]), "PASS", ["ask review"]),
        (round_of(*WHOLE, missing_products=["art"]), "PASS", ["ask review"]),
        (round_of(*WHOLE, recused=["twin"]), "PASS", ["note same_family"]),
        (round_of(by(ANN, family=None), by(SKEPTIC)), "BLOCKED", ["refuse same_family"]),
        (round_of(by(ANN, family=None), by(SKEPTIC), authors={"writer": None}), "PASS", ["note review"]),
        (round_of(*WHOLE, authors={"ann": None}), "BLOCKED", ["refuse same_family", "note review"]),
        (round_of(*WHOLE, authors={"ann": "acme"}), "PASS", []),
        (round_of(by(ANN, family=None), by(SKEPTIC), authors={"ann": "acme"}), "BLOCKED", ["refuse same_family"]),
        (round_of(*WHOLE, authors={}), "PASS", ["note review"]),
        (round_of(*WHOLE, authors={"writer": "north"}, checks_family=False), "PASS", ["note same_family"]),
    ],
)
def test_the_verdict_and_its_findings(round_, verdict, findings):
    assert (verdict_of(round_), found(round_)) == (verdict, findings)


def test_a_fail_falls_with_the_critical_remark_behind_it():
    odd = Remark("critical", "It leaks \udce9")
    reviews = [weighed(by(seat, odd), Opinion(states_fail=True), "", ()) for seat in (ANN, SKEPTIC)]
    round_ = round_of(*reviews, rulings={odd.id: "dismissed"})
    assert verdict_of(round_) == "PASS"
    assert "ann, bob (skeptic)" in findings_of(round_)[0].message


def test_dismissing_a_remark_dismisses_no_other():
    again = Remark("critical", f"{LEAK.message}, too", LEAK.path, LEAK.line)
    round_ = round_of(by(ANN, LEAK), by(SKEPTIC, again), rulings={LEAK.id: "dismissed"})
    assert (verdict_of(round_), found(round_)) == ("FAIL", ["note review", "refuse review"])
    assert findings_of(round_)[0].message == f"a.py:10: {LEAK.message} [critical, dismissed; ann; {LEAK.id}]"


@pytest.mark.parametrize(
    ("rulings", "verdict", "findings"),
    [
        ({1: "holds", 2: "holds"}, "PASS", []),
        ({1: "holds", 2: "unknown"}, "PASS", ["ask review"]),
        ({1: "holds", 2: "broken"}, "FAIL", ["refuse review"]),
        ({2: "holds", 3: "holds"}, "BLOCKED", ["refuse review"]),
        ({2: "broken"}, "FAIL", ["refuse review", "refuse review"]),
    ],
)
def test_every_invariant_needs_a_ruling(rulings, verdict, findings):
    opinion = Opinion(invariants={number: (standing, "") for number, standing in rulings.items()})
    round_ = round_of(weighed(by(ANN), opinion, "", ["Totals add up.", "Nothing prints."]), by(SKEPTIC))
    assert (verdict_of(round_), found(round_)) == (verdict, findings)
