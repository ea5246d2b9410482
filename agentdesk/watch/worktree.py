"""One worktree as an area: its files, and its own part of git's folder."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from agentdesk.errors import Blocked
from agentdesk.git.run import GitFailed, try_git
from agentdesk.watch.area import Area
from agentdesk.watch.folders import ignored, worktree_folders
from agentdesk.watch.news import RESHAPED, News, in_git_dir
from agentdesk.watch.watches import FsEvent, OpenWatches

# Past these, asking and remembering which files are ignored costs more than a refresh.
_MOST_ASKED = 50
_MOST_REMEMBERED = 500


class WatchedWorktree(Area):
    anything = News.WORKTREE

    def __init__(self, path: Path, git_dir: Path, open_watches: OpenWatches, wake: Callable[[], None]) -> None:
        self.git_dir = git_dir
        self._root = os.path.realpath(path)
        self._git_root = os.path.realpath(git_dir)
        self._head: str | None = None
        self._maybe_ignored: set[FsEvent] = set()
        self._ignored_files: set[str] = set()
        super().__init__(open_watches, wake, [self._root, self._git_root], [f"{self._root}/.git"])

    def folders(self) -> Iterator[str]:
        self._ignored_files = set()
        yield self._git_root
        yield f"{self._git_root}/logs"
        if os.path.isdir(tables := f"{self._git_root}/reftable"):
            yield tables
            self._head = self._read_head()
        # Without its `.git`, git would answer for whichever repository lies around this folder.
        if self._exists():
            try:
                yield from worktree_folders(self._root)
            except GitFailed:
                if self._exists():
                    raise

    def on_event(self, event: FsEvent) -> None:
        if event.path in self._ignored_files and not event.is_folder:
            return
        if f"{event.path}/".startswith(f"{self._git_root}/"):
            if news := in_git_dir(event.path[len(self._git_root) + 1 :]):
                self.note(news)
        elif event.path == self._root or event.path.endswith(("/.git", "/.gitignore")):
            self.note(RESHAPED)
        elif len(self._maybe_ignored) < _MOST_ASKED:
            with self._hearing:
                self._maybe_ignored.add(event)
            self.note(News.NONE)
        else:
            self.note(_meaning(event))

    def weigh(self, news: News) -> News:
        with self._hearing:
            events, self._maybe_ignored = self._maybe_ignored, set()
        harmless: set[str] = set()
        # If git cannot be run, the desk is told of the change, and says why it cannot look.
        with contextlib.suppress(Blocked, OSError):
            if News.TABLES in news and self._head != (head := self._read_head()):
                self._head = head
                news |= News.WORKTREE
            if News.FOLDERS not in news:
                harmless = ignored(self._root, {event.path for event in events})
        for event in events:
            if event.path not in harmless:
                news |= _meaning(event)
            elif not event.is_folder:
                self._remember_ignored(event.path)
        return news

    def _remember_ignored(self, path: str) -> None:
        if len(self._ignored_files) >= _MOST_REMEMBERED:
            self._ignored_files = set()
        self._ignored_files.add(path)

    def _read_head(self) -> str | None:
        # With reftable, the main tree's HEAD is in the same files as every worktree's branch.
        return try_git(Path(self._root), "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")

    def _exists(self) -> bool:
        return os.path.exists(f"{self._root}/.git") and os.path.isdir(self._git_root)


def _meaning(event: FsEvent) -> News:
    return RESHAPED if event.is_folder else News.WORKTREE
