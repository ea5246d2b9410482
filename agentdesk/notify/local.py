"""The channels on this machine: the person's own command, and the desktop's notifications."""

import html
import shlex
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from agentdesk.errors import Blocked
from agentdesk.git.environment import clean_environment
from agentdesk.logs.tail import last_lines
from agentdesk.notify import presence
from agentdesk.notify.errand import Errand
from agentdesk.notify.news import BURST, Notification, Told, is_gathered, name_of
from agentdesk.processes.supervise import Limits, supervise
from agentdesk.project import Project
from agentdesk.text import listed, one_line

COMMAND_SECONDS = 30
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


class CommandChannel:
    """Runs `[notify] command` for each piece of news, at once: a script can gather them, but not split them."""

    def __init__(self, project: Project, command: str) -> None:
        self._project, self._command = project, command
        self._told, self._errand = Told(project, "told by command"), Errand(project.journal, "command")

    def step(self, news: Sequence[Notification]) -> bool:
        if self._errand.is_busy:
            return True
        if fresh := self._told.untold(news):
            self._errand.start(partial(self._tell, fresh[0], news))
        return bool(fresh)

    def _tell(self, news: Notification, live: Sequence[Notification]) -> None:
        facts = {"KIND": news.kind, "TITLE": news.title, "MESSAGE": news.message, "PROJECT": name_of(self._project)}
        env = {f"AGENTDESK_{name}": one_line(text, 1000) for name, text in facts.items()}
        try:
            why = _run(self._project, self._command, env)
        finally:
            self._told.add([news], live)
        if why:
            raise Blocked(f"your notify command {why}", "Mend [notify] command in your settings.")


class DesktopChannel:
    """Shows native notifications, unless an open desk sends them through its terminal."""

    def __init__(self, project: Project, *, is_asked_for: bool) -> None:
        self._project, self._is_asked_for, self._told_at = project, is_asked_for, 0.0
        self._told, self._errand = Told(project, "told on the desktop"), Errand(project.journal, "desktop")

    def step(self, news: Sequence[Notification]) -> bool:
        if self._errand.is_busy:
            return True
        if not (fresh := self._told.untold(news)):
            return False
        if presence.does_desk_notify(self._project):
            self._told.add(fresh, news)
        elif is_gathered([each.at.timestamp() for each in fresh], self._told_at, time.time()):
            self._told.add(fresh, news)
            self._told_at = time.time()
            self._errand.start(partial(self._show, fresh))
        return True

    def _show(self, fresh: Sequence[Notification]) -> None:
        notes = [(each.title, each.message) for each in fresh]
        if len(fresh) >= BURST:
            notes = [(f"{len(fresh)} need you in {name_of(self._project)}", listed([title for title, _ in notes]))]
        for title, message in notes:
            why = _run(self._project, shlex.join(native_command(sys.platform, title, message)), {})
            # Many a machine has a display and no notifications, which is a fault only if they were asked for.
            if why and self._is_asked_for:
                raise Blocked(f"the desktop notification {why}", "On Linux it needs notify-send, from libnotify.")


def native_command(platform: str, title: str, message: str) -> list[str]:
    title, message = one_line(f"agentdesk: {title}"), one_line(message[:1000])
    if platform == "darwin":
        return ["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line)), title, message]
    # notify-send reads backslash escapes in the body, and the desktop then reads markup.
    return ["notify-send", "--app-name=agentdesk", "--", title, html.escape(message, quote=False).replace("\\", "\\\\")]


def _run(project: Project, command: str, env: Mapping[str, str]) -> str | None:
    """Run a shell command, and return what went wrong, if anything."""
    limits = Limits(COMMAND_SECONDS, COMMAND_SECONDS)
    with tempfile.NamedTemporaryFile() as output:
        log = Path(output.name)
        ending = supervise(command, project.main_tree, {**clean_environment(), **env}, log, limits)
        last_line = "".join(f": {one_line(line)}" for line in last_lines(log, 1))
    if ending.how != "exited":
        return f"was ended after {COMMAND_SECONDS} s"
    return f"exited {ending.status}{last_line}" if ending.status else None
