"""An interactive session: the CLI's own interface, in a tmux server that holds nothing else."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import psutil
from msgspec.structs import replace

from agentdesk.agents.adapters.api import Turn, TurnFailed
from agentdesk.agents.adapters.failures import failure_of_exit
from agentdesk.agents.connect import apply, plan_connection
from agentdesk.agents.registry import Agent
from agentdesk.agents.runtime.budget import Budget
from agentdesk.agents.runtime.ending import conclude, must_go_on, withdraw_abandoned
from agentdesk.agents.session import Session, last_worker, refreshed, take_follow_ups, update
from agentdesk.agents.transcript import Transcript
from agentdesk.cards.card import Card, find_card
from agentdesk.errors import Blocked, Refused
from agentdesk.processes.tree import ProcessTree
from agentdesk.project import Project
from agentdesk.text import inert

_POLL_SECONDS = 0.25
_OPENING_SECONDS = 10
_SCREEN_SECONDS = 2
# Linux takes no longer argument than 128 KB.
_MAX_MESSAGE_BYTES = 100_000
_CONFIG = """\
set -g prefix None
set -g mouse on
set -g default-shell /bin/sh
set -s escape-time 10
bind -n C-q detach-client
bind -n F12 detach-client
set -g status-style reverse
set -g status-left-length 100
set -g status-left " #S · ctrl+q goes back, and leaves the agent at work "
set -g status-right ""
set -g window-status-current-format ""
"""


def must_have_tmux(agent: Agent) -> None:
    if not agent.adapter.interactive:
        raise Refused(f"{agent.name} has no interface that agentdesk can open", "Start it without --interactive.")
    if not shutil.which("tmux"):
        hint = "Install it with `brew install tmux` or `apt install tmux`, or start the agent without --interactive."
        raise Blocked("an interactive agent runs in tmux, which is not on PATH", hint)


def attach_command(project: Project, card: Card) -> list[str]:
    """The command that joins the card's agent. Run it with the terminal handed over."""
    session = last_worker(project, card.id)
    deadline = time.monotonic() + _OPENING_SECONDS
    while session and session.interactive and session.is_alive and not session.socket and time.monotonic() < deadline:
        time.sleep(0.02)
        session = refreshed(project, session)
    if not (session and session.socket and session.is_alive):
        hint = f"Stop any that is unattended, then run: agentdesk start {card.id} --interactive"
        raise Refused(f"{card.id} has no interactive agent", hint + (" --resume" if session else ""))
    # Without TMUX, since tmux declines to open inside the person's own.
    return ["env", "-u", "TMUX", "tmux", "-u", "-S", session.socket, "attach-session"]


class TmuxSession:
    """Keeps an interactive agent running. The CLI's hooks keep the session's state and check its claims."""

    def __init__(self, project: Project, session: Session, env: Mapping[str, str]) -> None:
        assert session.card
        self._project, self._session, self._card = project, session, session.card
        self._env = {name: value for name, value in env.items() if name not in ("TMUX", "TMUX_PANE")}
        self._tree = ProcessTree(session.mark, folder=session.folder)
        self._status_file = Path(session.folder, "status")
        self._transcript = Transcript(session.transcript)
        self._socket = ""

    def run(self, agent: Agent, turn: Turn, budget: Budget) -> None:
        # A socket's path may be only about 100 bytes long, so it cannot lie in the session's folder.
        with tempfile.TemporaryDirectory(prefix="agentdesk-", dir="/tmp") as folder:
            self._socket = os.path.join(folder, "tmux")
            try:
                self._keep(self._open(agent, turn), budget)
            finally:
                self._save_screen()
                self._tree.end()
                last_lines = self._transcript.keep_screen()
                update(self._project, self._session, socket=None)
        status = self._status_file.read_text().strip() if self._status_file.exists() else ""
        if status not in ("", "0"):
            raise failure_of_exit(int(status), last_lines)
        if find_card(self._project, self._card).state == "running":
            raise TurnFailed("stopped", "it was closed before it claimed anything")
        conclude(self._project, self._session, "finished")

    def _open(self, agent: Agent, turn: Turn) -> psutil.Process | None:
        assert agent.adapter.interactive
        if agent.adapter.opens_connected:
            changes = plan_connection(Project.open(turn.cwd, self._project.caller), agent.cli)
            # The person must see a change to a file of theirs first.
            if any(change.before for change in changes):
                raise TurnFailed(
                    "unavailable", f"it needs our hooks. In {turn.cwd}, run: agentdesk connect {agent.cli}"
                )
            apply(self._project, changes)
        if len(turn.message.encode()) > _MAX_MESSAGE_BYTES:
            turn = replace(turn, message=f"Your task is in {self._session.prompt_file}. Read it, and do it.")
        config, script = turn.folder / "tmux.conf", turn.folder / "open.sh"
        config.write_text(_CONFIG, encoding="utf-8")
        command = shlex.join(agent.adapter.interactive(turn))
        lines = [
            f"cd {shlex.quote(str(turn.cwd))} && {command}",
            f"echo $? > {shlex.quote(str(self._status_file))}",
            shlex.join(["tmux", "-u", "-S", self._socket, *self._saving_screen]),
        ]
        script.write_text("\n".join(lines) + "\n", encoding="utf-8", errors="surrogateescape")
        # Until a hook says otherwise it may be asking to be trusted, or logged in.
        update(self._project, self._session, state="waiting")
        new = ["new-session", "-d", "-x", "120", "-y", "40", "-s", self._card, "-P", "-F", "#{pid}"]
        done = self._tmux("-f", str(config), *new, "/bin/sh", str(script))
        if done.returncode != 0:
            raise TurnFailed("unavailable", f"tmux failed: {done.stderr.strip()}")
        update(self._project, self._session, socket=self._socket)
        try:
            self._tree.add(int(done.stdout))
            return psutil.Process(int(done.stdout))
        except psutil.NoSuchProcess:
            return None

    def _keep(self, server: psutil.Process | None, budget: Budget) -> None:
        project, saved_at = self._project, time.monotonic()
        while server in self._tree.follow():
            # Now and then, since tmux or this process may be killed without warning.
            if time.monotonic() > saved_at + _SCREEN_SECONDS:
                saved_at = time.monotonic()
                self._save_screen()
            session = refreshed(project, self._session)
            must_go_on(project, session)
            withdraw_abandoned(project)
            is_over = find_card(project, self._card).state == "done"
            if (is_over or session.follow_ups) and session.state == "idle" and not self._tmux("list-clients").stdout:
                if is_over:
                    return
                self._type(take_follow_ups(project, session))
            budget.check(session.usage)
            time.sleep(_POLL_SECONDS)

    @property
    def _saving_screen(self) -> list[str]:
        path = str(self._transcript.screen).replace("#", "##")  # To tmux it is a format.
        return ["capture-pane", "-J", "-b", "screen", ";", "save-buffer", "-b", "screen", path]

    def _save_screen(self) -> None:
        self._tmux(*self._saving_screen)

    def _type(self, message: str) -> None:
        """Type a message into an idle agent that nobody is looking at. Anywhere else, Enter might approve something."""
        self._tmux("load-buffer", "-", ";", "paste-buffer", "-d", "-p", stdin=inert(message))
        # An Enter that comes with a paste is taken for part of it.
        time.sleep(_POLL_SECONDS)
        if refreshed(self._project, self._session).state == "idle":
            self._tmux("send-keys", "Enter")

    def _tmux(self, *args: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = ["tmux", "-u", "-S", self._socket, *args]
        return subprocess.run(command, env=self._env, input=stdin, capture_output=True, encoding="utf-8")
