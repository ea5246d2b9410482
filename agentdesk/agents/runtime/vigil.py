"""Keeping watch over one turn: is it quiet, has it stalled, has it run out of time?"""

import time

from agentdesk.agents.adapters.api import TurnFailed
from agentdesk.processes.tree import ProcessTree
from agentdesk.text import duration

# Listing every process is too dear to do at each look.
_CENSUS_SECONDS = 5
_BUSY_SHARE = 0.1
_BUSY_PATIENCE = 5


class Vigil:
    """Time spent waiting for the person counts for nothing."""

    def __init__(self, tree: ProcessTree, stall_seconds: float, timeout_seconds: float) -> None:
        self._tree, self._stall_seconds, self._timeout_seconds = tree, stall_seconds, timeout_seconds
        self._looked_at = self._counted_at = time.monotonic()
        self._sign: object = None
        self._worked = self._silent = self._still = self._cpu = 0.0

    def look(self, sign: object, is_waiting: bool) -> bool:
        """Whether it is halfway to a stall. `sign` changes whenever the agent gives a sign of life."""
        now = time.monotonic()
        passed, self._looked_at = now - self._looked_at, now
        self._worked += 0 if is_waiting else passed
        if is_waiting or sign != self._sign:
            self._sign, self._silent, self._still = sign, 0.0, 0.0
        else:
            self._silent += passed
            self._still += passed
        if (since := now - self._counted_at) > min(_CENSUS_SECONDS, self._stall_seconds / 3):
            cpu = self._tree.cpu_seconds()
            if abs(cpu - self._cpu) > _BUSY_SHARE * since:
                self._still = 0.0
            self._counted_at, self._cpu = now, cpu
        if self._worked > self._timeout_seconds:
            raise TurnFailed("timed out", f"it was still at work after {duration(self._timeout_seconds)}")
        stalled_share = max(self._still, self._silent / _BUSY_PATIENCE) / self._stall_seconds
        if stalled_share > 1:
            raise TurnFailed("stalled", f"it stalled, with no sign of life for {duration(self._stall_seconds)}")
        return stalled_share > 0.5
