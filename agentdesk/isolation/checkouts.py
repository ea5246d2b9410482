"""Mapping a path in another checkout of the repository to the same path in this one."""

import os
from pathlib import Path

from agentdesk.git.run import try_git
from agentdesk.git.worktrees import git_dir_of, list_worktrees

PRIVATE_FOLDER = "agentdesk-isolation"
# Filled by installers, not built from the project's sources.
_TOOL_FOLDERS = frozenset(
    {".git", "node_modules", "site-packages", ".bundle", ".devbox", ".devenv", ".direnv", ".flox", ".hermit", ".tools"}
)


def is_python_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


class Checkout:
    def __init__(self, main_tree: Path, path: Path) -> None:
        self.main_tree = main_tree
        self.path = path
        listed = {main_tree, path, *(worktree.path for worktree in list_worktrees(main_tree))}
        self._roots_by_parts = {root.parts: root for root in listed}
        # Longest first, since one may lie inside another.
        self.roots = sorted(listed, key=lambda root: len(str(root)), reverse=True)

    @property
    def private_folder(self) -> Path:
        """A folder for our own files, in the checkout's git folder.

        No tool scans it, and it goes when the worktree does.
        """
        # A damaged bench has none, and is still torn down.
        return (git_dir_of(self.path) or git_dir_of(self.main_tree) or self.path) / PRIVATE_FOLDER

    def holder(self, path: Path) -> Path | None:
        """The innermost checkout that holds a path."""
        above = (path.parts[:depth] for depth in range(len(path.parts), 0, -1))
        return next(filter(None, map(self._roots_by_parts.get, above)), None)

    def is_borrowable(self, path: Path) -> bool:
        """Whether a path is among the installed tools of some checkout."""
        if not (root := self.holder(path)):
            return False
        inner = path.relative_to(root)
        folders = (root / folder for folder in (inner, *inner.parents) if folder.parts)
        return any(folder.name in _TOOL_FOLDERS or is_python_environment(folder) for folder in folders)

    def is_ignored(self, path: Path) -> bool:
        """Whether git ignores a path, in the checkout that holds it."""
        return try_git(self.holder(path) or self.path, "check-ignore", "--quiet", "--", path) is not None

    def counterpart(self, path: Path) -> Path | None:
        """The same path in this checkout, or None for a path that lies in no other checkout."""
        root = self.holder(path)
        return self.path / path.relative_to(root) if root and root != self.path else None
