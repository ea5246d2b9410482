"""Bringing the trunk into a card that conflicts with it, and reading afterwards how that was resolved.

Git's own history is the record: merging a merge's parents again gives the conflict as it was met.
"""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from agentdesk.cards.card import Card
from agentdesk.cards.change import ChangeSpan, fork_of
from agentdesk.git.merge import Conflict, merged_tree
from agentdesk.git.repository import resolve
from agentdesk.git.run import GitFailed, fields, git, try_git
from agentdesk.project import Project
from agentdesk.text import listed
from agentdesk.verdict import Finding

_MERGES_READ = 20


class Resolution(Struct, frozen=True):
    files: Sequence[str]
    """Those that were in conflict."""
    span: ChangeSpan
    """From the tree with the conflict's markers in it, to the merge as it was committed."""


def resolutions_of(project: Project, card: Card) -> list[Resolution]:
    """The conflicts that were resolved on the card's branch, newest first."""
    tip = resolve(project.main_tree, f"refs/heads/{card.branch}")
    return _resolutions(project.main_tree, fork_of(project, card, tip), tip) if tip else []


def unresolved(root: Path, base: str, tip: str) -> list[Finding]:
    """A finding where a conflict was committed with its markers still in it. No gate sees that in a text file."""
    marked: list[str] = []
    for resolution in _resolutions(root, base, tip):
        # A file that is about conflicts may have such lines of its own.
        sides = (_with_markers(root, f"{resolution.span.after}^{side}", resolution.files) for side in (1, 2))
        marked += _with_markers(root, tip, resolution.files).difference(*sides)
    message = f"a conflict was committed with its markers still in {listed(sorted(set(marked)))}"
    return [Finding("conflict", "refuse", message)] if marked else []


def bring_in(worktree: Path, trunk: str) -> bool:
    """Begin to merge `trunk` in the worktree, and leave the conflicts there. False if git would not begin."""
    # Git refuses by itself, with nothing changed, where uncommitted work is in the way.
    try_git(
        worktree, "merge", "--no-ff", "--no-commit", "--no-autostash", "--no-overwrite-ignore", "--no-squash", trunk
    )
    return resolve(worktree, "MERGE_HEAD") is not None


def in_conflict(worktree: Path) -> list[str]:
    return fields(git(worktree, "diff", "--name-only", "-z", "--diff-filter=U"))


def _resolutions(root: Path, base: str, tip: str) -> list[Resolution]:
    found = []
    flags = ("--parents", "--min-parents=2", "--max-parents=2", f"--max-count={_MERGES_READ}")
    for merge, ours, theirs in map(str.split, git(root, "rev-list", *flags, f"{base}..{tip}").splitlines()):
        try:
            merged_tree(root, ours, theirs)
        except Conflict as conflict:
            found.append(Resolution(conflict.files, ChangeSpan(conflict.tree, merge)))
        except GitFailed:
            continue  # Histories with no common commit cannot be merged again.
    return found


def _with_markers(root: Path, commit: str, files: Sequence[str]) -> set[str]:
    search = ("grep", "-l", "-z", "-I", "-E", "--no-color", "-e", "^(<{7}|>{7}) ")
    listing = try_git(root, "--literal-pathspecs", *search, commit, "--", *files) or ""
    return {name.removeprefix(f"{commit}:") for name in fields(listing)}
