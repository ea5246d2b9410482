"""Hearing of a failing test while its run goes on."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from agentdesk.gates.reports.cases import Case, CaseOutcome, Unreadable

_MOST_LOG_BYTES = 16 << 20
_SHARE_OF_A_CORE = 0.05


class FailureWatch:
    """Reads a run's results so far, with the parsers that will give its verdict, so that the two cannot disagree."""

    def __init__(self, read: Callable[[], Sequence[Case]], log: Path) -> None:
        self._read, self._log, self._due = read, log, 0.0

    def look(self) -> Case | None:
        """The first failure, if there is one. Each look reads everything again, so they thin out as results grow."""
        if time.monotonic() < self._due:
            return None
        began = time.process_time()
        try:
            cases = self._read() if self._log.stat().st_size <= _MOST_LOG_BYTES else ()
        except (Unreadable, OSError):
            cases = ()  # Results that break off with no failure in them, as is usual midway.
        self._due = time.monotonic() + (time.process_time() - began) / _SHARE_OF_A_CORE
        return next((case for case in cases if case.outcome is CaseOutcome.FAILED), None)
