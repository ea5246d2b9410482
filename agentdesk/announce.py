"""Starting the announcer, which tells the person what needs them. `notify/` holds what it does.

Any process may raise news, a hook too, so this imports little and waits for nothing.
"""

import contextlib
import functools
import os
import subprocess
import time
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from agentdesk.fastpath.announcing import QUIET, has_desktop, persons_environment
from agentdesk.git.environment import FORGE_TOKEN
from agentdesk.journal.events import Record
from agentdesk.journal.store import Journal
from agentdesk.processes.locks import try_hold
from agentdesk.text import say

if TYPE_CHECKING:
    from agentdesk.config.settings import Notify

LOCK, LOG = "locks/announcer", "announcer.log"
ASKED, COLLECTED = "answers last asked for", "answers collected at"
"""The memos of when a command last asked for the missed answers, and of the last such request that was met."""
_COLLECT_SECONDS = 3
# What `status` may ask of the server when it is run in a loop. By default, ntfy allows one request in 5 s.
_SPARED, _SPARING_TIMES, _SPARING_SECONDS = "answers asked for sparingly", 4, 24
# The records that may be news, or end some, by type and state.
_NEWSWORTHY = {
    *(("prompt", state) for state in ("pending", "answered", "withdrawn")),
    *[("alarm", "open"), ("card", "blocked"), ("session", "waiting"), ("session", "exited"), ("report", "made")],
}

Channel = Literal["command", "desktop", "phone", "answers"]


class Delivery(Record, frozen=True, kw_only=True):
    """How a channel last fared. Its id is the channel, and it has no record until it first fails."""

    TYPE: ClassVar[str] = "delivery"

    state: Literal["failing", "working"]
    message: str = ""
    hint: str = ""


def channels(settings: "Notify") -> set[Channel]:
    wanted: dict[Channel, object] = {
        "command": settings.command,
        "desktop": settings.desktop == "native" or (settings.desktop != "off" and has_desktop()),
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

    # The news is in the journal, where the next announcer finds it. What raised it must not fail for this.
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        if lock := try_hold(folder / LOCK):
            with lock:
                spawn(
                    "agentdesk.notify.announcer", [main_tree, str(lock.fileno())], lock, own_environment(), folder / LOG
                )
            return True
    return False


def own_environment() -> dict[str, str]:
    """For the announcer and for a landing that it starts, which may have a pull request to open."""
    return persons_environment() | {name: os.environ[name] for name in [FORGE_TOKEN] if name in os.environ}


def collect_answers(journal: Journal, main_tree: Path, *, sparingly: bool = False) -> None:
    """Have the answers fetched that were given on the phone while nobody listened, and wait a moment for that."""
    asked, deadline = time.time(), time.monotonic() + _COLLECT_SECONDS
    if "phone" not in _channels_now():
        return
    if sparingly:
        recent = [at for at in journal.memo(_SPARED, list[float]) or [] if abs(asked - at) < _SPARING_SECONDS]
        if len(recent) >= _SPARING_TIMES:
            return
        journal.remember(_SPARED, [*recent, asked])
    before = journal.memo(COLLECTED, float)
    journal.remember(ASKED, asked)
    while time.monotonic() < deadline:
        if (met := journal.memo(COLLECTED, float)) != before and (met or 0) >= asked:
            return
        # Again and again, since one that is running may end without having seen the request.
        wake(journal.folder, main_tree)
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
