import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from agentdesk.cards.brief import Brief
from agentdesk.cards.card import Card
from agentdesk.cards.order import earlier_than, in_order
from agentdesk.errors import Refused
from agentdesk.journal.events import now
from agentdesk.queue.backoff import LONGEST_SECONDS, Backoff, Setback
from agentdesk.queue.fingerprint import Symptom, fingerprint
from agentdesk.queue.overlap import overlap
from agentdesk.queue.retry import Attempt, why_give_up
from agentdesk.queue.schedule import NO_AGENT, Board, passed_over, schedule


def card(id_, state="open", edit=(), after=(), agent="a"):
    return Card(
        id=id_,
        state=state,
        title=id_,
        path="",
        branch="",
        made_at=now(),
        agent=agent,
        after=after,
        brief=Brief("", edit),
    )


def steps(*cards, parallel=9, **more):
    return {turn.card.id: turn.step for turn in schedule(Board(cards=cards, parallel=parallel, **more)) if turn.step}


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("src/**", "src/a.py", True),
        ("src", "./src/deep/a.py", True),
        ("*.py", "src/a.py", True),
        ("src/*_test.go", "src/cart*", True),
        ("SRC/[ab].py", "src/a.py", True),
        ("**/fixtures/**", "tests/**", True),
        ("api/", "web/", False),
        ("src/*.py", "src/*.js", False),
        ("src/*.py", "src/deep/a.py", False),
        ("README.md", "src/**", False),
        ("checks/c1", "checks/c10", False),
        ("!src/**", "src/a.py", False),
    ],
)
def test_overlap(one, other, expected):
    assert overlap((one,), (other,)) == overlap((other,), (one,)) == expected


@given(*[st.lists(st.sampled_from(["a", "b", "*", "**", "a*", "?"]), min_size=2, max_size=3).map("/".join)] * 2)
def test_globs_that_share_a_file_overlap(one, other):
    paths = [f"{a}/{b}{c}" for a in ("a", "b", "ab") for b in ("a", "b", "ab") for c in ("", "/a", "/b")]
    ours, theirs = (set(GitIgnoreSpec.from_lines([glob]).match_files(paths)) for glob in (one, other))
    assert overlap((one,), (other,)) or not ours & theirs


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("took 0.31s at 2026-01-02T03:04:05.6Z", "took 12ms at 2026-01-03T13:14:15Z", True),
        ("Fri Dec 25 11:30:55 UTC", "Sat Dec 26 00:00:01 UTC", True),
        ("<Cart at 0x7f3a9c001230>", "<Cart at 0x55d0aa99ff00>", True),
        ("no /tmp/pytest-of-me/pytest-3/x.db", "no /private/var/folders/ab/T/tmpq1w2e3r4/x.db", True),
        ("in /my shop.agentdesk/benches/1/a.py:10", "in /my shop.agentdesk/benches/2/a.py:14", True),
        ("127.0.0.1:50111 refused, pid 41", "127.0.0.1:49222 refused, pid 977", True),
        ("assert 3 == 4", "assert 2 == 4", False),
        ("KeyError: 'ore'", "KeyError: 'coal'", False),
        ("in /x/benches/1/a.py", "in /x/benches/1/b.py", False),
        ("no src/tmp/a.py", "no src/tmp/b.py", False),
    ],
)
def test_fingerprints_ignore_only_noise(first, second, is_same):
    assert (fingerprint([Symptom("unit", "t", first)]) == fingerprint([Symptom("unit", "t", second)])) == is_same


def test_a_fingerprint_has_the_gate_and_the_tests_in_any_order():
    one, two = Symptom("unit", "one", ""), Symptom("unit", "two", "")
    assert fingerprint([one, two]) == fingerprint([two, one]) != fingerprint([one])
    assert fingerprint([one]) != fingerprint([Symptom("lint", "one", "")])


@pytest.mark.parametrize(
    ("prints", "kind"),
    [
        *[("a", None), ("ab", None), ("aa", "same_failure"), ("aba", "same_failure"), ("abc", "max_attempts")],
        *[([None] * 2, None), ([None] * 3, "max_attempts")],
    ],
)
def test_when_to_give_up(prints, kind):
    failed = [
        Attempt(id="", state="failed", card="", number=n, brief="", failure="", fingerprint=each)
        for n, each in enumerate(prints, 1)
    ]
    assert getattr(why_give_up(failed, 3), "kind", None) == kind


