"""A gate's `paths`: the part of a tree that its result is filed under."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from agentdesk.fastpath.result_key import digest
from agentdesk.git.checkout.submodules import submodules_of
from agentdesk.git.repository import empty_tree
from agentdesk.git.run import git


def scope_of(root: Path, tree: str, paths: Sequence[str]) -> str:
    """A hash of the files that `paths` match. A glob that matches none may be a typo, so then all files count."""
    if idle_globs(root, tree, paths):
        return tree
    files = _matches(root, tree, paths, in_doubt=True)
    return digest(ascii(files).encode()) if files else tree


def idle_globs(root: Path, tree: str, paths: Sequence[str]) -> list[str]:
    return [glob for glob in paths if not glob.startswith("!") and matches_nothing(root, tree, [glob])]


def matches_nothing(root: Path, tree: str, paths: Sequence[str]) -> bool:
    return not _matches(root, tree, paths)


def changed_within(root: Path, before: str, after: str, paths: Sequence[str]) -> bool:
    return bool(paths and _differences(root, before, after, _pathspecs(paths)))


def _matches(root: Path, tree: str, paths: Sequence[str], *, in_doubt: bool = False) -> str:
    """List what `paths` match. A submodule stands for its files; `in_doubt` adds those that a wildcard may reach."""
    globs = [posixpath.normpath(glob) for glob in paths if not glob.startswith("!")]
    stems = [wild[0][:-1] for glob in globs if in_doubt and (wild := re.match(r".*?[*?[]", glob))]
    submodules = [
        f":(literal){submodule.path}"
        for submodule in submodules_of(root, tree)
        if any(glob.startswith(f"{submodule.path}/") for glob in globs) or submodule.path.startswith(tuple(stems))
    ]
    return _differences(root, empty_tree(tree), tree, [*submodules, *_pathspecs(paths)])


def _pathspecs(paths: Sequence[str]) -> list[str]:
    pathspecs = []
    for glob in paths:
        # Git has two readings of `*`. Whichever takes in more files is used, so that a doubt costs only a run.
        pathspecs += [f":(glob,exclude){glob[1:]}"] if glob.startswith("!") else [f":(glob){glob}", f":(){glob}"]
    return pathspecs


def _differences(root: Path, before: str, after: str, pathspecs: Sequence[str]) -> str:
    return git(root, "diff-tree", "-r", "-z", "--ignore-submodules=none", before, after, "--", *pathspecs)
