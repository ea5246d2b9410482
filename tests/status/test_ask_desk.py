"""`status` takes an open desk's word for a clean worktree, and never says other than it would with no desk."""

import mmap
import os
import random
import shutil
import signal
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from agentdesk import system
from agentdesk.desk.model import clean_worktrees, feed
from agentdesk.project import Project
from agentdesk.status import ask_desk, survey
from agentdesk.status.ask_desk import FEWEST_WORKTREES, still_clean
from agentdesk.status.survey import Survey, visible_worktrees
from tests.world import wait_for

pytestmark = pytest.mark.skipif(not system.has_inotify(), reason="needs inotify")

DESK = """
import pathlib, signal
from agentdesk.desk.model.feed import Feed
from agentdesk.project import Project
Feed(Project.open(pathlib.Path.cwd()), lambda state: None, print).start()
signal.pause()
"""


class Desk:
    """The part of a desk that answers. It reads when the test says so."""

    def __init__(self, repo):
        from agentdesk.watch.inotify import Inotify  # only Linux can import it

        self.project, self.queue = Project.open(repo.path), Inotify()
        self.clean = clean_worktrees.CleanWorktrees(self.project, self.queue.open_with_closes, lambda: None)

    def read(self):
        self.clean.read({tree.path: tree.head for tree in visible_worktrees(self.project)})
        return self.answer()

    def answer(self):
        return {path.name for path in still_clean(self.project)}

    def vouch_for(self, name):
        wait_for(lambda: name in self.read(), 10)

    def agree(self):
        """Return the states, which must be the same with and without the desk."""
        trees = visible_worktrees(self.project)
        states = Survey(self.project, ask_desk=True).read(trees)
        assert states == Survey(self.project).read(trees)
        return {state.path.name: state for state in states}

    def close(self):
        self.clean.close()
        self.queue.close()


@pytest.fixture
def tree(repo):
    repo.commit({"src/app.py": "app\n", "src/deep/util.py": "util\n", ".gitignore": "*.log\nbuild/\n"})
    return repo.worktree("tree")


@pytest.fixture
def desk(repo, tree, monkeypatch):
    monkeypatch.setattr(survey, "FEWEST_WORKTREES", 1)
    monkeypatch.setattr(ask_desk, "_PATIENCE_SECONDS", 30)
    desk = Desk(repo)
    yield desk
    desk.close()


def change_at_random(dice, repo, tree):
    def git(*args):
        tree.git("-c", "core.hooksPath=/dev/null", *args, check=False)

    folder = dice.choice(["", "src/", "src/deep/", "build/", "empty/", f"new{dice.randrange(3)}/inner/"])
    name = folder + dice.choice(["a.py", "b.log", "c.tmp"])
    rules = "".join(f"{rule}\n" for rule in dice.sample(["*.log", "*.tmp", "build/", "new*/", "empty/"], 2))
    files = [tree.path / name for name in tree.git("ls-files", "-z").stdout.split("\0")[:-1]]
    if not (files := [file for file in files if file.exists()]):
        tree.write({"first.py": "first\n"})
        return "write"
    file = dice.choice(files)
    changes = {
        "write": lambda: tree.write({name: f"{dice.random()}\n"}),
        "edit": lambda: file.write_bytes(file.read_bytes().swapcase()),
        "folder": lambda: (tree.path / folder).mkdir(parents=True, exist_ok=True),
        "delete": file.unlink,
        "chmod": lambda: file.chmod(file.stat().st_mode ^ 0o100),
        "rename": lambda: file.rename(tree.path / f"moved{dice.random()}"),
        "rename a folder": lambda: file.parent == tree.path or file.parent.rename(f"{file.parent}x"),
        "add": lambda: git("add", "--force", "."),
        "unstage": lambda: git("rm", "--cached", file),
        "commit": lambda: git("commit", "--allow-empty", "-am", "More"),
        "move the branch": lambda: repo.git("update-ref", "refs/heads/tree", "main"),
        ".gitignore": lambda: tree.write({".gitignore": rules}),
        "info/exclude": lambda: repo.write({".git/info/exclude": rules}),
        "global ignore": lambda: repo.write({Path.home() / ".config/git/ignore": rules}),
    }
    changes[kind := dice.choice(sorted(changes))]()
    return kind


@pytest.mark.parametrize(("seed", "rounds"), [(1, 15), pytest.param(2, 50, marks=pytest.mark.slow)])
def test_the_answer_is_the_same_with_a_desk_as_without(repo, tree, desk, seed, rounds):
    dice, found_dirty = random.Random(seed), 0
    for _ in range(rounds):
        desk.vouch_for("tree")
        for _ in range(dice.randint(1, 2)):
            print(change_at_random(dice, repo, tree))
            is_dirty = desk.agree()["tree"].dirty
        if is_dirty:
            found_dirty += 1
            assert "tree" not in desk.read()
            tree.git("add", "--all")
            tree.git("-c", "core.hooksPath=/dev/null", "commit", "--allow-empty", "-m", "Clean again")
    assert rounds / 4 < found_dirty < rounds


