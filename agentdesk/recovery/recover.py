"""`recover`: the first strategy that yields a sound journal, then the cards and their places, then the sweep."""

import sqlite3
from pathlib import Path

from msgspec.structs import asdict, replace

from agentdesk.caller import Caller, identify
from agentdesk.git.repository import find_common_dir
from agentdesk.journal import layout
from agentdesk.journal.events import Event
from agentdesk.journal.store import Damaged, is_damage
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from agentdesk.recovery.cleanup import sweep
from agentdesk.recovery.rebuild import from_git, rebuild_forgotten_cards
from agentdesk.recovery.relocate import relocate
from agentdesk.recovery.strategies import Account, Strategy, by_replay, from_checkpoint

CHAIN: tuple[Strategy, ...] = (from_checkpoint, by_replay, from_git)


def recover(cwd: Path, caller: Caller | None = None, *, sweeps: bool = True) -> tuple[Project, Account]:
    """Mend the journal and clear up.

    It is safe at any time, beside any other command. The project that it returns has a connection to the sound journal.
    """
    folder = find_common_dir(cwd) / layout.FOLDER
    account = _mend(folder) if folder.exists() else Account("checkpoint")
    project = Project.find(cwd, caller or identify())
    done = [*account.done, *rebuild_forgotten_cards(project), *relocate(project)]
    project = project.fresh()
    account = replace(account, done=(*done, *(sweep(project) if sweeps and project.setup else ())))
    if account.lines:
        project.journal.note(Event.JOURNAL_RECOVERED, actor=project.caller.actor, **asdict(account))
    return project, account


def _mend(folder: Path) -> Account:
    # Whoever comes second finds the journal sound, and stops at the first strategy.
    with hold(folder / "locks/recovery"):
        for strategy in CHAIN:
            try:
                if account := strategy(folder):
                    return account
            except (Damaged, sqlite3.Error, ValueError) as error:
                # A full disk or a busy journal is no reason to set anything aside.
                if isinstance(error, sqlite3.Error) and not is_damage(error):
                    raise
    raise Damaged("no strategy could mend it", f"Move {folder / layout.DATABASE}* away, then run: agentdesk recover")
