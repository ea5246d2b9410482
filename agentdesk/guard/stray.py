"""The main tree's stray work: copying it byte for byte, and then clearing it away.

A file leaves the main tree only when git, or a copy, holds the same bytes. Each function can be
run again after a kill.
"""

import filecmp
import os
import shutil
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from agentdesk.config import FILE_NAME
from agentdesk.git.repository import resolve
from agentdesk.git.run import NO_HOOKS, fields, git, try_git
from agentdesk.git.snapshot import nested_repositories, scratch_index

_UNTRACKED = ("--others", "--exclude-standard")
_ALL_BUT_THE_CONFIG = ("--", ".", f":(exclude){FILE_NAME}")


def has_edits(root: Path) -> bool:
    """Whether any file differs from the index, or may."""
    changed = _list(root, "--modified", *_UNTRACKED, *_ALL_BUT_THE_CONFIG)
    # A submodule or a worktree inside the main tree stays where it is.
    is_changed = any(not (root / name / ".git").is_file() for name in changed)
    return is_changed or bool(_overlooked(root))


def is_staged(root: Path, commit: str | None) -> bool:
    """Whether the index differs from `commit`, or from nothing."""
    if not commit:
        return bool(_list(root, "--cached", *_ALL_BUT_THE_CONFIG))
    return bool(git(root, "diff-index", "--cached", "--name-only", commit, *_ALL_BUT_THE_CONFIG))


def config_stays(root: Path, head: str, target: str) -> bool:
    """Whether the main tree's copy of the config stays in place.

    It does unless it is committed or in conflict, and the trunk has its own.
    """
    on_disk = try_git(root, "hash-object", "--", FILE_NAME)
    is_the_branchs = on_disk == resolve(root, f"{head}:{FILE_NAME}") or _list(root, "--unmerged", "--", FILE_NAME)
    return bool(on_disk) and not (is_the_branchs and resolve(root, f"{target}:{FILE_NAME}"))


def mirror(root: Path, copy: Path, kept: Path, staying: set[str]) -> None:
    """Give the worktree `copy` the main tree's files and index."""
    edited = set(_list(copy, "--modified", *_UNTRACKED))
    for name in set(_work_files(copy)) - staying:
        # After a kill, somebody may have worked in the half-made card.
        if name in edited and not _same(copy / name, root / name):
            _keep(copy, name, None, kept)
        _unlink(copy, name)
    for name in set(_work_files(root)) - staying:
        _copy(root / name, copy / name)
    index, target = _index(root), _index(copy).parent
    for file in (*index.parent.glob("sharedindex.*"), *index.parent.glob("index")):
        os.replace(shutil.copy2(file, target / "index.agentdesk"), target / file.name)


def clear(root: Path, target: str, copy: Path | None, kept: Path, staying: set[str]) -> None:
    """Make the main tree's files and index those of `target`. What `copy` lacks goes there, or else to `kept`."""
    tracked = set(_list(root, "--cached"))
    held_by_git = set() if copy else tracked - set(_list(root, "--modified")) - _overlooked(root)
    # An overlooked file stays as it is, unless the trunk has another version of it.
    changing = fields(git(root, "diff-index", "-z", "--cached", "--name-only", target))
    to_unmark = sorted(_overlooked(root).intersection(changing))

    def remove(name: str) -> None:
        if name not in held_by_git:
            _keep(root, name, copy, kept)
        _unlink(root, name)

    # Built aside, so that a kill leaves no lock on the real index.
    with scratch_index(root) as env:
        for flag in ("--no-assume-unchanged", "--no-skip-worktree") if to_unmark else ():
            git(root, *NO_HOOKS, "update-index", flag, "-z", "--stdin", stdin=_joined(to_unmark), env=env)
        git(root, *NO_HOOKS, "read-tree", "--reset", target, env=env)
        wanted = set(_list(root, "--cached", env=env))
        git(root, *NO_HOOKS, "update-index", "-q", "--refresh", env=env)
        submodules = {entry.partition("\t")[2] for entry in _list(root, "--stage", env=env) if entry[:2] == "16"}
        differing = sorted(set(_list(root, "--modified", "--deleted", env=env)) - staying)
        for name in differing:
            for obstacle in _in_the_way(root, name, is_submodule=name in submodules):
                remove(obstacle)
        missing = [name for name in differing if name not in submodules or not (root / name).is_dir()]
        git(root, *NO_HOOKS, "checkout-index", "-u", "--force", "-z", "--stdin", stdin=_joined(missing), env=env)

        # What the trunk ignores stays, so the stray work's own ignore rules must go before git is asked.
        stray = (set(_work_files(copy)) if copy else tracked) - wanted - staying
        for name in stray:
            if Path(name).name == ".gitignore" and _is_file(root / name):
                remove(name)
        for name in stray.intersection(_list(root, *_UNTRACKED, env=env)):
            remove(name)
        if try_git(root, "config", "--type=bool", "core.sparseCheckout") == "true":
            git(root, *NO_HOOKS, "sparse-checkout", "reapply", env=env)
        index = _index(root)
        os.replace(shutil.copy2(env["GIT_INDEX_FILE"], index.with_name("index.agentdesk")), index)


