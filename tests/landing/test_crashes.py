"""A landing or its undoing is killed, and run again."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.landing.scenes import finished, remote_hook
from tests.world import RED

# The real git, with one addition: it kills the landing before or after the command that $KILL_AT names.
GIT = """#!/bin/sh
case " $* " in *" ${KILL_AT#* } "*) ;; *) exec "%(git)s" "$@" ;; esac
[ "${KILL_AT%%%% *}" = before ] || "%(git)s" "$@"
kill -9 "$LANDING"
exit 1
"""
STEPS = [
    "after ls-remote",
    "after merge-tree",
    "after commit-tree",
    "before checkout",
    "before merge",
    "after merge",
    "before push",
    "after push",
    "after update-ref",
    "before remove",
    "before branch",
]


@pytest.fixture
def land_until(repo, tmp_path):
    (wrapper := tmp_path / "bin/git").parent.mkdir()
    wrapper.write_text(GIT % {"git": shutil.which("git")})
    wrapper.chmod(0o755)

    def land(id_, step, command="land"):
        env = {"PATH": f"{wrapper.parent}:{os.environ['PATH']}", "KILL_AT": step}
        script = 'LANDING=$$ exec "$0" -m agentdesk "$1" "$2"'
        return repo.run("sh", "-c", script, sys.executable, command, id_, env=env, check=False).returncode

    return land


@pytest.mark.slow
def test_killed_at_every_step_it_lands_once_and_loses_nothing(repo, land_until):
    repo.json("gate")
    card = finished(repo, "a", {"checks/a": "ok"})
    card.write({"logs/mine": "ignored"})
    repo.write({"notes.txt": "the person's"})
    old, tip = repo.head(), card.head()

    for step in STEPS:
        assert land_until("a", step) == -signal.SIGKILL, step
        assert repo.head() == old or repo.git("rev-parse", "HEAD^@").stdout.split() == [old, tip], step
        assert repo.remote.head("main") in (old, repo.head()), step

    reply = repo.json("land", "a")
    assert reply["card"]["state"] == "done"
    assert repo.remote.git("rev-parse", "main^@").stdout.split() == [old, tip]
    assert Path(reply["card"]["kept_folder"], "logs/mine").read_text() == "ignored"
    assert repo.git("status", "--porcelain").stdout == "?? notes.txt\n"
    assert ("card/a" in repo.git("branch").stdout, repo.alarms()) == (False, [])


@pytest.mark.slow
@pytest.mark.parametrize("step", ["before merge", "after merge", "after worktree add", "before push"])
def test_an_undo_killed_at_any_step_is_finished_by_the_next_and_reverts_once(repo, land_until, step):
    card = finished(repo, "a", {"checks/a": "ok"})
    repo.json("land", "a")
    repo.write({"notes.txt": "the person's"})
    landed = repo.head()

    assert land_until("a", step, "undo") == -signal.SIGKILL
    reply = repo.json("undo", "a")

    assert (reply["card"]["state"], reply["remote_sha"], repo.head("HEAD^")) == ("open", repo.head(), landed)
    assert (repo.git("status", "--porcelain").stdout, repo.alarms()) == ("?? notes.txt\n", [])
    assert [file["path"] for file in card.json("diff")["files"]] == ["checks/a"]
    assert card.git("status", "--porcelain").stdout == ""
    repo.json("land", "a")
    assert repo.remote.git("show", "main:checks/a").stdout == "ok"


@pytest.mark.slow
@pytest.mark.parametrize("lock", ["refs/agentdesk/landed/a.lock", "refs/heads/card/a.lock", "packed-refs.lock"])
def test_a_lock_that_a_killed_tidying_left_is_passed_or_leads_to_recover(repo, land_until, lock):
    finished(repo, "a", {"checks/a": "ok"})
    assert land_until("a", "before update-ref") == -signal.SIGKILL
    repo.write({f".git/{lock}": ""})
    os.utime(repo.path / ".git" / lock, (0, 0))

    if lock == "packed-refs.lock":
        assert "agentdesk recover" in repo.json("land", "a", exits=3)["error"]["hint"]
        repo.cli("recover")
    else:
        assert repo.json("land", "a")["card"]["state"] == "done"

    assert (repo.git("branch").stdout, list(repo.path.glob(".git/**/*.lock"))) == ("* main\n", [])


@pytest.mark.slow
def test_a_fast_forward_killed_halfway_is_told_apart_from_the_persons_edits(repo, tmp_path):
    repo.commit({"a.txt": "old", "z.txt": "old", "gone.txt": "old"})
    card = finished(repo, "a", {"a.txt": "new", "m.bin": "new", "z.txt": "new"})
    card.git("rm", "-q", "gone.txt")
    card.git("commit", "-qm", "Remove")
    # Git writes files in order, and this filter kills it and the landing when it comes to the middle one.
    trap = tmp_path / "trap"
    trap.write_text(f'if [ . -ef "{repo.path}" ] && rm "{trap}.armed"; then kill -9 0; fi; cat')
    Path(f"{trap}.armed").touch()
    repo.write({".git/info/attributes": "*.bin filter=trap\n"})
    repo.git("config", "filter.trap.smudge", f'sh "{trap}"')
    old = repo.head()

    killed = subprocess.run([sys.executable, "-m", "agentdesk", "land", "a"], cwd=repo.path, start_new_session=True)

    assert (killed.returncode, repo.head()) == (-signal.SIGKILL, old)
    assert [(repo.path / name).read_text() for name in ("a.txt", "z.txt")] == ["new", "old"]
    assert (repo.path / ".git/index.lock").exists()
    repo.write({"z.txt": "a real edit", "suite.sh": "exit 1"})

    reply = repo.json("land", "a")

    assert repo.head() == repo.remote.head("main") != old
    assert repo.git("status", "--porcelain").stdout == " M suite.sh\n"
    (saved,) = [line.partition("saved as ")[2] for line in reply["details"] if "saved as" in line]
    assert Path(saved).read_text() == "a real edit"


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_whatever_happens_the_remotes_trunk_was_always_green(repo, land_until, tmp_path, seed):
    pointed_at = tmp_path / "pointed-at"
    remote_hook(repo, "post-receive", f'cut -d" " -f2 >> "{pointed_at}"')
    dice, cards, commits = random.Random(seed), {}, []

    def new():
        id_ = f"c{len(commits)}"
        cards[id_] = repo.card(id_)
        commit(id_)

    def commit(id_):
        check = f"checks/{dice.choice([id_, id_, 'shared'])}"
        files = {check: dice.choice(["ok", "ok", "ok", "broken"]), f"{id_}.txt": str(len(commits))}
        commits.append(cards[id_].commit(files))

    def on_the_trunk(_):
        with contextlib.suppress(AssertionError):  # nothing to commit, or a killed landing's lock
            repo.commit(dice.choice([RED, {"checks/prices": "ok"}]))

    moves = {
        commit: 2,
        on_the_trunk: 1,
        lambda id_: repo.cli("claim", id_, "--text", "All tests pass", check=False): 1,
        lambda id_: repo.cli("land", id_, check=False): 4,
        lambda id_: land_until(id_, dice.choice(STEPS)): 3,
        lambda id_: repo.cli("drop", id_, check=False): 1,
    }
    for _ in range(16):
        cards = {id_: card for id_, card in cards.items() if card.path.exists()}
        if not cards or dice.random() < 0.2:
            new()
        dice.choices(list(moves), list(moves.values()))[0](dice.choice(list(cards)))

    pushed = pointed_at.read_text().split()
    assert pushed
    for tip in pushed:
        assert repo.remote.git("grep", "-L", "^ok$", tip, "--", "checks", check=False).stdout == "", tip
    assert set(commits) <= set(repo.git("rev-list", "--all").stdout.split())
    merges = repo.git("log", "--merges", "--format=%P").stdout.splitlines()
    assert len({parents.split()[1] for parents in merges}) == len(merges)
    for card in repo.status()["cards"]:
        if card["state"] == "done":
            assert repo.remote.git("show", f"main:{card['id']}.txt").stdout
