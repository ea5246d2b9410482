"""Notifications of a prompt or an alarm: by the terminal, which reaches through ssh, and by the person's command."""

import os
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from agentdesk.config.settings import Notify
from agentdesk.desk.jobs import RepeatingJob
from agentdesk.desk.model.needs import describe_tally
from agentdesk.git.environment import clean_environment
from agentdesk.logs.tail import last_lines
from agentdesk.processes.supervise import Limits, supervise
from agentdesk.project import Project
from agentdesk.status.overview import Overview, Problem
from agentdesk.text import one_line

COMMAND_SECONDS = 30
_SENT, _SENT_KEPT = "told by command", 1000
_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


class Notification(Struct, frozen=True):
    id: str
    kind: str
    title: str
    message: str


def through_tmux(sequence: str) -> str:
    """Wrap a sequence for tmux, which would otherwise keep it from the terminal around it."""
    # Over ssh from inside tmux, only TERM tells.
    if "TMUX" not in os.environ and not os.environ.get("TERM", "").startswith("tmux"):
        return sequence
    return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"


class Notifier:
    """Sends notifications. It works off the interface thread, which stands still during a shell or an editor."""

    def __init__(
        self,
        project: Project,
        settings: Callable[[], Notify],
        write: Callable[[str], None],
        on_problem: Callable[[], object],
    ) -> None:
        """`write` sends to the terminal. `on_problem` is called when `problems` change."""
        self._project, self._settings, self._write, self._on_problem = project, settings, write, on_problem
        self._name = one_line(project.main_tree.name, 40)
        self._known: set[str] | None = None
        self._summary = self._title = ""
        self._titling = threading.Lock()
        self._unsent: deque[Notification] = deque()
        self._failure: Problem | None = None
        self._sending = RepeatingJob("run your notify command", self._send_all, on_problem)

    @property
    def problems(self) -> list[Problem]:
        return [problem for problem in (self._failure, self._sending.problem) if problem]

    def stop(self) -> None:
        self._sending.stop()

    def update(self, overview: Overview, needing_me: int) -> None:
        pending = [
            Notification(alarm.id, "alarm", f"ALARM in {self._name}", alarm.message) for alarm in overview.loud_alarms
        ]
        for prompt in (waiting.prompt for waiting in overview.prompts):
            pending.append(Notification(prompt.id, "prompt", f"{prompt.card or self._name} asks", prompt.message))
        # What was there as the desk opened is in front of the person already.
        if self._known is not None and (fresh := [news for news in pending if news.id not in self._known]):
            self._announce(fresh)
        self._known = {news.id for news in pending}
        states = ["ALARM" if overview.loud_alarms else "", describe_tally(needing_me) if needing_me else ""]
        self._summary = " - ".join(filter(None, [*states, self._name, "agentdesk"]))
        self.retitle()

    def retitle(self, *, give_back: bool = False) -> None:
        with self._titling:
            title = self._summary if self._settings().title and not give_back else ""
            if title != self._title:
                self._write(f"{'' if self._title else _SAVE_TITLE}\x1b]2;{title}\a" if title else _RESTORE_TITLE)
                self._title = title

    def _announce(self, fresh: list[Notification]) -> None:
        settings = self._settings()
        if settings.bell:
            self._write("\a")
        for news in fresh if settings.desktop != "off" else ():
            title, message = one_line(f"agentdesk: {news.title}").replace(";", ","), one_line(news.message[:1000])
            body = f"9;{title}: {message}" if settings.desktop == "osc9" else f"777;notify;{title};{message}"
            self._write(through_tmux(f"\x1b]{body}\a"))
        if settings.command:
            self._unsent += fresh
            self._sending.wake()

    def _send_all(self) -> None:
        while self._unsent and (command := self._settings().command):
            if self._is_first_to_send(news := self._unsent.popleft()):
                why = self._run(command, news)
                hint = "Mend [notify] command in your settings."
                self._failure = Problem(f"your notify command {why}", hint) if why else None
                self._on_problem()

    def _is_first_to_send(self, news: Notification) -> bool:
        """Take on the sending of a notification. Two desks may be open, and there is one phone."""
        journal = self._project.journal
        with journal.transaction():
            if news.id in (sent := journal.memo(_SENT, list[str]) or []):
                return False
            journal.remember(_SENT, [*sent, news.id][-_SENT_KEPT:])
        return True

    def _run(self, command: str, news: Notification) -> str | None:
        """Run the command, and return what went wrong, if anything."""
        facts = {"KIND": news.kind, "TITLE": news.title, "MESSAGE": news.message, "PROJECT": self._name}
        env = clean_environment() | {f"AGENTDESK_{name}": one_line(text, 1000) for name, text in facts.items()}
        with tempfile.NamedTemporaryFile() as output:
            log = Path(output.name)
            ending = supervise(command, self._project.main_tree, env, log, Limits(COMMAND_SECONDS, COMMAND_SECONDS))
            last_line = "".join(f": {one_line(line)}" for line in last_lines(log, 1))
        if ending.how != "exited":
            return f"was ended after {COMMAND_SECONDS} s"
        return f"exited {ending.status}{last_line}" if ending.status else None
