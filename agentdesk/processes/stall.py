"""The rule for when a gate or an agent has stalled, or run out of time."""

from collections.abc import Callable
from typing import Literal

# Listing every process is too dear to do at each look.
_CENSUS_SECONDS = 5
_BUSY_PATIENCE = 5


class StallTimer:
    """Tells when work has stalled: after `stall_seconds` with no sign of life, or five times that while it uses CPU.

    It is given the time and the CPU used so far, and reads neither. `busy_share` of a core counts as using CPU.
    """

    def __init__(
        self,
        stall_seconds: float,
        timeout_seconds: float,
        cpu_seconds: Callable[[], float],
        busy_share: float,
        now: float,
    ) -> None:
        self._stall_seconds, self._timeout_seconds = stall_seconds, timeout_seconds
        self._cpu_seconds, self._busy_share = cpu_seconds, busy_share
        self._looked_at = self._counted_at = now
        self._sign: object = None
        self._worked = self._silent = self._still = self._cpu = 0.0

    def look(
        self, now: float, sign: object, *, is_paused: bool = False
    ) -> Literal["working", "quiet", "stalled", "timed out"]:
        """Say whether the work is going on, quiet (halfway to a stall), stalled or timed out.

        `sign` changes with each sign of life.
        """
        passed, self._looked_at = now - self._looked_at, now
        self._worked += 0 if is_paused else passed
        if is_paused or sign != self._sign:
            self._sign, self._silent, self._still = sign, 0.0, 0.0
        else:
            self._silent += passed
            self._still += passed
        if (since := now - self._counted_at) > min(_CENSUS_SECONDS, self._stall_seconds / 3):
            cpu = self._cpu_seconds()
            if abs(cpu - self._cpu) > self._busy_share * since:
                self._still = 0.0
            self._counted_at, self._cpu = now, cpu
        if self._worked > self._timeout_seconds:
            return "timed out"
        share = max(self._still, self._silent / _BUSY_PATIENCE) / self._stall_seconds
        return "stalled" if share > 1 else "quiet" if share > 0.5 else "working"
