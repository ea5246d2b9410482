"""Putting defects into a copy of a tree. No ref points to it, so nothing can merge or push it, and gc removes it."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from agentdesk.git.run import git
from agentdesk.git.snapshot import ON_A_COPY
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
    with tempfile.TemporaryDirectory(prefix="agentdesk-") as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git(root, *ON_A_COPY, "read-tree", commit, env=index)
        git(root, *ON_A_COPY, "update-index", "--cacheinfo", mode, blob, path, env=index)
        return git(root, *ON_A_COPY, "write-tree", env=index)
