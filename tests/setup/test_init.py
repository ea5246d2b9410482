"""`agentdesk init`, as a person meets it."""

import contextlib
import os
import pty
import select
import subprocess
import sys
import tomllib

import pytest

from agentdesk.project import Project
from tests.world import AGENT, AGENTDESK, GATES, RED, Repo, wait_for

MAKEFILE = {"Makefile": 'test:\n\techo ran >> "$$HOME/runs"; test ! -e checks/prices\n'}

# Dies just before its nth rename or child process: the only ways in which `init` changes the hooks.
KILLED_INIT = """
import os, sys
from agentdesk.cli import main
left = int(sys.argv.pop())
def count(event, args):
    global left
    if event == "os.rename" or event == "subprocess.Popen" and "--file" in args[1]:
        left -= 1
        if not left:
            os._exit(137)
sys.addaudithook(count)
main()
"""


def config_of(repo):
    return tomllib.loads((repo.path / ".agentdesk.toml").read_text())


def runs():
    path = os.path.expanduser("~/runs")
    return os.path.getsize(path) // len("ran\n") if os.path.exists(path) else 0


def refuses(tree, *args):
    push = tree.git("push", *args, check=False)
    assert push.returncode != 0
    return push.stderr


@contextlib.contextmanager
def terminal(repo, *args):
    """Yields a function that waits for some text, types a reply, and returns all that was shown."""
    outside, inside = pty.openpty()
    process = subprocess.Popen(
        [*AGENTDESK, *args], cwd=repo.path, stdin=inside, stdout=inside, stderr=inside, start_new_session=True
    )
    shown = bytearray()

    def has_shown(text):
        while select.select([outside], [], [], 0)[0]:
            shown.extend(os.read(outside, 65536))
        return text.encode() in shown

    def answer(text, reply=""):
        wait_for(lambda: has_shown(text))
        os.write(outside, reply.encode())
        return shown.decode(errors="replace")

    try:
        yield answer
    finally:
        process.kill()
        process.wait()
        os.close(inside)
        os.close(outside)


@pytest.mark.slow
def test_a_fresh_project_is_set_up_once(plain):
    plain.commit(MAKEFILE)

    done = plain.cli("init")

    assert 'run = "make test"' in done.stderr
    assert all(text in done.stdout for text in (": PASS", "agentdesk gate --dirty", "agentdesk ask"))
    assert (config_of(plain)["trunk"], config_of(plain)["remote"]) == ("main", "origin")
    assert plain.git("status", "--porcelain").stdout == "?? .agentdesk.toml\n"
    plain.git("push")
    assert runs() == 1

    plain.commit(RED)
    with (plain.path / ".agentdesk.toml").open("a") as config:
        config.write("# mine\r\n")
    files = [plain.path / ".agentdesk.toml", plain.path / ".git/config", *plain.path.glob(".git/agentdesk/hooks/**/*")]
    before = [file.stat().st_mtime_ns for file in files]
    assert plain.json("init")["written"] is False
    assert [file.stat().st_mtime_ns for file in files] == before
    assert (runs(), len(plain.events("hooks_installed"))) == (1, 1)
    assert ": FAIL" in refuses(plain)


def test_a_red_project_is_set_up_and_told_so(plain):
    plain.commit(MAKEFILE | RED)

    assert "Pushes are refused until that passes" in plain.cli("init", "--yes").stdout


@pytest.mark.slow
def test_on_a_terminal_it_asks_first(plain):
    with terminal(plain, "init") as answer:
        answer("If an agent commits on main", "\n")
        assert "gate = []" in answer("Write it", "n\n")
        answer("nothing was set up")
    assert not (plain.path / ".agentdesk.toml").exists()
    assert "agentdesk" not in (plain.path / ".git/config").read_text()

    with terminal(plain) as answer:
        answer("not set up", "y\n")
        answer("If an agent commits on main", "alarm\n")
        answer("Write it", "\n")
        assert "agentdesk ask" in answer("Press any key")
    assert config_of(plain)["guard"] == {"agents_on_main": "alarm"}
    plain.commit({"a": ""}, env=AGENT)
    assert plain.alarms() == ["agent_on_main"]


def test_nothing_in_a_cloned_config_runs_before_init(plain):
    marks = 'echo ran >> "$HOME/runs"'
    plain.gate(marks, f"requires = '{marks}'", before=f"worktree.setup = '{marks}'")

    for command in (["gate"], ["new", "Try"], ["doctor"], []):
        assert "agentdesk init" in str(plain.json(*command, exits=3)), command
    plain.cli("status")
    plain.cli("init")

    assert runs() == 0


