"""The macOS side of finding processes, with its faults injected."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from agentdesk import caller, system
from agentdesk.processes.supervise import Limits, supervise
from agentdesk.processes.tree import ProcessTree
from agentdesk.processes.usage import Meter
from tests.world import is_running, wait_for

SUPERVISOR = """
import os, pathlib, sys
from agentdesk.processes.supervise import Limits, supervise
from agentdesk.processes.tree import ProcessTree
here = pathlib.Path.cwd()
supervise(sys.argv[1], here, os.environ, here / "log", Limits(60, 60), ProcessTree("mark", folder=here))
"""


@pytest.fixture(autouse=True)
def macos(monkeypatch):
    monkeypatch.setattr(system, "NAME", "darwin")
    monkeypatch.setattr(psutil.Process, "environ", lambda _: {})


def test_a_process_that_cannot_be_read_is_passed_over(tmp_path, monkeypatch):
    def fail(_process):
        raise SystemError("<built-in function proc_cmdline> returned a result with an exception set")

    for name in ("cmdline", "environ"):
        monkeypatch.setattr(psutil.Process, name, fail)

    assert supervise("sleep 600 & echo $!; exit 1", tmp_path, os.environ, tmp_path / "log", Limits(60, 60)).status == 1
    assert not is_running(int((tmp_path / "log").read_text()))
    assert Meter().read([Path(psutil.Process().parent().cwd())]) == {}
    assert [pid for pid, _ in caller._ancestors_by_psutil()] == [each.pid for each in psutil.Process().parents()]


def test_a_shell_whose_environment_is_hidden_does_not_outlive_its_killed_supervisor(tmp_path):
    log, script = tmp_path / "log", "(sleep 600 & echo $!); echo $$; sleep 600"
    with subprocess.Popen([sys.executable, "-c", SUPERVISOR, script], cwd=tmp_path) as supervisor:
        wait_for(lambda: (tmp_path / "processes").exists() and (tmp_path / "processes").read_text())
        wait_for(lambda: len(log.read_text().split()) == 2)
        supervisor.kill()
    pids = [int(pid) for pid in log.read_text().split()]

    ProcessTree("another mark", folder=tmp_path).end()
    assert [is_running(pid) for pid in pids] == [True, True]
    ProcessTree("mark", folder=tmp_path).end()
    assert [is_running(pid) for pid in pids] == [False, False]


def test_an_id_that_has_gone_to_another_process_is_left_alone(tmp_path):
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as stranger:
        earlier = psutil.Process(stranger.pid).create_time() - 60
        (tmp_path / "processes").write_bytes(f"mark {stranger.pid} {earlier}\nmark -1 0\nmark 1".encode() + b"\xff")

        ProcessTree("mark", folder=tmp_path).end()

        assert stranger.poll() is None
        stranger.kill()
