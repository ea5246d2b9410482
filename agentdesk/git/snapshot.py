"""Uncommitted work as a commit, without touching the worktree, its index or its branch."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from agentdesk.git.run import ON_A_COPY, GitFailed, fields, git
from agentdesk.git.worktrees import git_dir_of

_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "agentdesk"), ("EMAIL", "agentdesk@localhost"))
}


@contextlib.contextmanager
def scratch_index(worktree: Path) -> Iterator[dict[str, str]]:
    """An environment in which git uses a throwaway copy of the worktree's index."""
    index = Path(git_dir_of(worktree) or git(worktree, "rev-parse", "--absolute-git-dir"), "index")
    with tempfile.TemporaryDirectory(prefix="agentdesk-") as folder:
        if index.exists():
            # The copy keeps the index's time, by which git knows which files it must read again.
            shutil.copy2(index, folder)
        yield {"GIT_INDEX_FILE": f"{folder}/index"}


def snapshot_tree(worktree: Path, *, without: frozenset[str] = frozenset()) -> str:
    """The tree that `git add -A && git commit` would make."""
    left_out = [f":(exclude,literal){path}" for path in without]
    with scratch_index(worktree) as env:
        git(
            worktree, *ON_A_COPY, "-c", "core.safecrlf=false", "add", "--all", "--sparse", "--", ".", *left_out, env=env
        )
        return git(worktree, *ON_A_COPY, "write-tree", env=env)


def staged_tree(worktree: Path) -> str | None:
    """The tree that `git commit` would make. None if the index is in conflict, which no tree can hold."""
    with scratch_index(worktree) as env:
        try:
            return git(worktree, *ON_A_COPY, "write-tree", env=env)
        except GitFailed:
            if git(worktree, "ls-files", "--unmerged", env=env):
                return None
            raise


def tree_with(cwd: Path, commit: str, taken_out: Iterable[str], put_in: Iterable[tuple[str, str, str]]) -> str:
    """A commit's tree, less some paths, and with some files, each given as its mode, blob and path."""
    entries = [*(("0", "0" * len(commit), path) for path in taken_out), *put_in]
    with tempfile.TemporaryDirectory(prefix="agentdesk-") as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git(cwd, *ON_A_COPY, "read-tree", commit, env=index)
        listing = "".join(f"{mode} {blob}\t{path}\0" for mode, blob, path in entries)
        git(cwd, *ON_A_COPY, "update-index", "-z", "--index-info", stdin=listing, env=index)
        return git(cwd, *ON_A_COPY, "write-tree", env=index)


def commit_tree(cwd: Path, tree: str, parents: list[str], message: str) -> str:
    flags = [flag for parent in dict.fromkeys(parents) for flag in ("-p", parent)]
    return git(cwd, "commit-tree", "--no-gpg-sign", *flags, "-m", message, tree, env=_AUTHOR)


def nested_repositories(worktree: Path) -> frozenset[str]:
    """Untracked folders that are repositories of their own. A tree cannot hold their content."""
    untracked = fields(git(worktree, "ls-files", "-z", "--others", "--exclude-standard"))
    return frozenset(path.rstrip("/") for path in untracked if path.endswith("/"))
