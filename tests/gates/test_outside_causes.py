"""A red that the surroundings caused is not kept as the code's fault."""

import shutil
from types import SimpleNamespace

import pytest

from agentdesk.gates.judge import Judgement
from agentdesk.gates.outside_causes import DiskWatch, review_red, signal_behind
from agentdesk.verdict import Verdict


@pytest.mark.parametrize("name", ["HUP", "INT"])
def test_a_gate_that_a_signal_ends_is_blocked(repo, gated, name):
    repo.gate(f"kill -{name} $$")
    assert gated().verdict is Verdict.BLOCKED


def test_a_signal_is_seen_through_a_wrapper(repo, gated):
    repo.gate("sh -c 'kill -KILL $$'; exit 2")
    assert gated().run.reason.startswith("killed from outside")


@pytest.mark.parametrize(
    ("line", "is_signal"),
    [
        ("make: *** [Makefile:2: test] Hangup", True),
        ("make[1]: *** [Makefile:2: test] Error 137", True),
        ("run.sh: line 3: 4242 Killed                  pytest", True),
        ("npm error signal SIGTERM", True),
        ("  process didn't exit successfully: `shop-1f` (signal: 9, SIGKILL: kill)", True),
        pytest.param(f"  process: `rustc{' --cfg x' * 999}` (signal: 9, SIGKILL: kill)", True, id="a long command"),
        pytest.param(f"<failure>(signal: 9, SIGKILL: kill)</failure>{'<testcase/>' * 999}", False, id="a long report"),
        ("signal: killed", True),
        ("!!!!!!!!!! KeyboardInterrupt !!!!!!!!!!", True),
        ("py311: exit -9 (1.20 seconds) /shop> pytest pid=7", True),
        ("make: *** [Makefile:2: test] Error 1", False),
        ("make: *** [Makefile:2: test] Segmentation fault", False),
        ("  process didn't exit successfully: `shop-1f` (signal: 6, SIGABRT: process abort signal)", False),
        ("FAILED test_jobs.py::test_state - assert 'Running' == 'Killed'", False),
    ],
)
def test_the_lines_in_which_a_wrapper_reports_a_signal(line, is_signal):
    assert bool(signal_behind(f"started\n{line}\n")) == is_signal


@pytest.mark.parametrize(
    ("command", "doubt"),
    [
        ("echo 'OSError: [Errno 28] No space left on device'; exit 1", "a disk may have been full"),
        ("no-such-runner || exit 1", "a program was not found"),
    ],
)
def test_a_red_that_the_surroundings_may_have_caused_is_not_cached(repo, gated, command, doubt):
    repo.gate(command)
    run = gated().run
    assert (run.verdict, run.reusable) == (Verdict.FAIL, False)
    assert run.reason.endswith(doubt)


def test_a_disk_that_was_full_for_a_moment_blocks(tmp_path, monkeypatch):
    disk = DiskWatch(tmp_path)
    with monkeypatch.context() as moment:
        moment.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
        disk.look()
    red = Judgement(Verdict.FAIL, "exited with status 1", reusable=True)
    assert review_red(red, [], "", disk, environment=None) == Judgement(Verdict.BLOCKED, "the disk was full")
