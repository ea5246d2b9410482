"""Whether git and ssh may ask the person for a password."""

import contextlib
import sys
from contextvars import ContextVar

MAY_ASK = ContextVar("may ask", default=False)
"""Set by a command that the person ran in a terminal. A new thread starts without it, so background work never asks."""


def clear_line() -> None:
    """Take any line of progress off the terminal, so that a question is not written into it."""
    with contextlib.suppress(OSError):
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
