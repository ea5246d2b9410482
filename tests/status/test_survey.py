import os
import shutil
import sys
from datetime import datetime
from pathlib import Path

import pytest

from tests.world import RED, Repo


def by_name(repo):
    return {Path(tree["path"]).name: tree for tree in repo.status()["worktrees"]}


def told(tree, names):
    return [tree[name] for name in names.split()]


def test_status_tells_of_every_worktree_whoever_made_it(repo):
    card = repo.card("Prices")
    head = card.commit(RED | {"three": "1\n2\n3\n"})
    card.json("gate", exits=1)
    card.write({"checks/cart": "", "new/file": "1\n2\n", "binary": b"\0\n", "logs/ignored": "1\n"})
    foreign = repo.worktree("foreign")
    repo.commit({"checks/more": "ok"})
    worker = foreign.start("600", program=["sleep"])
    repo.started.append(worker)

    status = Repo(card.path / "checks").status()

    assert told(status["main"], "branch head on_trunk unpushed") == ["main", repo.head(), True, 1]
    main, *others = status["worktrees"]
    mine, theirs = sorted(others, key=lambda tree: tree["card"] is None)
    assert told(main, "path card dirty ahead behind gate") == [str(repo.path), None, False, 0, 0, None]
    assert told(mine, "path branch head card gate") == [str(card.path), "card/prices", head, "prices", "FAIL"]
    assert told(mine, "dirty changed_files added removed ahead behind") == [True, 3, 6, 1, 1, 1]
    assert datetime.fromisoformat(mine["last_activity"]).timestamp() == pytest.approx(
        (card.path / "binary").stat().st_mtime, abs=1
    )
    assert told(theirs, "branch card dirty ahead behind") == ["foreign", None, False, 0, 1]
    (usage,) = theirs["processes"]
    assert (usage["pid"], usage["name"], usage["cpu_percent"] < 50) == (worker.pid, "sleep", True)
    assert usage["memory_bytes"] > 0
    assert (status["prompts"], status["alarms"], len(status["cards"])) == ([], [], 1)


def test_worktrees_in_trouble_say_so(repo):
    trees = {name: repo.worktree(name) for name in ("gone", "held", "loose", "rebasing", "broken", "orphan", "odd")}
    shutil.rmtree(trees["gone"].path)
    repo.git("worktree", "lock", trees["held"].path)
    trees["loose"].git("switch", "--detach")
    trees["rebasing"].commit({"checks/cart": "mine"})
    repo.commit({"checks/cart": "theirs"})
    trees["rebasing"].git("rebase", "main", check=False)
    (repo.path / ".git/worktrees/broken/index").write_text("garbage")
    trees["orphan"].git("switch", "--orphan", "unborn")
    trees["odd"].commit({"late": ""}, env={"GIT_COMMITTER_DATE": "@999999999999 +0000"})

    found = by_name(repo)

    assert told(found["gone"], "missing dirty behind") == [True, False, 1]
    assert found["held"]["locked"]
    assert told(found["loose"], "detached branch") == [True, None]
    assert told(found["rebasing"], "operation branch dirty") == ["rebase", "rebasing", True]
    assert (found["broken"]["dirty"], "index" in found["broken"]["error"]) == (None, True)
    assert told(found["orphan"], "branch head ahead") == ["unborn", None, None]
    assert found["odd"]["ahead"] == 1
    text = repo.cli("status").stdout
    assert all(word in text for word in ("missing", "locked", "detached", "mid-rebase", "unreadable"))


@pytest.mark.skipif(sys.platform == "darwin", reason="its file system takes only UTF-8 names")
def test_odd_names_are_shown_and_gated_like_any_other(repo, tmp_path):
    name, branch = os.fsdecode(b"new\nline \x1b[2J caf\xe9"), os.fsdecode(b"caf\xe9")
    repo.git("worktree", "add", "-q", "-b", branch, tmp_path / name)
    odd = Repo(tmp_path / name)
    odd.write({name: "1\n"})
    repo.gate("true", before="[worktree]\nsetup = '''touch \"$(printf 'made\\351')\"'''")

    odd.json("gate", "--dirty")

    assert told(by_name(odd)[name], "branch dirty added") == [branch, True, 1]
    assert "\x1b" not in odd.cli("status").stdout + odd.cli("history").stdout


def test_status_never_writes_or_waits_for_an_index(repo):
    side = repo.worktree("side")
    repo.git("config", "core.splitIndex", "true")
    for tree in (repo, side):
        os.utime(tree.path / "suite.sh", (1, 1))  # Plain `git status` would now refresh the index.
    (repo.path / ".git/worktrees/side/index.lock").touch()

    def indexes():
        files = [*repo.path.glob(".git/*index*"), *repo.path.glob(".git/worktrees/*/*index*")]
        return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in files}

    before = indexes()
    assert not by_name(repo)["side"]["dirty"]
    side.write({"checks/cart": "no"})
    assert told(by_name(repo)["side"], "dirty added") == [True, 1]
    side.write({"checks/cart": "\n\n"})  # Of the same size, so only its time tells.
    assert told(by_name(repo)["side"], "dirty added") == [True, 2]
    assert indexes() == before
