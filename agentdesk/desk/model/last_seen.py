"""Where in the journal the person last looked. A key or a click is the only sign that they are there."""

import contextlib
import sqlite3
import time
from collections.abc import Callable

from agentdesk.desk.jobs import RepeatingJob
from agentdesk.desk.keys import key_for
from agentdesk.journal.store import Journal

AWAY_SECONDS = 300
_MEMO = "last looked"
_KEEP_SECONDS = 2


class LastSeen:
    def __init__(self, journal: Journal, say: Callable[[str], None], tell: Callable[[], object]) -> None:
        """`say` gets the news for someone who comes back, and `tell` a change of `job.problem`, on any thread."""
        self.since = 0
        """The last event before the person's last absence, or their last look at the timeline."""
        self.job = RepeatingJob("note where you last looked", self._keep, tell)
        self._journal, self._say = journal, say
        self._is_back, self._seen_at = True, time.time()

    def start(self) -> None:
        self.job.wake()

    def stop(self) -> None:
        self.job.stop()
        if time.time() - self._seen_at < AWAY_SECONDS:
            self._mark()

    def touch(self) -> None:
        # Not the monotonic clock, which stands still while a laptop sleeps.
        away, self._seen_at = time.time() - self._seen_at, time.time()
        self._is_back |= away >= AWAY_SECONDS
        self.job.wake(0 if self._is_back else _KEEP_SECONDS)

    def _keep(self) -> None:
        from agentdesk.desk.model.event_text import PAGE_EVENTS, digest, read_events

        last = self._journal.last_seq()
        if self._is_back:
            self._is_back, marked = False, self._journal.memo(_MEMO, int)
            self.since = last if marked is None else min(marked, last)
            if news := digest(read_events(self._journal, self.since, last)):
                at_least = "at least " if last - self.since > PAGE_EVENTS else ""
                self._say(f"Since you last looked: {at_least}{news}. Press {key_for('timeline')} for the timeline.")
        self._mark()

    def _mark(self) -> None:
        # It is only a bookmark: a full disk or a damaged journal is told of elsewhere.
        with contextlib.suppress(sqlite3.Error):
            if self._journal.memo(_MEMO, int) != (seq := self._journal.last_seq()):
                self._journal.remember(_MEMO, seq)
