"""The pure rules: the tally, merging, convergence, kappa, roles and the rubric."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.errors import Blocked
from agentdesk.review.change import ReviewDiff
from agentdesk.review.convergence import drift, stall
from agentdesk.review.instructions.compose import MAX_DIFF_CHARACTERS, shown_diff
from agentdesk.review.instructions.roles import choose_roles, read_roles
from agentdesk.review.instructions.rubric import read_rubric
from agentdesk.review.opinion import SEVERITIES, Opinion, Remark, RubricScore
from agentdesk.review.points import points_of
from agentdesk.review.run_reviewers import weighed
from agentdesk.review.tally import findings_of, verdict_of
from agentdesk.stats.agreement import agreements, kappa
from tests.review.rounds import ANN, BOB, LEAK, SKEPTIC, by, round_of


@pytest.mark.parametrize(
    ("round_", "verdict"),
    [
        (round_of(by(ANN), by(SKEPTIC)), "PASS"),
        (round_of(), "BLOCKED"),
        (round_of(by(ANN), by(BOB)), "BLOCKED"),
        (round_of(by(ANN), seats=[ANN, SKEPTIC]), "BLOCKED"),
        (round_of(by(ANN, LEAK), by(SKEPTIC, failure="crashed")), "FAIL"),
        (round_of(by(ANN, LEAK), by(SKEPTIC), rulings={LEAK.id: "accepted"}), "FAIL"),
        (round_of(by(ANN, LEAK), by(SKEPTIC), rulings={LEAK.id: "dismissed"}), "PASS"),
        (round_of(by(ANN), by(SKEPTIC, family="acme")), "BLOCKED"),
        (round_of(by(ANN), by(SKEPTIC), authors={"first": "north", "second": "acme"}), "BLOCKED"),
        (round_of(by(ANN, family=None), by(SKEPTIC), authors={"ann": None}), "BLOCKED"),
        (round_of(by(ANN, family=None), by(SKEPTIC), authors={}), "PASS"),
    ],
)
def test_the_verdict(round_, verdict):
    assert verdict_of(round_) == verdict
    assert any(finding.severity == "refuse" for finding in findings_of(round_)) == (verdict != "PASS")


@given(st.lists(st.tuples(st.booleans(), st.lists(st.sampled_from(SEVERITIES), max_size=3)), min_size=2, max_size=2))
def test_it_passes_only_with_no_fail_and_nothing_critical(said):
    reviews = [
        weighed(by(seat, *(Remark(severity, "the same words") for severity in severities)), Opinion(fails), "", ())
        for seat, (fails, severities) in zip([ANN, SKEPTIC], said, strict=True)
    ]
    is_clean = not any(fails or "critical" in severities for fails, severities in said)
    assert (verdict_of(round_of(*reviews)) == "PASS") == is_clean
    assert all(finding.severity != "refuse" for finding in findings_of(round_of(*reviews))) == is_clean


@pytest.mark.parametrize(
    ("other", "points"),
    [
        (Remark("note", "On error, this file handle leaks.", "a.py", 11), 1),
        (Remark("note", "The file handle leaks on error", "a.py"), 1),
        (Remark("note", "The file handle leaks on error", "a.py", 40), 2),
        (Remark("note", "The file handle leaks on error", "b.py", 10), 2),
        (Remark("note", "The name is misleading", "a.py", 10), 2),
    ],
)
def test_duplicates_merge_under_the_graver(other, points):
    merged = points_of(round_of(by(ANN, other), by(BOB, LEAK)))
    assert (len(merged), merged[0].remark) == (points, LEAK)


def scored(*values, rubric="v1"):
    return [round_of(by(ANN, scores={"tests": RubricScore(value, "seen")}, rubric=rubric)) for value in values]


def test_convergence():
    assert stall(scored(2, 6.1, 6.5, 6.3))
    assert not stall(scored(6.1, 6.6, 6.3))
    assert not stall(scored(6, 6))
    assert not stall([round_of(by(ANN))] * 3)
    assert not stall([*scored(6, 6), *scored(6, rubric="v2")])
    assert "from v1 to v2" in drift([*scored(6), round_of(by(ANN)), *scored(6, rubric="v2")])
    assert not drift([*scored(6), *scored(6, 7, rubric="v2")])

    again = round_of(by(BOB, Remark("warning", "Still: the file handle leaks on error", "a.py", 31)))
    assert "come back" in stall([round_of(by(ANN, LEAK)), again, again])
    assert not stall([round_of(by(ANN, LEAK), rulings={LEAK.id: "dismissed"}), again, again])
    assert not stall([round_of(by(ANN, LEAK), may_go_on=True), again, again])


def test_kappa_matches_a_published_example():
    # The SAS printout that statsmodels checks itself against, in stats/tests/test_inter_rater.py.
    table = [[0, 4, 1], [0, 8, 0], [0, 1, 5]]
    pairs = [(row, column) for row in range(3) for column in range(3) for _ in range(table[row][column])]
    assert round(kappa(pairs), 4) == 0.4842
    assert [kappa(pairs) for pairs in ([], [(1, 1)] * 9, [(1, 1), (0, 0)], [(1, 0), (0, 1)])] == [None, None, 1, -1]


def test_kappa_against_the_person():
    noise = Remark("warning", "I dislike the name", "a.py", 1)
    ruled = round_of(by(ANN, LEAK), by(BOB, noise), rulings={LEAK.id: "accepted", noise.id: "dismissed"})
    assert [str(each) for each in agreements([ruled])[1:]] == [
        "ann and the person: kappa 1.00 (n = 2)",
        "bob and the person: kappa -1.00 (n = 2), weak",
    ]


@pytest.mark.parametrize(
    ("path", "diff", "names"),
    [
        ("README.md", "+Words.", ["correctness", "user"]),
        ("src/Auth.go", "+x := 1\n for y {", ["correctness", "security", "tests"]),
        ("a.py", "+for row in rows:\n-check_token()", ["correctness", "performance", "security", "tests"]),
    ],
)
def test_roles_are_chosen_by_what_the_diff_touches(tmp_path, path, diff, names):
    assert [role.name for role in choose_roles(read_roles(tmp_path), [path], diff)] == names


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("roles/a.md", b"+++\npath = []\n+++"),
        ("roles/a.md", b"+++\npaths = []"),
        ("roles/a.md", b"\xff"),
        ("rubric.toml", b"tests = []"),
        ("rubric.toml", b"[tests"),
    ],
)
def test_a_broken_role_or_rubric_is_named(tmp_path, name, content):
    (tmp_path / ".agentdesk/roles").mkdir(parents=True)
    (tmp_path / ".agentdesk" / name).write_bytes(content)
    with pytest.raises(Blocked, match=name):
        (read_roles if "roles" in name else read_rubric)(tmp_path)


def test_a_score_needs_a_dimension_the_scale_and_evidence(tmp_path):
    scores = {
        "tests": RubricScore(0, "none"),
        "design": RubricScore(11, "wow"),
        "clarity": RubricScore(5, " "),
        "charm": RubricScore(5, "yes"),
    }
    assert list(read_rubric(tmp_path).admit(scores)) == ["tests"]


def test_citations_are_checked_against_the_tree_and_a_long_diff_says_that_it_is_cut(plain):
    before = plain.head()
    plain.git("rm", "-q", "checks/cart")
    after = plain.commit({"src/my café.py": "one\ntwo\n", "long": "```\n" * MAX_DIFF_CHARACTERS})
    change = ReviewDiff(plain.path, before, after)

    def checked(path, line):
        remark = change.checked(Remark("note", "", path, line), frozenset(["made/cover.png"]))
        return None if remark.unfounded else remark.path

    for cited in ("b/src/my café.py", "/tmp/copy/src/my café.py", "My café.py"):
        assert checked(cited, 2) == "src/my café.py"
    assert [checked(*cited) for cited in [("checks/cart", 1), ("cover.png", None), ("src/", None)]] == [
        "checks/cart",
        "cover.png",
        "src",
    ]
    assert not any(checked(*cited) for cited in [("src/my café.py", 3), ("suite.sh", -1), ("lib/suite.sh", 1)])
    assert shown_diff(change).startswith("````diff\n")
    assert shown_diff(change).endswith(f"git diff {before} HEAD")
