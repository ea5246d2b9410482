"""The two watched areas in git's common directory."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from agentdesk.watch.area import Area
from agentdesk.watch.folders import all_folders, subfolders
from agentdesk.watch.news import News, in_common_dir
from agentdesk.watch.watches import FsEvent, OpenWatches


class GitFolder(Area):
    """The area of the refs, the hooks and the list of worktrees."""

    anything = News.REFS | News.LISTING | News.HOOKS

    def __init__(self, common_dir: Path, open_watches: OpenWatches, wake: Callable[[], None]) -> None:
        self._root = os.path.realpath(common_dir)
        super().__init__(open_watches, wake, [self._root], [f"{self._root}/agentdesk/hooks"])

    def folders(self) -> Iterator[str]:
        yield self._root
        for name in ("refs", "logs", "hooks", "agentdesk/hooks"):
            yield from all_folders(f"{self._root}/{name}")
        for name in ("reftable", "info", "worktrees"):
            yield f"{self._root}/{name}"
        # Also those that are not followed: git lists a new worktree only once it has filled this folder.
        yield from subfolders(f"{self._root}/worktrees")

    def on_event(self, event: FsEvent) -> None:
        if news := in_common_dir(event.path[len(self._root) + 1 :], event.is_folder):
            self.note(news)


class Signals(Area):
    """The area of the journal's bell and the hooks' notes. Their news is never held back."""

    anything = News.JOURNAL | News.WITNESS

    def __init__(
        self,
        common_dir: Path,
        open_watches: OpenWatches,
        wake: Callable[[], None],
        announce: Callable[[News], None],
    ) -> None:
        self._signals = os.path.realpath(common_dir / "agentdesk" / "signals")
        self._witness = os.path.realpath(common_dir / "agentdesk" / "witness")
        self._announce = announce
        super().__init__(open_watches, wake, [self._signals, self._witness])

    def folders(self) -> Iterator[str]:
        yield self._signals
        yield self._witness

    def on_event(self, event: FsEvent) -> None:
        if event.path in (self._signals, self._witness):
            self.note(self.anything | News.FOLDERS)
        elif event.gone:
            return
        elif event.path == f"{self._signals}/bell":
            self._announce(News.JOURNAL)
        elif os.path.dirname(event.path) == self._witness and not event.path.endswith(".lock"):
            self._announce(News.WITNESS)
