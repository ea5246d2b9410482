"""A forked command is given what a new process would be, and nothing of the command before it."""

import json
import os
import subprocess

import pytest

from tests.fork_server import ForkServer
from tests.world import AGENT, AGENTDESK

SERVER = ForkServer()


def forked(repo, *args, env=None, timeout=60):
    return SERVER.run(args, repo.path, {**os.environ, **(env or {})}, timeout)


@pytest.mark.parametrize("args", [["--help"], ["history"], ["show", "café"], ["--json", "no-such-command"]])
def test_output_and_status_are_those_of_a_new_process(repo, args):
    fork, new = forked(repo, *args), repo.run(*AGENTDESK, *args, check=False)
    assert (fork.returncode, fork.stdout, fork.stderr) == (new.returncode, new.stdout, new.stderr)


def test_each_call_has_its_own_environment(repo):
    refused = forked(repo, "queue", "pause", env={**AGENT, "AGENTDESK_JSON": "1"})
    assert "an agent may not" in json.loads(refused.stdout)["error"]["message"]

    allowed = forked(repo, "queue", "pause")
    assert allowed.returncode == 0
    assert not allowed.stdout.startswith("{")


def test_a_variable_that_python_reads_as_it_starts_is_left_to_a_new_process(repo):
    assert forked(repo, "status", env={"LC_ALL": "C"}) is None


def test_a_command_that_hangs_is_ended_and_the_next_one_runs(repo):
    with pytest.raises(subprocess.TimeoutExpired):
        forked(repo, "ask", "Go?", timeout=0)
    assert forked(repo, "--version").stdout.startswith("agentdesk")