def move_repositories(root: Path, copy: Path) -> None:
    """Move untracked repositories whole into `copy`. A linked worktree stays, since git knows it by its path."""
    for name in nested_repositories(root):
        if (root / name / ".git").is_dir() and _is_free(copy, name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(root / name, copy / name)


def _in_the_way(root: Path, name: str, *, is_submodule: bool) -> list[str]:
    """The files, ignored or not, that stand where `name` or one of its folders must go."""
    for place in (*Path(name).parents[:-1], Path(name)):
        if _is_file(root / place):
            return [str(place)]
    if is_submodule or not (root / name).is_dir():
        return []
    return [str(path.relative_to(root)) for path in (root / name).rglob("*") if _is_file(path)]


def _keep(root: Path, name: str, copy: Path | None, kept: Path) -> None:
    """Save a file in `copy`, or under `kept` where that holds another version.

    This serves an ignored file in the trunk's way, or one edited since the copy.
    """
    folders = (kept / f"version-{n}" if n > 1 else kept for n in count(1))
    while True:
        folder, copy = copy or next(folders), None
        if _is_free(folder, name):
            _copy(root / name, folder / name)
        if _same(root / name, folder / name):
            return


def _list(root: Path, *flags: str, env: Mapping[str, str] | None = None) -> list[str]:
    return fields(git(root, "ls-files", "-z", *flags, env=env))


def _overlooked(root: Path) -> set[str]:
    """Files marked --assume-unchanged (in lower case) or --skip-worktree, whose edits git does not show."""
    marked = (entry[2:] for entry in _list(root, "-v") if entry[0].islower() or entry[0] == "S")
    return {name for name in marked if _is_file(root / name)}


def _work_files(root: Path) -> list[str]:
    """Tracked and untracked files. Ignored ones, and folders that are repositories, are not among them."""
    return [name for name in _list(root, "--cached", *_UNTRACKED) if _is_file(root / name)]


def _index(worktree: Path) -> Path:
    return Path(git(worktree, "rev-parse", "--path-format=absolute", "--git-path", "index"))


def _joined(names: list[str]) -> str:
    return "".join(f"{name}\0" for name in names)


def _is_file(path: Path) -> bool:
    # Behind a link to a folder lies somebody else's file.
    return (path.is_symlink() or path.is_file()) and Path(os.path.realpath(path.parent)) == path.parent


def _is_free(root: Path, name: str) -> bool:
    return not os.path.lexists(root / name) and not any(_is_file(root / place) for place in Path(name).parents)


def _same(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    # filecmp remembers its answers by size and time, which a copy shares with its original.
    filecmp.clear_cache()
    return other.is_file() and filecmp.cmp(one, other, shallow=False)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # A checkout leaves an empty folder for a submodule, where the main tree may have a file.
    if target.is_dir() and not target.is_symlink():
        target.rmdir()
    target.unlink(missing_ok=True)
    shutil.copy2(source, target, follow_symlinks=False)


def _unlink(root: Path, name: str) -> None:
    """Remove a file, and the folders that this leaves empty."""
    (root / name).unlink()
    for folder in Path(name).parents[:-1]:
        if any((root / folder).iterdir()):
            break
        (root / folder).rmdir()
