"""Reading worktrees from git: as few processes as possible, and no lock that an agent could trip on."""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.cards.card import LIVE, Card
from agentdesk.gates.bench.marks import is_bench
from agentdesk.git.repository import resolve
from agentdesk.git.run import GitFailed, git, try_git
from agentdesk.git.worktrees import (
    Worktree,
    branch_being_rebased,
    git_dir_of,
    list_worktrees,
    unfinished_operation,
)
from agentdesk.project import Project
from agentdesk.status.ask_desk import FEWEST_WORKTREES, still_clean
from agentdesk.status.uncommitted import Uncommitted, count_lines

_DISTANCES, _COUNTS = "distances", "line counts"
_ANSWERS_KEPT = 500


class Distance(Struct, frozen=True, array_like=True):
    """How far a commit is from a base. It never changes, so it is kept."""

    ahead: int
    behind: int
    fork: str | None
    added: int | None = None
    removed: int | None = None


class _Count(Struct, frozen=True, array_like=True):
    """A dirty worktree's lines, as last counted."""

    signature: str
    added: int
    removed: int


class WorktreeState(Struct, frozen=True, kw_only=True):
    path: Path
    branch: str | None
    head: str | None
    tree: str | None = None
    fork: str | None = None
    """The commit that its changes are counted from."""
    dirty: bool | None = None
    changed_files: int | None = None
    added: int | None = None
    removed: int | None = None
    ahead: int | None = None
    behind: int | None = None
    committed_at: datetime | None = None
    last_activity: datetime | None = None
    missing: bool = False
    detached: bool = False
    locked: bool = False
    operation: str | None = None
    error: str | None = None

    @property
    def conditions(self) -> list[str]:
        conditions = {
            "missing": self.missing,
            "unreadable": self.error,
            "locked": self.locked,
            f"mid-{self.operation}": self.operation,
            "detached": self.detached and not self.operation,
        }
        return [word for word, holds in conditions.items() if holds]


def visible_worktrees(project: Project) -> list[Worktree]:
    """The worktrees that are not benches, with the main tree first."""
    worktrees = []
    for worktree in list_worktrees(project.main_tree):
        if worktree.path == project.repository.common_dir:
            # A bare repository lists itself; a separate git folder stands in for the main tree.
            worktrees += [replace(worktree, path=project.main_tree)] if worktree.head else []
        elif not is_bench(worktree):
            worktrees.append(worktree)
    return sorted(worktrees, key=lambda worktree: worktree.path != project.main_tree)


