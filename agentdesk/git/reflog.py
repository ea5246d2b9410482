"""Reading a reflog from where the last reading stopped."""

import zlib
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from agentdesk.git.run import GitFailed, fields, git

_BOOKMARK_ENTRIES = 24
_RECENT_ENTRIES = 200


class ReflogEntry(Struct, frozen=True):
    commit: str
    time: int
    message: str

    @property
    def mark(self) -> int:
        return zlib.crc32(ascii((self.commit, self.time, self.message)).encode())


class Bookmark(Struct, frozen=True):
    """The last entries read. A count would not do, since gc expires entries."""

    marks: tuple[int, ...] = ()

    @classmethod
    def after(cls, entries: Sequence[ReflogEntry]) -> "Bookmark":
        # A script can repeat itself many times in a second, so the bookmark reaches back past that second.
        same_second = sum(1 for _ in takewhile(lambda entry: entry.time == entries[-1].time, reversed(entries)))
        return cls(tuple(entry.mark for entry in entries[-(same_second + _BOOKMARK_ENTRIES) :]))


def read_reflogs(cwd: Path, refs: Iterable[str], *filters: str) -> dict[str, list[ReflogEntry]]:
    """Each ref's entries, oldest first, from one git process."""
    logs: dict[str, list[ReflogEntry]] = {}
    if not (names := "".join(f"{ref}\n" for ref in refs)):
        return logs
    flags = ("--walk-reflogs", "--no-show-signature", "-z", "--date=unix", "--format=%H %gD %gs", "--stdin")
    for row in reversed(fields(git(cwd, "log", *flags, *filters, "--", stdin=names))):
        commit, selector, message = row.split(" ", 2)
        ref, _, time = selector.removesuffix("}").rpartition("@{")
        logs.setdefault(ref, []).append(ReflogEntry(commit, int(time), message))
    return logs


def read_since(cwd: Path, ref: str, bookmark: Bookmark) -> tuple[list[ReflogEntry], Bookmark]:
    """The entries after the bookmark, and a new bookmark.

    Git shows no log for a ref that names no commit, so it then stays where it is.
    """
    limit = len(bookmark.marks) + _RECENT_ENTRIES
    try:
        entries = read_reflogs(cwd, [ref], f"--max-count={limit}").get(ref, [])
        if len(entries) == limit and len(unread(entries, bookmark)) > _RECENT_ENTRIES // 2:
            entries = read_reflogs(cwd, [ref]).get(ref, [])
    except GitFailed:
        return [], bookmark
    return unread(entries, bookmark), Bookmark.after(entries)


def unread(entries: list[ReflogEntry], bookmark: Bookmark) -> list[ReflogEntry]:
    marks = [entry.mark for entry in entries]
    present = set(marks)
    surviving = [mark for mark in bookmark.marks if mark in present]

    def overlap(end: int) -> int:
        longest = min(end, len(surviving))
        return next((n for n in range(longest) if marks[end - 1 - n] != surviving[-1 - n]), longest)

    # Entries can repeat, so the longest overlap wins, and then the earliest.
    return entries[max(range(len(marks) + 1), key=overlap) :]
