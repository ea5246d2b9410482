"""The worktrees that git knows of."""

import os
from pathlib import Path

from msgspec import Struct

from agentdesk.git.run import git

# The reason for which git locks a worktree while it adds it.
BEING_ADDED = "initializing"

# What each unfinished operation leaves in a worktree's git folder. The first match names it.
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}


class Worktree(Struct, frozen=True):
    path: Path
    head: str | None
    branch: str | None
    locked: str | None
    """Why it is locked; empty when no reason was given."""


def list_worktrees(cwd: Path) -> list[Worktree]:
    found = []
    for entry in git(cwd, "worktree", "list", "--porcelain", "-z").split("\0\0")[:-1]:
        attributes = dict(field.partition(" ")[::2] for field in entry.split("\0"))
        head = attributes.get("HEAD", "")
        branch = attributes.get("branch", "").removeprefix("refs/heads/")
        found.append(
            Worktree(
                Path(attributes["worktree"]),
                head if head.strip("0") else None,
                branch or None,
                attributes.get("locked"),
            )
        )
    return found


def git_dir_of(worktree: Path) -> Path | None:
    """Find a worktree's git folder. No git is started, since `status` asks for every worktree."""
    dot_git = worktree / ".git"
    try:
        pointer = os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
    except IsADirectoryError:
        return dot_git.resolve()
    except OSError:
        return None
    target = (worktree / pointer).resolve()
    return target if target.is_dir() else None


def recorded_git_dir(common_dir: Path, worktree: Path) -> Path | None:
    """Find the git folder that is recorded for a worktree.

    Git keeps it, and the submodules' commits in it, even after the worktree was deleted by hand.
    """
    return next((path for path in common_dir.glob("worktrees/*/") if worktree_of(path) == worktree.resolve()), None)


def worktree_of(git_dir: Path) -> Path | None:
    """Where git last knew the linked worktree with this git folder to be."""
    try:
        return (git_dir / os.fsdecode((git_dir / "gitdir").read_bytes()).rstrip("\r\n")).parent.resolve()
    except FileNotFoundError:
        return None


def unfinished_operation(git_dir: Path) -> str | None:
    return next((name for file, name in _OPERATIONS.items() if os.path.exists(f"{git_dir}/{file}")), None)


def rebase_folder(git_dir: Path) -> Path | None:
    folders = (git_dir / "rebase-merge", git_dir / "rebase-apply")
    return next((folder for folder in folders if (folder / "head-name").exists()), None)


def branch_being_rebased(git_dir: Path) -> str | None:
    """The branch that is being rebased, if any.

    HEAD is detached meanwhile, yet the worktree still belongs to that branch.
    """
    try:
        name = os.fsdecode((folder / "head-name").read_bytes()) if (folder := rebase_folder(git_dir)) else ""
    except FileNotFoundError:
        return None
    return name.strip().removeprefix("refs/heads/") if name.startswith("refs/heads/") else None
