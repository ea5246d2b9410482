"""A diff, by file: of a worktree since a commit, untracked files included, or between two trees."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from agentdesk.git.environment import git_environment
from agentdesk.git.run import NO_HOOKS, GitFailed, git
from agentdesk.git.snapshot import nested_repositories, scratch_index

MAX_BYTES = 8 << 20
MAX_LINES = 100_000
MAX_LINE_CHARACTERS = 1000

# Git takes a larger file for binary, and so never reads it whole.
_LARGE = f"core.bigFileThreshold={MAX_BYTES}"
_SETTINGS = ("-c", _LARGE, "-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false")
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_REMARKS = {
    "new file": "new",
    "deleted file": "deleted",
    "new mode": "mode changed",
    "Binary files": "binary or large",
}


class FileDiff(Struct):
    path: str
    remarks: list[str] = []
    lines: list[str] = []
    """Its hunks, each line with git's own first character."""

    def count(self, sign: str) -> int:
        return sum(line.startswith(sign) for line in self.lines)

    def numbers(self) -> tuple[list[int], list[int]]:
        """Each line's number before the change, and after it. It is 0 on a side that lacks the line."""
        before, after, old, new = [], [], 0, 0
        for line in self.lines:
            if line.startswith("@@") and (head := _HUNK.match(line)):
                old, new = int(head[1]), int(head[2])
            was, is_now = line.startswith(("-", " ")), line.startswith(("+", " "))
            before.append(old * was)
            after.append(new * is_now)
            old, new = old + was, new + is_now
        return before, after


class Diff(Struct, frozen=True):
    files: list[FileDiff]
    is_cut_short: bool


def read_diff(worktree: Path, base: str) -> Diff:
    left_out = [f":(exclude,literal){path}" for path in nested_repositories(worktree)]
    # In a throwaway index untracked files can be named to git, and no agent meets a lock.
    with scratch_index(worktree) as index:
        add = ("add", "--intent-to-add", "--sparse", "--", ".", *left_out)
        git(worktree, *NO_HOOKS, "-c", "core.splitIndex=false", *add, env=index)
        return _read(worktree, "diff-index", [base], index)


def read_diff_between(repo: Path, before: str, after: str) -> Diff:
    return _read(repo, "diff-tree", [before, after], {})


def _read(worktree: Path, command: str, trees: list[str], index: dict[str, str]) -> Diff:
    patch = _read_patch(worktree, command, trees, index)
    lines = patch.decode(errors="replace").removesuffix("\n").split("\n", MAX_LINES)
    return Diff(_parse(lines[:MAX_LINES]), len(patch) == MAX_BYTES or len(lines) > MAX_LINES)


def _read_patch(worktree: Path, command: str, trees: list[str], index: dict[str, str]) -> bytes:
    # Slow to import. Only its command layer serves: `Repo` can read neither reftable nor SHA-256.
    from git import Git, GitCommandError

    environment = git_environment() | index
    # GitPython can add variables but not remove one, and an inherited GIT_DIR names another repository.
    unset = [flag for name in os.environ.keys() - environment.keys() for flag in ("-u", name)]
    diff = (command, "--patch", "--find-renames", "--no-prefix", *trees, "--")
    process = Git().execute(
        ["env", *unset, "git", "-C", str(worktree), *_SETTINGS, *diff], as_process=True, env=environment
    )
    patch: bytes = process.stdout.read(MAX_BYTES)
    try:
        # Where there is more, GitPython ends git as the process is let go.
        if len(patch) < MAX_BYTES:
            process.wait()
    except GitCommandError as error:
        cause = error.stderr.strip().removeprefix("stderr: ")
        raise GitFailed(f"git {command} failed in {worktree}: {cause}", "Mend what git names.") from None
    return patch


def hunk_start(line: str) -> int | None:
    """The number that a hunk's first line has after the change, if this line is the head of a hunk."""
    return int(head[2]) if (head := _HUNK.match(line)) else None


def numbered(diff: str) -> Iterator[tuple[int | None, str]]:
    """The hunks of one file's diff, each line with its number after the change, if it has one."""
    number = None
    for line in diff.split("\n"):
        if (start := hunk_start(line)) is not None:
            number = start
            yield None, line
        elif number is not None and line.startswith(("+", " ")):
            yield number, line
            number += 1
        elif number is not None:
            yield None, line


def _parse(lines: Iterable[str]) -> list[FileDiff]:
    files: list[FileDiff] = []
    for line in lines:
        if line.startswith("diff --git "):
            # The same name twice, except in a rename, whose names follow.
            names = line.removeprefix("diff --git ")
            files.append(FileDiff(names[: len(names) // 2]))
        elif files and (files[-1].lines or line.startswith("@@")):
            clipped = line[:MAX_LINE_CHARACTERS] + "…" * (len(line) > MAX_LINE_CHARACTERS)
            files[-1].lines.append(clipped.removesuffix("\r"))
        elif line.startswith("rename from "):
            files[-1].remarks.append(f"was {line.removeprefix('rename from ')}")
        elif line.startswith("rename to "):
            files[-1].path = line.removeprefix("rename to ")
        elif remark := next((remark for start, remark in _REMARKS.items() if line.startswith(start)), None):
            files[-1].remarks.append(remark)
    return files
