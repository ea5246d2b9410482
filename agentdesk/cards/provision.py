"""What a fresh checkout needs before anything can run in it, be it a card's or a bench."""

import os
import shutil
from pathlib import Path

from agentdesk.fastpath.copied import copied_files, inner_target
from agentdesk.git.checkout.submodules import fill_submodules
from agentdesk.git.run import fields, git
from agentdesk.git.worktrees import list_worktrees
from agentdesk.logs.tail import last_lines
from agentdesk.processes.supervise import CommandEnding, Limits
from agentdesk.text import one_line

# Installers are quieter than tests, and as slow as the network.
SETUP_LIMITS = Limits(stall_seconds=600, timeout_seconds=3600)
TEARDOWN_LIMITS = Limits(stall_seconds=30, timeout_seconds=120)

DEPENDENCY_FOLDERS = frozenset({"node_modules", ".venv", "venv", ".tox", ".nox", ".yarn", ".gradle"})
CACHE_FOLDERS = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})


def is_dependency_folder(path: Path) -> bool:
    """Whether a tool can fill this folder again, and knows by itself when it is stale."""
    is_cargo_target = path.name == "target" and (path.parent / "Cargo.toml").exists()
    return path.is_dir() and (path.name in DEPENDENCY_FOLDERS or is_cargo_target or (path / "pyvenv.cfg").exists())


def copy_in(main_tree: Path, checkout: Path, patterns: tuple[str, ...]) -> None:
    names = copied_files(str(main_tree), list(patterns))
    # A pattern such as ".env*" also matches tracked files, which the checkout may have deleted on purpose.
    tracked = set(fields(git(main_tree, "ls-files", "-z"))) if names else set()
    present = tracked.union(names)
    for name in sorted(set(names) - tracked):
        target = checkout / name
        # What the tree itself holds wins, and a link in the tree may not lead the copy out of it.
        if not os.path.lexists(target) and target.resolve().is_relative_to(checkout.resolve()):
            target.parent.mkdir(parents=True, exist_ok=True)
            source, inner = main_tree / name, inner_target(str(main_tree), name)
            # A link within the main tree becomes one within the checkout, and so never leads back.
            if inner and (source.is_dir() or inner in present):
                target.symlink_to(os.path.relpath(checkout / inner, target.parent))
            elif source.is_dir():
                target.symlink_to(source.resolve())
            else:
                shutil.copy(source, target)


def bring_submodules(
    main_tree: Path, folder: Path, worktrees_dir: Path, checkout: Path, setup: str | None, was: str | None = None
) -> None:
    """Give a checkout its submodules' content, unless `setup` fetches them itself. `folder` is the journal's."""
    # A setup that fetches them itself may have its own way in, or want only some.
    if not (checkout / ".gitmodules").exists() or "git submodule" in (setup or ""):
        return
    others = [main_tree, *(tree.path for tree in list_worktrees(main_tree)), *sorted(worktrees_dir.glob("kept/*/"))]
    fill_submodules(checkout, [path for path in others if path != checkout], folder / "locks/submodules", was)


def failure(what: str, ending: CommandEnding, log: Path) -> str:
    last_words = "".join(f": {one_line(line, 160)}" for line in last_lines(log, 1))
    return f"{what} {ending}{last_words}"
