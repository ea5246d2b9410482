"""Telling the person of a prompt or an alarm: by the terminal, which reaches through ssh, and by their own command."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Callable

from msgspec import Struct

from agentdesk.desk.jobs import RepeatingJob
from agentdesk.desk.settings.schema import Notify
from agentdesk.git.environment import clean_environment
from agentdesk.project import Project
from agentdesk.status.overview import Overview, Problem
from agentdesk.text import one_line

COMMAND_SECONDS = 30
_TOLD, _TOLD_KEPT = "told by command", 1000
_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


class Notification(Struct, frozen=True):
    id: str
    kind: str
    title: str
    message: str


def through_tmux(sequence: str) -> str:
    """Tmux keeps a sequence that it does not know from the terminal around it, unless it is wrapped."""
    # Over ssh from inside tmux, only TERM tells.
    if "TMUX" not in os.environ and not os.environ.get("TERM", "").startswith("tmux"):
        return sequence
    return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"


class Notifier:
    """Works off the interface thread, which stands still while the person is in a shell or an editor."""

    def __init__(
        self, project: Project, wishes: Callable[[], Notify], write: Callable[[str], None], tell: Callable[[], object]
    ) -> None:
        """`write` sends to the terminal. `tell` is called when `problems` change."""
        self._project, self._wishes, self._write, self._tell = project, wishes, write, tell
        self._name = one_line(project.main_tree.name, 40)
        self._known: set[str] | None = None
        self._standing = self._title = ""
        self._titling = threading.Lock()
        self._unsent: deque[Notification] = deque()
        self._failure: Problem | None = None
        self._sending = RepeatingJob("run your notify command", self._send_all, tell)

    @property
    def problems(self) -> list[Problem]:
        return [problem for problem in (self._failure, self._sending.problem) if problem]

    def start(self) -> None:
        self._sending.start()

    def stop(self) -> None:
        self._sending.stop()

    def hear(self, overview: Overview) -> None:
        pending = [
            Notification(alarm.id, "alarm", f"ALARM in {self._name}", alarm.message) for alarm in overview.alarms
        ]
        for prompt in (waiting.prompt for waiting in overview.prompts):
            pending.append(Notification(prompt.id, "prompt", f"{prompt.card or self._name} asks", prompt.message))
        # What was there as the desk opened is in front of the person already.
        if self._known is not None and (fresh := [news for news in pending if news.id not in self._known]):
            self._announce(fresh)
        self._known = {news.id for news in pending}
        states = ["ALARM" if overview.alarms else "", f"{len(overview.prompts)} waiting" if overview.prompts else ""]
        self._standing = " - ".join(filter(None, [*states, self._name, "agentdesk"]))
        self.retitle()

    def retitle(self, *, give_back: bool = False) -> None:
        with self._titling:
            title = self._standing if self._wishes().title and not give_back else ""
            if title != self._title:
                self._write(f"{'' if self._title else _SAVE_TITLE}\x1b]2;{title}\a" if title else _RESTORE_TITLE)
                self._title = title

    def _announce(self, fresh: list[Notification]) -> None:
        wishes = self._wishes()
        if wishes.bell:
            self._write("\a")
        for news in fresh if wishes.desktop != "off" else ():
            title, message = one_line(f"agentdesk: {news.title}").replace(";", ","), one_line(news.message[:1000])
            body = f"9;{title}: {message}" if wishes.desktop == "osc9" else f"777;notify;{title};{message}"
            self._write(through_tmux(f"\x1b]{body}\a"))
        if wishes.command:
            self._unsent += fresh
            self._sending.wake()

    def _send_all(self) -> None:
        while self._unsent and (command := self._wishes().command):
            if self._is_first_to_tell(news := self._unsent.popleft()):
                why = self._run(command, news)
                hint = "Mend [notify] command in your settings."
                self._failure = Problem(f"your notify command {why}", hint) if why else None
                self._tell()

    def _is_first_to_tell(self, news: Notification) -> bool:
        """Two desks may be open, and there is one phone."""
        journal = self._project.journal
        with journal.transaction():
            if news.id in (told := journal.memo(_TOLD, list[str]) or []):
                return False
            journal.remember(_TOLD, [*told, news.id][-_TOLD_KEPT:])
        return True

    def _run(self, command: str, news: Notification) -> str | None:
        """What went wrong, if anything."""
        told = {"KIND": news.kind, "TITLE": news.title, "MESSAGE": news.message, "PROJECT": self._name}
        env = clean_environment() | {f"AGENTDESK_{name}": one_line(text, 1000) for name, text in told.items()}
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                ["/bin/sh", "-c", command],
                cwd=self._project.main_tree,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=output,
                start_new_session=True,
            )
            try:
                status = process.wait(COMMAND_SECONDS)
            except subprocess.TimeoutExpired:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                return f"was ended after {COMMAND_SECONDS} s"
            output.seek(0)
            said = one_line(output.read(1000).decode(errors="replace"))
        return f"exited {status}{f': {said}' if said else ''}" if status else None
