import os
import subprocess
import sys

import pytest

from agentdesk.processes.locks import hold, is_held, try_hold
from agentdesk.processes.supervise import Limits, supervise
from tests.world import is_running

SLEEPER = "import os, signal, sys, time; {}; print(os.getpid(), flush=True); time.sleep(600)"


@pytest.mark.slow
def test_ending_a_run_ends_every_descendant_and_no_bystander(tmp_path):
    (tmp_path / "leave.py").write_text(SLEEPER.format("os.setsid()"))
    (tmp_path / "deaf.py").write_text(SLEEPER.format("signal.signal(signal.SIGTERM, signal.SIG_IGN)"))
    python = f"{sys.executable} -S"
    escapes = [
        f"{python} leave.py &",
        f"({python} leave.py &);",
        f"(env -i {python} deaf.py &);",
        f"env -i {python} leave.py &",
    ]
    command = f"{' '.join(escapes)} until [ $(wc -l < log) = 4 ]; do sleep 0.05; done; sleep 0.6; exit 1"
    with subprocess.Popen([*python.split(), "leave.py"], cwd=tmp_path, stdout=subprocess.DEVNULL) as bystander:
        try:
            ending = supervise(command, tmp_path, os.environ, tmp_path / "log", Limits(60, 60))

            assert ending.status == 1
            assert [is_running(int(pid)) for pid in (tmp_path / "log").read_text().split()] == [False] * 4
            assert bystander.poll() is None
        finally:
            bystander.kill()


@pytest.mark.parametrize(
    ("command", "limits", "how"),
    [
        ("while :; do :; done", Limits(0.25, 60), "stalled"),
        ("while echo on; do :; done", Limits(60, 60, log_bytes=1000), "flooded its log"),
        ("cat", Limits(60, 60), "exited"),
    ],
)
def test_no_command_can_go_on_for_ever(tmp_path, command, limits, how):
    assert supervise(command, tmp_path, os.environ, tmp_path / "log", limits).how == how


def test_a_lock_is_held_by_one_until_it_is_closed(tmp_path):
    lock = tmp_path / "locks/bench"
    assert not is_held(lock)
    with hold(lock):
        assert is_held(lock)
        assert try_hold(lock) is None
    assert not is_held(lock)
