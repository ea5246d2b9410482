"""Catching up with all that happened while nobody was looking. Every command does this first."""

import contextlib
import time
from pathlib import Path

import msgspec

from agentdesk import system
from agentdesk.fastpath import hook_notes, hook_pause
from agentdesk.gates.request import reap_dead_runs
from agentdesk.guard.head import record as head
from agentdesk.guard.head.movers import Note
from agentdesk.guard.install.hooks import Hooks
from agentdesk.guard.push import bypass
from agentdesk.guard.push.plan import remember_plan
from agentdesk.guard.push.withdrawn import last_seen, look_at_remote
from agentdesk.guard.renames import follow_renames
from agentdesk.journal.events import Event
from agentdesk.processes.locks import hold
from agentdesk.project import Project

_TRIES = 4
_PUSH_SECONDS = 3600
_PAUSE_SECONDS = 0.02


def catch_up(project: Project) -> bool:
    """Journal what happened since the last look, and raise its alarms.

    False if git was in the middle of a movement, which is then left for the next look.
    """
    if not project.setup:
        return True
    Hooks(project).upgrade()
    reap_dead_runs(project)
    if (pid := hook_pause.made_way_for(str(project.folder))) is not None and not _is_git(pid):
        hook_pause.come_back(str(project.folder))
    with hold(project.lock("lookout")):
        remember_plan(project)
        follow_renames(project)
        for _ in range(_TRIES):
            if _look(project):
                return True
            time.sleep(_PAUSE_SECONDS)
    return False


def forget_last_look(project: Project) -> None:
    """Forget where the guard last looked, so that what happened with no hooks installed raises no alarm."""
    for name in (head.OBSERVED, bypass.OBSERVED):
        project.journal.observe(name, None)


def _look(project: Project) -> bool:
    # Before the notes are read: a hook writes its note before git logs the push.
    pushes = bypass.read_pushes(project)
    if (held := pushes.now.tips.get(project.remote_trunk_ref)) and held != last_seen(project).tip:
        look_at_remote(project, held)
    notes = _notes(project)
    bypass.look_at_pushes(project, pushes, list(notes.values()))
    for path, note in notes.items():
        if note.kind == "refusal":
            project.journal.note(Event.AGENT_REFUSED, actor=note.actor, card=note.card, command=note.command)
        # An idle note stays for as long as its push may take.
        if note.kind in ("push", "refusal") or (note.kind == "idle" and time.time() - note.time > _PUSH_SECONDS):
            Path(path).unlink()
    moves = {path: note for path, note in notes.items() if note.kind in ("switch", "update")}
    waiting = head.look_at_head(project, list(moves.values()), lambda: not _notes(project).keys() <= notes.keys())
    if waiting is None:
        return False
    for path, note in moves.items():
        if note not in waiting:
            Path(path).unlink()
    return True


def _notes(project: Project) -> dict[str, Note]:
    collected = hook_notes.collect(str(project.folder))
    return {path: msgspec.convert(note, Note, strict=False) for path, note in collected.items()}


def _is_git(pid: int) -> bool:
    import psutil  # slow to import, and seldom needed

    with contextlib.suppress(*system.process_errors()):
        process = psutil.Process(pid)
        return process.name() == "git" and process.status() != psutil.STATUS_ZOMBIE
    return False
