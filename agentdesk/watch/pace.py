"""When a burst of events is reported."""

import math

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

    def hear(self, now: float) -> None:
        self._first = min(self._first, now)
        self._last = now

    def report(self, now: float) -> None:
        self._first = self._last = math.inf
        self._reported = now
