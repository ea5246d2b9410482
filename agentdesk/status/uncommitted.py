"""A worktree's uncommitted changes, read without writing or locking its index."""

import contextlib
import os
import stat
from pathlib import Path

from agentdesk.fastpath.result_key import digest
from agentdesk.git.run import ON_A_COPY, fields, git

_FILES_READ = 200
_NEW_FILE_BYTES = 1 << 20
# How many fields stand before the path, for each kind of line in `status --porcelain=v2`.
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


class Uncommitted:
    """One reading of a worktree's changes.

    `indexes` is a folder for private copies. `crowded` says that other gits are keeping every core busy.
    """

    def __init__(self, worktree: Path, git_dir: Path, indexes: Path, *, crowded: bool) -> None:
        self._worktree = worktree
        self._env = _private_index(worktree, git_dir, indexes)
        self._options = (*ON_A_COPY, *(("-c", "core.preloadIndex=false") if crowded else ()))
        flags = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
        self._listing = self._git("status", *flags)
        self.head: str | None = None
        """The commit that git compared the index with."""
        self.tracked: list[str] = []
        self.new: list[str] = []
        for line in fields(self._listing):
            if before_path := _FIELDS_BEFORE_PATH.get(line[0]):
                (self.new if line[0] == "?" else self.tracked).append(line.split(" ", before_path)[-1])
            elif line.startswith("# branch.oid "):
                self.head = line.split(" ")[-1]

    def last_modified(self) -> float | None:
        statuses = map(self._lstat, (*self.tracked, *self.new)[:_FILES_READ])
        return max((status.st_mtime for status in statuses if status), default=None)

    def signature(self, fork: str, head: str) -> str:
        """A digest that changes whenever `lines_since(fork)` may have, and is far cheaper to get."""
        stamps = [status and (status.st_size, status.st_ctime_ns) for status in map(self._lstat, self.tracked)]
        return digest(ascii([fork, head, self._listing, stamps]).encode())

    def lines_since(self, fork: str) -> tuple[int, int]:
        """The lines added and removed in tracked files."""
        return count_lines(self._git("diff-index", "--numstat", "-z", "-M", fork, "--"))

    def new_lines(self) -> int:
        total = 0
        for name in self.new[:_FILES_READ]:
            status = self._lstat(name)
            if status and stat.S_ISREG(status.st_mode) and status.st_size <= _NEW_FILE_BYTES:
                with contextlib.suppress(OSError):
                    content = (self._worktree / name).read_bytes()
                    total += 0 if b"\0" in content else len(content.splitlines())
        return total

    def _git(self, *args: str) -> str:
        return git(self._worktree, *self._options, *args, env=self._env)

    def _lstat(self, name: str) -> os.stat_result | None:
        try:
            return os.lstat(f"{self._worktree}/{name}")
        except OSError:
            return None


def count_lines(numstat: str) -> tuple[int, int]:
    rows = (row.split("\t") for row in fields(numstat))
    numbers = [(int(row[0]), int(row[1])) for row in rows if len(row) > 2 and row[0].isdigit() and row[1].isdigit()]
    return sum(added for added, _ in numbers), sum(removed for _, removed in numbers)


def _private_index(worktree: Path, git_dir: Path, indexes: Path) -> dict[str, str]:
    """Return the variables for a private copy of the index, which git may refresh.

    Without one it reads a fresh worktree's every file, every time.
    """
    if (worktree / ".gitmodules").exists():
        return {}  # Git would refresh the submodules' real indexes as well.
    folder = indexes / digest(os.fsencode(git_dir))
    try:
        real = (git_dir / "index").stat()
        private = folder / f"{real.st_ino}-{real.st_mtime_ns}-{real.st_size}"
        if not private.exists():
            folder.mkdir(parents=True, exist_ok=True)
            # Git replaces an index by rename, so a link is as good as a copy, and keeps its time.
            os.link(git_dir / "index", private)
            # The newest other one stays, since a second desk may be reading it.
            for old in sorted(set(folder.iterdir()) - {private}, key=os.path.getmtime)[:-1]:
                old.unlink()
    except OSError:
        return {}
    return {"GIT_INDEX_FILE": str(private), "GIT_OPTIONAL_LOCKS": "1"}
