"""What the watcher needs from the operating system: events from a chosen set of folders."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import msgspec


class FsEvent(msgspec.Struct, frozen=True):
    """Something was made, written, removed or given a new mode. A move is two of these."""

    path: str
    is_folder: bool = False
    gone: bool = False


class Listener(Protocol):
    def on_event(self, event: FsEvent) -> None:
        """Take an event. It is called on the thread that reads events, so it must be quick."""

    def miss_events(self) -> None:
        """Note that events were lost, because the system's queue overflowed."""

    def look_again(self) -> None:
        """Note that an event may have been lost, as one watch took another's place."""


class Watches(Protocol):
    def cover(self, folders: Iterable[str]) -> None:
        """Watch exactly these folders, and none below them. Raises one of `WATCH_ERRORS` where it cannot.

        Each is watched before the next is asked for. A walk that yields a folder and then lists
        it therefore misses nothing: a new subfolder is either in the list or in an event.
        """

    def have_ended(self) -> bool:
        """Whether the system has stopped sending events since `cover`."""

    def release(self) -> None: ...


# Takes the roots under which all the folders will lie.
OpenWatches = Callable[[Listener, Sequence[str]], Watches]
