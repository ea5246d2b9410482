import os
import shutil
import subprocess
import threading

import pytest

from agentdesk.git.run import git
from agentdesk.watch import area, worktree
from agentdesk.watch.watcher import WatchedChanges, Watcher
from tests.world import wait_for


@pytest.fixture(params=["files", "reftable"])
def either_backend(request, make_scene):
    if request.param == "files":
        return make_scene()
    if b"ref-format" not in subprocess.run(["git", "init", "-h"], capture_output=True).stdout:
        pytest.skip("this git has no reftable")
    return make_scene("--ref-format=reftable")


def test_a_change_in_one_of_fifty_worktrees_names_that_one(scene):
    others = [scene.add(f"other-{number}") for number in range(47)]
    scene.start()

    scene.write(others[20] / "src" / "app.py", "changed\n")

    scene.expect(others[20])


@pytest.mark.usefixtures("either_platform")
def test_every_kind_of_change_to_a_file_is_heard(scene):
    scene.start()
    file = scene.card / "src" / "app.py"
    for change in (
        lambda: file.write_text("changed\n"),
        lambda: file.chmod(0o755),
        lambda: file.rename(scene.folder / "outside.py"),
        lambda: (scene.folder / "outside.py").rename(file),
        file.unlink,
        lambda: scene.write(scene.card / "uv.lock"),
        lambda: scene.write(scene.card / "new" / "deep" / "er" / "a.py"),
        lambda: scene.write(scene.card / "new" / "deep" / "er" / "b.py"),
        lambda: (scene.card / "new").rename(scene.card / ":(odd) *\n"),
        lambda: scene.write(scene.card / ":(odd) *\n" / "deep" / "er" / "c.py"),
    ):
        change()
        scene.expect(scene.card)


@pytest.mark.usefixtures("either_platform")
def test_a_commit_names_its_worktree_and_the_refs(either_backend):
    scene = either_backend.start()
    for path in (scene.card, scene.main):
        scene.git(path, "commit", "--allow-empty", "-m", "More")
        scene.expect(path, refs=True)


def test_head_moving_without_any_file_is_heard(either_backend):
    scene = either_backend
    scene.git(scene.main, "branch", "spare")
    scene.git(scene.main, "branch", "extra")
    scene.start()
    for path, branch in ((scene.main, "spare"), (scene.card, "extra")):
        scene.git(path, "symbolic-ref", "-m", "Move", "HEAD", f"refs/heads/{branch}")
        scene.expect(path, refs=True)


def test_refs_alone_name_no_worktree(either_backend):
    scene = either_backend.start()
    for command in (
        "update-ref refs/remotes/origin/deep/one HEAD",
        "update-ref refs/remotes/origin/deep/two HEAD",
        "pack-refs --all",
        "update-ref -d refs/remotes/origin/deep/one",
    ):
        scene.git(scene.main, *command.split())
        scene.expect(refs=True)


def test_the_index_and_states_in_progress_are_heard(scene):
    scene.start()
    for path in (scene.card, scene.main):
        scene.git(path, "rm", "--cached", "src/app.py")
        scene.expect(path)
        scene.write(scene.worktrees[path] / "MERGE_HEAD")
        scene.expect(path)
        (scene.worktrees[path] / "rebase-merge").mkdir()
        scene.expect(path)
        scene.write(scene.worktrees[path] / "BISECT_LOG")
        scene.expect(path)


@pytest.mark.usefixtures("either_platform")
def test_reads_locks_and_the_desks_own_files_cause_nothing(either_backend):
    scene = either_backend.start()
    for path in (scene.main, scene.card):
        git(path, "status", "--porcelain=v2", "--branch")
        git(path, "log", "--patch", "--all")
        git(path, "hash-object", "-w", "--stdin", stdin=str(path))
        scene.write(scene.worktrees[path] / "index.lock")
        (scene.worktrees[path] / "index.lock").unlink()
    for name in ("config.lock", "refs/main.lock", "agentdesk/journal.sqlite", "agentdesk/signals/other"):
        scene.write(scene.common / name)

    assert scene.settle() == WatchedChanges()


def test_a_bench_is_heard_only_as_it_comes_and_goes(either_backend):
    scene = either_backend.start()
    bench = scene.folder / "bench"
    scene.git(scene.main, "worktree", "add", "--detach", bench)
    scene.expect(listing=True)

    scene.write(bench / "src" / "app.py", "merged\n")
    scene.git(bench, "commit", "-am", "Try")
    scene.git(bench, "checkout", "--force", "--detach", "main")
    assert scene.settle() == WatchedChanges()

    scene.git(scene.main, "worktree", "remove", bench)
    scene.expect(listing=True)


def test_locking_moving_and_removing_a_worktree_change_the_listing(scene):
    scene.start()
    moved = scene.folder / "moved"
    for command in (("lock", scene.card), ("unlock", scene.card), ("move", scene.card, moved)):
        scene.git(scene.main, "worktree", *command)
        scene.expect(scene.card, listing=True)
    scene.worktrees[moved] = scene.worktrees.pop(scene.card)
    scene.watcher.follow(scene.worktrees)

    scene.git(scene.main, "worktree", "remove", moved)

    wait_for(lambda: scene.heard().listing and moved in scene.heard().worktrees)
    wait_for(lambda: scene.watcher.problem is None)


