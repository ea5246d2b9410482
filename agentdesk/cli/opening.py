"""Opening the project, which every command does first."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from agentdesk.agents.session import ACTIVE, Session
from agentdesk.errors import Blocked
from agentdesk.guard.catch_up import catch_up
from agentdesk.guard.install.hooks import Hooks
from agentdesk.journal.store import Damaged, is_damage
from agentdesk.landing.undo.notice import notice_plain_git
from agentdesk.project import Moved, Project
from agentdesk.prompts import Prompt
from agentdesk.recovery.strategies import is_forgotten
from agentdesk.text import say


def here() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise Blocked("the current folder no longer exists", "Go to one of the repository's worktrees.") from None


def open_project(*, check_hooks: bool = True, meanwhile: Callable[[Project], None] | None = None) -> Project:
    """`meanwhile` may start reading what the guard has no bearing on."""
    try:
        project = Project.open(here())
        if meanwhile:
            meanwhile(project)
        _caught_up(project)
    except (Damaged, Moved, sqlite3.Error) as error:
        if not is_damage(error) and not isinstance(error, Moved):
            raise
        # The command has done nothing yet, so it can simply begin on the mended journal.
        project = _caught_up(open_recovered(sweeps=is_damage(error)))
    if check_hooks and project.setup and (problem := Hooks(project).problem()):
        say(f"agentdesk: warning: {problem.message}. {problem.hint}")
    return project


def open_recovered(*, sweeps: bool) -> Project:
    from agentdesk.recovery.recover import recover

    project, account = recover(here(), sweeps=sweeps)
    say(*(f"agentdesk: {line}" for line in account.lines))
    return project


def _caught_up(project: Project) -> Project:
    if is_forgotten(project.journal):
        raise Damaged("it is empty")
    catch_up(project)
    sessions, prompts = project.journal.find(Session, *ACTIVE), project.journal.find(Prompt, "pending")
    if sessions or prompts:
        from agentdesk.agents.runtime.ending import reap_dead_sessions

        reap_dead_sessions(project)
    say(*(f"agentdesk: {line}" for line in notice_plain_git(project)))
    return project
