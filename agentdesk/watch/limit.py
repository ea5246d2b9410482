"""The system's limits on watching. `doctor` imports this, so it leaves watchdog out."""

import errno
from pathlib import Path

from agentdesk import system
from agentdesk.text import one_line

_MAX_USER_WATCHES = Path("/proc/sys/fs/inotify/max_user_watches")


def watch_limit() -> int | None:
    """How many folders Linux lets one user watch. None where there is no such limit to read."""
    try:
        return int(_MAX_USER_WATCHES.read_text())
    except OSError:
        return None


def explain(error: Exception) -> tuple[str, str]:
    """Why a watch could not be placed, and the fix."""
    if not isinstance(error, OSError) or (error.errno == errno.EMFILE and not system.has_inotify()):
        return (
            f"Cannot watch files ({one_line(str(error))})",
            "Raise `ulimit -n`, or close other programs that watch files.",
        )
    if error.errno == errno.ENOSPC:
        wanted = max(524_288, 2 * (watch_limit() or 0))
        return "Out of file watches", f"Run `sudo sysctl fs.inotify.max_user_watches={wanted}`."
    if error.errno == errno.EMFILE:
        return (
            "Out of inotify instances or open files",
            "Close other programs that watch files, or raise fs.inotify.max_user_instances or `ulimit -n`.",
        )
    return f"Cannot watch files ({one_line(str(error))})", "Check that the folder can be read."
