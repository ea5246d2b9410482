"""The macOS side of watching, on watchdog's plain observer, with the faults of FSEvents injected."""

import os
import resource

import pytest
from watchdog.observers import Observer

from agentdesk import system
from agentdesk.watch import recursive, watcher
from tests.world import wait_for

FILES_FOR_A_STREAM = 11


@pytest.fixture
def fsevents(monkeypatch):
    """An observer that refuses a stream past the limit on open files, or once it is given a `fault`."""

    class FSEvents(Observer):
        fault = None
        observers = []  # noqa: RUF012

        def start(self):
            self.observers.append(self)
            super().start()

        def schedule(self, *args, **options):
            if self.fault:
                raise self.fault
            if FILES_FOR_A_STREAM * len(self.streams()) > 256 / 2:
                raise SystemError("Cannot start fsevents stream")
            return super().schedule(*args, **options)

        @classmethod
        def streams(cls):
            return [emitter for observer in cls.observers for emitter in list(observer.emitters)]

    monkeypatch.setattr(system, "NAME", "darwin")
    monkeypatch.setattr(recursive, "Observer", FSEvents)
    return FSEvents


@pytest.fixture
def few_open_files():
    """Room for 256 files, besides those that earlier tests have left open in this process."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256 + len(os.listdir("/dev/fd")), limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.slow
def test_a_hundred_worktrees_are_watched_under_the_default_limit(scene, fsevents, few_open_files, monkeypatch):
    monkeypatch.setattr(watcher, "TURN_SECONDS", 1)
    cards = [scene.add(f"{'cards' if number % 10 else f'mine/{number}'}/{number}") for number in range(100)]
    scene.start().settle()

    for card in cards[::9]:
        scene.write(card / "src" / "app.py", "changed\n")
    scene.git(cards[50], "checkout", "--detach")

    scene.expect(*cards[::9], cards[50], refs=True)
    assert (scene.watcher.problem, len(fsevents.streams()) <= 8) == (None, True)
    scene.watcher.follow({})
    assert all(str(scene.main) in each.watch.path for each in fsevents.streams())


def test_no_change_is_missed_when_streams_are_merged(scene, fsevents, monkeypatch):
    monkeypatch.setattr(system, "MOST_STREAMS", 2)
    scene.start()
    wait_for(lambda: scene.heard().refs)  # Its stream has given way, so it looks again.
    scene.settle()

    scene.write(scene.card / "new.py")

    scene.expect(scene.card)
    assert len(fsevents.streams()) <= 4


@pytest.mark.parametrize("fault", [SystemError("Cannot start fsevents stream"), RuntimeError("Already scheduled")])
def test_a_stream_that_cannot_start_is_polled_for_and_tried_again(scene, fsevents, fault):
    fsevents.fault = fault
    scene.start()

    wait_for(lambda: scene.card in scene.heard().worktrees and scene.heard().journal and scene.heard().refs)
    assert f"({fault}), so changes are slow to show. Raise `ulimit -n`" in scene.watcher.problem

    fsevents.fault = None
    wait_for(lambda: scene.watcher.problem is None)
    scene.settle()
    scene.write(scene.card / "new.py")
    scene.expect(scene.card)


def test_a_stream_that_dies_is_noticed(scene, fsevents):
    scene.start()
    fsevents.fault = SystemError()

    next(each for each in fsevents.streams() if each.watch.path == str(scene.card)).stop()

    wait_for(lambda: scene.watcher.problem and scene.card in scene.heard().worktrees)
    fsevents.fault = None
    wait_for(lambda: scene.watcher.problem is None)