@pytest.mark.usefixtures("either_platform")
def test_a_worktree_deleted_and_made_again_is_watched_again(scene):
    scene.start()
    shutil.copytree(scene.card, scene.folder / "copy")
    shutil.rmtree(scene.card)
    scene.expect(scene.card, listing=True)
    assert scene.watcher.problem is None

    (scene.folder / "copy").rename(scene.card)
    scene.expect(scene.card, listing=True)

    scene.write(scene.card / "src" / "new.py")
    scene.expect(scene.card)


def test_a_worktree_whose_parent_is_moved_has_vanished(scene):
    path = scene.add("cards/one")
    scene.start()

    path.parent.rename(scene.folder / "elsewhere")

    scene.expect(path, listing=True)


def test_a_worktree_is_named_as_it_was_given(scene):
    link = scene.folder / "link"
    link.symlink_to(scene.card)
    scene.worktrees[link] = scene.worktrees.pop(scene.card)
    scene.start()

    scene.write(scene.card / "new.py")

    scene.expect(link)


@pytest.mark.usefixtures("either_platform")
def test_the_bell_and_the_witness(scene):
    scene.start()
    for _ in range(2):
        scene.write(scene.common / "agentdesk" / "signals" / "bell")
        scene.expect(journal=True)
    seen = scene.common / "agentdesk" / "witness" / "seen"
    scene.write(seen)
    scene.expect(witness=True)

    seen.unlink()
    scene.write(scene.common / "agentdesk" / "signals" / "bell")
    scene.expect(journal=True)


def test_the_bell_rings_while_other_news_is_held_up(scene):
    held, release = threading.Event(), threading.Event()

    def notify(changes):
        if changes.worktrees:
            held.set()
            release.wait()
        scene.said.append(changes)

    scene.watcher = Watcher(scene.common, notify)
    scene.watcher.follow(scene.worktrees)
    try:
        scene.write(scene.card / "new.py")
        wait_for(held.is_set)
        scene.write(scene.common / "agentdesk" / "signals" / "bell")
        wait_for(lambda: scene.heard() == WatchedChanges(journal=True))
    finally:
        release.set()


@pytest.mark.usefixtures("either_platform")
def test_hooks_and_config(scene):
    scene.start()
    ours, theirs = scene.common / "agentdesk" / "hooks", scene.common / "hooks"
    for change in (
        lambda: scene.git(scene.main, "config", "core.hooksPath", "elsewhere"),
        lambda: scene.write(ours / "pre-push"),
        lambda: (ours / "pre-push").chmod(0o755),
        lambda: shutil.rmtree(theirs),
        lambda: scene.write(theirs / "pre-push.d" / "one"),
        lambda: (theirs / "pre-push.d" / "one").chmod(0o755),
    ):
        change()
        scene.expect(hooks=True)


def test_the_desks_hooks_folder_is_watched_again_once_remade(scene):
    scene.start()
    hooks = scene.common / "agentdesk" / "hooks"
    for change in (hooks.rmdir, hooks.mkdir, (hooks / "pre-push").touch):
        change()
        wait_for(lambda: scene.heard().hooks)
        scene.settle()


def test_unending_churn_is_still_reported(scene, monkeypatch):
    monkeypatch.setattr(area, "QUIET_SECONDS", 3600)
    monkeypatch.setattr(area, "LONGEST_WAIT_SECONDS", 0.05)
    scene.start()

    wait_for(lambda: os.utime(scene.card / "src" / "app.py") or len(scene.said) >= 2)

    assert scene.heard() == WatchedChanges(frozenset([scene.card]))


def test_a_change_among_more_files_than_git_is_asked_about_is_heard(scene):
    scene.start()
    for number in range(200):
        scene.write(scene.card / f"{number}.log")
    scene.write(scene.card / "new" / "a.py")
    scene.expect(scene.card)

    scene.write(scene.card / "new" / "b.py")
    scene.expect(scene.card)


def test_an_ignored_log_is_silent_until_it_is_tracked(scene, monkeypatch):
    log = scene.card / "src" / "debug.log"
    scene.start()
    scene.write(log)
    assert scene.settle() == WatchedChanges()

    with monkeypatch.context() as patch:
        asked = set()
        patch.setattr(worktree, "ignored", lambda _root, paths: asked.update(paths) or set())
        scene.write(log, "more\n")
        assert scene.settle() == WatchedChanges()
        assert str(log) not in asked

    scene.git(scene.card, "add", "--force", log)
    scene.expect(scene.card)
    scene.write(log, "tracked\n")
    scene.expect(scene.card)


def test_a_dropped_worktree_is_silent(scene):
    scene.start()
    del scene.worktrees[scene.card]
    scene.watcher.follow(scene.worktrees)

    scene.write(scene.card / "new.py")

    assert scene.settle() == WatchedChanges()


@pytest.mark.usefixtures("either_platform")
def test_stopping_ends_every_thread_for_good(scene):
    before = set(threading.enumerate())
    scene.start()

    scene.watcher.stop()
    scene.watcher.follow({scene.add("late"): scene.common / "worktrees" / "late"})

    assert set(threading.enumerate()) <= before


def test_a_crash_is_trouble_not_silence(scene, monkeypatch):
    monkeypatch.setattr(threading, "excepthook", lambda _crash: None)
    scene.watcher = Watcher(scene.common, lambda _changes: 1 / 0)

    scene.git(scene.main, "branch", "spare")

    wait_for(lambda: "Restart the desk" in (scene.watcher.problem or ""))
