"""Which cards will conflict with the trunk or with each other. No worktree is touched."""

import contextlib
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from msgspec import Struct

from agentdesk.git.merge import Conflict, changed_paths, merged_tree, picked_tree
from agentdesk.git.repository import resolve
from agentdesk.git.run import try_git
from agentdesk.project import Project

_MEMO = "forecast"
_OTHERS_KEPT = 300
_CLASHES_ENOUGH = 10


class Clash(Struct, frozen=True):
    other: str
    """The trunk's name, or another card's."""
    files: list[str]


def forecast(project: Project, heads: Mapping[str, str]) -> dict[str, list[Clash]]:
    """Find the conflicts to come among `heads`, commits by name. Only those that share a file are merged, once each."""
    if not (trunk := resolve(project.main_tree, project.trunk_ref)):
        return {}
    answers = _Answers(project)
    forks = {name: fork for name, head in heads.items() if (fork := answers.fork(trunk, head)) and fork != head}
    changed = {name: answers.touched(fork, heads[name]) for name, fork in forks.items()}
    clashes: dict[str, list[Clash]] = {}
    for name, fork in forks.items():
        is_near = fork != trunk and changed[name].meets(answers.touched(fork, trunk))
        if is_near and (files := answers.conflicts(trunk, heads[name])):
            clashes[name] = [Clash(project.trunk, files)]
    for one, other in _pairs_that_meet(changed):
        # Where all conflict with all, merging every pair would take minutes, and tell nothing more.
        if all(len(clashes.get(name, ())) >= _CLASHES_ENOUGH for name in (one, other)):
            continue
        files = answers.conflicts(heads[one], heads[other])
        # Cards that forked apart also differ by what the trunk did between, and that is not their quarrel.
        # Theirs is where the change of each, taken alone, fails to apply to the other.
        for name, rival in ((one, other), (other, one)) if files and forks[one] != forks[other] else ():
            alone = answers.conflicts_alone(forks[name], heads[name], heads[rival])
            files = [file for file in files if file in alone]
        files = [file for file in files if (file in changed[one].files) == (file in changed[other].files)]
        for name, rival in ((one, other), (other, one)) if files else ():
            clashes.setdefault(name, []).append(Clash(rival, files))
    answers.keep()
    return clashes


class _Touched:
    def __init__(self, files: list[str]) -> None:
        self.files = set(files)
        parents = {path.rpartition("/")[0] for path in files}
        self.folders = parents | {str(folder) for parent in parents for folder in PurePosixPath(parent).parents}

    def meets(self, other: "_Touched") -> bool:
        """Whether they share a file, or one has a file where the other has a folder."""
        pairs = ((self.files, other.files), (self.files, other.folders), (self.folders, other.files))
        return not all(ours.isdisjoint(theirs) for ours, theirs in pairs)


def _pairs_that_meet(changed: Mapping[str, _Touched]) -> Iterator[tuple[str, str]]:
    """Each pair that `meets`, in the order given. They are found by path, since most pairs share none."""
    names = list(changed)
    as_file, as_either = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
    for place, touched in enumerate(changed.values()):
        for path in touched.files:
            as_file[path].add(place)
        for path in touched.files | touched.folders:
            as_either[path].add(place)
    for place, touched in enumerate(changed.values()):
        near = set[int]().union(
            *(as_either[path] for path in touched.files), *(as_file[path] for path in touched.folders)
        )
        yield from ((names[place], names[other]) for other in sorted(near) if other > place)


class _Answers:
    """A cache of git's answers about commits. They never change, so they are kept in a memo."""

    def __init__(self, project: Project) -> None:
        self._root, self._journal = project.main_tree, project.journal
        self._known = project.journal.memo(_MEMO, dict[str, list[str]]) or {}
        self._used: dict[str, list[str]] = {}

    def fork(self, trunk: str, head: str) -> str | None:
        found = self._ask(
            f"fork {trunk} {head}", lambda: (try_git(self._root, "merge-base", trunk, head) or "").split()
        )
        return next(iter(found), None)

    def touched(self, fork: str, head: str) -> _Touched:
        return _Touched(self._ask(f"paths {fork} {head}", lambda: changed_paths(self._root, fork, head)))

    def conflicts(self, one: str, other: str) -> list[str]:
        key = f"conflict {min(one, other)} {max(one, other)}"
        return self._ask(key, lambda: _files_in_conflict(merged_tree, self._root, one, other))

    def conflicts_alone(self, fork: str, head: str, onto: str) -> list[str]:
        key = f"alone {fork} {head} {onto}"
        return self._ask(key, lambda: _files_in_conflict(picked_tree, self._root, onto, head, fork))

    def keep(self) -> None:
        # `status`, `show` and the desk ask about different heads, and must not throw out each other's answers.
        if not self._used.keys() <= self._known.keys():
            others = [item for item in self._known.items() if item[0] not in self._used]
            with contextlib.suppress(sqlite3.OperationalError):  # On a full disk the answers still stand.
                self._journal.remember(_MEMO, dict(others[-_OTHERS_KEPT:]) | self._used)

    def _ask(self, key: str, find: Callable[[], list[str]]) -> list[str]:
        if key not in self._used:
            self._used[key] = self._known[key] if key in self._known else find()
        return self._used[key]


def _files_in_conflict(merge: Callable[..., str], root: Path, *commits: str) -> list[str]:
    try:
        merge(root, *commits)
    except Conflict as conflict:
        return conflict.files
    return []
