"""Putting defects into a copy of a tree. No ref points to it, so nothing can merge or push it, and gc removes it."""

from collections.abc import Sequence
from pathlib import Path

from agentdesk.git.run import git
from agentdesk.git.snapshot import commit_tree, tree_with
from agentdesk.planting.defects import Defect


def content_of(root: Path, blob: str) -> str:
    """Byte for byte. Batch output ends in a newline of its own, so the file's last is kept."""
    return git(root, "cat-file", "--batch", stdin=f"{blob}\n").partition("\n")[2]


def planted_tree(root: Path, commit: str, defects: Sequence[Defect]) -> str:
    """The defects are all in one file."""
    path = defects[0].path
    mode, _, blob, *_ = git(root, "--literal-pathspecs", "ls-tree", "-z", commit, "--", path).split()
    lines = content_of(root, blob).split("\n")
    for defect in defects:
        lines[defect.line - 1] = defect.planted
    blob = git(root, "hash-object", "-w", "--stdin", stdin="\n".join(lines))
    return tree_with(root, commit, [], [(mode, blob, path)])


def planted_commit(root: Path, commit: str, defects: Sequence[Defect]) -> str:
    return commit_tree(root, planted_tree(root, commit, defects), [commit], "A planted defect")
