"""Being woken when a log changes, even if it or its folder does not exist yet."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from agentdesk import system

# An event for every write of a flood takes a whole core. Looking once a frame for a while is far cheaper.
FLOOD_EVENTS = 200
FLOOD_SECONDS = 2.0

# Not opened or closed: our own reads would wake us.
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileModifiedEvent,
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]


class LogWatch(events.FileSystemEventHandler):
    """Watches the nearest folder that exists on the way to one file."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._way: set[str] = set()
        self._folder: tuple[Path, int] | None = None
        self._events = 0
        self._flood_ends = 0.0
        self._observer = Observer()
        self._observer.start()

    def aim(self, path: Path) -> bool:
        """Watch for this file from now on. False if the system has no watch to spare."""
        if self._events > FLOOD_EVENTS:
            self.rest()
            self._flood_ends = time.monotonic() + FLOOD_SECONDS
        self._events = 0
        if time.monotonic() < self._flood_ends:
            self._wake()
            return True

        target = Path(os.path.realpath(path))
        self._way = {str(step) for step in (target, *target.parents)}
        try:
            # Look again after each move: a deeper folder may have been made meanwhile.
            while (folder := _nearest_folder(target)) != self._folder:
                self.rest()
                self._observer.schedule(self, str(folder[0]), event_filter=_CHANGES)
                self._folder = folder
        except system.WATCH_ERRORS:
            return False
        return True

    def rest(self) -> None:
        self._observer.unschedule_all()
        self._folder = None

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._events += 1
        if event.src_path in self._way or event.dest_path in self._way:
            if isinstance(event, events.DirDeletedEvent):
                # The watch died with its folder, and a new folder may be given the same inode.
                self._folder = None
            self._wake()


def _nearest_folder(path: Path) -> tuple[Path, int]:
    folder = next(parent for parent in (*path.parents, path) if os.path.isdir(parent))
    return folder, folder.stat().st_ino
