"""Where macOS differs from Linux in its processes, its file watches and its clones. The rest of the code asks here.

Tests set `NAME`, and inject the faults, to take the macOS side on Linux.
"""

import os
import sys

NAME = sys.platform

WATCH_ERRORS = (OSError, RuntimeError, SystemError)
"""What placing a watch can raise. The last two are watchdog's, when FSEvents gives it no stream."""

MOST_STREAMS = 6
"""For one queue of events. An FSEvents stream takes about 11 of the 256 open files that macOS allows by default, and
past that limit it closes a file that is not its own (notify-rs/notify#971)."""


def has_inotify() -> bool:
    return NAME == "linux"


def reports_appends() -> bool:
    """Whether a watch hears of each write to a file that stays open. FSEvents waits until it is closed."""
    return NAME != "darwin"


def shows_environments() -> bool:
    """Whether the environment of any of our processes can be read. macOS hides that of its own programs, as /bin/sh."""
    return NAME != "darwin"


def process_errors() -> tuple[type[Exception], ...]:
    """What reading another process can raise. On macOS, psutil 7.2 has SystemError where it means AccessDenied."""
    import psutil

    return psutil.Error, OSError, SystemError


def working_folder(pid: int) -> str:
    """Where a process is working. psutil would first read when it began, which costs far more."""
    if NAME == "linux":
        return os.readlink(f"/proc/{pid}/cwd").removesuffix(" (deleted)")
    import psutil

    return psutil.Process(pid).cwd()


def adopt_orphans(wanted: bool) -> bool:
    """Become, or cease to be, the parent of our descendants' orphans. Returns whether we now are. Only Linux can."""
    if NAME != "linux":
        return False
    import ctypes

    set_child_subreaper = 36
    return bool(ctypes.CDLL(None).prctl(set_child_subreaper, int(wanted), 0, 0, 0) == 0) == wanted


def own_git() -> str:
    """The git that came with the system, which a program with a bare PATH runs."""
    if NAME != "darwin":
        return "/usr/bin/git"
    # There /usr/bin/git only leads to this one, and without it would open a dialog that offers to install it.
    tools = os.path.realpath("/var/db/xcode_select_link")
    places = (tools, "/Applications/Xcode.app/Contents/Developer", "/Library/Developer/CommandLineTools")
    return next((git for place in places if os.path.exists(git := f"{place}/usr/bin/git")), "")


def clone(source: os.PathLike[str], target: os.PathLike[str]) -> None:
    """Make a copy-on-write clone of a file or a folder, or raise OSError. It never falls back on a plain copy."""
    if NAME == "darwin":
        import ctypes

        # There `cp -c` would fall back.
        no_follow = 1
        if ctypes.CDLL(None, use_errno=True).clonefile(os.fsencode(source), os.fsencode(target), no_follow):
            raise OSError(ctypes.get_errno(), f"cannot clone {source}")
        return
    import subprocess

    done = subprocess.run(["cp", "-a", "--reflink=always", "--", source, target], capture_output=True, check=False)
    if done.returncode:
        raise OSError(os.fsdecode(done.stderr))
