"""Real runs, through to their verdicts."""

import sys
from pathlib import Path

import pytest

from agentdesk.verdict import Verdict
from tests.world import RED, is_running

JUNIT = '<testsuite tests="9"><testcase classname="cart" name="adds">{}</testcase></testsuite>'
ENTITIES = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
BOMB = f'<!DOCTYPE x [<!ENTITY e0 "ha">{ENTITIES}]><testsuite><testcase name="&e11;"/></testsuite>'


def configure(repo, gates):
    tables = (f"[[gate]]\nname = '{name}'\nrun = '''{run}'''\n{more}\n" for name, (run, more) in gates.items())
    repo.configure("[bench]\nparallel = 4\n" + "".join(tables))


def by_name(told):
    return {gate["name"]: gate for gate in told["gates"]}


@pytest.mark.slow
def test_each_way_to_end_gets_its_verdict_and_only_facts_about_the_tree_are_kept(repo):
    repo.commit({"green.xml": JUNIT.format(""), "red.xml": JUNIT.format("<error/>"), "bomb.xml": BOMB})
    junit, tap = "report = 'junit'", "report = 'tap'"
    table = {
        "green": ('cp green.xml "$AGENTDESK_REPORT"', junit, "PASS", True),
        "red but exit 0": ('cp red.xml "$AGENTDESK_REPORT"', junit, "FAIL", True),
        "exit 1": ("exit 1", "", "FAIL", True),
        "exit 1 with no report": ("exit 1", junit, "FAIL", False),
        "no report": ("true", junit, "BLOCKED", False),
        "bomb": ('cp bomb.xml "$AGENTDESK_REPORT"', junit, "BLOCKED", False),
        "all skipped": ("echo 1..1; echo 'ok 1 # SKIP'", tap, "BLOCKED", False),
        "not found": ("no-such-runner", "", "BLOCKED", False),
        "killed": ("kill -9 $$", "", "BLOCKED", False),
        "own paths": ("mkdir out; cp green.xml out/a.xml", f"{junit}\nreport_files = ['out/*.xml']", "PASS", True),
        "committed report": ("true", f"{junit}\nreport_files = ['green.xml']", "BLOCKED", False),
    }
    configure(repo, {name: row[:2] for name, row in table.items()})

    told = repo.json("gate", exits=1)

    gates = by_name(told)
    assert (told["verdict"], told["tree"]) == ("FAIL", repo.head("HEAD^{tree}"))
    assert {name: gate["verdict"] for name, gate in gates.items()} == {name: row[2] for name, row in table.items()}
    assert gates["red but exit 0"]["failing"] == ["cart::adds"]
    assert gates["green"]["tests"] == {"passed": 1, "failed": 0, "skipped": 0}
    assert all(Path(gate["log"]).is_file() for gate in gates.values())
    kept = {gate["name"]: gate["cached"] for gate in repo.status()["worktrees"][0]["gates"]}
    assert kept == {name: row[3] for name, row in table.items()}


@pytest.mark.slow
def test_a_suite_that_hangs_is_ended_with_its_last_step_and_a_flood_hangs_nothing(repo):
    repo.commit({"compile.py": "from time import time\nend = time() + 2.5\nwhile time() < end: pass"})
    configure(
        repo,
        {
            "assets": ("echo 3/9 assets; echo 4/9 assets; sleep 600", "stall_seconds = 1"),
            "chatty": ("while echo on; do sleep 0.05; done", "timeout_seconds = 1"),
            "compiling": (f"{sys.executable} compile.py", "stall_seconds = 1"),
            "flood": ("yes | head -c 20000000; yes | head -c 1000000 >&2", ""),
        },
    )

    gates = by_name(repo.json("gate", exits=3))

    assert gates["assets"]["reason"] == "stalled at 4/9 assets"
    assert gates["chatty"]["reason"] == 'timed out at "on"'
    assert gates["compiling"]["verdict"] == gates["flood"]["verdict"] == "PASS"
    assert Path(gates["flood"]["log"]).stat().st_size == 21_000_000


def test_a_database_that_is_down_is_not_taken_for_a_red_suite(repo, gated, tmp_path):
    up = tmp_path / "up"
    repo.gate(f"rm {up}; exit 1", f"requires = 'cat {up}'")

    before = gated().run
    up.touch()
    during = gated().run

    assert (before.verdict, before.started_at) == (Verdict.BLOCKED, None)
    assert "No such file" in Path(before.log).read_text()
    assert during.verdict is Verdict.BLOCKED
    assert not up.exists()


def test_a_failed_setup_blocks_and_is_tried_again(repo, gated, tmp_path):
    online = tmp_path / "online"
    repo.gate("true", before=f"[worktree]\nsetup = 'echo no network; test -e {online}'")

    assert gated().run.reason == "setup exited with status 1: no network"
    online.touch()
    assert gated().verdict is Verdict.PASS


def test_a_gate_that_checks_out_another_commit_proves_nothing(repo, gated):
    repo.commit(RED)
    repo.gate("git checkout -q HEAD~; sh suite.sh", "report = 'tap'")
    assert gated().verdict is Verdict.BLOCKED


def test_what_a_green_gate_leaves_running_is_ended_but_the_setups_service_stays(repo, gated, tmp_path):
    daemon = f"{sys.executable} -uc 'import os, time; os.setsid(); print(os.getpid()); time.sleep(600)'"
    repo.gate(
        f"(env -i {daemon} > {tmp_path}/daemon &); until [ -s {tmp_path}/daemon ]; do sleep 0.05; done",
        before=f"[worktree]\nsetup = 'sleep 600 & echo $! > {tmp_path}/service'",
    )

    assert gated().verdict is Verdict.PASS

    assert is_running(int((tmp_path / "service").read_text()))
    # Only Linux can hand us an orphan that has left both its session and its environment.
    assert sys.platform != "linux" or not is_running(int((tmp_path / "daemon").read_text()))


def test_tests_run_from_a_hook_do_not_commit_to_the_real_repository(repo, tmp_path):
    scratch = tmp_path / "scratch"
    repo.gate(f"mkdir {scratch} && cd {scratch} && git init -q && git commit -q --allow-empty -m Scratch")
    side = repo.worktree("side")  # Here git sets GIT_DIR for its hooks.
    head = side.commit({"checks/more": "ok"})

    side.git("push", "origin", "side")

    assert side.head() == repo.remote.head("side") == head
    assert repo.git("-C", scratch, "log", "--format=%s").stdout == "Scratch\n"
    assert repo.git("config", "core.bare").stdout == "false\n"


def test_a_failure_names_files_from_the_root_of_the_tree(repo, gated):
    report = JUNIT.format("<failure>%s/src/cart.c:9: expected 3</failure>")
    repo.gate(f"""printf '{report}' "$PWD" > "$AGENTDESK_REPORT" """, "report = 'junit'")

    assert [case.message for case in gated().run.cases()] == ["src/cart.c:9: expected 3"]
