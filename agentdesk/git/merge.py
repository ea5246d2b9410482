"""Merging in git's object store. No worktree, index or ref is touched."""

from pathlib import Path

from agentdesk.git.repository import tree_of
from agentdesk.git.run import GitFailed, fields, git
from agentdesk.git.snapshot import commit_tree


class Conflict(Exception):
    def __init__(self, tree: str, files: list[str]) -> None:
        super().__init__(", ".join(files))
        self.tree = tree
        """The merge as git would leave it, with markers in the files."""
        self.files = files


def merged_tree(root: Path, ours: str, theirs: str) -> str:
    try:
        return fields(git(root, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs))[0]
    except GitFailed as error:
        # Exit 1 is also a bad name. Only a conflict prints a tree.
        if not error.output:
            raise
        tree, *files = fields(error.output)
        raise Conflict(tree, list(dict.fromkeys(files))) from None


def picked_tree(root: Path, onto: str, commit: str, parent: str) -> str:
    """Return the tree that cherry-picking `commit` would give."""
    # Git before 2.40 cannot be told the merge base, so `onto` is given the one that is wanted.
    return merged_tree(root, commit_tree(root, tree_of(root, onto), [parent], "Stand-in"), commit)


def changed_paths(root: Path, before: str, after: str) -> list[str]:
    return fields(git(root, "diff-tree", "-r", "-z", "--name-only", "--no-renames", before, after))