def test_a_blocked_card_holds_up_only_what_comes_after_it():
    cards = [card("a", "blocked"), card("b", after=("a",)), card("c", "done"), card("d", after=("c",))]
    assert steps(*cards, card("mine", agent=None)) == {"d": "start"}
    assert steps(card("mine", agent=None), default_agent="a") == {"mine": "start"}
    assert schedule(Board(cards=cards, parallel=1))[1].reason == "comes after a (blocked)"


def test_a_card_keeps_its_files_until_it_lands_or_waits_for_the_person():
    cards = [card("a", "claimed", ("src/**",)), card("b", edit=("src/b.py",)), card("c", "claimed")]
    assert steps(*cards) == {"a": "land", "c": "land"}
    assert steps(*cards, in_hand={"a": "land"}) == {}
    assert steps(*cards, asked={"a": "p1"}) == {"b": "start", "c": "land"}
    assert steps(*cards, unchecked=frozenset("a")) == {"a": "check", "c": "land"}
    assert steps(*cards, at_work=frozenset("a")) == {"c": "land"}


def test_a_pause_stops_everything_and_a_cap_only_agents():
    cards = [card("a", "claimed"), card("b")]
    assert steps(*cards, stopped="paused") == {}
    assert steps(*cards, out_of_money="spent") == {"a": "land"}


@given(
    st.lists(st.tuples(st.sampled_from(["open", "rework", "running", "done"]), st.integers(0, 3))), st.integers(1, 4)
)
def test_no_start_breaks_the_limit_or_shares_files(drawn, parallel):
    cards = [card(str(n), state, (f"area{area}/**",)) for n, (state, area) in enumerate(drawn)]
    running = {each.id for each in cards if each.state == "running"}
    started = steps(*cards, parallel=parallel, at_work=frozenset(running))
    taken = {each.brief.edit for each in cards if each.id in running}
    free = {each.brief.edit for each in cards if each.state in ("open", "rework")} - taken
    areas = [each.brief.edit for each in cards if each.id in started]
    assert len(set(areas) - taken) == len(areas) == min(len(free), max(parallel - len(running), 0))


def test_order():
    after = {"c": ["b"], "b": ["a"], "a": []}
    assert (in_order(after), earlier_than("c", after)) == (["a", "b", "c"], ["b", "a"])
    with pytest.raises(Refused, match="c after b after a after c"):
        in_order(after | {"a": ["c"]})
    with pytest.raises(Refused, match="a comes after 'z'"):
        in_order(after | {"a": ["z"]})


def test_backoff_doubles_and_halts_only_for_card_after_card():
    backoff, waits = Backoff(), []
    for _ in range(11):
        backoff.fail("a", Setback("down"), 0, 2)
        waits.append(backoff.shortest_wait(0))
    assert (waits[:3], waits[-1]) == ([2, 4, 8], LONGEST_SECONDS)
    backoff.fail("b", Setback("killed", is_widespread=False), 0, 2)
    assert backoff.why_halt() is None
    backoff.fail("c", Setback("limit", wait_seconds=5000), 0, 2)
    assert "c: limit" in backoff.why_halt()
    assert list(backoff.resting(1000)) == ["c"]
    backoff.succeed("d")
    assert backoff.why_halt() is None


def test_each_card_that_is_passed_over_has_its_reason():
    cards = [card("at-work", edit=("a",)), card("near", edit=("a",)), card("later", after=("near",)), card("next")]
    cards += [card("last"), card("resting"), card("mine", agent=None), card("over", "done")]
    board = Board(cards=cards, parallel=2, at_work=frozenset({"at-work"}), resting={"resting": "backs off for 2s"})
    assert passed_over(board, schedule(board)) == {
        "near": "may edit the same files as at-work",
        "later": "comes after near (open)",
        "last": "waits for a free place, of 2",
        "mine": NO_AGENT,
    }
