import errno
import os
import shutil
import threading

import pytest
from watchdog.observers import Observer

from agentdesk import system
from agentdesk.logs import follower as following
from agentdesk.logs.follower import Follower
from tests.world import wait_for


class Screen:
    page = None

    def publish(self, page):
        self.page = page

    def shows(self, *rows, notice=None):
        wait_for(
            lambda: (
                (page := self.page)
                and [row.text for row in page.rows] == list(rows)
                and (notice is None or notice in page.notices)
            )
        )


@pytest.fixture
def screen():
    return Screen()


@pytest.fixture
def follower(screen, monkeypatch):
    # Whatever is seen, the watch has seen it.
    monkeypatch.setattr(following, "POLL_SECONDS", 600)
    before = set(threading.enumerate())
    follower = Follower(screen.publish)
    follower.start()
    yield follower
    follower.stop()
    assert set(threading.enumerate()) <= before


def test_the_whole_life_of_a_log(tmp_path, follower, screen):
    log = tmp_path / "not" / "yet" / "run.log"
    follower.open(log)
    screen.shows()

    log.parent.mkdir(parents=True)
    with log.open("w", buffering=1) as file:
        file.write("one\n")
        screen.shows("one")
        file.write("two\n")
        screen.shows("one", "two")

    log.write_text("longer than it was\n")
    screen.shows("longer than it was", notice="log truncated")

    log.rename(log.with_suffix(".1"))
    log.write_text("fresh\n")
    screen.shows("fresh", notice="log rotated")

    shutil.rmtree(tmp_path / "not")
    screen.shows("fresh", notice="log deleted")

    log.parent.mkdir(parents=True)
    log.write_text("back\n")
    screen.shows("back")


def test_no_line_is_missed_while_a_flood_rests_the_watch(tmp_path, follower, screen, monkeypatch):
    monkeypatch.setattr("agentdesk.logs.watch.FLOOD_EVENTS", 0)
    monkeypatch.setattr("agentdesk.logs.watch.FLOOD_SECONDS", 0.1)
    follower.open(tmp_path / "log")
    screen.shows()
    with (tmp_path / "log").open("wb", buffering=0) as file:
        for step in range(12):
            file.write(b"\r%d" % step)
            screen.shows(str(step))


def test_a_link_is_followed_to_its_file(tmp_path, follower, screen):
    (tmp_path / "real").mkdir()
    (tmp_path / "link.log").symlink_to("real/run.log")
    follower.open(tmp_path / "link.log")
    screen.shows()
    (tmp_path / "real/run.log").write_text("one\n")
    screen.shows("one")


def test_a_log_stays_live_where_no_watch_hears_of_appends(tmp_path, follower, screen, monkeypatch):
    monkeypatch.setattr(system, "NAME", "darwin")
    monkeypatch.setattr(Observer, "schedule", lambda *_args, **_options: None)
    with (tmp_path / "log").open("w") as log:
        follower.open(tmp_path / "log")
        screen.shows()
        print("one", file=log, flush=True)
        screen.shows("one")
    assert not screen.page.notices


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No watches"), RuntimeError(), SystemError()])
def test_with_no_watch_to_spare_it_polls_and_says_so(tmp_path, follower, screen, monkeypatch, error):
    def refuse(*_args, **_options):
        raise error

    monkeypatch.setattr(Observer, "schedule", refuse)
    monkeypatch.setattr(system, "NAME", "linux")
    follower.open(tmp_path / "log")
    screen.shows()
    (tmp_path / "log").write_text("one\n")
    screen.shows("one", notice="no file watch, polling")


def test_a_fifo_is_refused_until_a_file_takes_its_place(tmp_path, follower, screen):
    log = tmp_path / "log"
    os.mkfifo(log)
    follower.open(log)
    wait_for(lambda: screen.page and "not a regular file" in screen.page.problem)
    log.unlink()
    log.write_text("one\n")
    screen.shows("one")
    assert not screen.page.problem


def test_a_bug_is_shown_and_the_log_goes_on(tmp_path, follower, screen):
    follower.open(tmp_path / "log")
    screen.shows()
    follower.request(lambda _pager: 1 / 0)
    wait_for(lambda: "ZeroDivisionError" in screen.page.problem)
    (tmp_path / "log").write_text("one\n")
    screen.shows("one")
