"""What a gate's run and an agent's session have in common: a folder, and a supervisor that holds a lock in it."""

import os
from pathlib import Path
from typing import ClassVar

from agentdesk.journal.events import Record, now
from agentdesk.processes.locks import is_held
from agentdesk.text import one_line


def new_job_folder(parent: Path) -> Path:
    return parent / f"{now():%Y%m%d-%H%M%S}-{os.urandom(4).hex()}"


class DetachedJob(Record, frozen=True, kw_only=True):
    """Work that outlives its caller. Its lock is held from before anyone can see it until its supervisor dies."""

    ACTIVE: ClassVar[tuple[str, ...]]
    """The states in which it has a supervisor."""

    folder: str

    @property
    def lock(self) -> Path:
        return Path(self.folder, "lock")

    @property
    def mark(self) -> str:
        """The value in the environment of its processes, by which they are found."""
        return Path(self.folder).name

    @property
    def supervisor_log(self) -> Path:
        return Path(self.folder, "supervisor.log")

    @property
    def is_alive(self) -> bool:
        return self.state in self.ACTIVE and is_held(self.lock)

    def describe_death(self) -> str:
        """The reason to record once its supervisor has died, with the last line that it printed."""
        log = self.supervisor_log
        last_line = log.read_text(errors="replace").strip().rpartition("\n")[2] if log.is_file() else ""
        return f"its supervisor died{f': {one_line(last_line, 500)}' if last_line else ''}"
