"""Which folders hold a watch, as the kernel tells it."""

import sys
import threading

import pytest

from agentdesk.watch.watcher import WatchedChanges
from tests.world import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="counts inotify watches")


def test_ignored_folders_use_no_watches(scene):
    scene.write(scene.common / "info" / "exclude", ".venv\n")
    scene.write(scene.folder / "excludes", "*.cache/\r\n")
    scene.git(scene.main, "config", "--global", "core.excludesFile", scene.folder / "excludes")
    for name in ("node_modules/a/b", "new/node_modules/a", ".venv/lib", ":é.cache/a", "only/logs"):
        scene.write(scene.card / name / "file.log")
    (scene.card / "link").symlink_to(scene.card / "node_modules")
    scene.start()

    assert scene.watched(scene.card) == {".", "src", "new", "only", "only/logs"}


def test_an_ignored_folder_made_later_uses_no_watch_and_causes_nothing(scene):
    scene.start()
    before = len(scene.watched_inodes())

    scene.write(scene.card / "node_modules" / "a" / "index.js")

    assert scene.settle() == WatchedChanges()
    assert len(scene.watched_inodes()) == before


@pytest.mark.parametrize("rules", ["café card/.gitignore", "main/.git/info/exclude"])
def test_watches_follow_the_ignore_rules(scene, rules):
    scene.write(scene.card / "build" / "a" / "file")
    scene.start()
    for text, watched in (("build/\n", set()), ("", {"build", "build/a"})):
        scene.write(scene.folder / rules, text)
        wait_for(lambda: scene.card in scene.heard().worktrees)  # Each worktree reads shared rules in its own turn.
        scene.settle()
        wait_for(lambda watched=watched: scene.watched(scene.card) == {".", "src"} | watched)


def test_an_ignored_folder_is_watched_where_it_holds_tracked_files(scene):
    patched = scene.card / "node_modules" / "patched" / "index.js"
    scene.write(patched)
    scene.write(scene.card / "node_modules" / "other" / "index.js")
    scene.start()

    scene.git(scene.card, "add", "--force", patched)
    scene.expect(scene.card)

    assert scene.watched(scene.card) == {".", "src", "node_modules", "node_modules/patched"}
    scene.write(patched, "changed\n")
    scene.expect(scene.card)


def test_a_nested_worktree_is_not_part_of_the_one_around_it(scene):
    scene.start()
    nested = scene.add("main/nested")
    scene.settle()
    assert scene.watched(nested) == set()

    scene.watcher.follow(scene.worktrees)
    scene.write(nested / "src" / "new.py")

    scene.expect(nested)


def test_a_submodule_is_watched_by_its_own_rules(scene):
    scene.git(scene.card, "-c", "protocol.file.allow=always", "submodule", "add", scene.main, "library")
    scene.write(scene.card / ".gitignore", "")
    scene.write(scene.card / "library" / "node_modules" / "index.js")
    scene.start()

    assert scene.watched(scene.card / "library") == {".", "src"}
    scene.write(scene.card / "library" / "src" / "app.py", "changed\n")
    scene.expect(scene.card)


def test_objects_and_the_desks_other_folders_are_not_watched(scene):
    (scene.common / "agentdesk" / "logs").mkdir()
    scene.start()

    assert scene.watched(scene.common / "objects") == set()
    assert scene.watched(scene.common / "agentdesk") == {"signals", "witness", "hooks"}


def test_following_changes_only_the_difference_and_takes_no_thread(scene):
    late = scene.add("late")
    git_dir = scene.worktrees.pop(late)
    scene.start().settle()
    inodes, threads = scene.watched_inodes(), threading.active_count()

    scene.watcher.follow(scene.worktrees | {late: git_dir})
    assert scene.watched(late) == {".", "src"}
    assert threading.active_count() == threads

    scene.watcher.follow(scene.worktrees)
    assert scene.watched_inodes() == inodes

    scene.watcher.stop()
    assert scene.watched_inodes() == []