class Survey:
    def __init__(self, project: Project, *, ask_desk: bool = False) -> None:
        """`ask_desk` takes an open desk's word for a clean worktree. Only `status`, which decides nothing, may."""
        self._project, self._ask_desk = project, ask_desk
        self._still_clean: Mapping[Path, str] = {}
        self._trunk = resolve(project.main_tree, project.trunk_ref)
        self._bases = {Path(card.path): card.base for card in project.journal.find(Card, *LIVE)}
        self._distances = project.journal.memo(_DISTANCES, dict[str, Distance]) or {}
        self._counts = project.journal.memo(_COUNTS, dict[str, _Count]) or {}
        self._is_crowded = False
        self._commits: dict[str, tuple[str, datetime | None]] = {}

    def read(
        self, worktrees: Sequence[Worktree], each: Callable[[WorktreeState], None] | None = None
    ) -> list[WorktreeState]:
        distances_before, counts_before = dict(self._distances), dict(self._counts)
        cores = os.cpu_count() or 1
        if self._ask_desk and len(worktrees) >= FEWEST_WORKTREES:
            self._still_clean = still_clean(self._project)
        self._is_crowded = len(worktrees) - len(self._still_clean) > cores
        self._read_commits({worktree.head for worktree in worktrees if worktree.head})
        states = []
        with ThreadPoolExecutor(min(2 * cores, 16)) as pool:
            for state in pool.map(self._read_one, worktrees):
                states.append(state)
                if each:
                    each(state)
        self._keep(_DISTANCES, self._distances, distances_before)
        self._keep(_COUNTS, self._counts, counts_before)
        return states

    def _keep(self, memo: str, answers: Mapping[str, object], before: Mapping[str, object]) -> None:
        # On a full disk the answers still stand; they are only not kept.
        with contextlib.suppress(sqlite3.OperationalError):
            if answers != before:
                self._project.journal.remember(memo, dict(list(answers.items())[-_ANSWERS_KEPT:]))

    def _read_commits(self, heads: Iterable[str]) -> None:
        flags = ("--no-walk", "--no-commit-header", "--ignore-missing", "--format=%H %T %ct", "--stdin")
        for row in git(self._project.main_tree, "rev-list", *flags, stdin="\n".join(heads)).splitlines():
            commit, tree, seconds = row.split(" ")
            self._commits[commit] = tree, _moment(int(seconds)) if seconds else None

    def _read_one(self, worktree: Worktree) -> WorktreeState:
        path, head, git_dir = worktree.path, worktree.head, git_dir_of(worktree.path)
        tree, committed_at = self._commits.get(head or "", (None, None))
        state = WorktreeState(
            path=path,
            branch=worktree.branch or (branch_being_rebased(git_dir) if git_dir else None),
            head=head,
            tree=tree,
            committed_at=committed_at,
            last_activity=committed_at,
            missing=git_dir is None,
            detached=worktree.branch is None,
            locked=worktree.locked is not None,
            operation=unfinished_operation(git_dir) if git_dir else None,
        )
        try:
            return self._measure(state, git_dir)
        except GitFailed as error:
            return (
                replace(state, error=error.message) if git_dir_of(path) else replace(state, missing=True, dirty=False)
            )

    def _measure(self, state: WorktreeState, git_dir: Path | None) -> WorktreeState:
        changes = None
        if git_dir and not (state.tree and self._still_clean.get(state.path) == state.head):
            changes = Uncommitted(state.path, git_dir, self._project.folder / "indexes", crowded=self._is_crowded)
        changed = len(changes.tracked) + len(changes.new) if changes else 0
        modified = changes and changes.last_modified()
        moments = filter(None, [state.committed_at, _moment(modified) if modified else None])
        state = replace(state, dirty=changed > 0, changed_files=changed, last_activity=max(moments, default=None))
        if not (head := state.head) or not self._trunk:
            return state
        base = self._bases.get(state.path)
        to_trunk = self._distance(self._trunk, head)
        fork = to_trunk.fork
        # Once the trunk holds a card's base, the card may have merged or moved past it.
        if base and self._distance(fork or self._trunk, base).ahead:
            fork = self._distance(base, head).fork
        state = replace(state, ahead=to_trunk.ahead, behind=to_trunk.behind, fork=fork)
        if not fork:
            return state
        if changes and changes.tracked:
            added, removed = self._uncommitted_lines(state.path, changes, fork, head)
        else:
            added, removed = self._committed_lines(fork, head)
        return replace(state, added=added + (changes.new_lines() if changes else 0), removed=removed)

    def _uncommitted_lines(self, worktree: Path, changes: Uncommitted, fork: str, head: str) -> tuple[int, int]:
        key, signature = worktree.as_uri(), changes.signature(fork, head)
        if key not in self._counts or self._counts[key].signature != signature:
            self._counts[key] = _Count(signature, *changes.lines_since(fork))
        return self._counts[key].added, self._counts[key].removed

    def _distance(self, base: str, head: str) -> Distance:
        if base == head:
            return Distance(0, 0, head, 0, 0)
        if (key := f"{base} {head}") not in self._distances:
            root = self._project.main_tree
            marks = git(root, "rev-list", "--left-right", "--boundary", f"{base}...{head}").split()
            forks = [mark[1:] for mark in marks if mark[0] == "-"]
            fork = forks[0] if len(forks) == 1 else try_git(root, "merge-base", base, head)
            sides = [mark[0] for mark in marks]
            self._distances[key] = Distance(sides.count(">"), sides.count("<"), fork)
        return self._distances[key]

    def _committed_lines(self, fork: str, head: str) -> tuple[int, int]:
        key = f"{fork}..{head}"
        if fork != head and key not in self._distances:
            numbers = count_lines(git(self._project.main_tree, "diff-tree", "-r", "--numstat", "-z", "-M", fork, head))
            self._distances[key] = Distance(0, 0, fork, *numbers)
        known = self._distances.get(key, Distance(0, 0, fork))
        return known.added or 0, known.removed or 0


def _moment(seconds: float) -> datetime | None:
    try:
        return datetime.fromtimestamp(seconds, UTC)
    except (OverflowError, ValueError):
        return None
