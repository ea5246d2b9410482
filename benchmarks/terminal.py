"""A real terminal, for timing what a person would see."""

import os
import pty
import select
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# At ten times the size, the first look at every worktree takes minutes.
_PATIENCE_SECONDS = 300
QUIET_SECONDS = 2


@contextmanager
def in_terminal(command: list[str]) -> Iterator[int]:
    terminal, inside = pty.openpty()
    termios.tcsetwinsize(inside, (40, 120))
    process = subprocess.Popen(command, stdin=inside, stdout=inside, stderr=inside, start_new_session=True)
    os.close(inside)
    try:
        yield terminal
    finally:
        process.kill()
        os.close(terminal)
        process.wait()


def read_until(terminal: int, mark: bytes) -> None:
    seen, deadline = b"", time.monotonic() + _PATIENCE_SECONDS
    while mark not in seen:
        left = deadline - time.monotonic()
        if left <= 0 or not select.select([terminal], [], [], left)[0]:
            raise TimeoutError(f"{mark!r} never reached the terminal")
        seen = seen[-len(mark) :] + os.read(terminal, 65536)


def drain(terminal: int, seconds: float) -> None:
    """A terminal that nobody reads would hold the desk up."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            os.read(terminal, 65536)


def wait_for_quiet(terminal: int, trace: Path) -> None:
    """Until the desk has stopped running git, as the file in its GIT_TRACE tells."""
    size = None
    while size != (size := trace.stat().st_size):
        drain(terminal, QUIET_SECONDS)
