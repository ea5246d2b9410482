"""Pausing the reference-transaction hook during a large fetch.

A waiter puts it back when that git ends. These are for when the waiter is killed first.
"""

import os

from agentdesk.journal import layout

_HOOK = f"{layout.HOOKS}/main/reference-transaction"


def made_way_for(folder: str) -> int | None:
    """The id of the git process for which the hook is paused.

    It is 0 if that is not known, and None if the hook is not paused.
    """
    if not _missing(folder):
        return None
    try:
        with open(f"{folder}/fetching") as counter:
            return int(counter.read().partition(" ")[0])
    except (OSError, ValueError):
        return 0


def come_back(folder: str) -> None:
    try:
        for path in _missing(folder):
            os.rename(f"{path}.aside", path)
    except OSError:
        pass  # The waiter was first, or a sandbox has made the folder read-only.


def _missing(folder: str) -> list[str]:
    """List what has been put aside: the hook's script or, on newer git, the config that names it."""
    return [path for path in (f"{folder}/{_HOOK}", f"{folder}/{_HOOK}.config") if os.path.exists(f"{path}.aside")]
