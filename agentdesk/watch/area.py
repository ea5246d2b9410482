"""A set of folders that is watched, reported and given up on as one."""

import abc
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence

import msgspec

from agentdesk import system
from agentdesk.errors import Blocked
from agentdesk.text import one_line
from agentdesk.watch.limit import explain
from agentdesk.watch.news import News
from agentdesk.watch.watches import FsEvent, OpenWatches

_FIRST_RETRY_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 60.0


class WatchFailure(msgspec.Struct, frozen=True):
    """Why an area's events cannot be relied on."""

    cause: str
    fix: str
    retry_at: float


class Area(abc.ABC):
    # What to report when anything may have happened.
    anything: News

    def __init__(
        self,
        open_watches: OpenWatches,
        wake: Callable[[], None],
        roots: Sequence[str],
        landmarks: Sequence[str] = (),
    ) -> None:
        self.lapse: WatchFailure | None = None
        self._wake = wake
        self._watches = open_watches(self, roots)
        self._landmarks = [*roots, *landmarks]
        self._inodes = self._find_inodes()
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._closed = False
        self._surveying = threading.Lock()
        # Guards what the event threads write. Never held while waiting on git or a file.
        self._hearing = threading.Lock()
        self._news = News.NONE
        self._pace = Pace()

    @abc.abstractmethod
    def folders(self) -> Iterator[str]: ...

    @abc.abstractmethod
    def on_event(self, event: FsEvent) -> None: ...

    def weigh(self, news: News) -> News:
        """Settle what an event left open by asking git, and return the news as it then stands."""
        return news

    @property
    def due(self) -> float:
        return self._pace.due

    def note(self, news: News) -> None:
        with self._hearing:
            was_idle = self.due == math.inf
            self._news |= news
            self._pace.on_event(time.monotonic())
        if was_idle:
            self._wake()

    def miss_events(self) -> None:
        fix = "If it happens often, raise fs.inotify.max_queued_events."
        self.lapse = WatchFailure("Files changed too fast to follow", fix, time.monotonic() + self._retry_seconds)

    def look_again(self) -> None:
        self.note(self.anything | News.FOLDERS)

    def report(self) -> News:
        """Return what was heard. New folders are watched first, so whoever looks next misses nothing in them."""
        with self._hearing:
            news, self._news = self._news, News.NONE
            self._pace.report(time.monotonic())
        news = self.weigh(news)
        if News.FOLDERS in news and not self.lapse:
            news |= self.survey()
        return news

    def take_turn(self) -> News:
        """Take this area's turn in the slow round.

        It tries to watch again now and then, and has the desk look for itself.
        """
        retry = self.lapse and self.lapse.retry_at <= time.monotonic()
        return self.anything | (self.survey() if retry else News.NONE)

    def check_in_place(self) -> News:
        """Notice a root that comes back or whose parent is moved, and a watch that dies. No event tells of those."""
        have_ended = self._watches.have_ended()  # Asked first, since a watch also ends with its root.
        if self._find_inodes() != self._inodes:
            return self.survey()
        if not have_ended:
            return News.NONE
        with self._surveying:
            self._give_up("The system has ended a file watch", "It will be placed again.")
        return self.anything

    def survey(self) -> News:
        """Bring the watches up to date. It is news only if the area itself came, went or was replaced."""
        with self._surveying:
            if self._closed:
                return News.NONE
            before, self._inodes = self._inodes, self._find_inodes()
            if replaced := before != self._inodes:
                self._watches.release()
            lapse = self.lapse
            try:
                self._watches.cover(self.folders())
            except system.WATCH_ERRORS as error:
                self._give_up(*explain(error))
            except Blocked as error:
                self._give_up(one_line(error.message), error.hint)
            if self.lapse is lapse:  # Nothing went wrong meanwhile, an overflow included.
                self.lapse = None
                self._retry_seconds = _FIRST_RETRY_SECONDS
            return self.anything | News.LISTING if replaced else News.NONE

    def close(self) -> None:
        with self._surveying:
            self._closed = True
            self._watches.release()

    def _give_up(self, cause: str, fix: str) -> None:
        # Half an area's watches are of no use here, and the person's editor may need them.
        self._watches.release()
        self.lapse = WatchFailure(cause, fix, time.monotonic() + self._retry_seconds)
        self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)

    def _find_inodes(self) -> list[int | None]:
        return [_inode(path) for path in self._landmarks]


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


QUIET_SECONDS = 0.1
LONGEST_WAIT_SECONDS = 1.0
SHORTEST_GAP_SECONDS = 0.3


class Pace:
    """Decides when a report is due: once the events pause, or have gone on for a second."""

    def __init__(self) -> None:
        self._first = self._last = math.inf
        self._reported = -math.inf

    @property
    def due(self) -> float:
        """When to report, on the caller's clock. It is infinite while there is nothing to report."""
        quiet = min(self._last + QUIET_SECONDS, self._first + LONGEST_WAIT_SECONDS)
        return max(quiet, self._reported + SHORTEST_GAP_SECONDS)

    def on_event(self, now: float) -> None:
        self._first = min(self._first, now)
        self._last = now

    def report(self, now: float) -> None:
        self._first = self._last = math.inf
        self._reported = now