def test_git_is_asked_only_of_the_worktrees_that_changed_and_only_status_asks_the_desk(tree, desk, monkeypatch):
    def asked_of(**options):
        (trace := Path.home() / "trace").write_text("")
        monkeypatch.setenv("GIT_TRACE", str(trace))
        Survey(desk.project, **options).read(visible_worktrees(desk.project))
        return trace.read_text().count("git status --porcelain=v2")

    wait_for(lambda: len(desk.read()) == 2)
    assert (asked_of(ask_desk=True), asked_of()) == (0, 2)
    tree.write({"new": ""})
    assert asked_of(ask_desk=True) == 1
    monkeypatch.setattr(survey, "FEWEST_WORKTREES", FEWEST_WORKTREES)
    assert asked_of(ask_desk=True) == 2


def test_a_git_status_that_leaves_the_index_alone_is_no_change(tree, desk):
    for file in tree.git("ls-files", "-z").stdout.split("\0")[:-1]:
        os.utime(tree.path / file, (1, 1))  # Or git would write the index again, as no newer than its files.
    tree.git("status")
    desk.vouch_for("tree")
    tree.git("status")
    assert "tree" in desk.answer()
    tree.git("rm", "--cached", "src/app.py")
    assert "tree" not in desk.answer()


def test_rules_that_no_watch_covers_are_compared(repo, tree, desk):
    home = Path.home()
    tree.write({"hidden/file": "1\n"})
    repo.git("config", "--global", "core.excludesFile", "~/ignored")
    repo.git("config", "--global", "includeIf.onbranch:tree.path", "not-yet")
    repo.git("config", "extensions.worktreeConfig", "true")
    revealing = "[core]\nexcludesFile = /dev/null\n"
    for file, text in [
        (home / "ignored", "hiddeN/\n"),
        (home / "not-yet", revealing),
        (home / ".gitconfig", ""),
        (repo.path / ".git/config", (repo.path / ".git/config").read_text() + revealing),
        (repo.path / ".git/worktrees/tree/config.worktree", revealing),
        (repo.path / ".git/info/exclude", "!hidden/\n"),
    ]:
        (home / "ignored").write_text("hidden/\n")
        before = file.read_text() if file.exists() else ""
        desk.vouch_for("tree")
        file.write_text(text)
        assert desk.agree()["tree"].dirty, file
        file.write_text(before)


def test_a_folder_that_is_no_longer_ignored_is_watched(repo, tree, desk):
    (tree.path / "later").mkdir()
    repo.write({Path.home() / ".config/git/ignore": "later/\n"})
    desk.vouch_for("tree")
    (Path.home() / ".config/git/ignore").unlink()
    desk.vouch_for("tree")
    tree.write({"later/file": ""})
    assert desk.agree()["tree"].dirty


def test_a_file_of_rules_that_has_only_just_changed_is_not_relied_on(desk, monkeypatch):
    monkeypatch.setattr(clean_worktrees, "_TICK_NS", 10**12)
    assert desk.read() == set()
    monkeypatch.setattr(clean_worktrees, "_TICK_NS", 0)
    assert "tree" in desk.read()


@pytest.mark.parametrize("name", ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "PATH"])
def test_a_desk_whose_git_has_other_rules_is_not_believed(desk, monkeypatch, tmp_path, name):
    desk.vouch_for("tree")
    monkeypatch.setenv(name, str(tmp_path))
    assert desk.answer() == set()


def test_a_write_through_a_memory_map_is_heard_once_it_is_closed(tree, desk):
    desk.vouch_for("tree")
    with (tree.path / "src/app.py").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:3] = b"APP"
    assert "tree" not in desk.answer()


def test_a_worktree_that_is_swapped_with_its_parent_is_noticed(repo, desk, tmp_path):
    repo.git("worktree", "add", tmp_path / "parent/nested")
    desk.vouch_for("nested")
    (tmp_path / "parent").rename(tmp_path / "old")
    shutil.copytree(tmp_path / "old", tmp_path / "parent", ignore=shutil.ignore_patterns("app.py"))
    assert desk.agree()["nested"].dirty


