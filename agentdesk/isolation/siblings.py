"""Checkouts beside the main tree, such as `../library`. Cards and benches lie elsewhere, and reach them by links."""

import hashlib
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from agentdesk.config import FILE_NAME
from agentdesk.git.run import GitFailed, fields, git, try_git
from agentdesk.git.worktrees import list_worktrees

_FOLDERS = ("benches", "cards")
_CLIMB = r"""(\.\./|\.\.["'], *["'])+[[:alnum:]_]([[:alnum:]_.@+-]*[[:alnum:]_])?"""
_PARENT = r"(?:(?<![\w./])|(?<=PWD/))\.\."
_NAME = r"\w(?:[\w.@+-]*\w)?"
_MOST_FILES = 20_000
_CHANGED_BY_USE = frozenset({"__pycache__", "node_modules", ".git"})


def named_siblings(main_tree: Path, checkout: Path, output: str = "") -> list[str]:
    """List the siblings that exist, and that the config, the checkout's tracked files or a run's output name."""
    parents = "|".join(map(re.escape, (str(checkout.parent), f"{checkout}/..")))
    in_output = re.findall(rf"(?:{_PARENT}|{parents})/({_NAME})", output)
    names = {*_named_in_config(main_tree), *_named_in_files(checkout), *in_output}
    # A number is a bench's name.
    paths = {name: main_tree.parent / name for name in names if not name.isdigit()}
    found = {name: path.resolve() for name, path in paths.items() if os.path.exists(path)}
    ours = [main_tree, *(worktree.path for worktree in list_worktrees(main_tree))] if found else []
    return sorted(
        name
        for name, path in found.items()
        if path != checkout.parent.parent and not any(root.is_relative_to(path) for root in ours)
    )


def missing_siblings(main_tree: Path, checkout: Path | None) -> list[str]:
    """List the siblings that do not exist, though the config or the checkout's tracked files name them."""
    names = {*_named_in_config(main_tree), *(_named_in_files(checkout) if checkout else ())}
    # After `cd build`, `../src` is a folder of the tree's own.
    homes = (main_tree.parent, checkout or main_tree)
    return sorted(name for name in names if not any(os.path.exists(home / name) for home in homes))


def link_siblings(main_tree: Path, worktrees_dir: Path, names: list[str]) -> list[str]:
    """Link these siblings beside the cards and the benches. Returns those that the benches lacked."""
    new = [name for name in names if not os.path.lexists(worktrees_dir / "benches" / name)]
    for link in (worktrees_dir / folder / name for folder in _FOLDERS for name in names):
        link.parent.mkdir(parents=True, exist_ok=True)
        try:
            # Relative, so that it still holds when all these folders move together.
            link.symlink_to(os.path.relpath(main_tree.parent / link.name, link.parent))
        except FileExistsError:
            continue
    return new


def linked_siblings(worktrees_dir: Path) -> list[Path]:
    return sorted(path for path in worktrees_dir.glob("benches/*") if path.is_symlink() and not path.name.isdigit())


def siblings_digest(worktrees_dir: Path) -> str:
    """A digest that changes when a linked sibling does.

    It is part of each result's key, and empty where there is none.
    """
    states = [(link.name, _state(link.resolve())) for link in linked_siblings(worktrees_dir)]
    return hashlib.sha256(ascii(states).encode()).hexdigest()[:32] if states else ""


def _named_in_config(main_tree: Path) -> list[str]:
    text = (main_tree / FILE_NAME).read_text(errors="replace") if (main_tree / FILE_NAME).is_file() else ""
    # Comments name nothing, and `[worktree] folder` is where the benches themselves are.
    commands = re.sub(r"(?m)^\s*(#|folder\s*=).*", "", text)
    return re.findall(rf"{_PARENT}/({_NAME})", commands)


def _named_in_files(checkout: Path) -> Iterator[str]:
    matches = try_git(checkout, "grep", "-z", "-I", "-o", "-E", "--no-line-number", "--no-column", "--no-color", _CLIMB)
    for file, climb in set(re.findall(r"([^\0]+)\0(.*)\n?", matches or "")):
        steps, name, depth = climb.count(".."), re.split(r"""[/"']""", climb)[-1], file.count("/")
        # Code names a path from its own folder, or from the root, where tests are run.
        is_from_root = steps == 1 and depth > 0 and not any((checkout / file).parent.parent.glob(f"{name}*"))
        if (steps == depth + 1 or is_from_root) and not file.endswith((".md", ".rst", FILE_NAME)):
            yield name


def _state(sibling: Path) -> list[tuple[str, int, int]]:
    states = []
    for path in _files(sibling):
        if os.path.exists(path):
            status = os.stat(path)
            states.append((path, status.st_size, status.st_mtime_ns))
    return sorted(states)


def _files(sibling: Path) -> Iterator[str]:
    if not sibling.is_dir():
        return iter([str(sibling)])
    try:
        names = fields(git(sibling, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    except GitFailed:
        names = []
    listed = [f"{sibling}/{name}" for name in names if _CHANGED_BY_USE.isdisjoint(name.split("/"))]
    return iter(listed) if listed else islice(_walk(sibling), _MOST_FILES)


def _walk(root: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(root):
        folders[:] = sorted(set(folders) - _CHANGED_BY_USE)
        yield from (f"{parent}/{name}" for name in sorted(files))
