"""Remotes with rules of their own: forks, branch names, protection and logins."""

import contextlib
import os
import pty
import select
import time

import pytest

from agentdesk.config.read import BadConfig, parse_config
from tests.landing.scenes import finished, reconfigure, remote_hook, state
from tests.world import AGENTDESK, GATES, Repo


@pytest.fixture
def fork(repo):
    reconfigure(repo, '[land]\nvia = "branch"\n')
    fork = Repo(repo.path.parent / "fork.git")
    repo.git("clone", "-q", "--bare", repo.remote.path, fork.path)
    repo.git("remote", "add", "mine", fork.path)
    return fork


@pytest.mark.slow
@pytest.mark.parametrize("key", ["remote.pushDefault", "branch.card/a.pushRemote", "remote.origin.pushurl"])
def test_a_branch_goes_where_git_would_push_it(repo, fork, key):
    card = finished(repo, "a", {"x": "a"})
    repo.git("config", key, fork.path if key.endswith("url") else "mine")

    reply = repo.json("land", "a")

    assert (reply["card"]["state"], reply["remote_sha"]) == ("proposed", card.head())
    assert fork.head("card/a") == card.head()
    assert repo.remote.git("branch", "--list", "card/a").stdout == ""
    assert repo.alarms() == []


@pytest.mark.slow
def test_what_the_project_has_published_is_not_held_against_a_fork(repo, fork, colleague):
    reconfigure(repo, '[land]\nvia = "branch"\n[scan]\nartefacts = ["*.bin"]\n')
    colleague.git("pull", "-q")
    colleague.commit({"theirs.bin": "made"})
    colleague.git("push", "-q")
    finished(repo, "a", {"x": "a"})
    repo.git("config", "remote.pushDefault", "mine")

    assert repo.json("land", "a")["remote_sha"] == fork.head("card/a")


@pytest.mark.slow
def test_a_remote_that_takes_only_feature_branches(repo):
    card = finished(repo, "a", {"x": "a"})
    hook = remote_hook(repo, "update", 'case $1 in refs/heads/feature/*) ;; *) echo "not here"; exit 1 ;; esac')
    assert 'via = "branch"' in repo.json("land", "a", exits=3)["error"]["hint"]
    repo.configure(f'{GATES}[land]\nvia = "branch"\n[worktree]\nbranch = "feature/{{id}}-wip"\n')
    assert "git branch -m" in repo.json("land", "a", exits=3)["error"]["hint"]

    card.git("branch", "-m", "feature/b-wip")

    assert repo.json("land", "a")["remote_sha"] == repo.remote.head("feature/b-wip")
    assert repo.json("new", "b")["card"]["branch"] == "feature/b-2-wip"
    hook.unlink()
    card.git("branch", "-m", "other")
    assert state(repo, "a") == "rework"


@pytest.mark.parametrize("pattern", ["feature", "{id}/{id}", "{user}/{id}", "a b/{id}", "-{id}", "{id}.lock", "{id}/"])
def test_a_pattern_that_makes_no_branch_is_refused(pattern):
    with pytest.raises(BadConfig, match="`branch` takes"):
        parse_config(f"gate = []\n[worktree]\nbranch = '{pattern}'".encode())


@pytest.fixture
def locked(repo):
    """The remote is reached through an `ssh` that asks on the terminal, as the real one does for a passphrase.

    It overlooks a `y` too many, left over from the desk.
    """
    ssh = repo.path.parent / "ssh"
    ssh.write_text(
        "#!/bin/sh\n"
        "(printf 'Passphrase: ' >/dev/tty; read said </dev/tty; [ ${said##*y} = sesame ]) 2>/dev/null ||\n"
        "    { echo 'Permission denied (publickey).' >&2; exit 255; }\n"
        'echo >> "$0.log"; exec sh -c "$2"\n'
    )
    ssh.chmod(0o755)
    finished(repo, "a", {"x": "a"})
    repo.git("config", "core.sshCommand", f'"{ssh}"')
    repo.git("config", "ssh.variant", "simple")
    repo.git("remote", "set-url", "origin", f"localhost:{repo.remote.path}")


def in_a_terminal(repo, args, steps=()):
    """Run a command, giving the passphrase whenever it is asked for.

    Each step is some keys, typed again and again, and the text that shows when they have had their effect.
    """
    pid, terminal = pty.fork()
    if not pid:
        os.chdir(repo.path)
        os.execve(AGENTDESK[0], [*AGENTDESK, *args], os.environ | {"TERM": "xterm", "COLUMNS": "150", "LINES": "40"})
    shown, steps, deadline = b"", list(steps), time.monotonic() + 60
    with open(terminal, "r+b", buffering=0) as screen, contextlib.suppress(OSError):
        while time.monotonic() < deadline:
            if not select.select([screen], [], [], 0.4)[0]:
                screen.write(steps[0][0] if steps else b"")
            elif not (more := screen.read(65536)):
                break
            elif b"Passphrase: " in (shown := shown + more):
                screen.write(b"sesame\n")
                shown = b""
            elif steps and steps[0][1] in shown:
                del steps[0]
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


@pytest.mark.slow
def test_only_a_command_in_a_terminal_asks_for_a_passphrase(repo, locked):
    reply = repo.json("land", "a", exits=3)
    assert (reply["card"]["state"], reply["needs_terminal"]) == ("merged", True)

    assert in_a_terminal(repo, ["land", "a"]) == 0

    assert (state(repo, "a"), repo.remote.head("main")) == ("done", repo.head())


@pytest.mark.slow
def test_a_landing_in_a_terminal_connects_only_to_fetch_push_and_read_back(repo, colleague, locked):
    colleague.commit({"theirs": "new"})
    colleague.git("push", "-q")

    assert in_a_terminal(repo, ["land", "a"]) == 0

    assert (state(repo, "a"), (repo.path.parent / "ssh.log").read_text()) == ("done", "\n" * 3)


@pytest.mark.slow
def test_the_desk_follows_a_renamed_trunk(repo):
    repo.remote.git("branch", "-m", "main", "stable")
    steps = [(b"", b"Worktrees"), (b"K", b"Follow the remote"), (b"y", b"stable follows"), (b"q", b"\0")]

    assert in_a_terminal(repo, [], steps) == 0

    assert repo.status()["main"]["branch"] == "stable"


@pytest.mark.slow
def test_the_desk_steps_aside_for_a_passphrase(repo, locked):
    repo.json("land", "a", exits=3)
    steps = [
        (b"", b"Worktrees"),
        (b"L", b"Push the trunk?"),
        (b"y", b"wants your login"),
        (b"", b"read back"),
        (b"q", b"\0"),
    ]

    assert in_a_terminal(repo, [], steps) == 0

    assert state(repo, "a") == "done"
