"""Keeping every worktree's state up to date, while reading as few of them as possible."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentdesk.git.repository import resolve
from agentdesk.git.run import try_git
from agentdesk.git.worktrees import Worktree, git_dir_of
from agentdesk.project import Project
from agentdesk.status.survey import Survey, WorktreeState, visible_worktrees

if TYPE_CHECKING:
    from agentdesk.watch.watcher import Watcher

_Stamp = tuple[Worktree, Path | None, str | None]
"""A worktree as git lists it, its git folder, and the trunk's commit."""


class WorktreeCache:
    """Holds each worktree's state. One thread calls `survey`, and any may call `invalidate` or read."""

    def __init__(self, progressed: Callable[[], None]) -> None:
        self.states: dict[Path, WorktreeState] = {}
        self.readings: Counter[Path] = Counter()
        """How often each has been read. Its files can change while all its figures stay the same."""
        self._progressed = progressed
        self._read_at: dict[Path, _Stamp] = {}
        self._invalid: set[Path] = set()
        self._lock = threading.Lock()

    def invalidate(self, worktrees: Iterable[Path]) -> None:
        with self._lock:
            self._invalid.update(worktrees)

    def survey(self, project: Project, watcher: "Watcher", *, only: Path | None = None) -> None:
        """Read again the worktrees that are invalid, whose HEAD moved, or whose fork from the trunk may have.

        With `only`, every other worktree gets its row, and is neither watched nor read.
        """
        with self._lock:
            invalid, self._invalid = self._invalid, set()
        # Forgotten first, so that a survey that fails leaves them to the next.
        self._read_at = {path: at for path, at in self._read_at.items() if path not in invalid}
        listed = visible_worktrees(project)
        self._show_listing(listed)
        listed = [worktree for worktree in listed if only in (None, worktree.path)]
        git_dirs = {worktree.path: git_dir_of(worktree.path) for worktree in listed}
        watcher.follow({path: git_dir for path, git_dir in git_dirs.items() if git_dir})
        trunk = resolve(project.main_tree, project.trunk_ref)
        now_at = {worktree.path: (worktree, git_dirs[worktree.path], trunk) for worktree in listed}
        self._follow_trunk(project, trunk, now_at)
        if stale := [worktree for worktree in listed if self._read_at.get(worktree.path) != now_at[worktree.path]]:
            Survey(project).read(stale, self._keep)
        self._read_at = now_at

    def _follow_trunk(self, project: Project, trunk: str | None, now_at: dict[Path, _Stamp]) -> None:
        """If the trunk only gained commits that a worktree lacks, update `behind` without reading it."""

        @cache
        def distance(commit: str) -> list[int]:
            counts = try_git(project.main_tree, "rev-list", "--left-right", "--count", f"{commit}...{trunk}")
            return [int(number) for number in (counts or "").split()]

        for path, (worktree, git_dir, old) in list(self._read_at.items()):
            state = self.states.get(path)
            if not (old and trunk and old != trunk and (worktree, git_dir, trunk) == now_at.get(path)):
                continue
            if not state or not state.head or state.behind is None or distance(old)[:1] != [0]:
                continue
            behind = state.behind + distance(old)[1]
            # With no commit of its own, it can have none of the new ones.
            if not state.ahead or distance(state.head) == [state.ahead, behind]:
                self.states = self.states | {path: replace(state, behind=behind)}
                self._read_at[path] = now_at[path]

    def _show_listing(self, listed: list[Worktree]) -> None:
        """Give a new worktree its row before it has been read."""
        if [worktree.path for worktree in listed] != list(self.states):
            unread = (WorktreeState(path=tree.path, branch=tree.branch, head=tree.head) for tree in listed)
            self.states = {state.path: self.states.get(state.path, state) for state in unread}
            self._progressed()

    def _keep(self, state: WorktreeState) -> None:
        # Replaced whole, so that other threads can read it without a lock.
        self.states = self.states | {state.path: state}
        self.readings[state.path] += 1
        self._progressed()
