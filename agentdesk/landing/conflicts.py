"""Which cards will conflict with the trunk or with each other. No worktree is touched."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import PurePosixPath

from msgspec import Struct

from agentdesk.git.merge import Conflict, changed_paths, merged_tree
from agentdesk.git.repository import resolve
from agentdesk.git.run import try_git
from agentdesk.project import Project

_MEMO = "forecast"


class Clash(Struct, frozen=True):
    other: str
    """The trunk's name, or another card's."""
    files: list[str]


def forecast(project: Project, heads: Mapping[str, str]) -> dict[str, list[Clash]]:
    """Find the conflicts to come among `heads`, commits by name. Only those that share a file are merged, once each."""
    root, trunk = project.main_tree, resolve(project.main_tree, project.trunk_ref)
    known = project.journal.memo(_MEMO, dict[str, list[str]]) or {}
    used: dict[str, list[str]] = {}

    def fork_of(head: str) -> str | None:
        key = f"fork {trunk} {head}"
        used[key] = known[key] if key in known else (try_git(root, "merge-base", trunk or head, head) or "").split()
        return next(iter(used[key]), None)

    def touched(fork: str, head: str) -> set[str]:
        key = f"paths {fork} {head}"
        used[key] = used.get(key) or (known[key] if key in known else changed_paths(root, fork, head))
        return set(used[key])

    def conflicts(one: str, other: str) -> list[str]:
        key = f"conflict {min(one, other)} {max(one, other)}"
        try:
            if key not in known:
                merged_tree(root, one, other)
            used[key] = known.get(key, [])
        except Conflict as conflict:
            used[key] = conflict.files
        return used[key]

    clashes: dict[str, list[Clash]] = {}
    changed = {}
    for name, head in heads.items():
        if trunk and (fork := fork_of(head)) and fork != head:
            changed[name] = touched(fork, head)
            if fork != trunk and _meet(changed[name], touched(fork, trunk)) and (files := conflicts(trunk, head)):
                clashes[name] = [Clash(project.trunk, files)]
    for one, other in combinations(changed, 2):
        # Cards that forked apart also differ by what the trunk did between, and that is not their quarrel.
        if _meet(changed[one], changed[other]) and (files := conflicts(heads[one], heads[other])):
            files = [file for file in files if (file in changed[one]) == (file in changed[other])]
            for name, rival in ((one, other), (other, one)) if files else ():
                clashes.setdefault(name, []).append(Clash(rival, files))
    if used != known:
        project.journal.remember(_MEMO, used)
    return clashes


def _meet(ours: set[str], theirs: set[str]) -> bool:
    """The same file; or a file on one side where the other has a folder."""
    return not (ours.isdisjoint(theirs) and ours.isdisjoint(_folders(theirs)) and theirs.isdisjoint(_folders(ours)))


def _folders(paths: set[str]) -> set[str]:
    parents = {path.rpartition("/")[0] for path in paths}
    return parents | {str(folder) for parent in parents for folder in PurePosixPath(parent).parents}