def test_a_config_that_cannot_be_used_is_kept_and_no_hook_is_installed(plain):
    for config, named in {"[[gaet]]\n": "gate", f"trunk = 'nowhere'\n{GATES}": "git branch nowhere"}.items():
        plain.configure(config)
        assert named in str(plain.json("init", exits=3)["error"])
        assert (plain.path / ".agentdesk.toml").read_text() == config
    assert "agentdesk" not in (plain.path / ".git/config").read_text()


@pytest.mark.parametrize(
    ("commands", "trunk", "remote"),
    [
        ("git switch -c feature", "main", "origin"),
        ("git switch --detach", "main", "origin"),
        ("git branch -m master; git remote remove origin", "master", None),
        ("git branch -m release/one; git remote rename origin home", "release/one", "home"),
        ("git branch develop; git push origin develop; git remote set-head origin develop", "develop", "origin"),
        ("git remote rename origin work; git remote add backup ../backup", "main", "work"),
        ("git remote set-head origin main; git switch -c feature; git branch -D main", "main", "origin"),
    ],
)
def test_the_trunk_and_the_remote_are_found(plain, commands, trunk, remote):
    plain.run("sh", "-ec", commands)

    project = Project.open(plain.path)

    assert (project.trunk, project.remote) == (trunk, remote)


@pytest.mark.slow
def test_the_trunk_and_remote_keys_decide(repo):
    repo.git("remote", "add", "backup", repo.remote.path)
    repo.commit({".agentdesk.toml": f"trunk = 'release'\nremote = 'backup'\n{GATES}"})
    repo.git("switch", "-qc", "release")

    told = repo.json("init")

    assert (told["trunk"], told["remote"]) == ("release", "backup")
    repo.git("push", "backup", "release")
    main = repo.status()["main"]
    assert (main["on_trunk"], main["remote"], main["unpushed"]) == (True, "backup", 0)
    assert "would delete the trunk, release" in refuses(repo, "backup", ":release")
    repo.git("push", "origin", "release:main", env=AGENT)


def test_from_a_linked_worktree_it_sets_up_the_main_tree(plain):
    plain.commit(MAKEFILE)
    side = plain.worktree("side")

    told = Repo(side.path / "checks").json("init")

    assert told["config"] == str(plain.path / ".agentdesk.toml")
    assert "warning" in plain.git("switch", "-c", "stray").stderr
    side.commit(RED)
    assert ": FAIL" in refuses(side, "origin", "side")


@pytest.mark.slow
def test_a_separate_git_dir_with_an_odd_name(plain, tmp_path):
    plain.git("init", "-q", "--separate-git-dir", tmp_path / """it's "[a]" $HOME*""")
    plain.commit(MAKEFILE)
    plain.cli("init")
    side = plain.worktree("side")

    side.commit(RED, env=AGENT)

    assert ": FAIL" in refuses(side, "origin", "side")
    assert plain.git("commit", "--allow-empty", "-m", "No", env=AGENT, check=False).returncode != 0
    side.cli("doctor")


@pytest.mark.slow
def test_a_moved_repository_is_still_guarded_and_init_mends_the_rest(repo):
    repo.write({".git/hooks/pre-commit": "#!/bin/sh\necho theirs ran >&2\n"})
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)
    repo.cli("gate")
    moved = Repo(repo.path.rename(repo.path.with_name("elsewhere")))

    assert "theirs ran" in moved.git("commit", "--allow-empty", "-m", "Empty").stderr
    moved.commit(RED)
    told = refuses(moved)

    assert "unit: FAIL" in told
    assert "agentdesk init" in told
    moved.cli("init")
    moved.cli("doctor")
    assert "café shop/" not in (moved.path / ".git/config").read_text()


@pytest.mark.slow
def test_killed_at_any_step_it_harms_nothing_and_can_be_run_again(plain):
    plain.configure(GATES)
    plain.write({".git/hooks/pre-commit": "#!/bin/sh\necho theirs ran >&2\n"})
    (plain.path / ".git/hooks/pre-commit").chmod(0o755)
    before = (plain.path / ".git/config").read_bytes()

    # Each try gets further than the last: in strides through the scripts, then a step at a time.
    for _ in range(30):
        scripts_are_written = (plain.path / ".git/agentdesk/hooks/main.config").exists()
        status = plain.run(sys.executable, "-c", KILLED_INIT, "init", 2 if scripts_are_written else 9, check=False)
        assert "theirs ran" in plain.git("commit", "--allow-empty", "-m", "Goes on").stderr
        if status.returncode != 137:
            break

    plain.cli("doctor")
    plain.cli("uninstall")
    assert (plain.path / ".git/config").read_bytes() == before
