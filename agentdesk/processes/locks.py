"""Locks on files. The OS releases them when their holder dies, so none is ever stale."""

import contextlib
import fcntl
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from agentdesk.text import say

# Every lock in the journal's `locks/`, with what its holder is doing. Whoever holds one may wait only for those
# below it. A gate run and an agent's session also have a lock each, in their own folders, which nobody waits for.
LOCKS = {
    "leader": "the queue has a leader",
    "announcer": "the person is being told",
    "desk": "the announcer is looking for a desk",
    "desk-": "the announcer is looking for a desk that notifies",
    "clean": "a desk tells `status` which worktrees are clean",
    "recovery": "the journal is being mended",
    "audit": "the benches are being audited",
    "hooks": "the hooks are being changed",
    "offers": "cards are being made for bugs",
    "forge": "the pull requests are being looked at",
    "landing": "another landing is under way",
    "reviews/": "the card is being reviewed",
    "lookout": "the guard is catching up",
    "turns": "gates are being requested",
    "gate-": "a gate with the same `lock` is running",
    "bench-": "the bench is in use",
    "worktrees": "a worktree is being made or removed",
    "submodules": "submodules are being set up",
    "snapshots/": "a snapshot of the card is being taken",
    "prompts/": "a prompt is being looked at",
    "journal": "the journal is being made",
}
_QUIET_SECONDS = 0.5


def hold(path: Path, *, shared: bool = False) -> BinaryIO:
    """Wait for the lock, and say so if that takes a while. Closing the file releases it."""
    return try_hold(path, shared=shared) or _wait(_open(path), fcntl.LOCK_SH if shared else fcntl.LOCK_EX)


@contextlib.contextmanager
def released(lock: BinaryIO) -> Iterator[None]:
    """Let others have the lock meanwhile, and wait for it again afterwards."""
    fcntl.flock(lock, fcntl.LOCK_UN)
    yield
    _wait(lock, fcntl.LOCK_EX)


def try_hold(path: Path, *, shared: bool = False) -> BinaryIO | None:
    file = _open(path)
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def is_held(path: Path) -> bool:
    """Whether someone holds the lock exclusively.

    The probe is shared, so probes never mistake each other for a holder.
    """
    try:
        with path.open("rb") as probe:
            fcntl.flock(probe, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def _wait(file: BinaryIO, mode: int) -> BinaryIO:
    name = file.name.rpartition("/locks/")[2]
    why = next((why for lock, why in LOCKS.items() if name.startswith(lock)), f"{name} is locked")
    notice = threading.Timer(_QUIET_SECONDS, say, [f"agentdesk: {why}; waiting for that"])
    notice.start()
    try:
        fcntl.flock(file, mode)
    finally:
        notice.cancel()
    return file


def _open(path: Path) -> BinaryIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("ab")
