"""Slow work for one channel, on a thread of its own, so that a channel which hangs holds up no other."""

import threading
import time
from collections.abc import Callable

from agentdesk.announce import Channel, Delivery
from agentdesk.errors import DeskError
from agentdesk.failure import as_desk_error
from agentdesk.journal.events import Event
from agentdesk.journal.store import Journal

_LONGEST_PAUSE_SECONDS = 60


class Errand:
    """Runs one job at a time, and journals when the channel begins to fail and when it works again."""

    def __init__(self, journal: Journal, channel: Channel) -> None:
        self.failures = 0
        """In a row."""
        self._journal, self._channel = journal, channel
        self._thread = threading.Thread()
        self._started_at = self._retry_at = 0.0

    @property
    def is_busy(self) -> bool:
        return self._thread.is_alive()

    @property
    def busy_seconds(self) -> float:
        return time.monotonic() - self._started_at if self.is_busy else 0

    @property
    def is_resting(self) -> bool:
        """Whether it failed too lately to try the same thing again. The pause doubles with each failure."""
        return time.monotonic() < self._retry_at

    def start(self, job: Callable[[], None]) -> None:
        self._started_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, args=[job], daemon=True)
        self._thread.start()

    def rest(self, seconds: float) -> None:
        self._retry_at = time.monotonic() + seconds

    def succeed(self) -> None:
        self.failures = 0
        if self._is_failing():
            self._journal.add(Event.NOTIFY_MENDED, Delivery(id=self._channel, state="working"))

    def fail(self, error: DeskError) -> None:
        self.rest(min(2**self.failures, _LONGEST_PAUSE_SECONDS))
        self.failures += 1
        if not self._is_failing():
            failing = Delivery(id=self._channel, state="failing", message=error.message, hint=error.hint)
            self._journal.add(Event.NOTIFY_FAILED, failing)

    def _is_failing(self) -> bool:
        last = self._journal.get(Delivery, self._channel)
        return last is not None and last.state == "failing"

    def _run(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self.fail(as_desk_error(error))
        else:
            self.succeed()
