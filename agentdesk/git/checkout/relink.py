"""Mending the links between a repository and its worktrees after a move or a copy.

`git worktree repair` will not do: run in a copy, it takes the original's worktrees away.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from agentdesk.git.checkout.submodules import reconnect, submodules_of
from agentdesk.git.worktrees import git_dir_of, worktree_of


def is_foreign(worktree: Path, common_dir: Path) -> bool:
    """Whether this is a working worktree of some other repository."""
    git_dir = git_dir_of(worktree)
    return git_dir is not None and not git_dir.is_relative_to(common_dir) and worktree_of(git_dir) in (worktree, None)


def relink_worktrees(common_dir: Path, places: Callable[[Path], Iterable[Path]]) -> dict[Path, Path]:
    """Link each recorded worktree at the first of its `places` where it is found. Returns those that were mended."""
    mended = {}
    for git_dir in common_dir.glob("worktrees/*/"):
        if not (recorded := worktree_of(git_dir)):
            continue
        ours = (path for path in places(recorded) if _names(path, git_dir) and not is_foreign(path, common_dir))
        if (found := next(ours, None)) and (found, git_dir_of(found)) != (recorded, git_dir):
            link(found, git_dir)
            mended[recorded] = found
    return mended


def link(worktree: Path, git_dir: Path) -> None:
    (git_dir / "gitdir").write_bytes(os.fsencode(worktree / ".git") + b"\n")
    (worktree / ".git").write_bytes(b"gitdir: " + os.fsencode(git_dir) + b"\n")
    _link_submodules(worktree, git_dir)


def _link_submodules(checkout: Path, git_dir: Path) -> None:
    for submodule in submodules_of(checkout, "HEAD"):
        folder, store = checkout / submodule.path, git_dir / "modules" / submodule.name
        if (folder / ".git").is_file() and store.is_dir():
            reconnect(folder, store)
            _link_submodules(folder, store)


def _names(worktree: Path, git_dir: Path) -> bool:
    pointer = worktree / ".git"
    return pointer.is_file() and pointer.read_bytes().rstrip().endswith(os.fsencode(f"/worktrees/{git_dir.name}"))