@pytest.mark.parametrize("doubt", ["hard link", "submodule", "half a repository", "nfs", "mount", "out of watches"])
def test_a_worktree_whose_changes_might_go_unheard_is_left_to_git(repo, tree, desk, tmp_path, monkeypatch, doubt):
    if doubt == "hard link":
        os.link(tree.path / "src/app.py", tmp_path / "outside")
    elif doubt == "submodule":
        tree.git("-c", "protocol.file.allow=always", "submodule", "add", repo.remote.path, "library")
        tree.git("commit", "-m", "Add a library")
    elif doubt == "half a repository":
        (tree.path / "empty/.git").mkdir(parents=True)
    elif doubt == "out of watches":
        add = desk.queue.add

        def add_unless_deep(folder, *more):
            if folder == f"{tree.path}/src/deep":
                raise OSError(28, "inotify watch limit reached")
            return add(folder, *more)

        monkeypatch.setattr(desk.queue, "add", add_unless_deep)
    else:
        place, kind = (tree.path, "nfs4") if doubt == "nfs" else (tree.path / "src/app.py", "ext4")
        mounts = [*psutil.disk_partitions(all=True), SimpleNamespace(mountpoint=str(place), fstype=kind)]
        monkeypatch.setattr(psutil, "disk_partitions", lambda **_: mounts)
    monkeypatch.setattr(clean_worktrees, "_TICK_NS", 0)
    desk.vouch_for(repo.path.name)
    assert desk.read() == {repo.path.name}
    assert desk.agree()["tree"].dirty is False


def test_a_busy_desk_answers_only_once_it_has_heard_every_earlier_write(tree, desk, tmp_path, monkeypatch):
    (tmp_path / "busy").mkdir()
    free = threading.Event()
    desk.queue.open(SimpleNamespace(on_event=lambda _event: free.wait()), ()).cover([str(tmp_path / "busy")])
    desk.vouch_for("tree")
    (tmp_path / "busy/file").touch()
    tree.write({"src/app.py": "changed\n"})
    with monkeypatch.context() as impatient:
        impatient.setattr(ask_desk, "_PATIENCE_SECONDS", 0.02)
        answer = desk.answer()
    free.set()
    assert answer == set()
    assert desk.answer() == {desk.project.main_tree.name}
    assert list((desk.project.folder / ask_desk.FOLDER).iterdir()) == []


def test_of_two_desks_one_answers_and_the_other_takes_over(repo, tree, desk):
    desk.vouch_for("tree")
    second = Desk(repo)
    try:
        assert "tree" in second.read()
        assert not second.clean.is_answering
        desk.clean.close()
        assert second.answer() == set()
        second.vouch_for("tree")
    finally:
        second.close()


@pytest.mark.parametrize("doubt", ["macOS", "a watch has lapsed"])
def test_a_desk_that_cannot_rely_on_its_watcher_answers_for_nothing(repo, tree, monkeypatch, doubt):
    monkeypatch.setattr(feed, "FEWEST_WORKTREES", 1)
    monkeypatch.setattr(feed, "_STATUS_SECONDS", 0.06)
    monkeypatch.setattr(ask_desk, "_PATIENCE_SECONDS", 30)
    if doubt == "macOS":
        monkeypatch.setattr(system, "NAME", "darwin")
    else:
        monkeypatch.setattr("agentdesk.watch.watcher.Watcher.problem", "Out of file watches")
    has_read, read = threading.Event(), feed.Feed._read_clean
    monkeypatch.setattr(feed.Feed, "_read_clean", lambda self: (read(self), has_read.set()))
    running = feed.Feed(project := Project.open(repo.path), lambda _state: None, lambda _problems: None)
    running.start()
    try:
        wait_for(has_read.is_set)
        assert still_clean(project) == {}
    finally:
        running.stop()


@pytest.mark.slow
def test_status_starts_no_git_for_a_clean_worktree_while_a_desk_can_answer(repo, tmp_path):
    def look():
        """How many worktrees git was asked about, and which are dirty."""
        (trace := tmp_path / "trace").write_text("")
        trees = repo.json("status", env={"GIT_TRACE": trace})["worktrees"]
        dirty = {Path(tree["path"]).name for tree in trees if tree["dirty"]}
        return trace.read_text().count("git status --porcelain=v2"), dirty

    trees = [repo.worktree(f"w{number}") for number in range(FEWEST_WORKTREES - 1)]
    assert look() == (FEWEST_WORKTREES, set())
    desk = repo.start("-c", DESK, program=[sys.executable])
    wait_for(lambda: look() == (0, set()))

    trees[0].write({"new": ""})
    assert look()[1] == {"w0"}
    wait_for(lambda: look() == (1, {"w0"}))
    (trees[0].path / "new").unlink()
    wait_for(lambda: look() == (0, set()))

    # While it is stopped, the kernel's queue fills, and the write to w1 is lost.
    desk.send_signal(signal.SIGSTOP)
    wait_for(lambda: psutil.Process(desk.pid).status() == psutil.STATUS_STOPPED)
    names = [file for file in trees[2].path.rglob("*") if file.is_file()][:2]
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.utime(names[number % 2])
    trees[1].write({"new": ""})
    assert look() == (FEWEST_WORKTREES, {"w1"})
    desk.send_signal(signal.SIGCONT)

    def has_recovered():
        asked, dirty = look()
        assert dirty == {"w1"}
        return asked == 1

    wait_for(has_recovered)

    desk.kill()
    desk.wait()
    trees[3].write({"new": ""})
    assert look() == (FEWEST_WORKTREES, {"w1", "w3"})
