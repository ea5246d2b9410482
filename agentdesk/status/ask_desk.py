"""Asking an open desk which worktrees are still clean, so that `status` need not start a git for each.

The question is an empty file. Its event passes through the same queue as the worktrees' events, so the desk has heard
every earlier write by the time that it answers. Nothing that decides anything may use this: see docs/speed.md.
"""

import contextlib
import os
import shutil
import stat
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from msgspec import DecodeError, Struct, msgpack

from agentdesk.processes.locks import is_held
from agentdesk.project import Project

FOLDER = "clean"
FEWEST_WORKTREES = 8
_PATIENCE_SECONDS, _PAUSE_SECONDS = 0.1, 0.001


class CleanReading(Struct, frozen=True):
    """A worktree was clean at `head`. `stamps` are of what git's answer rested on, and no watch tells of."""

    head: str
    stamps: dict[bytes, str]

    def holds(self, stamp_of: Callable[[bytes], str]) -> bool:
        return all(stamp_of(path) == then for path, then in self.stamps.items())


class DeskAnswer(Struct, frozen=True):
    git_setting: str
    clean: dict[bytes, CleanReading]


def still_clean(project: Project) -> dict[Path, str]:
    """The worktrees that a desk knows to be clean now, each with the HEAD for which that is so. In doubt, none."""
    with contextlib.suppress(OSError):
        if is_held(answering_lock(project)) and (answer := _ask(project)) and answer.git_setting == git_setting():
            stamp_of = cache(stamp)
            return {Path(os.fsdecode(path)): each.head for path, each in answer.clean.items() if each.holds(stamp_of)}
    return {}


def answering_lock(project: Project) -> Path:
    """The desk that answers holds it. With no such desk, `status` waits for nothing."""
    return project.lock("clean")


def git_setting() -> str:
    """Which git this process runs, as whom, and the variables that tell it where its rules are."""
    telling = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG", "GIT_ATTR")
    variables = sorted((name, os.environ[name]) for name in os.environ if name.startswith(telling))
    return ascii([shutil.which("git"), os.geteuid(), variables])


def stamp(path: bytes, settled_ns: int | None = None) -> str:
    """What tells a folder from another, or a file from its next version.

    A file that changed after `settled_ns` gets a stamp that matches none.
    """
    try:
        status = os.stat(path)
    except OSError:
        return "absent"
    if stat.S_ISDIR(status.st_mode):
        return f"{status.st_dev} {status.st_ino}"
    is_too_new = settled_ns is not None and status.st_ctime_ns > settled_ns
    return "too new" if is_too_new else f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_ctime_ns}"


def _ask(project: Project) -> DeskAnswer | None:
    question, deadline = project.folder / FOLDER / os.urandom(8).hex(), time.monotonic() + _PATIENCE_SECONDS
    with question.open("x+b", buffering=0) as file:
        try:
            written = b""
            while time.monotonic() < deadline:
                time.sleep(_PAUSE_SECONDS)
                written += file.readall()
                with contextlib.suppress(DecodeError):  # It is not whole yet.
                    return msgpack.decode(written, type=DeskAnswer)
            return None
        finally:
            question.unlink(missing_ok=True)
