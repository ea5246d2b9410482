"""The desk's side of `status/ask_desk.py`: the worktrees that it has read as clean, and has heard nothing of since."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import BinaryIO

import psutil
from msgspec import msgpack

from agentdesk.errors import Blocked
from agentdesk.git.run import fields, git
from agentdesk.git.worktrees import git_dir_of
from agentdesk.processes.locks import try_hold
from agentdesk.project import Project
from agentdesk.status.ask_desk import FOLDER, CleanReading, DeskAnswer, answering_lock, git_setting, stamp
from agentdesk.status.uncommitted import Uncommitted
from agentdesk.watch.folders import worktree_folders
from agentdesk.watch.watches import FsEvent, Listener, Watches

# On these, every write passes through this kernel. On NFS, 9p, FUSE or virtiofs it need not.
_LOCAL = frozenset({"ext2", "ext3", "ext4", "xfs", "btrfs", "bcachefs", "f2fs", "zfs", "tmpfs", "overlay"})
# Files' times move in ticks, so a second write within one could leave a stamp as it was.
_TICK_NS = 50_000_000


class _Doubt(Exception):
    """A change to the worktree might go unheard."""


class _Watched:
    """One reading, and whether anything at all has been heard since before it began."""

    def __init__(self, open_watches: Callable[[Listener], Watches], git_dir: Path | None) -> None:
        self.watches = open_watches(self)
        self._index_lock = f"{git_dir}/index.lock"
        self.reading = CleanReading("", {})
        self.is_clean = self.has_heard = False

    def on_event(self, event: FsEvent) -> None:
        # Anybody's `git status` takes that lock. If it changes the index, that is an event of its own.
        if event.path != self._index_lock:
            self.has_heard = True

    def miss_events(self) -> None:
        self.has_heard = True

    look_again = miss_events


class CleanWorktrees:
    """Answers `status`. `open_watches` must give watches whose events all come in order, on one thread."""

    def __init__(self, project: Project, open_watches: Callable[[Listener], Watches], asked: Callable[[], None]):
        self._project, self._open_watches, self._asked = project, open_watches, asked
        self._questions, self._git_setting = open_watches(self), git_setting()
        self._lock: BinaryIO | None = None
        self._watched: dict[Path, _Watched] = {}
        self._closed = False

    @property
    def is_answering(self) -> bool:
        """Of several desks, only the one with the lock is."""
        return self._lock is not None

    def read(self, heads: Mapping[Path, str]) -> None:
        """Keep a reading of just these worktrees. One stands, even if it ended in doubt, until something changes."""
        if self._closed or not (self.is_answering or self._listen()):
            return
        stamp_of, mounts = cache(stamp), {each.mountpoint: each.fstype for each in psutil.disk_partitions(all=True)}
        for path, old in list(self._watched.items()):
            if old.has_heard or old.reading.head != heads.get(path) or not old.reading.holds(stamp_of):
                self._watched.pop(path).watches.release()
        for path, head in heads.items():
            if path not in self._watched and not self._closed:
                self._watched[path] = self._read_one(path, head, mounts)

    def close(self) -> None:
        self._closed = True
        if self._lock:
            self._lock.close()

    def on_event(self, event: FsEvent) -> None:
        """Answer a question. Whoever asked holds its file open."""
        if not self.is_answering:
            return
        with contextlib.suppress(OSError), open(event.path, "r+b") as question:
            os.unlink(event.path)
            standing = ((path, each) for path, each in self._watched.copy().items() if not each.has_heard)
            clean = {bytes(path): each.reading for path, each in standing if each.is_clean}
            question.write(msgpack.encode(DeskAnswer(self._git_setting, clean)))
            self._asked()

    def miss_events(self) -> None:
        """Do nothing, since a question that is lost times out."""

    look_again = miss_events

    def _listen(self) -> bool:
        with contextlib.suppress(OSError):
            (folder := self._project.folder / FOLDER).mkdir(exist_ok=True)
            self._questions.cover([str(folder)])
            self._lock = try_hold(answering_lock(self._project))
        return self.is_answering

    def _read_one(self, path: Path, head: str, mounts: Mapping[str, str]) -> _Watched:
        """In this order, a later change is either in a stamp or in an event."""
        git_dir, settled_ns = git_dir_of(path), time.time_ns() - _TICK_NS
        watched = _Watched(self._open_watches, git_dir)
        try:
            if not git_dir:
                raise _Doubt
            rules = map(os.fsencode, [path, git_dir, *_rule_files(path, self._project.repository.common_dir)])
            watched.reading = CleanReading(head, {file: stamp(file, settled_ns) for file in rules})
            watched.watches.cover(_folders(os.path.realpath(path), str(git_dir), mounts))
            changes = Uncommitted(path, git_dir, self._project.folder / "indexes", crowded=True)
            watched.is_clean = changes.head == head and not (changes.tracked or changes.new)
        except _Doubt:
            pass
        except (Blocked, OSError):
            watched.has_heard = True
            watched.watches.release()
        return watched


def _folders(root: str, git_dir: str, mounts: Mapping[str, str]) -> Iterator[str]:
    """The folders to watch. Each is looked into once it is watched, for a way round the watch."""
    for place in (Path(root), Path(git_dir)):
        if next((mounts[str(up)] for up in (place, *place.parents) if str(up) in mounts), None) not in _LOCAL:
            raise _Doubt
    yield from (git_dir, f"{git_dir}/info", f"{git_dir}/reftable")
    for folder in worktree_folders(root):
        yield folder
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                has_other_way_in = os.path.lexists(f"{entry.path}/.git")
            else:
                has_other_way_in = entry.stat(follow_symlinks=False).st_nlink > 1
            if has_other_way_in or entry.path in mounts:
                raise _Doubt


def _rule_files(worktree: Path, common_dir: Path) -> Iterator[Path]:
    """Git itself, and wherever it would look for config, ignore rules and attributes, even if no file is there."""
    program, home = Path(shutil.which("git") or "git"), Path(os.path.expanduser("~"))
    yield from (program, home / ".gitconfig", *(common_dir / name for name in ("info/exclude", "info/attributes")))
    for etc in (Path("/etc"), program.resolve().parent.parent / "etc"):
        yield from (etc / "gitconfig", etc / "gitattributes")
    for name in ("config", "ignore", "attributes"):
        yield worktree / (os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "git" / name
    yield from (worktree / path for name in ("GLOBAL", "SYSTEM") if (path := os.environ.get(f"GIT_CONFIG_{name}")))
    listing = fields(git(worktree, "config", "--list", "--show-origin", "-z"))
    for origin, setting in zip(listing[::2], listing[1::2], strict=True):
        yield (file := worktree / origin.removeprefix("file:"))
        key, _, value = setting.partition("\n")
        is_include = key.startswith(("include.", "includeif."))
        if is_include or key in ("core.excludesfile", "core.attributesfile", "core.worktree"):
            if key == "core.worktree" or value.startswith(("%(", ":(")):
                raise _Doubt
            yield (file.parent if is_include else worktree) / os.path.expanduser(value)
