"""Notes that hooks leave for the guard. A reflog says what moved; only a hook can see who moved it.

A note is a file, so that a hook never waits on the journal.
"""

import os
import time

from agentdesk.caller import Caller
from agentdesk.journal import layout


def leave(folder: str, kind: str, caller: Caller, **details: str | None) -> None:
    moment = time.time_ns()
    note = {"kind": kind, "time": str(moment / 1e9), "actor": caller.actor, "card": caller.card, **details}
    note["agent"] = caller.agent
    content = "".join(f"{key}={value}\0" for key, value in note.items() if value is not None) + "\0"
    try:
        with open(f"{folder}/{layout.WITNESS}/{moment:020}-{os.getpid()}", "xb") as file:
            file.write(os.fsencode(content))
    except OSError:
        pass  # Some sandboxes make the folder read-only. The reflog still tells what happened.


def collect(folder: str) -> dict[str, dict[str, str]]:
    """Read the notes that are completely written, by their paths, oldest first."""
    notes = {}
    for name in sorted(os.listdir(f"{folder}/{layout.WITNESS}")):
        path = f"{folder}/{layout.WITNESS}/{name}"
        with open(path, "rb") as file:
            content = os.fsdecode(file.read())
        if content.endswith("\0\0"):
            notes[path] = dict(field.partition("=")[::2] for field in content.rstrip("\0").split("\0"))
    return notes
