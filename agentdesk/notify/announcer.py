"""The announcer: a detached process that tells the news on each channel, and then ends. A repository has one at most.

It stays only while it has something to send, or while somebody waits on a prompt that a phone is told of.
"""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from agentdesk import announce
from agentdesk.caller import Caller
from agentdesk.config.settings import BadSettings, Notify, read_notify
from agentdesk.journal import layout
from agentdesk.journal.store import Journal
from agentdesk.notify.news import Notification, read_news
from agentdesk.project import Project

ACTOR = "announcer"
_POLL_SECONDS = 0.1
_REREAD_SECONDS = 0.25
_SETTINGS_SECONDS = 1

Step = Callable[[Sequence[Notification]], bool]
"""Begins what a channel has to do about the news, and says whether it has anything left to do or to wait for."""


def announce_all(project: Project, release: Callable[[], None]) -> None:
    """Work until no channel has anything left, and then call `release`, which lets another announcer start."""
    journal, settings = project.journal, read_notify()
    steps, surroundings = _steps(project, settings), _surroundings(project.journal, settings)
    seq, news, read_at, checked_at = -1, list[Notification](), 0.0, time.monotonic()
    while True:
        if time.monotonic() - read_at > _REREAD_SECONDS and journal.last_seq() != seq:
            seq, news, read_at = journal.last_seq(), read_news(project), time.monotonic()
        due = [each for each in news if each.is_due]
        if not any([*(step(due) for step in steps), due != news]):
            # Whoever writes news after this finds the lock free.
            with journal.transaction():
                if journal.last_seq() == seq or read_news(project) == news:
                    return release()
        if time.monotonic() - checked_at > _SETTINGS_SECONDS:
            checked_at = time.monotonic()
            if _surroundings(journal, settings) != surroundings:
                release()
                announce.wake(project.folder, project.main_tree)
                return None
        time.sleep(_POLL_SECONDS)


def _steps(project: Project, settings: Notify) -> list[Step]:
    wanted, steps = announce.channels(settings), list[Step]()
    if settings.ntfy:
        from agentdesk.notify.phone import PhoneChannel

        steps.append(PhoneChannel(project, settings.ntfy).step)
    if wanted & {"command", "desktop"}:
        from agentdesk.notify.local import CommandChannel, DesktopChannel

        steps += [CommandChannel(project, settings.command).step] if settings.command else []
        steps += [DesktopChannel(project, is_asked_for=settings.desktop == "native").step] * ("desktop" in wanted)
    return steps


def _surroundings(journal: Journal, settings: Notify) -> object:
    """What a new announcer has to take up when it changes: the settings, and a journal that was mended."""
    with contextlib.suppress(BadSettings):  # The last good ones stay in force.
        settings = read_notify()
    return settings, (journal.folder / layout.DATABASE).stat().st_ino


def main() -> None:
    main_tree, lock = Path(sys.argv[1]), int(sys.argv[2])
    announce_all(Project.open(main_tree, Caller(ACTOR)), lambda: os.close(lock))
    os._exit(0)  # A thread may still hold the stream.


if __name__ == "__main__":
    main()
