"""The one thread that reads a log. It takes requests, and publishes a page when there is a new one."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import msgspec

from agentdesk import system
from agentdesk.logs.pager import Page, Pager
from agentdesk.logs.watch import LogWatch
from agentdesk.text import one_line

# Growth is gathered for this long, so a flood of output costs no more than a trickle.
FRAME_SECONDS = 0.025
# Beside a watch, this covers disks that send no events.
POLL_SECONDS = 2.0
UNWATCHED_POLL_SECONDS = 0.05

PagerCall = Callable[[Pager], None]


class Follower:
    """Follows a log on a thread of its own, and calls `publish` there. Only `stop` waits for the disk."""

    def __init__(self, publish: Callable[[Page], object]) -> None:
        self._publish = publish
        self._requests: deque[PagerCall | Path | None] = deque()
        self._woken = threading.Event()
        self._stopped = threading.Event()
        self._pager: Pager | None = None
        self._watched = True
        self._thread = threading.Thread(target=self._run, name="log follower", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join()

    def open(self, path: Path | None) -> None:
        self._requests.append(path)
        self._woken.set()

    def request(self, request: PagerCall) -> None:
        self._requests.append(request)
        self._woken.set()

    def _run(self) -> None:
        with closing(LogWatch(self._woken.set)) as watch:
            while not self._stopped.is_set():
                self._woken.clear()
                try:
                    self._work(watch)
                except Exception as error:  # A pane that silently froze would pass for a quiet log.
                    if self._pager:
                        self._pager.cancel_search()
                        problem = one_line(f"Cannot show this log ({error!r}): {self._pager.log.path}", 400)
                        self._publish(Page(self._pager.log.path, problem=problem))
                if not (self._pager and self._pager.searching) and not self._stopped.wait(FRAME_SECONDS):
                    seconds = POLL_SECONDS if self._watched else UNWATCHED_POLL_SECONDS
                    self._woken.wait(seconds if self._pager else None)
            self._switch(None)

    def _work(self, watch: LogWatch) -> None:
        changed = bool(self._requests)
        while self._requests:
            request = self._requests.popleft()
            if not callable(request):
                self._switch(request)
            elif self._pager:
                request(self._pager)
                self._search_for_a_frame(self._pager)
        if (pager := self._pager) is None:
            watch.rest()
            return
        # Watch first and read second, so that no write falls between the two.
        was_watched, self._watched = self._watched, system.reports_appends() and watch.aim(pager.log.path)
        if pager.refresh() or changed or pager.searching or self._watched != was_watched:
            self._search_for_a_frame(pager)
            page = pager.page()
            if not self._watched and system.reports_appends():
                page = msgspec.structs.replace(page, notices=(*page.notices, "no file watch, polling"))
            self._publish(page)

    def _switch(self, path: Path | None) -> None:
        if self._pager:
            self._pager.log.close()
        self._pager = Pager(path) if path else None
        if self._pager:
            self._pager.refresh()

    @staticmethod
    def _search_for_a_frame(pager: Pager) -> None:
        deadline = time.monotonic() + FRAME_SECONDS
        while pager.searching and time.monotonic() < deadline:
            pager.search_on()
