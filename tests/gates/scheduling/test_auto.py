from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest

from agentdesk.gates.run import ACTIVE, Run
from agentdesk.gates.scheduling.auto import Head, RunningTree, dormant, take_turns, whose_turn
from agentdesk.journal.events import now
from agentdesk.project import Project
from agentdesk.verdict import Verdict
from tests.world import until, wait_for


def head(name, hours_old=0):
    """A head named "a1" is in worktree a, on tree 1."""
    return Head(Path(name[0]), "commit", name[1], now() - timedelta(hours=hours_old))


@pytest.mark.parametrize(
    ("due", "flying", "served_at", "limit", "chosen"),
    [
        pytest.param("a1 b2 c3", "", {}, 2, "a1 b2", id="no more than the limit"),
        pytest.param("a1 b2", "c3", {}, 2, "a1", id="what is under way counts"),
        pytest.param("a1", "b2 c3 d4", {}, 2, "", id="already past the limit"),
        pytest.param("a2 b3", "a1", {}, 9, "b3", id="one commit a worktree"),
        pytest.param("a1 b1 c2", "", {}, 2, "a1 c2", id="one run for the same files"),
        pytest.param("a1 b2 c3", "", {"a": 9, "b": 5}, 2, "c3 b2", id="served longest ago first"),
    ],
)
def test_whose_turn(due, flying, served_at, limit, chosen):
    flights = [RunningTree(Path(name[0]), name[1]) for name in flying.split()]

    turns = whose_turn([head(name) for name in due.split()], flights, served_at, limit)

    assert [f"{turn.worktree}{turn.tree}" for turn in turns] == chosen.split()


def test_opening_leaves_old_commits_alone_but_for_the_main_tree():
    main, recent, old = head("m1", hours_old=900), head("a2", hours_old=23), head("b3", hours_old=25)

    assert dormant([main, recent, old], Path("m"), now()) == {old}


def test_two_desks_take_turns_and_never_retry_a_blocked_gate(repo, tmp_path):
    go = tmp_path / "go"
    at_push = "[[gate]]\nname = 'slow'\nrun = 'true'\nwhen = ['push']"
    repo.gate(f"{until(go)}; exit 127", at_push, before="[bench]\nparallel = 1")
    busy, quiet = repo.worktree("busy"), repo.worktree("quiet")
    journal = Project.open(repo.path).journal

    def commit(tree, content):
        return Head(tree.path, tree.commit({"work": content}), tree.head("HEAD^{tree}"), now())

    def both_desks(*heads):
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda _: take_turns(Project.open(repo.path), heads), range(2)))

    first, waiting, second = commit(busy, "1"), commit(quiet, "2"), commit(busy, "3")
    both_desks(first, waiting)
    assert [(run.commit, run.gate, run.background) for run in journal.find(Run)] == [(first.commit, "unit", True)]

    go.touch()
    wait_for(lambda: not journal.find(Run, *ACTIVE))
    take_turns(Project.open(repo.path), [second, waiting])
    wait_for(lambda: not journal.find(Run, *ACTIVE))
    both_desks(first, waiting)

    assert [(run.commit, run.verdict) for run in journal.find(Run)] == [
        (first.commit, Verdict.BLOCKED),
        (waiting.commit, Verdict.BLOCKED),
    ]
    assert sum(event.kind == "gate_requested" for event in journal.events()) == 2
