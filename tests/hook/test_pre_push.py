"""The pre-push script where its surroundings are poor: a bare PATH, a slow gate, agentdesk gone or moved."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from agentdesk.fastpath import HookArgs
from agentdesk.hook import pre_push
from tests.world import RED

GIT = shutil.which("git")
BARE = {"PATH": "/usr/bin:/bin"}


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def lose_agentdesk(repo, path=""):
    """As if its environment had been deleted. Git's own folders are all that is left of PATH."""
    settings = f"python=/gone/python\npackage=/gone/agentdesk\npath_at_init={shlex.quote(str(path))}:/usr/bin:/bin\n"
    repo.write({".git/agentdesk/hooks/python.sh": settings})


@pytest.mark.slow
def test_from_an_editor_with_a_bare_path_gates_run_the_projects_programs(repo, tmp_path):
    # The system has a program of this name too.
    script(tmp_path / "tools/false", "test ! -e checks/prices")
    repo.gate("env false")
    repo.cli("init", env={"PATH": f"{tmp_path / 'tools'}:{os.environ['PATH']}"})

    repo.commit({"checks/tax": "ok"})
    repo.run(GIT, "push", env=BARE)
    repo.commit(RED)
    assert "unit: FAIL" in repo.run(GIT, "push", env=BARE, check=False).stderr


def test_with_agentdesk_gone_work_goes_on_and_a_push_is_told_the_way_out(plain, tmp_path):
    script(plain.path / ".git/hooks/pre-push", "echo theirs ran >&2")
    plain.gate("true")
    before = (plain.path / ".git/config").read_text()
    plain.cli("init")
    lose_agentdesk(plain)

    work = "git switch -qc side && git commit -qm Work --allow-empty && git switch -q main && git merge -q side"
    assert plain.run("sh", "-c", work.replace("git ", f"{GIT} "), env=BARE).stderr == ""

    gone = plain.run(GIT, "push", env=BARE, check=False)
    script(tmp_path / "broken/agentdesk", "echo No module named agentdesk >&2; exit 1")
    lose_agentdesk(plain, tmp_path / "broken")
    broken = plain.run(GIT, "push", env=BARE, check=False)

    assert plain.remote.head("main") != plain.head()
    (way_out,) = (line for line in gone.stderr.splitlines() if "git config" in line)
    assert way_out in broken.stderr
    plain.run("sh", "-c", way_out)
    assert (plain.path / ".git/config").read_text() == before
    assert "theirs ran" in plain.run(GIT, "push", env=BARE).stderr


@pytest.mark.slow
def test_an_agentdesk_that_moved_is_found_on_path_until_init_notes_its_place(repo):
    lose_agentdesk(repo, Path(sys.executable).parent)
    repo.commit({"checks/tax": "ok"})

    told = repo.git("push").stderr

    assert "unit: PASS" in told
    assert "no longer where the hooks look for it" in told
    repo.commit(RED)
    assert "unit: FAIL" in repo.git("push", check=False).stderr
    assert repo.remote.head("main") == repo.head("main~")
    repo.cli("init")
    assert repo.cli("history").stderr == ""


def test_after_slow_gates_it_says_that_pushing_again_is_instant(repo, monkeypatch, capsys):
    told = f"main {repo.commit({'checks/tax': 'ok'})} refs/heads/main {repo.head('main~')}\n"
    call = HookArgs("pre-push", "", "", "main", "origin")
    monkeypatch.chdir(repo.path)
    monkeypatch.setattr(pre_push, "_SLOW_SECONDS", 0)

    assert pre_push.judge(call, told)

    assert "push again: it will be instant" in capsys.readouterr().err
    assert "agentdesk" not in repo.git("push", "-q").stderr
