"""With everything failing, the work grows no faster than the input. Calls are counted, since time is unsteady."""

import cProfile
import gc
import random
from itertools import combinations
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from agentdesk.cards.card import find_card
from agentdesk.gates.reports.cases import Case, CaseOutcome
from agentdesk.guard.push.waivers import waive_all
from agentdesk.landing import conflicts
from agentdesk.landing.evidence.must_pass import not_finished
from agentdesk.landing.trunk import propose
from agentdesk.project import Project
from agentdesk.review.opinion import Unclear
from agentdesk.review.read.parser import read_review
from agentdesk.stats.interventions import interventions
from agentdesk.tampering.in_tests.removed import removed_tests
from agentdesk.tampering.in_tests.weakened import Gained
from agentdesk.tampering.suite import ChangedTests
from tests.tampering.kit import edited


def growth(prepare, size):
    """How many times more calls it takes for four times the size. `prepare` returns the work to count."""
    calls = []
    for work in (prepare(size), prepare(4 * size)):
        with cProfile.Profile() as profile:
            assert work()
        calls.append(sum(entry.callcount for entry in profile.getstats()))
    return calls[1] / calls[0]


def cases(size, name, outcome=CaseOutcome.PASSED):
    return {"unit": [Case(f"tests.test_all::test_{name}{number}", outcome) for number in range(size)]}


def test_every_test_replaced_by_another():
    def prepare(size):
        old = "".join(f"def test_old{n}():\n    assert f({n}) == {n}\n" for n in range(size))
        new = "".join(f"def test_new{n}():\n    for x in ['a{n}']:\n        assert g(x)\n" for n in range(size))
        source = edited("tests/test_all.py", old, new)
        suite = ChangedTests([source.file], [source])
        change = SimpleNamespace(before_cases=cases(size, "old"), after_cases=cases(size, "new"))
        return lambda: list(removed_tests(change, [source.file], suite, Gained(suite)))

    assert growth(prepare, 50) < 4.5


@pytest.mark.parametrize("name", ["old", "renamed"])
def test_a_whole_suite_that_must_pass_fails_or_is_gone(plain, name):
    def prepare(size):
        plain.commit({"tests/data.txt": " ".join(f"test_other{number}" for number in range(size))})
        base = plain.head()
        plain.commit({"tests/data.txt": "changed"})
        card, tip = SimpleNamespace(brief=SimpleNamespace(must_pass=["tests"]), base=None), plain.head()
        return lambda: not_finished(
            plain.path, card, base, tip, cases(size, "old"), cases(size, name, CaseOutcome.FAILED)
        )

    assert growth(prepare, 200) < 4.5


def test_the_pairs_that_are_found_by_path_are_those_that_meet():
    dice, paths = random.Random(1), ["a", "a/b", "a/b/c", "a/d", "e", "e/f", "g/h", "g/i"]
    for _ in range(200):
        changed = {name: conflicts._Touched(dice.sample(paths, dice.randint(0, 2))) for name in "zyxwv"}
        meeting = [(one, other) for one, other in combinations(changed, 2) if changed[one].meets(changed[other])]
        assert list(conflicts._pairs_that_meet(changed)) == meeting


@pytest.mark.slow
def test_cards_that_all_conflict_are_each_marked_without_merging_every_pair(repo, monkeypatch):
    monkeypatch.setattr(conflicts, "_CLASHES_ENOUGH", 2)
    heads = {}
    for name in "abcdefgh":
        repo.git("switch", "-q", "--detach", "main")
        repo.commit({"shared.txt": name})
        heads[name] = repo.head()
    repo.git("switch", "-q", "main")

    found = conflicts.forecast(Project.open(repo.path), heads)

    assert [len(found[name]) for name in heads] == [7, 7, 2, 2, 2, 2, 2, 2]


def test_a_long_review_is_read_between_two_collections():
    gc.collect()
    before = sum(each["collections"] for each in gc.get_stats())
    with pytest.raises(Unclear, match="no verdict"):
        read_review("| a | b |\n| - | - |\n" * 300)
    assert gc.isenabled()
    assert sum(each["collections"] for each in gc.get_stats()) - before <= 1


def test_waiving_a_whole_suite_is_one_line_of_the_report(repo):
    repo.json("new", "Mend")
    project = Project.open(repo.path)
    waive_all(project, ["a", "b", "c"], find_card(project, "mend"), [])
    repo.json("drop", "mend")

    assert [each.what for each in interventions(project)] == ["waived 3 tests", "dropped the card"]


def test_a_conflicting_card_is_not_tried_against_each_later_landing(plain, monkeypatch):
    start, tips = plain.head(), []
    for files in ({"shared": "mine"}, {"shared": "theirs"}, {"b": ""}, {"c": ""}, {"d": ""}):
        plain.git("switch", "-q", "--detach", start)
        plain.commit(files)
        tips.append(plain.head())
    plain.git("switch", "-q", "main")
    for tip in tips[1:]:
        plain.git("merge", "-q", "--no-ff", "--no-edit", tip)
    monkeypatch.setattr(propose, "merged_tree", merges := Mock(wraps=propose.merged_tree))

    assert not propose.has_arrived(plain.path, tips[0], plain.head())
    assert merges.call_count == 1
