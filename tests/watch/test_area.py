"""Falling back to the slow round, and coming out of it."""

import ctypes
import errno
import os
import sys
import threading
from pathlib import Path

import pytest

from tests.world import wait_for

if sys.platform != "linux":
    pytest.skip("these are inotify's limits", allow_module_level=True)

from watchdog.observers import inotify_c


def fail(code):
    ctypes.set_errno(code)
    return -1


@pytest.fixture
def no_room(monkeypatch):
    """The kernel has no watch left for the folders in this set."""
    folders = set()
    add_watch = inotify_c.inotify_add_watch

    def add(fd, path, mask):
        return fail(errno.ENOSPC) if Path(os.fsdecode(path)) in folders else add_watch(fd, path, mask)

    monkeypatch.setattr(inotify_c, "inotify_add_watch", add)
    return folders


def times_named(scene, path):
    return sum(path in changes.worktrees for changes in scene.said)


def assert_recovers(scene):
    wait_for(lambda: scene.watcher.problem is None)
    scene.settle()
    scene.write(scene.card / "src" / "app.py", "again\n")
    scene.expect(scene.card)


def test_worktrees_without_watches_are_named_in_turn(scene, no_room):
    no_room.update({scene.card / "src", scene.main / "src"})
    scene.start()

    assert "sysctl fs.inotify.max_user_watches=" in scene.watcher.problem
    wait_for(lambda: times_named(scene, scene.card) >= 2 and times_named(scene, scene.main) >= 2)
    assert times_named(scene, scene.marker) == 0
    assert not scene.heard().refs
    wait_for(lambda: scene.watched(scene.card) == set())

    no_room.clear()
    assert_recovers(scene)


def test_running_out_later_falls_back_too(scene, no_room):
    scene.start()
    assert scene.watcher.problem is None

    no_room.add(scene.card / "new")
    (scene.card / "new").mkdir()

    wait_for(lambda: times_named(scene, scene.card) >= 3)
    assert "Out of file watches" in scene.watcher.problem
    del scene.worktrees[scene.card]
    scene.watcher.follow(scene.worktrees)
    assert scene.watcher.problem is None


def test_with_no_instance_everything_is_in_the_round(scene, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(inotify_c, "inotify_init", lambda: fail(errno.EMFILE))
        scene.start()
        wait_for(lambda: scene.heard().worktrees == scene.worktrees.keys())
        heard = scene.heard()
        assert all([heard.refs, heard.listing, heard.journal, heard.witness, heard.hooks])
        assert "max_user_instances" in scene.watcher.problem

    assert_recovers(scene)


def test_a_folder_made_during_an_overflow_is_found(scene, monkeypatch, capfd):
    scene.start()
    held, release = threading.Event(), threading.Event()
    check = inotify_c.InotifyFD._check_inotify_fd

    def check_when_released(*args):
        held.set()
        release.wait()
        return check(*args)

    monkeypatch.setattr(inotify_c.InotifyFD, "_check_inotify_fd", check_when_released)
    files = [str(scene.main / ".gitignore"), str(scene.main / "src" / "app.py")]
    try:
        os.utime(files[0])
        wait_for(held.is_set)
        # Two files in turn, because the kernel merges an event with its twin.
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
            os.utime(files[number % 2])
        (scene.card / "unheard").mkdir()
    finally:
        release.set()

    wait_for(lambda: "max_queued_events" in (scene.watcher.problem or ""))
    wait_for(lambda: scene.card in scene.heard().worktrees and scene.heard().refs)
    assert_recovers(scene)
    assert "unheard" in scene.watched(scene.card)
    assert capfd.readouterr().err == ""


def test_a_worktree_that_git_cannot_read_is_in_the_round_until_mended(scene):
    index = scene.worktrees[scene.card] / "index"
    sound = index.read_bytes()
    index.write_bytes(b"rubbish")
    scene.start()

    assert "git ls-files failed" in scene.watcher.problem
    wait_for(lambda: times_named(scene, scene.card) >= 2)

    index.write_bytes(sound)
    assert_recovers(scene)


def test_worktrees_are_polled_if_watchdogs_private_reader_has_changed(scene, monkeypatch):
    monkeypatch.setattr(inotify_c.InotifyFD, "add_callback", lambda self: None)
    scene.start()

    assert "another inotify reader" in scene.watcher.problem
    wait_for(lambda: times_named(scene, scene.card) >= 2)
