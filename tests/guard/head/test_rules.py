"""The guard's pure rules, against a model of what git logs."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from agentdesk.git.reflog import ReflogEntry
from agentdesk.guard.head.movements import Movement, Position, trace
from agentdesk.guard.head.movers import Mover, Note, attribute
from agentdesk.guard.head.rules import OUR_REFLOG_PREFIX, action, alarm_for, describe

START = Position("main", "0" * 40, "0" * 40)
COMMANDS = st.lists(st.sampled_from(["commit", "reset", "stash", "rebase", "outside", "main", "side", "detach"]))


def play(commands, subject="Fix"):
    """The position after each command, with the lengths of the two logs, and the logs. It all takes one second."""
    tips, branch, head = {"main": START.head, "side": START.head}, "main", START.head
    head_log, trunk_log, states = [], [], [(START, 0, 0)]
    for n, command in enumerate(commands, 1):
        new = f"{n:040x}"
        if command in ("main", "side", "detach"):
            to = None if command == "detach" else command
            message = f"checkout: moving from {branch or head} to {to or 'HEAD'}"
            branch, head = to, tips.get(to, head)
            head_log.append(ReflogEntry(head, 0, message))
        elif command == "stash":
            head_log.append(ReflogEntry(head, 0, "reset: moving to HEAD"))
        elif command == "outside":
            trunk_log.append(ReflogEntry(new, 0, ""))
            tips["main"], head = new, new if branch == "main" else head
        elif command == "rebase" and branch:
            steps = ["(start): checkout x", f"(pick): {subject}", f"(finish): returning to refs/heads/{branch}"]
            head_log += [ReflogEntry("f" * 40 if "start" in step[:7] else new, 0, f"rebase {step}") for step in steps]
            trunk_log += [ReflogEntry(new, 0, "rebase (finish): refs/heads/main onto f")] * (branch == "main")
            tips[branch] = head = new
        else:
            head_log.append(ReflogEntry(new, 0, "reset: moving to x" if command == "reset" else f"commit: {subject}"))
            trunk_log += head_log[-1:] * (branch == "main")
            tips[branch or "nowhere"] = head = new
        states.append((Position(branch, head, tips["main"]), len(head_log), len(trunk_log)))
    return states, head_log, trunk_log


def looks(states, head_log, trunk_log):
    return [
        movement
        for (start, h0, t0), (end, h1, t1) in pairwise(states)
        for movement in trace(start, head_log[h0:h1], trunk_log[t0:t1], end, "main")
    ]


SUBJECTS = st.sampled_from(["Fix", "a (start): b", "rebase finished: returning to refs/heads/side", "checkout: moving"])


@given(COMMANDS.map(lambda commands: [c for c in commands if c != "outside"]), SUBJECTS, st.data())
def test_each_movement_is_told_once_whenever_the_looks_fall(commands, subject, data):
    states, *logs = play(commands, subject)
    looked_at = [states[0], *(state for state in states[1:-1] if data.draw(st.booleans())), states[-1]]

    told = [(movement.before, movement.after) for movement in looks(looked_at, *logs)]

    assert told == [(before, after) for (before, *_), (after, *_) in pairwise(states) if before != after]


@given(COMMANDS)
def test_a_trunk_moved_from_outside_is_never_missed_nor_taken_for_leaving_it(commands):
    states, *logs = play(commands)

    told = looks([states[0], states[-1]], *logs)

    assert sum(movement.how == "outside" for movement in told) == commands.count("outside")
    assert any(movement.after.branch != "main" for movement in told) == bool({"side", "detach"} & set(commands))


def test_a_merge_made_on_a_branch_and_again_on_the_trunk_is_two_movements():
    merge = ReflogEntry("b", 0, "merge x: Fast-forward")
    places = [
        Position(*place) for place in [("side", "a", "a"), ("side", "b", "a"), ("main", "a", "a"), ("main", "b", "b")]
    ]

    told = trace(
        places[0],
        [merge, ReflogEntry("a", 0, "checkout: moving from side to main"), merge],
        [merge],
        places[-1],
        "main",
    )

    assert [movement.after for movement in told] == places[1:]


COMMITS = st.sampled_from("abc")
POSITIONS = st.builds(Position, st.sampled_from(["main", "side", None]), COMMITS | st.none(), COMMITS | st.none())
MESSAGES = st.text(max_size=5) | st.sampled_from(
    [
        "commit: x",
        "checkout: moving from main to side",
        "Branch: renamed refs/heads/main to refs/heads/side",
        "rebase (start): checkout x",
        "rebase (finish): returning to refs/heads/main",
        "rebase (finish): refs/heads/main onto a",
    ]
)
LOGS = st.lists(st.builds(ReflogEntry, COMMITS, st.integers(0, 5), MESSAGES), max_size=8)


@pytest.mark.slow
@given(POSITIONS, LOGS, LOGS, POSITIONS, st.booleans(), st.booleans())
def test_any_logs_give_an_unbroken_chain(start, head_log, trunk_log, end, twinned, rebasing):
    told = trace(start, head_log, trunk_log, end, "main", twinned=twinned, rebasing=rebasing)

    assert [start, *(movement.after for movement in told)] == [*(movement.before for movement in told), end]
    assert all(movement.before != movement.after for movement in told)


@given(
    st.builds(Movement, POSITIONS, POSITIONS, st.sampled_from(["switch", "update", "rebase", "outside"]), MESSAGES),
    st.sampled_from([None, "person", "agent", "orchestrator"]),
    st.sampled_from(["nothing", "unpushed", "pushed"]),
    st.sampled_from(["refuse", "alarm", "off"]),
)
def test_what_is_always_an_alarm_and_what_never_is(movement, actor, loss, policy):
    mover = Mover(actor=actor)
    kind = alarm_for(movement, mover, loss, "main", policy)

    if loss == "pushed" or movement.before.branch == "main" != movement.after.branch:
        assert kind in ("left_trunk", "trunk_rewound")
    if actor in ("agent", "orchestrator") and policy != "off":
        assert kind
    else:
        assert kind != "agent_on_main"
    assert not kind or "None" not in describe(kind, movement, mover, "main")
    assert not alarm_for(replace(movement, message=f"{OUR_REFLOG_PREFIX}land"), mover, loss, "main", policy)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("commit (amend): secret", "commit (amend)"),
        ("pull https://me:secret@host (start): checkout a", "pull"),
        ("agentdesk land: Fast-forward", "agentdesk land"),
        ("amend-secret", None),
    ],
)
def test_only_a_known_action_is_taken_from_a_reflog(message, expected):
    assert action(Movement(START, START, "update", message)) == expected


def test_a_note_of_something_that_never_happened_names_nobody():
    a, b = Position("main", "a", "a"), Position("main", "b", "b")
    updates = [("agent", "a", "a"), ("agent", "a", "c"), ("person", "a", "b"), ("agent", "a", "b")]
    notes = [
        Note(kind="update", time=n, pid=n, ref="refs/heads/main", actor=actor, old=old, new=new)
        for n, (actor, old, new) in enumerate(updates, 1)
    ]

    told, waiting = attribute([Movement(a, b, "update"), Movement(b, a, "update")], notes)

    assert [mover.actor for _, mover in told] == ["person", None]
    assert waiting == notes[3:]
