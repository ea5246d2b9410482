"""The watcher: events in, `WatchedChanges` out, and a slow round for whatever cannot be watched."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from agentdesk import system
from agentdesk.watch.area import Area
from agentdesk.watch.common_dir import GitFolder, Signals
from agentdesk.watch.news import RESHAPED, News
from agentdesk.watch.recursive import Streams
from agentdesk.watch.worktree import WatchedWorktree

if TYPE_CHECKING:
    from agentdesk.watch.inotify import Inotify

TURN_SECONDS = 1.0
_MOST_TURNS_IN_A_ROUND = 20
_CHECKED_IN_A_TURN = 12

# With no handler, watchdog's warnings would be printed over the desk. `problem` says the same.
logging.getLogger("watchdog").addHandler(logging.NullHandler())


class WatchedChanges(msgspec.Struct, frozen=True):
    """What is worth reading again."""

    worktrees: frozenset[Path] = frozenset()  # Their files, index, HEAD or state; or they were deleted.
    refs: bool = False  # A ref or a reflog.
    listing: bool = False  # A worktree came, went, moved or was locked.
    journal: bool = False  # The bell rang.
    witness: bool = False  # A file appeared in the witness folder.
    hooks: bool = False  # Git's config, its hooks or the desk's.


class Watcher:
    """Watches the repository and its worktrees, from the moment it is made.

    `notify` is called on the watcher's threads, perhaps on two at once: it should post a message
    and return.
    """

    def __init__(self, common_dir: Path, notify: Callable[[WatchedChanges], None]) -> None:
        self._notify = notify
        self._stopped = False
        self._woken = threading.Event()
        self._following = threading.Lock()
        # Replaced whole, so that other threads can read it without a lock.
        self._worktrees: dict[Path, WatchedWorktree] = {}
        self._round: list[Path] = []
        self._unchecked: list[Path] = []
        # The bell has a queue of its own, so that it never waits behind a build's events.
        signals, files = _open_queue(), _open_queue()
        open_signals, self._close_signals = signals.open, signals.close
        self._open_watches, self._close_watches = files.open, files.close
        self.open_in_order = None if isinstance(files, Streams) else files.open_with_closes
        """Opens watches whose events all come in the order in which they happened. FSEvents has none."""
        self._shared = (
            Signals(common_dir, open_signals, self._woken.set, self._announce),
            GitFolder(common_dir, self._open_watches, self._woken.set),
        )
        for area in self._shared:
            area.survey()
        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str | None:
        """Why changes are slow to show, and the fix. None while everything is watched."""
        if not self._thread.is_alive() and not self._stopped:
            return "The watcher has crashed, so changes no longer show. Restart the desk."
        for area in self._areas():
            if lapse := area.lapse:
                return f"{lapse.cause}, so changes are slow to show. {lapse.fix}"
        return None

    def follow(self, worktrees: Mapping[Path, Path]) -> None:
        """Watch just these worktrees, each given with its git dir. Runs git for the new ones.

        What changed in one before this returns may go unreported, so read its status afterwards.
        """
        with self._following:
            before = self._worktrees
            self._worktrees = {path: area for path, area in before.items() if worktrees.get(path) == area.git_dir}
            for path in before.keys() - self._worktrees.keys():
                before[path].close()
            for path, git_dir in worktrees.items():
                if path not in self._worktrees and not self._stopped:
                    area = WatchedWorktree(path, git_dir, self._open_watches, self._woken.set)
                    self._worktrees = self._worktrees | {path: area}
                    area.survey()

    def stop(self) -> None:
        """Give back every watch and thread. `notify` is not called once this has returned."""
        self._stopped = True
        self._woken.set()
        self._thread.join()
        with self._following:
            for area in self._areas():
                area.close()
            self._close_signals()
            self._close_watches()

    def _areas(self) -> list[Area]:
        return [*self._shared, *self._worktrees.values()]

    def _run(self) -> None:
        next_turn, next_report = time.monotonic() + TURN_SECONDS, math.inf
        while not self._stopped:
            # An area with nothing to report wakes this thread at its first event, so none is asked in vain.
            if self._woken.wait(min(next_turn, next_report) - time.monotonic()) or next_report <= time.monotonic():
                self._woken.clear()
                self._report_due()
                next_report = min(area.due for area in self._areas())
            if time.monotonic() >= next_turn:
                self._take_turn()
                next_turn = time.monotonic() + TURN_SECONDS

    def _report_due(self) -> None:
        for path, worktree in self._worktrees.items():
            if worktree.due <= time.monotonic():
                # Between worktrees, so that a change to many of them keeps no news of refs waiting.
                self._report_shared()
                self._announce(worktree.report(), path)
        self._report_shared()

    def _report_shared(self) -> None:
        for area in self._shared:
            if area.due <= time.monotonic():
                news = area.report()
                if News.EXCLUDES in news:
                    for worktree in self._worktrees.values():
                        worktree.note(RESHAPED)
                self._announce(news)

    def _take_turn(self) -> None:
        for area in self._shared:
            self._announce(area.take_turn() if area.lapse else area.check_in_place())
        worktrees = self._worktrees
        self._unchecked = self._unchecked or list(worktrees)
        checked, self._unchecked = self._unchecked[:_CHECKED_IN_A_TURN], self._unchecked[_CHECKED_IN_A_TURN:]
        for path in (path for path in checked if path in worktrees):
            self._announce(worktrees[path].check_in_place(), path)
        lapsed = [path for path, worktree in worktrees.items() if worktree.lapse]
        self._round = [path for path in self._round if path in lapsed] or lapsed
        share = math.ceil(len(lapsed) / _MOST_TURNS_IN_A_ROUND)
        turn, self._round = self._round[:share], self._round[share:]
        for path in turn:
            self._announce(worktrees[path].take_turn(), path)

    def _announce(self, news: News, worktree: Path | None = None) -> None:
        if not news or self._stopped:
            return
        changes = WatchedChanges(
            worktrees=frozenset([worktree] if worktree and News.WORKTREE in news else []),
            refs=News.REFS in news,
            listing=News.LISTING in news,
            journal=News.JOURNAL in news,
            witness=News.WITNESS in news,
            hooks=News.HOOKS in news,
        )
        if changes != WatchedChanges():
            self._notify(changes)


def _open_queue() -> "Inotify | Streams":
    """A queue of events, for watches to share."""
    if system.has_inotify():
        # It fails where libc has no inotify, or watchdog has moved its private reader. The observer is only dearer.
        with contextlib.suppress(ImportError, AttributeError):
            from agentdesk.watch.inotify import Inotify

            return Inotify()
    return Streams()
