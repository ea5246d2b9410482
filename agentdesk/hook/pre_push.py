"""The pre-push hook's full judgement, and its output."""

import time
from pathlib import Path

from agentdesk.caller import AGENT
from agentdesk.failure import as_desk_error
from agentdesk.fastpath import HookArgs, hook_notes
from agentdesk.fastpath.idle_push import PUSH_SETTINGS, idle_revisions
from agentdesk.fastpath.ref_updates import parse_updates, without_login
from agentdesk.gates.progress.ticker import Ticker
from agentdesk.git.run import try_git
from agentdesk.guard.alarm import open_alarms, raise_alarm
from agentdesk.guard.catch_up import catch_up
from agentdesk.guard.install.hooks import Hooks
from agentdesk.guard.push.bypass import allow
from agentdesk.guard.push.judge import judge_push
from agentdesk.journal.events import Event
from agentdesk.project import Moved, Project
from agentdesk.text import say

# Servers and proxies drop a connection that sits idle, some of them soon.
_SLOW_SECONDS = 3


def judge(call: HookArgs, stdin: str) -> bool:
    """Whether the push may go."""
    try:
        return _judge(call, stdin)
    except (Exception, KeyboardInterrupt) as cause:
        error = as_desk_error(cause)
        say(f"agentdesk: push BLOCKED: {error.message}", f"  {error.hint}")
        return False


def _judge(call: HookArgs, stdin: str) -> bool:
    started = time.monotonic()
    remote, updates = without_login(call.args[0]), parse_updates(stdin)
    project = _open_project()
    project.must_be_set_up()
    catch_up(project)
    if problem := Hooks(project).problem():
        say(f"agentdesk: warning: {problem.message}. {problem.hint}")
    with Ticker(at_once=True) as ticker:
        ruling = judge_push(project, remote, updates, ticker)
    say(*(f"agentdesk: {remark}" for remark in ruling.remarks))
    for objection in ruling.objections:
        first, *rest = objection.lines
        say(f"agentdesk: push refused: {first}", *(f"  {line}" for line in rest), f"  {objection.hint}")
    if ruling.objections:
        project.journal.note(
            Event.PUSH_REFUSED,
            actor=project.caller.actor,
            card=project.caller.card,
            remote=remote,
            refs=[update.ref for update in updates],
            verdict=ruling.verdict,
            reasons=[objection.lines[0] for objection in ruling.objections],
        )
        return False

    if idle := idle_revisions(len(updates), remote, try_git(Path.cwd(), *PUSH_SETTINGS) or ""):
        hook_notes.leave(call.folder, "idle", project.caller, new=try_git(Path.cwd(), *idle))
    for update in updates:
        allow(project, update.new or "deletion", update.ref, remote, project.caller.actor)
    if any(update.ref == project.trunk_ref for update in updates):
        _sound_if_agent(project, remote)
    if fresh := {result.run.gate for result in ruling.results if not result.cached}:
        say(f"agentdesk: {', '.join(f'{gate}: PASS' for gate in sorted(fresh))}")
        if time.monotonic() - started > _SLOW_SECONDS:
            say("agentdesk: the verdict is kept. If the connection has timed out, push again: it will be instant.")
    return True


def _open_project() -> Project:
    try:
        return Project.open(Path.cwd())
    except Moved:
        from agentdesk.recovery.recover import recover

        project, account = recover(Path.cwd(), sweeps=False)
        say(*(f"agentdesk: {line}" for line in account.lines))
        return project


def _sound_if_agent(project: Project, remote: str) -> None:
    """Raise an alarm for an agent's push of the trunk, where `agents_on_main` has let it through."""
    if project.caller.actor != AGENT or project.config.guard.agents_on_main != "alarm":
        return
    # One alarm of a kind stays open at a time.
    if all(alarm.kind != "agent_on_main" for alarm in open_alarms(project.journal)):
        raise_alarm(project.journal, "agent_on_main", f"An agent pushed {project.trunk} to {remote}.")
