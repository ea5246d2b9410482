"""The desk's part in telling the person: the terminal, which reaches through ssh, and signs that they are here."""

import os
import threading
import time
from collections.abc import Callable
from typing import BinaryIO

from agentdesk.config.settings import Notify
from agentdesk.desk.jobs import RepeatingJob
from agentdesk.desk.model.needs import describe_tally
from agentdesk.notify import presence
from agentdesk.notify.news import Notification, name_of, read_news
from agentdesk.project import Project
from agentdesk.prompts import Listening
from agentdesk.text import one_line

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_SEQUENCES = ("osc9", "osc777")


def through_tmux(sequence: str) -> str:
    """Wrap a sequence for tmux, which would otherwise keep it from the terminal around it."""
    # Over ssh from inside tmux, only TERM tells.
    if "TMUX" not in os.environ and not os.environ.get("TERM", "").startswith("tmux"):
        return sequence
    return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"


def _is_shown_by_terminal(desktop: str) -> bool:
    """Whether the terminal may show the notification. These are known not to, so the announcer sends a native one."""
    is_deaf = os.environ.get("TERM_PROGRAM") in ("Apple_Terminal", "vscode") or "VTE_VERSION" in os.environ
    return desktop == "osc777" or (desktop == "osc9" and not is_deaf)


class Notifier:
    """Tells the terminal of news. It works off the interface thread, which stands still during a shell or an editor."""

    def __init__(
        self,
        project: Project,
        settings: Callable[[], Notify],
        write: Callable[[str], None],
        on_problem: Callable[[], object],
    ) -> None:
        """`write` sends to the terminal. `on_problem` is called when `job.problem` changes."""
        self.job = RepeatingJob("tell you of what is new", self._keep_up, on_problem, every=3)
        self._project, self._settings, self._write = project, settings, write
        self._known: set[str] | None = None
        self._seq, self._news = -1, list[Notification]()
        self._summary = self._title = ""
        self._titling = threading.Lock()
        self._listening, self._touched_at = Listening(), time.time()
        self._open: BinaryIO | None = None
        self._notifying: BinaryIO | None = None

    def start(self) -> None:
        self.job.wake()

    def stop(self) -> None:
        self.job.stop()
        for lock in filter(None, [self._open, self._notifying]):
            lock.close()

    def touch(self) -> None:
        """Note a key or a click."""
        self._touched_at = time.time()

    def update(self, *, is_alarmed: bool, needing_me: int) -> None:
        self.job.wake()
        states = ["ALARM" if is_alarmed else "", describe_tally(needing_me) if needing_me else ""]
        self._summary = " - ".join(filter(None, [*states, name_of(self._project), "agentdesk"]))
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
        for news in fresh if settings.desktop in _SEQUENCES else ():
            title, message = one_line(f"agentdesk: {news.title}").replace(";", ","), one_line(news.message[:1000])
            body = f"9;{title}: {message}" if settings.desktop == "osc9" else f"777;notify;{title};{message}"
            self._write(through_tmux(f"\x1b]{body}\a"))

    def _keep_up(self) -> None:
        if (seq := self._project.journal.last_seq()) != self._seq:
            self._seq, self._news = seq, read_news(self._project)
        news = [each for each in self._news if each.is_due]
        # What was there as the desk opened is in front of the person already.
        if self._known is not None and (fresh := [each for each in news if each.id not in self._known]):
            self._announce(fresh)
        self._known = {*(self._known or ()), *(each.id for each in news)}
        self._be_present()

    def _be_present(self) -> None:
        self._open = self._open or presence.open_desk(self._project)
        presence.note_key(self._project, self._touched_at)
        if _is_shown_by_terminal(self._settings().desktop):
            self._notifying = self._notifying or presence.take_over_the_desktop(self._project)
        elif self._notifying:
            self._notifying.close()
            self._notifying = None
        self._listening.keep_up(self._project)
