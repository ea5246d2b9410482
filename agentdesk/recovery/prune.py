"""Keeping old logs, build output and benches within their budgets. Events, refs and anybody's work are never pruned."""

import contextlib
import os
import shutil
import time
from pathlib import Path

from msgspec import Struct

from agentdesk.agents.session import Session
from agentdesk.cards.card import LIVE, Card
from agentdesk.cards.keep import BUILD_OUTPUT
from agentdesk.cards.provision import TEARDOWN_LIMITS
from agentdesk.cards.slots import slot_environment
from agentdesk.gates.bench.audited import dropped_at
from agentdesk.gates.bench.checkout import Bench, bench_number, bench_slot
from agentdesk.gates.bench.marks import is_bench
from agentdesk.gates.request import parallel_runs
from agentdesk.gates.run import ACTIVE, Run
from agentdesk.git.repository import resolve
from agentdesk.git.worktrees import git_dir_of, list_worktrees
from agentdesk.isolation.environment import Environment
from agentdesk.journal.events import Event
from agentdesk.processes.locks import is_held, try_hold
from agentdesk.processes.supervise import supervise
from agentdesk.project import Project
from agentdesk.text import count

_MEGABYTE = 1_000_000
_DAY_SECONDS = 86_400
# Whoever asked for a run may still be reading it.
_FRESH_SECONDS = 3600


class _Logs(Struct, frozen=True, order=True):
    written_at: float
    size_bytes: int
    folder: Path


def prune(project: Project) -> list[str]:
    return [*_prune_logs(project), *_prune_build_output(project), *prune_benches(project)]


def _prune_logs(project: Project) -> list[str]:
    # A landing reads the reports of old runs, so the two never overlap.
    if not (lock := try_hold(project.lock("landing"))):
        return []
    with lock:
        found = sorted(_measure(folder) for folder in _log_folders(project))
        excess = sum(logs.size_bytes for logs in found) - project.config.logs.budget_mb * _MEGABYTE
        if excess <= 0:
            return []
        runs = {Path(run.folder): run for run in project.journal.find(Run)}
        needed = _needed(project, runs)
        freed = 0
        for logs in found:
            if freed >= excess or time.time() - logs.written_at < _FRESH_SECONDS:
                break
            if logs.folder in needed or is_held(logs.folder / "lock"):
                continue
            if run := runs.get(logs.folder):
                # Without its report it could not serve as a baseline, so that gate will run again.
                project.journal.change(Event.RUN_PRUNED, run, reusable=False)
            shutil.rmtree(logs.folder, ignore_errors=True)
            freed += logs.size_bytes
    return [f"pruned {freed / _MEGABYTE:.1f} MB of old logs"] if freed else []


def _log_folders(project: Project) -> list[Path]:
    return [*project.folder.glob("runs/*/"), *project.folder.glob("sessions/*/")]


def _needed(project: Project, runs: dict[Path, Run]) -> set[Path]:
    live = {card.id for card in project.journal.find(Card, *LIVE)}
    trunk = resolve(project.main_tree, f"{project.trunk_ref}^{{tree}}")
    of_runs = {folder for folder, run in runs.items() if run.state in ACTIVE or run.card in live or run.tree == trunk}
    return of_runs | {Path(session.folder) for session in project.journal.find(Session) if session.card in live}


def _measure(folder: Path) -> _Logs:
    written_at, size = 0.0, 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                status = os.lstat(f"{parent}/{name}")
                written_at, size = max(written_at, status.st_mtime), size + status.st_size
    return _Logs(written_at, size, folder)


def _prune_build_output(project: Project) -> list[str]:
    since = time.time() - project.config.bench.keep_days * _DAY_SECONDS
    old = [folder for folder in project.worktrees_dir.glob(f"kept/*/{BUILD_OUTPUT}") if folder.stat().st_mtime < since]
    for folder in old:
        shutil.rmtree(folder, ignore_errors=True)
    return [f"pruned the build output of {count(len(old), 'finished card')}"] if old else []


def prune_benches(project: Project, *, every: bool = False) -> list[str]:
    """Remove the benches that are idle, beyond `[bench] parallel`, dropped by an audit, or lost to git or the disk."""
    config, worktrees_dir = project.lenient_config, project.worktrees_dir / "benches"
    listed = {tree.path for tree in list_worktrees(project.main_tree) if is_bench(tree)}
    removed = 0
    for path in sorted({*listed, *worktrees_dir.glob("*/")}):
        if not (number := bench_number(path.name)) or not (lock := try_hold(project.lock(f"bench-{number}"))):
            continue
        with lock:
            bench = Bench(project.main_tree, project.folder, path)
            if path not in listed and git_dir_of(path):
                continue  # another repository's
            is_orphan = path not in listed or not git_dir_of(path) or path.parent != worktrees_dir
            is_idle = time.time() - bench.used_at > config.bench.keep_days * _DAY_SECONDS
            is_dropped = not path.name.isdigit() or bench.made_at < dropped_at(project.journal)
            if every or is_orphan or is_idle or is_dropped or number > parallel_runs(config):
                bench.remove(lambda: _tear_down(project, path))  # noqa: B023 (called at once)
                removed += 1
            else:
                bench.evict()
    return (
        [f"removed {count(removed, 'bench folder' if every else 'idle or orphaned bench folder')}"] if removed else []
    )


def _tear_down(project: Project, bench: Path) -> None:
    if command := project.lenient_config.worktree.teardown:
        log = project.folder / "benches/teardown.log"
        environment = Environment(project.journal, project.main_tree, bench, slot_environment(bench_slot(bench.name)))
        supervise(command, bench, environment.for_command(), log, TEARDOWN_LIMITS)
