"""The files that differ between two commits."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from agentdesk.git.run import fields, git


class ChangedFile(Struct, frozen=True):
    """A file that differs. The side on which it does not exist has an empty path."""

    old_path: str
    new_path: str
    old_mode: str
    new_mode: str
    old_blob: str
    new_blob: str

    @property
    def path(self) -> str:
        return self.new_path or self.old_path


class RawChange(Struct, frozen=True):
    """One entry of `git diff-tree --raw`. The parents' modes and blobs come first, and the file's own last."""

    commit: str
    modes: list[str]
    blobs: list[str]
    status: str
    old_path: str
    path: str


class LineCount(Struct, frozen=True):
    """The lines that a change adds to a file and removes from it. A binary file has no counts."""

    path: str
    added: int | None
    removed: int | None


def parse_raw(output: str) -> Iterator[RawChange]:
    """Parse `git diff-tree --raw -z`, of two trees or of a list of commits."""
    items, commit = iter(fields(output)), ""
    for item in items:
        if not (parents := item.count(":")):
            commit = item
            continue
        *columns, status = item.lstrip(":").split()
        old_path = next(items)
        path = next(items) if parents == 1 and status.startswith("R") else old_path
        yield RawChange(commit, columns[: parents + 1], columns[parents + 1 :], status, old_path, path)


def changed_files(repo: Path, before: str, after: str, *, renames: bool = True) -> list[ChangedFile]:
    output = git(repo, "diff-tree", "-r", "-z", "--find-renames" if renames else "--no-renames", before, after)
    return [
        ChangedFile(
            "" if raw.status == "A" else raw.old_path, "" if raw.status == "D" else raw.path, *raw.modes, *raw.blobs
        )
        for raw in parse_raw(output)
    ]


def line_counts(repo: Path, before: str, after: str) -> list[LineCount]:
    items, counts = iter(fields(git(repo, "diff-tree", "-r", "-z", "--numstat", "--find-renames", before, after))), []
    for item in items:
        added, removed, path = item.split("\t", 2)
        if not path:  # A rename is followed by its two names.
            _, path = next(items), next(items)
        counts.append(LineCount(path, None, None) if added == "-" else LineCount(path, int(added), int(removed)))
    return counts
