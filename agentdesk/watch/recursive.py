"""Watches on macOS, where a stream tells of a whole tree: take every event, and drop the unwanted.

Streams are scarce, so the areas share a few, on the folders that their roots have in common.
"""

import contextlib
import itertools
import os
import threading
from collections.abc import Iterable, Iterator, Sequence

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch

from agentdesk import system
from agentdesk.watch.watches import FsEvent, Listener, Watches

_WANTED: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileDeletedEvent, events.FileMovedEvent, events.FileAttribEvent),
    *(events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent, events.DirAttribEvent),
    events.FileModifiedEvent,
    events.EventsLostEvent,
]


class Streams(events.FileSystemEventHandler):
    """One queue of events, and the streams that feed it."""

    def __init__(self) -> None:
        self._observer: BaseObserver | None = None
        self._lock = threading.Lock()
        self._streams: dict[str, ObservedWatch] = {}
        # Replaced whole, so that the thread of the events can read it without the lock.
        self._by_root: dict[str, frozenset[_TreeWatches]] = {}

    def open(self, listener: Listener, roots: Sequence[str]) -> Watches:
        return _TreeWatches(self, listener, roots)

    def close(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join()

    def add(self, root: str, watches: "_TreeWatches") -> None:
        with self._lock:
            self._by_root = self._by_root | {root: self._by_root.get(root, frozenset()) | {watches}}
            if not self._has_live_stream(root):
                self._stream(root)

    def remove(self, roots: Sequence[str], watches: "_TreeWatches") -> None:
        with self._lock:
            left = {root: self._by_root.get(root, frozenset()) - {watches} for root in roots}
            self._by_root = {root: those for root, those in (self._by_root | left).items() if those}
            for top in [top for top in self._streams if not any(_is_within(root, top) for root in self._by_root)]:
                self._end(top)

    def hears(self, root: str) -> bool:
        with self._lock:
            return self._has_live_stream(root)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            for watches in self._within("/"):
                watches.listener.miss_events()
            return
        gone = event.event_type in (events.EVENT_TYPE_DELETED, events.EVENT_TYPE_MOVED)
        self._pass_on(FsEvent(os.fsdecode(event.src_path), event.is_directory, gone))
        if event.dest_path:
            self._pass_on(FsEvent(os.fsdecode(event.dest_path), event.is_directory))

    def _pass_on(self, event: FsEvent) -> None:
        by_root = self._by_root
        for watches in {each for folder in _upwards(event.path) for each in by_root.get(folder, ())}:
            if event.path in watches.folders or os.path.dirname(event.path) in watches.folders:
                watches.listener.on_event(event)

    def _has_live_stream(self, root: str) -> bool:
        """A stream ends for good when its folder is deleted, and when it fails."""
        emitters = self._observer.emitters if self._observer else ()
        alive = {emitter.watch for emitter in emitters if emitter.is_alive()}
        return any(self._streams.get(folder) in alive for folder in _upwards(root))

    def _stream(self, root: str) -> None:
        for top in self._streams.keys() & set(_upwards(root)):
            self._end(top)  # It is dead.
        if len(self._streams) >= system.MOST_STREAMS:
            self._merge(root)
        if not self._has_live_stream(root):
            self._begin(root)

    def _merge(self, root: str) -> None:
        """Make room for `root`, with one stream on the deepest folder that two have in common."""
        shared = (os.path.commonpath(pair) for pair in itertools.combinations([root, *self._streams], 2))
        if (top := max(shared, key=lambda folder: folder.rstrip("/").count("/"))) == "/":
            raise OSError("the worktrees lie in too many places")
        if top not in self._streams:
            self._begin(top)
        for other in [other for other in self._streams if other != top and _is_within(other, top)]:
            self._end(other)
            # What that stream had yet to deliver went with it.
            for watches in self._within(other):
                watches.listener.look_again()

    def _begin(self, top: str) -> None:
        if not self._observer:
            observer = Observer()
            observer.start()
            self._observer = observer
        self._streams[top] = self._observer.schedule(self, top, recursive=True, event_filter=_WANTED)

    def _end(self, top: str) -> None:
        assert self._observer
        self._observer.unschedule(self._streams.pop(top))

    def _within(self, top: str) -> set["_TreeWatches"]:
        return {each for root, those in self._by_root.items() if _is_within(root, top) for each in those}


class _TreeWatches:
    def __init__(self, streams: Streams, listener: Listener, roots: Sequence[str]) -> None:
        self._streams, self.listener, self._roots = streams, listener, roots
        self._heard: list[str] = []
        self.folders: set[str] = set()

    def cover(self, folders: Iterable[str]) -> None:
        heard = []
        for root in filter(os.path.isdir, self._roots):
            with contextlib.suppress(FileNotFoundError):
                self._streams.add(root, self)
                heard.append(root)
        self._heard, wanted = heard, set()
        for folder in folders:
            wanted.add(folder)
            self.folders.add(folder)
        self.folders = wanted

    def have_ended(self) -> bool:
        return not all(map(self._streams.hears, self._heard))

    def release(self) -> None:
        self._heard = []
        self._streams.remove(self._roots, self)


def _upwards(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]


def _is_within(path: str, top: str) -> bool:
    return f"{path}/".startswith(f"{top.rstrip('/')}/")
