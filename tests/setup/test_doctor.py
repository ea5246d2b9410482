"""`agentdesk doctor` passes a good set-up, and names the fix for each thing that is broken."""

import pytest

from agentdesk.project import Project
from agentdesk.setup import doctor, install
from tests.world import GATES, GIT_VERSION


def complaints(repo):
    checks = doctor.examine(Project.open(repo.path))
    return {check.name: f"{check.message} {check.fix}" for check in checks if check.verdict != "PASS"}


def test_a_good_set_up_passes_and_nothing_else_is_set_off(repo, tmp_path):
    marks = f'touch "{tmp_path}/ran"'
    for hook in ("pre-push", "pre-commit", "post-checkout", "pre-rebase"):
        repo.write({f".git/hooks/{hook}": f"#!/bin/sh\n{marks}\n"})
        (repo.path / ".git/hooks" / hook).chmod(0o755)
    repo.gate(marks)
    side = repo.worktree("side")
    repo.git("config", "hook.lint.event", "pre-commit")
    repo.git("config", "hook.lint.command", f"{marks} #")
    (tmp_path / "ran").unlink()

    checks = side.json("doctor")["checks"]

    names = " ".join(check["name"] for check in checks)
    assert names == "git config gates hooks journal watches tools siblings filters"
    assert "stopped in 2 worktrees" in checks[3]["message"]
    assert not (tmp_path / "ran").exists()
    assert repo.alarms() == []


@pytest.mark.slow
def test_each_broken_thing_has_its_fix(repo, monkeypatch):
    broken = {
        "[[gate]]\nname = 'unit'\nrnu = 'true'\n": ("config", "run"),
        f"remote = 'upstream'\n{GATES}": ("config", "there is no remote upstream"),
        f"trunk = 'release'\n{GATES}": ("config", "git branch release"),
        GATES.replace("sh suite", "no-such-runner"): ("gates", "runs no-such-runner.sh, which is not to be found"),
        f"worktree.setup = './install'\nworktree.teardown = 'no-such'\n{GATES}": ("gates", "teardown runs no-such"),
        GATES.replace("suite", "'suite"): ("gates", "Mend its quotes"),
    }
    for config, (check, fix) in broken.items():
        repo.configure(config)
        assert fix in complaints(repo)[check], config

    repo.configure(GATES)
    monkeypatch.setattr(install, "OLDEST_GIT", (GIT_VERSION[0] + 1, 0))
    monkeypatch.setattr(doctor, "watch_limit", lambda: 2)
    (repo.path / ".git/agentdesk/hooks/main/pre-commit").unlink()
    found = complaints(repo)
    assert found.keys() == {"git", "hooks", "watches"}
    assert "Install git" in found["git"]
    assert "agentdesk init" in found["hooks"]
    assert "max_user_watches=" in found["watches"]


def test_hooks_that_look_right_but_reach_no_agentdesk_are_found_by_firing_them(repo):
    with (repo.path / ".git/agentdesk/hooks/python.sh").open("a") as settings:
        settings.write("python=/usr/bin/true\n")

    done = repo.cli("doctor", check=False)

    assert done.returncode == 3
    assert "hook did not reach agentdesk" in done.stdout
    repo.cli("init")
    assert complaints(repo) == {}


def test_a_damaged_journal_is_told_a_fix_that_works(repo):
    folder = repo.path / ".git/agentdesk"
    for path in folder.glob("journal.sqlite*"):
        path.write_bytes(b"not a database" * 100)

    assert "agentdesk recover" in repo.json("doctor", exits=3)["error"]["hint"]

    repo.cli("recover")
    repo.cli("init")
    assert complaints(repo) == {}


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("CI=1 npm test", "npm"),
        ('"$AGENTDESK_MAIN_TREE/.venv/bin/python" -m pytest', "/shop/.venv/bin/python"),
        ("# unit tests\nmake test", "make"),
        ("cd api && make", ""),
        ("(make a; make b)", ""),
        ("PATH=tools:/bin runner", ""),
        ("$RUNNER --all", ""),
        ("python <<END\nprint(1) # it's\"\nEND", ""),
    ],
)
def test_only_a_program_that_is_plain_to_see_is_looked_for(command, program):
    assert doctor._program(command, "/shop") == program
