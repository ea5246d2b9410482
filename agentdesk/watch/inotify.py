"""Watches on Linux: one for each folder, straight on watchdog's inotify reader.

Its observer cannot leave a folder out, takes a thread for each root, and holds events back for
500 ms after a move. The reader beneath it does none of that. It is private, and this is its only use.
"""

import contextlib
import os
import threading
from collections.abc import Iterable, Sequence

from watchdog.observers.inotify_c import CallbackId, InotifyEvent, InotifyFD, Mask, WatchDescriptor
from watchdog.observers.inotify_c import InotifyConstants as Flags

from agentdesk.watch.watches import FsEvent, Listener, Watches

_GONE = Flags.IN_DELETE | Flags.IN_DELETE_SELF | Flags.IN_MOVED_FROM | Flags.IN_MOVE_SELF
# No opens or closes: the desk's own `git status` would wake it again.
_MASK = Mask(_GONE | Flags.IN_CREATE | Flags.IN_MOVED_TO | Flags.IN_MODIFY | Flags.IN_ATTRIB | Flags.IN_ONLYDIR)

_Handle = tuple[WatchDescriptor, CallbackId]


class Inotify:
    """One kernel queue and its two threads, made at the first watch that can get one."""

    def __init__(self) -> None:
        self._reader: InotifyFD | None = None
        self._lock = threading.Lock()

    def open(self, listener: Listener, _roots: Sequence[str]) -> Watches:
        return _FolderWatches(self, listener, _MASK)

    def open_with_closes(self, listener: Listener) -> Watches:
        """Watches that also hear a close after writing, which is the only sign of a write through a memory map."""
        return _FolderWatches(self, listener, Mask(_MASK | Flags.IN_CLOSE_WRITE))

    @property
    def is_reading(self) -> bool:
        return self._reader is not None and self._reader.is_alive()

    def add(self, folder: str, listener: Listener, mask: Mask) -> _Handle:
        with self._lock:
            if self._reader is None:
                reader = InotifyFD()
                reader.start()
                self._reader = reader
        callback = _Callback(folder, listener)
        name = CallbackId(id(callback))
        # The kernel keeps one mask for a folder, whoever listens.
        return self._reader.add_callback(os.fsencode(folder), Mask(mask | Flags.IN_MASK_ADD), callback, name), name

    def remove(self, handles: list[_Handle]) -> None:
        if self._reader and handles:
            self._reader.remove_callbacks(handles)

    def close(self) -> None:
        if self._reader:
            self._reader.stop()
            self._reader.join()


class _FolderWatches:
    def __init__(self, inotify: Inotify, listener: Listener, mask: Mask) -> None:
        self._inotify = inotify
        self._mask = mask
        self._listener = listener
        self._handles: list[_Handle] = []

    def cover(self, folders: Iterable[str]) -> None:
        # A known path may be a new folder by now, so all are added again. The kernel keeps one watch
        # for each folder, and the old callbacks go last, which leaves no gap.
        old, self._handles = self._handles, []
        try:
            for folder in folders:
                with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                    self._handles.append(self._inotify.add(folder, self._listener, self._mask))
        except (TypeError, AttributeError) as error:
            # The folders are then polled.
            raise OSError(f"this release of watchdog has another inotify reader: {error}") from None
        finally:
            self._inotify.remove(old)

    def have_ended(self) -> bool:
        return bool(self._handles) and not self._inotify.is_reading

    def release(self) -> None:
        self.cover(())


class _Callback:
    __slots__ = ("_folder", "_listener")

    def __init__(self, folder: str, listener: Listener) -> None:
        self._folder = folder
        self._listener = listener

    def on_event(self, event: InotifyEvent) -> None:
        path = f"{self._folder}/{os.fsdecode(event.name)}" if event.name else self._folder
        self._listener.on_event(FsEvent(path, event.is_directory, bool(event.mask & _GONE)))

    def on_events_lost(self) -> None:
        self._listener.miss_events()

    def on_queue_overflow(self) -> None:
        """Do nothing here, since `on_events_lost` follows."""

    def on_watch_deleted(self, wd: WatchDescriptor) -> None:
        """Do nothing here, since the folder's deletion has been heard already, as an event."""
