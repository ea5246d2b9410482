"""The rules for what a bench may keep: whether its last setup still holds for another tree."""

import os
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct, field

from agentdesk.cards.provision import is_dependency_folder
from agentdesk.config import FILE_NAME
from agentdesk.config.schema import WorktreeTable
from agentdesk.fastpath.result_key import digest
from agentdesk.gates.bench.setup_reads import Reads, folders_above
from agentdesk.gates.scope import changed_within
from agentdesk.git.checkout.submodules import GITLINK
from agentdesk.git.run import fields, try_git

_EMPTY_BLOBS = ("e69de29bb2d1d643", "473a0f4c3be8a936")  # SHA-1 and SHA-256


class Warmth(Struct, frozen=True):
    """What a bench's last good setup was run for, and what it made."""

    recipe: str = ""
    commit: str = ""
    """The last one that the setup was known to serve."""
    products: tuple[str, ...] = ()
    fingerprint: str = ""
    reads: Reads | None = None
    configured: dict[str, tuple[str, ...]] = {}
    """The build folders that it configured, and what it left in each."""
    incremental: tuple[str, ...] = ()
    """The folders of `[worktree] incremental` that it made."""
    is_whole: bool = False
    """The last gate ended by itself, so no compiler was stopped half way through a file."""
    needs_teardown: bool = False
    made_at: float = 0
    owner: str | None = field(default=None, name="tenant")
    """The mark of a run that has not released the bench."""


class PathChange(Struct, frozen=True):
    """One path that differs between the tree that the setup served and the tree to be judged."""

    name: str
    is_submodule: bool = False
    is_edit: bool = True
    """Only its content changed. Anything else can be noticed without reading the file."""


def recipe(worktree: WorktreeTable, copied: str) -> str:
    return digest(ascii([worktree.setup, worktree.incremental, copied]).encode())


def changes_between(bench: Path, before: str, after: str) -> list[PathChange] | None:
    """List the paths that differ between two commits. None if `before` is gone, as a snapshot is after git's gc."""
    listing = try_git(bench, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", before, after, "--")
    if listing is None:
        return None
    changes = []
    for about, name in zip(fields(listing)[::2], fields(listing)[1::2], strict=True):
        old_mode, new_mode, old_blob, *_ = about.removeprefix(":").split()
        is_edit = old_mode == new_mode and old_mode.startswith("100") and not old_blob.startswith(_EMPTY_BLOBS)
        changes.append(PathChange(name, GITLINK in (old_mode, new_mode) or name == ".gitmodules", is_edit))
    return changes


def setup_holds(
    bench: Path, warmth: Warmth, commit: str, changes: Sequence[PathChange], worktree: WorktreeTable
) -> bool:
    """Whether what the setup made for `warmth.commit` is what it would make for `commit`."""
    if any(change.is_submodule for change in changes):
        return False
    if warmth.incremental and not all(change.is_edit for change in changes):
        return False  # They are about to be removed.
    if not changes or not worktree.setup:
        return True
    if worktree.setup_paths is None or (warmth.reads and any(_was_seen(warmth.reads, it) for it in changes)):
        return False
    return not changed_within(bench, warmth.commit, commit, worktree.setup_paths)


def fingerprint(bench: Path, products: Iterable[str]) -> str:
    """A hash that changes when a run has touched what the setup made, or has added or removed a package."""

    def describe(path: Path) -> object:
        if not os.path.lexists(path):
            return None
        if is_dependency_folder(path):
            packages = (*path.glob("[!.]*"), *path.glob("lib/*/site-packages/*"))
            return sorted(package.name for package in packages if package.name != "__pycache__")
        if stat.S_ISDIR((status := path.lstat()).st_mode):
            return [(child.name, describe(child)) for child in sorted(path.iterdir()) if child.name != "__pycache__"]
        return status.st_size, status.st_ctime_ns

    return digest(ascii([describe(bench / name) for name in products]).encode())


def _was_seen(reads: Reads, change: PathChange) -> bool:
    if change.is_edit:
        return change.name in reads.files
    if change.name == FILE_NAME:
        return False  # Its first commit would otherwise repeat the install that `init` has just made.
    # Asking whether a file is there, as npm does of .npmrc, leaves no trace. So any folder that it used counts.
    return next((reads.folders[folder] for folder in folders_above(change.name) if folder in reads.folders), True)
