"""A supervisor that is started ahead of its run."""

import sys

import psutil

from agentdesk.gates.launch import supervisor_ahead
from agentdesk.gates.request import request, wait
from agentdesk.processes.locks import is_held
from agentdesk.project import Project
from tests.world import wait_for

DIES_WAITING = """
import os, pathlib
from agentdesk.gates.launch import supervisor_ahead
from agentdesk.project import Project

with supervisor_ahead(Project.open(pathlib.Path.cwd())):
    os._exit(0)
"""


def folders(repo):
    return set(repo.path.glob(".git/agentdesk/runs/*"))


def supervisors(folder):
    return [each for each in psutil.process_iter(["cmdline"]) if str(folder) in (each.info["cmdline"] or ())]


def run_again(project, repo):
    (result,) = wait(project, request(project, repo.head(), project.config.gate, rerun=True))
    assert result.verdict == "PASS"
    return result.run


def test_it_takes_the_next_run_and_no_other(repo):
    project, before = Project.open(repo.path), folders(repo)
    with supervisor_ahead(project):
        (ahead,) = folders(repo) - before
        assert run_again(project, repo).folder == str(ahead)
        assert run_again(project, repo).folder != str(ahead)
    assert (ahead / "gate.log").exists()


def test_one_that_was_killed_as_it_waited_is_replaced(repo):
    project, before = Project.open(repo.path), folders(repo)
    with supervisor_ahead(project):
        (ahead,) = folders(repo) - before
        wait_for(lambda: supervisors(ahead))[0].kill()
        wait_for(lambda: not is_held(ahead / "lock"))
        assert run_again(project, repo).folder != str(ahead)


def test_it_ends_if_no_run_comes_or_its_caller_dies(repo):
    project, before = Project.open(repo.path), folders(repo)
    with supervisor_ahead(project):
        (ahead,) = folders(repo) - before
        wait_for(lambda: supervisors(ahead))
    assert folders(repo) == before
    wait_for(lambda: not supervisors(ahead))

    repo.run(sys.executable, "-c", DIES_WAITING)
    (orphan,) = folders(repo) - before
    wait_for(lambda: not is_held(orphan / "lock"))
    assert (orphan / "supervisor.log").read_text() == ""
