"""More commits than the benches can keep up with."""

from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from agentdesk.gates.progress import describe
from agentdesk.gates.request import request, wait
from agentdesk.gates.run import ACTIVE, Run
from agentdesk.gates.scheduling.auto import Head, LastGated, superseded, take_turns
from agentdesk.gates.scheduling.priority import giving_way, likely_end, line, next_in_line
from agentdesk.journal.events import now
from agentdesk.project import Project
from tests.world import until, wait_for

pytestmark = pytest.mark.slow

NOW = now()


def run(id_, who="nobody", *, asked=0, ran=None, **more):
    """`asked` and `ran` are minutes ago. The suite takes twelve."""
    fields = dict.fromkeys(("gate", "tree", "commit", "folder", "log", "worktree", "card"), id_)
    fields |= {"state": "queued" if ran is None else "running", "usual_seconds": 720} | more
    started_at = None if ran is None else NOW - timedelta(minutes=ran)
    flags = {"background": who == "nobody", "urgent": who == "person"}
    return Run(id=id_, requested_at=NOW - timedelta(minutes=asked), started_at=started_at, **flags, **fields)


def ids(runs):
    return " ".join(each.id for each in runs)


def test_the_order_of_the_line():
    runs = [run("new"), run("agent", "agent"), run("patient", asked=20), run("push", "person", lock_name="db")]

    assert ids(line(runs)) == "push patient agent new"
    assert next_in_line([*runs, run("holder", ran=1, lock_name="db")]).id == "patient"


PUSH = run("push", "person")


@pytest.mark.parametrize(
    ("runs", "chosen"),
    [
        pytest.param([run("a", ran=5), PUSH], "", id="a bench is free"),
        pytest.param([run("a", ran=5), run("b", ran=1), PUSH], "b", id="the one with least to lose"),
        pytest.param([run("a", ran=5), run("b", ran=1, gave_way=1), PUSH], "a", id="not the same one again"),
        pytest.param([run("a", ran=5), run("b", "agent", ran=1), PUSH], "a", id="an agent's run last"),
        pytest.param([run("a", ran=5), run("b", ran=1), run("c", "agent")], "", id="only for the person"),
        pytest.param([run("a", "person", ran=5), run("b", state="running"), PUSH], "", id="never theirs, or a setup"),
        pytest.param([run("a", ran=5), run("b", ran=1), PUSH, run("q", "person")], "b a", id="one for each"),
        pytest.param([run("a", ran=5, lock_name="db"), replace(PUSH, lock_name="db")], "a", id="the lock's holder"),
        pytest.param(
            [run("a", ran=5), run("b", ran=1), *(run(name, "person", lock_name="db") for name in "pq")],
            "b",
            id="none for a run that must wait anyway",
        ),
    ],
)
def test_who_gives_way(runs, chosen):
    assert ids(giving_way(runs, parallel=2)) == chosen


def test_place_in_line_and_time_left(monkeypatch):
    monkeypatch.setattr(describe, "now", lambda: NOW)
    runs = [run("a", ran=10), run("b", ran=4), run("c", asked=3), run("d", asked=2), run("e", asked=1)]

    def told(each, others):
        placed = replace(each, place=line(others).index(each) + 1, likely_end=likely_end(each, others, 2, NOW))
        return describe.progress_of(placed).step

    assert [told(each, runs) for each in runs[2:]] == [
        "#1 in line, ~14 min left",
        "#2 in line, ~20 min left",
        "#3 in line, ~26 min left",
    ]
    sharing = [replace(each, lock_name="db") for each in runs[1:4]]
    assert told(sharing[2], sharing) == "#2 in line, ~32 min left"
    assert told(runs[2], [run("first ever", ran=1, usual_seconds=None), runs[2]]) == "#1 in line"
    assert describe.progress_of(runs[1]).step == "running, ~8 min left"
    assert describe.progress_of(run("late", ran=13)).step == "running"


def test_which_runs_are_superseded():
    runs = [run("stale", ran=1), run("wanted", ran=1), run("half", ran=7), run("awaited", "agent"), run("sheltered")]
    turns = {each.id: LastGated(is_sheltered=each.id == "sheltered") for each in runs}

    assert ids(superseded([*runs, run("not the desk's")], {"wanted"}, turns, NOW)) == "stale"


@pytest.mark.parametrize(("parallel", "lock"), [(1, ""), (2, "lock = 'db'")])
def test_a_push_takes_the_place_of_a_running_gate_which_then_starts_again(repo, tmp_path, parallel, lock):
    go, began = tmp_path / "go", tmp_path / "began"
    held = f"test -e slow && {{ test -e {began} || echo 'not ok 9 - half'; touch {began}; {until(go)}; }}; sh suite.sh"
    repo.gate(held, f"report = 'tap'\n{lock}", before=f"[bench]\nparallel = {parallel}")
    project, side = Project.open(repo.path), repo.worktree("side")
    slow = request(project, side.commit({"slow": "1"}), project.config.gate, background=True)
    wait_for(began.exists)
    repo.commit({"checks/tax": "ok"})

    repo.git("push")

    side.commit({"slow": "2"})
    agent = side.start("gate", env={"AGENTDESK_ACTOR": "agent"})
    wait_for(lambda: any(each.state == "queued" and each.place == 1 for each in project.journal.find(Run)))
    go.touch()
    (result,) = wait(project, slow)
    assert (result.verdict, result.run.gave_way, agent.wait()) == ("PASS", 1, 0)
    assert project.journal.find(Run)[-1].usual_seconds


def test_a_worktree_that_commits_all_the_time_gives_way_once_and_gets_its_verdict(repo, tmp_path):
    go = tmp_path / "go"
    repo.gate(until(go), before="[bench]\nparallel = 1")
    busy, quiet = repo.worktree("busy"), repo.worktree("quiet")
    journal = Project.open(repo.path).journal

    def commit(tree, content):
        return Head(Path(tree.path), tree.commit({"work": content}), tree.head("HEAD^{tree}"), now())

    def desk_sees(*heads):
        take_turns(Project.open(repo.path), heads)

    def settles():
        return wait_for(lambda: not journal.find(Run, *ACTIVE))

    other, first, second, third = commit(quiet, "0"), *(commit(busy, content) for content in "123")
    desk_sees(first, other)
    wait_for(lambda: journal.find(Run)[0].started_at)
    desk_sees(second, other)
    settles()
    desk_sees(second, other)
    desk_sees(third, other)
    go.touch()
    settles()
    desk_sees(third, other)
    settles()

    told = [(each.commit, each.verdict or each.state) for each in journal.find(Run)]
    assert told == [(first.commit, "withdrawn"), (second.commit, "PASS"), (other.commit, "PASS")]
    busy.git("reset", "-q", "--hard", first.commit)
    assert "not run" in next(row for row in repo.cli("status").stdout.splitlines() if "busy" in row)
    assert busy.json("gate")["verdict"] == "PASS"
