"""Clearing up after killed processes: dead runs, stale locks, half-made worktrees and orphaned benches."""

import contextlib
import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from agentdesk.agents import session as sessions
from agentdesk.agents.runtime.ending import copy_of, reap_dead_sessions, stale_locks
from agentdesk.cards.card import LIVE, Card
from agentdesk.cards.keep import remove_worktree
from agentdesk.cards.lifecycle import move
from agentdesk.cards.make import branch_for, reap_half_made
from agentdesk.errors import DeskError
from agentdesk.gates.request import reap_dead_runs
from agentdesk.gates.run import ACTIVE, Run
from agentdesk.git.repository import is_ancestor, ref_tips, resolve
from agentdesk.git.worktrees import list_worktrees
from agentdesk.journal.events import Event
from agentdesk.landing.finish import tidy
from agentdesk.landing.trunk.advance import repair
from agentdesk.processes.locks import hold, try_hold
from agentdesk.processes.usage import Meter
from agentdesk.project import Project
from agentdesk.recovery.prune import prune
from agentdesk.text import count
from agentdesk.vetting.offers import take_up_offers

# An editor's own git library takes locks too, from any folder, but never for this long.
_SHARED_LOCK_SECONDS = 5


def sweep(project: Project) -> list[str]:
    """Run every step of the clean-up, and say what was done. A step that fails does not stop the others."""
    steps: list[Callable[[Project], list[str]]] = [
        _dead_runs,
        _dead_agents,
        _stale_locks,
        _half_made,
        _half_landed,
        _offers,
        prune,
    ]
    messages = []
    for step in steps:
        try:
            messages += step(project)
        except DeskError as error:
            messages.append(f"left for later: {error.message}")
    return messages


def clear_shared_locks(project: Project) -> list[str]:
    """Remove git's stale lock files from the common directory.

    The main tree's index.lock stays, since it may be the person's. A landing clears the one that it left.
    """
    common_dir = project.repository.common_dir
    patterns = (
        "packed-refs.lock",
        "packed-refs.new",
        "config.lock",
        "refs/agentdesk/**/*.lock",
        "refs/remotes/**/*.lock",
    )
    locks = [lock for pattern in patterns for lock in common_dir.glob(pattern)]
    # Whoever was told to run `recover` does so at once, while the lock is still young.
    deadline = time.monotonic() + _SHARED_LOCK_SECONDS
    while time.monotonic() < deadline and any(lock.exists() and _age(lock) <= _SHARED_LOCK_SECONDS for lock in locks):
        time.sleep(0.05)
    old = [lock for lock in locks if _age(lock) > _SHARED_LOCK_SECONDS]
    if not old:
        return []
    at_work = Meter().read([common_dir, *(tree.path for tree in list_worktrees(project.main_tree))])
    return [] if any(usage.name == "git" for usages in at_work.values() for usage in usages) else _remove(old)


def _dead_runs(project: Project) -> list[str]:
    dead = [run for run in project.journal.find(Run, *ACTIVE) if not run.is_alive]
    reap_dead_runs(project)
    return [f"settled {count(len(dead), 'gate run')} whose supervisor had died"] if dead else []


def _dead_agents(project: Project) -> list[str]:
    copies = set(project.worktrees_dir.glob("copies/*"))  # first, since a session is journalled before its copy is made
    active = project.journal.find(sessions.Session, *sessions.ACTIVE)
    dead = [session for session in active if not session.is_alive]
    reap_dead_sessions(project)
    for copy in copies - {copy_of(project, session) for session in active}:
        shutil.rmtree(copy, ignore_errors=True)
    with project.journal.transaction():
        at_work = {session.card for session in project.journal.find(sessions.Session, *sessions.ACTIVE)}
        for card in project.journal.find(Card, "running"):
            if card.id not in at_work:
                move(project, card, Event.CARD_SENT_BACK, reason="its agent was lost")
    return [f"ended what was left of {each.agent} on {each.card}, whose supervisor had died" for each in dead]


def _stale_locks(project: Project) -> list[str]:
    cards = project.journal.find(Card, *LIVE)
    return [*_remove(lock for card in cards for lock in stale_locks(project, card)), *clear_shared_locks(project)]


def _half_made(project: Project) -> list[str]:
    with hold(project.lock("worktrees")):
        settled = reap_half_made(project)
        for doomed in project.worktrees_dir.glob("cards/.*.removed"):
            shutil.rmtree(doomed, ignore_errors=True)
    return [f"{'finished making' if card.state == 'open' else 'took back the half-made'} {card.id}" for card in settled]


def _half_landed(project: Project) -> list[str]:
    if not (lock := try_hold(project.lock("landing"))):
        return []
    with lock:
        messages = repair(project)
        root = project.main_tree
        worktrees = list_worktrees(root)
        listed = {tree.path for tree in worktrees}
        idle_branches = ref_tips(root, "refs/heads/").keys() - {f"refs/heads/{tree.branch}" for tree in worktrees}
        for card in project.journal.find(Card, "done", "dropped"):
            # A branch of another name may be one that the person has since made anew.
            is_idle = card.branch == branch_for(project, card.id) and f"refs/heads/{card.branch}" in idle_branches
            if Path(card.path) not in listed and not is_idle:
                continue
            if card.state == "done" and not tidy(project, card)[1]:
                messages.append(f"tidied the worktree of {card.id}")
            elif not Path(card.path).exists() and _is_kept(root, card):
                with hold(project.lock("worktrees")):
                    remove_worktree(project, card)
                messages.append(f"finished removing the worktree of {card.id}")
    return messages


def _offers(project: Project) -> list[str]:
    return [f"made {card.id}, for a bug that you said yes to" for card in take_up_offers(project)]


def _is_kept(root: Path, card: Card) -> bool:
    tip = resolve(root, f"refs/heads/{card.branch}")
    return bool(card.kept_ref and (not tip or is_ancestor(root, tip, card.kept_ref)))


def _age(file: Path) -> float:
    with contextlib.suppress(FileNotFoundError):
        return time.time() - file.stat().st_mtime
    return 0


def _remove(locks: Iterable[Path]) -> list[str]:
    messages = []
    for lock in locks:
        lock.unlink(missing_ok=True)
        messages.append(f"removed the stale lock {lock}")
    return messages
