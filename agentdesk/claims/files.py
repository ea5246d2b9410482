"""What a change did to files, as git counts it."""

from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from agentdesk.git.changes import changed_files
from agentdesk.git.objects import list_tree
from agentdesk.git.run import fields, git

# One line taken out and one put in.
BARELY_LINES = 2
# Smaller files are often the same by chance.
COPY_BYTES = 64


class Files(Struct, frozen=True):
    """The files that a card touches, by what it does to them. Each path is in one list."""

    added: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    barely_touched: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
    renamed: tuple[str, ...] = ()
    """By their new names."""
    empty: tuple[str, ...] = ()
    copied: tuple[str, ...] = ()


def count_files(repo: Path, before: str, after: str) -> Files:
    changes = changed_files(repo, before, after)
    new = {change.new_path for change in changes if not change.old_path}
    lines = _changed_lines(repo, before, after)
    copies = _copies(repo, after, new) if new else set()
    lists: dict[str, list[str]] = {}
    for change in changes:
        path = change.path
        changed = lines.get(path, 0)
        if not change.new_path:
            name = "deleted"
        elif path in new:
            name = "empty" if changed == 0 else "copied" if path in copies else "added"
        elif change.old_path != path:
            name = "renamed"
        else:
            name = "barely_touched" if changed is not None and changed <= BARELY_LINES else "modified"
        lists.setdefault(name, []).append(path)
    return Files(**{name: tuple(paths) for name, paths in lists.items()})


def _changed_lines(repo: Path, before: str, after: str) -> dict[str, int | None]:
    """Count the changed lines, white space aside. A binary file has none."""
    output = git(repo, "diff-tree", "-r", "-z", "--numstat", "-w", "--ignore-blank-lines", before, after)
    rows = (row.split("\t", 2) for row in fields(output))
    return {path: None if added == "-" else int(added) + int(removed) for added, removed, path in rows}


def _copies(repo: Path, commit: str, new: Collection[str]) -> set[str]:
    """The new files whose content an older file has, or an earlier new one."""
    seen, copies = set(), set()
    for entry in sorted(list_tree(repo, commit, "-r", "--long"), key=lambda entry: entry.path in new):
        if entry.id in seen and entry.kind == "blob" and int(entry.size) >= COPY_BYTES:
            copies.add(entry.path)
        seen.add(entry.id)
    return copies
