"""The cache, shared runs, the line for a bench, and processes that die."""

import json
import signal

import psutil
import pytest

from agentdesk.gates.request import request, wait
from agentdesk.gates.run import Run
from agentdesk.project import Project
from agentdesk.verdict import Verdict
from tests.world import RED, is_running, until, wait_for


def pid_in(file):
    return int(wait_for(lambda: file.exists() and file.read_text()))


@pytest.mark.slow
def test_a_verdict_is_kept_by_content(repo, gated):
    repo.write({".env": "A=1"})
    copy = "[worktree]\ncopy = ['.env']"
    repo.gate("grep A= .env", before=copy)
    assert not gated().cached

    repo.git("commit", "-q", "--amend", "-m", "Reworded")
    repo.gate("grep A= .env", "when = ['push']  # and a comment", before=copy)
    assert gated().cached

    repo.write({".env": "B=1"})
    assert gated().verdict is Verdict.FAIL
    repo.gate("grep B= .env", before=copy)
    assert gated().verdict is Verdict.PASS
    repo.gate("grep B= .env", before=f"{copy}\nsetup = 'rm .env'")
    assert gated().verdict is Verdict.FAIL


def test_uncommitted_work_is_gated_once_and_its_commit_finds_the_answer(repo):
    repo.write(RED | {"logs/ignored": ""})
    index = (repo.path / ".git/index").read_bytes()

    dirty = repo.json("gate", "--dirty", exits=1)

    assert dirty["gates"][0]["failing"] == ["prices"]
    assert (repo.path / ".git/index").read_bytes() == index
    repo.commit(RED)
    committed = repo.json("gate", exits=1)
    assert (committed["tree"], committed["gates"][0]["cached"]) == (dirty["tree"], True)
    assert "✗ prices" in repo.cli("gate", check=False).stdout
    assert repo.json("gate", "HEAD~")["verdict"] == "PASS"


@pytest.mark.slow
def test_the_latest_verdict_counts_and_a_change_is_flaky(repo, gated, tmp_path):
    script = tmp_path / "script"
    repo.gate(f". {script}", "report = 'tap'")
    script.write_text("echo 1..1; echo ok 1 - cart")
    assert not gated().run.flaky

    script.write_text("exit 127")
    blocked = gated(rerun=True).run
    assert (blocked.verdict, blocked.flaky) == (Verdict.BLOCKED, False)

    script.write_text("echo 1..1; echo not ok 1 - cart")
    assert not gated().cached
    kept = gated()
    assert (kept.verdict, kept.cached, kept.run.flaky, kept.run.flaky_tests) == (Verdict.FAIL, True, True, ("cart",))
    assert not repo.json("gate", "--rerun", exits=1)["gates"][0]["cached"]


@pytest.mark.slow
def test_two_callers_share_one_run_which_outlives_the_first(repo, tmp_path):
    runs, go = tmp_path / "runs", tmp_path / "go"
    repo.gate(f"echo $$ >> {runs}; {until(go)}")
    first = repo.start("gate")
    gate = pid_in(runs)
    second, third = repo.start("gate", "--json"), repo.start("gate", "--json")
    for caller in (second, third):
        assert any("unit on" in line for line in caller.stderr)

    for process in (*psutil.Process(first.pid).children(recursive=True), first):
        process.kill()
    third.send_signal(signal.SIGINT)
    assert json.loads(third.communicate()[0])["error"]["message"] == "interrupted"
    go.touch()

    assert json.loads(second.communicate()[0])["verdict"] == "PASS"
    assert (third.returncode, runs.read_text()) == (3, f"{gate}\n")


@pytest.mark.parametrize(("parallel", "lock"), [(1, ""), (2, "lock = 'database'")])
def test_runs_that_may_not_overlap_take_turns(repo, tmp_path, parallel, lock):
    run = f"mkdir {tmp_path}/busy && sleep 0.7 && rmdir {tmp_path}/busy"
    gates = (f"[[gate]]\nname = '{name}'\nrun = '{run}'\n{lock}\n" for name in "ab")
    repo.configure(f"[bench]\nparallel = {parallel}\n{''.join(gates)}")
    assert repo.json("gate")["verdict"] == "PASS"


def test_runs_that_may_overlap_do(repo, tmp_path):
    meet = "[[gate]]\nname = '{0}'\nrun = 'touch {2}/{0}; {1}'\ntimeout_seconds = 30\n"
    gates = meet.format("a", until(tmp_path / "b"), tmp_path) + meet.format("b", until(tmp_path / "a"), tmp_path)
    repo.configure(f"[bench]\nparallel = 2\n{gates}")
    assert repo.json("gate")["verdict"] == "PASS"


def test_a_run_that_somebody_waits_on_goes_before_those_in_the_background(repo, tmp_path):
    order, go = tmp_path / "order", tmp_path / "go"
    gates = (f"[[gate]]\nname = '{name}'\nrun = 'echo {name} >> {order}; {until(go)}'\n" for name in "abc")
    repo.configure(f"[bench]\nparallel = 1\n{''.join(gates)}")
    project = Project.open(repo.path)
    first, *others = project.config.gate
    results = request(project, repo.head(), [first])
    wait_for(order.exists)
    results += request(project, repo.head(), others, background=True)
    wait_for(lambda: len(project.journal.find(Run, "queued")) == 2)

    request(project, repo.head(), others[1:])
    go.touch()

    wait(project, results)
    assert order.read_text().split() == ["a", "c", "b"]


@pytest.mark.parametrize(("step", "number"), [("setup", signal.SIGKILL), ("gate", signal.SIGKILL), ("gate", 15)])
def test_a_killed_supervisor_blocks_and_leaves_nothing_running(repo, gated, tmp_path, step, number):
    pid, go = tmp_path / "pid", tmp_path / "go"
    held = f"echo $$ > {pid}; {until(go)}"
    repo.gate(held if step == "gate" else "true", before=f"[worktree]\nsetup = '{held}'" if step == "setup" else "")
    caller = repo.start("gate", "--json")
    shell = psutil.Process(pid_in(pid))

    shell.parent().send_signal(number)

    assert json.loads(caller.communicate()[0])["verdict"] == "BLOCKED"
    assert not is_running(shell.pid)
    go.touch()
    assert gated().verdict is Verdict.PASS
