"""Whether a desk is open, and whether the person is at it. Each open desk holds a shared lock."""

import os
import time
from pathlib import Path
from typing import BinaryIO

from agentdesk.processes.locks import hold, try_hold
from agentdesk.project import Project

AWAY_SECONDS = 60
"""After this long with no key or click, the person has left."""


def open_desk(project: Project) -> BinaryIO:
    return hold(project.lock("desk"), shared=True)


def take_over_the_desktop(project: Project) -> BinaryIO:
    """Say, until the lock is closed, that a desk sends the desktop's notifications through its terminal."""
    return hold(project.lock("desk-notifying"), shared=True)


def note_key(project: Project, at: float) -> None:
    # Of two desks, the one that was used last counts.
    if project.lock("desk").stat().st_mtime < at:
        os.utime(project.lock("desk"), (at, at))


def is_desk_open(project: Project) -> bool:
    return _is_shared(project.lock("desk"))


def is_at_desk(project: Project) -> bool:
    return is_desk_open(project) and time.time() - project.lock("desk").stat().st_mtime < AWAY_SECONDS


def does_desk_notify(project: Project) -> bool:
    return _is_shared(project.lock("desk-notifying"))


def _is_shared(lock: Path) -> bool:
    # Only the announcer's main thread probes, so no probe is taken for a desk.
    if probe := try_hold(lock):
        probe.close()
    return probe is None
