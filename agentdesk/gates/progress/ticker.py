"""Showing a run's progress on standard error while a command waits for it."""

import contextlib
import shutil
import sys
import time

from agentdesk.gates.progress.describe import early_news, progress_of, summary
from agentdesk.gates.run import Run
from agentdesk.text import one_line

_QUIET_SECONDS = 10
_CLEAR_LINE = "\r\x1b[K"


class Ticker:
    """Shows a run's progress.

    On a terminal it draws one line in place. Elsewhere it prints a line now and then, so that no caller sees a hang.
    """

    def __init__(self, *, at_once: bool = False) -> None:
        """Unless `at_once`, nothing is written to a pipe during a quick run."""
        self._in_place = sys.stderr.isatty()
        self._started = time.monotonic()
        self._due = self._started + (0 if self._in_place or at_once else _QUIET_SECONDS)
        self._told: set[str] = set()

    def __enter__(self) -> "Ticker":
        return self

    def __exit__(self, *_: object) -> None:
        if self._in_place:
            _write(_CLEAR_LINE)

    def __call__(self, run: Run) -> None:
        if run.shows_red:
            self._tell(run)
        if (now := time.monotonic()) < self._due or run.verdict:
            return
        seconds = now - self._started
        self._due = now + (0.1 if self._in_place else min(max(seconds, 1), 15))
        step = progress_of(run).step if seconds > 0.5 else "starting"
        line = f"agentdesk: {run.gate} on {run.commit[:8]}: {step} ({seconds:.0f} s)"
        if self._in_place:
            _write(_CLEAR_LINE + one_line(line, shutil.get_terminal_size().columns - 1))
        else:
            _write(one_line(line) + "\n")

    def _tell(self, run: Run) -> None:
        """Say a sign of red at once, on a line that stays."""
        news = early_news(run) or f"✗ FAIL ({summary(run)}); the other gates still run"
        if (line := one_line(f"agentdesk: {run.gate} on {run.commit[:8]}: {news}", 400)) not in self._told:
            self._told.add(line)
            _write(f"{_CLEAR_LINE * self._in_place}{line}\n")


def _write(text: str) -> None:
    # Progress that nobody reads is no reason to lose the verdict.
    with contextlib.suppress(OSError):
        print(text, end="", file=sys.stderr, flush=True)
