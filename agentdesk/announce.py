"""Starting the announcer, which tells the person what needs them. `notify/` holds what it does.

Any process may raise news, a hook too, so this imports little and waits for nothing.
"""

import contextlib
import functools
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from agentdesk.caller import AGENT_VARIABLES
from agentdesk.git.environment import clean_environment
from agentdesk.journal.events import Record
from agentdesk.journal.store import Journal
from agentdesk.processes.locks import try_hold
from agentdesk.text import say

if TYPE_CHECKING:
    from agentdesk.config.settings import Notify

LOCK = "locks/announcer"
COLLECTED = "answers collected at"
"""The memo of when the announcer last fetched the answers that it had missed, or failed to."""
QUIET = "AGENTDESK_QUIET"
"""Set by the demo, whose news is not the person's."""
_ASKED = "answers last asked for"
_COLLECT_SECONDS = 3
# The records that may be news, or end some, by type and state.
_NEWSWORTHY = {
    *(("prompt", state) for state in ("pending", "answered", "withdrawn")),
    *[("alarm", "open"), ("card", "blocked"), ("session", "exited"), ("queue_finish", "finished")],
}
_SIGNS_OF_A_DESKTOP = {
    "darwin": ("__CFBundleIdentifier", "TERM_PROGRAM"),
    "linux": ("DBUS_SESSION_BUS_ADDRESS", "WAYLAND_DISPLAY", "DISPLAY"),
}

Channel = Literal["command", "desktop", "phone", "answers"]


class Delivery(Record, frozen=True, kw_only=True):
    """How a channel last fared. Its id is the channel, and it has no record until it first fails."""

    TYPE: ClassVar[str] = "delivery"

    state: Literal["failing", "working"]
    message: str = ""
    hint: str = ""


def channels(settings: "Notify") -> set[Channel]:
    has_desktop = any(map(os.environ.get, _SIGNS_OF_A_DESKTOP.get(sys.platform, ())))
    wanted: dict[Channel, object] = {
        "command": settings.command,
        "desktop": settings.desktop == "native" or (settings.desktop != "off" and has_desktop),
        "phone": settings.ntfy,
        "answers": settings.ntfy and settings.ntfy.answers,
    }
    return set() if QUIET in os.environ else {channel for channel, is_wanted in wanted.items() if is_wanted}


def on_commit(folder: Path, main_tree: Path, changed: set[tuple[str, str]]) -> None:
    if changed & _NEWSWORTHY:
        wake(folder, main_tree)


def wake(folder: Path, main_tree: Path, *, only_for: Channel | None = None) -> bool:
    """Start the announcer, unless it is running or has no channel. `folder` is the journal's. True if it started."""
    wanted = _channels_now()
    if not (only_for in wanted if only_for else wanted):
        return False
    from agentdesk.processes.detach import spawn

    # It acts for the person, whoever raised the news.
    env = {
        name: value
        for name, value in clean_environment().items()
        if name == "AGENTDESK_ACTOR" or not (name.startswith("AGENTDESK_") or name in AGENT_VARIABLES)
    }
    # The news is in the journal, where the next announcer finds it. What raised it must not fail for this.
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        if lock := try_hold(folder / LOCK):
            log = folder / "announcer.log"
            with lock:
                spawn("agentdesk.notify.announcer", [main_tree, str(lock.fileno())], lock, env, log)
            return True
    return False


def collect_answers(journal: Journal, main_tree: Path, *, unless_within: float = 0) -> None:
    """Have the answers fetched that were given on the phone while nobody listened, and wait a moment for that."""
    started, before = time.monotonic(), journal.memo(COLLECTED, float)
    is_too_soon = abs(time.time() - (journal.memo(_ASKED, float) or 0)) < unless_within
    if is_too_soon or not wake(journal.folder, main_tree, only_for="phone"):
        return
    if unless_within:
        journal.remember(_ASKED, time.time())
    while journal.memo(COLLECTED, float) == before and time.monotonic() - started < _COLLECT_SECONDS:
        time.sleep(0.02)


def failures(journal: Journal) -> list[Delivery]:
    """What is wrong with the channels that are still wanted. One cause is listed once."""
    failing = journal.find(Delivery, "failing")
    wanted = _channels_now() if failing else ()
    return list({each.message: each for each in failing if each.id in wanted}.values())


def _channels_now() -> set[Channel]:
    from agentdesk.config.settings import BadSettings, read_notify

    try:
        return channels(read_notify())
    except BadSettings as error:
        _warn_once(f"agentdesk: warning: nothing is announced. {error.message}. {error.hint}")
        return set()


_warn_once = functools.cache(say)
