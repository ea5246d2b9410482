"""Watches on macOS, where a whole tree costs one watch: take every event, and drop the unwanted."""

import contextlib
import os
from collections.abc import Iterable, Sequence

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from agentdesk.watch.watches import FsEvent, Listener

_WANTED: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileDeletedEvent, events.FileMovedEvent, events.FileAttribEvent),
    *(events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent, events.DirAttribEvent),
    events.FileModifiedEvent,
    events.EventsLostEvent,
]


class RecursiveWatches(events.FileSystemEventHandler):
    def __init__(self, listener: Listener, roots: Sequence[str]) -> None:
        self._listener = listener
        self._roots = roots
        self._folders: set[str] = set()
        self._observer: BaseObserver | None = None

    def cover(self, folders: Iterable[str]) -> None:
        # An emitter ends for good when its root is deleted.
        if self._observer is None or not all(emitter.is_alive() for emitter in self._observer.emitters):
            self._observe()
        wanted = set()
        for folder in folders:
            wanted.add(folder)
            self._folders.add(folder)
        self._folders = wanted

    def release(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join()
            self._observer = None

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._listener.miss_events()
            return
        gone = event.event_type in (events.EVENT_TYPE_DELETED, events.EVENT_TYPE_MOVED)
        self._pass_on(FsEvent(os.fsdecode(event.src_path), event.is_directory, gone))
        if event.dest_path:
            self._pass_on(FsEvent(os.fsdecode(event.dest_path), event.is_directory))

    def _pass_on(self, event: FsEvent) -> None:
        if event.path in self._folders or os.path.dirname(event.path) in self._folders:
            self._listener.on_event(event)

    def _observe(self) -> None:
        self.release()
        self._observer = Observer()
        self._observer.start()
        for root in filter(os.path.isdir, self._roots):
            with contextlib.suppress(FileNotFoundError):
                self._observer.schedule(self, root, recursive=True, event_filter=_WANTED)
