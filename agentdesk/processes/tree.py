"""The processes that one command started, wherever they went.

They are known by descent, by session and by a random mark in their environment, never by name. psutil
checks each one's start time before it signals, so a reused id is safe.
"""

import contextlib
import os
import time
from collections import defaultdict
from pathlib import Path

import psutil

from agentdesk import system
from agentdesk.processes import MARK

_GRACE_SECONDS = 2
_UNREADABLE = system.process_errors()


class ProcessTree:
    def __init__(self, mark: str, variable: str = MARK, *, folder: str | Path | None = None) -> None:
        """With the job's `folder` the members are written down, for whoever ends them if we are killed.

        The mark alone would not do, since an environment may be hidden or cleared.
        """
        self._list = Path(folder, "processes") if folder else None
        self.mark, self._variable = mark, variable
        self._known: set[psutil.Process] = set()
        self._sessions: set[int] = set()
        self._adopts = False

    def add(self, pid: int) -> None:
        """Follow a child of ours. If it leads a session, that session's orphans are members too."""
        self._known.add(process := psutil.Process(pid))
        self._sessions = {pid}
        self._write_down({process})

    def adopt_orphans(self) -> None:
        """Have Linux make us the parent of orphans, so that even a daemon that cleared its environment is found.

        From here on every child of this process belongs to the tree, so only a supervisor may call it.
        """
        self._adopts = system.adopt_orphans(True)

    def stop_adopting(self) -> None:
        if self._adopts:
            self._adopts = system.adopt_orphans(False)

    def follow(self) -> set[psutil.Process]:
        """The living members. Each call remembers them, as a child cannot be traced once its parent exits."""
        children = defaultdict(list)
        for process in psutil.process_iter():
            with contextlib.suppress(*_UNREADABLE):
                children[process.ppid()].append(process)
        waiting = [*self._known, *(children[os.getpid()] if self._adopts else [])]
        before, self._known = self._known, set()
        while waiting:
            process = waiting.pop()
            if process not in self._known and _is_alive(process):
                self._known.add(process)
                waiting += children[process.pid]
        self._write_down(self._known - before)
        return self._known

    def cpu_seconds(self) -> float:
        total = 0.0
        for process in self.follow():
            with contextlib.suppress(*_UNREADABLE):
                total += sum(process.cpu_times()[:4])
        return total

    def keep_up(self, *, but: int) -> None:
        """Note the present members, so that they are still known once their parents exit. Call it often.

        Listing every process is dear, and needless where orphans are handed to us.
        """
        if not self._adopts:
            self.follow()
            return
        # Collect those that have exited, as init would. A test may be waiting for one to vanish.
        with contextlib.suppress(ChildProcessError):
            while (exited := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) and exited.si_pid != but:
                os.waitpid(exited.si_pid, 0)

    def end(self) -> None:
        """End every member, by asking and then insisting. They may still be forking meanwhile."""
        ours = {psutil.Process(), *psutil.Process().parents()}
        asked: set[psutil.Process] = set()
        started = time.monotonic()
        self._recall()
        while time.monotonic() - started < 3 * _GRACE_SECONDS:
            self._known |= self._strays() - ours
            if not (members := self.follow() - ours):
                return
            for process in members:
                with contextlib.suppress(*_UNREADABLE):
                    if time.monotonic() - started > _GRACE_SECONDS:
                        process.kill()
                    elif process not in asked:
                        process.terminate()
                        process.resume()  # A stopped process would not hear it.
            asked |= members
            time.sleep(0.02)

    def _write_down(self, members: set[psutil.Process]) -> None:
        if self._list and members:
            with contextlib.suppress(*_UNREADABLE), self._list.open("a") as file:
                file.writelines(f"{self.mark} {each.pid} {each.create_time()}\n" for each in members)

    def _recall(self) -> None:
        """Take in the members that were written down and still live, and so their sessions."""
        lines = []
        with contextlib.suppress(OSError):
            lines = self._list.read_text(errors="replace").splitlines() if self._list else []
        for line in lines:
            with contextlib.suppress(ValueError, *_UNREADABLE):
                mark, pid, created_at = line.split()
                if mark == self.mark and (process := psutil.Process(int(pid))).create_time() == float(created_at):
                    self._known.add(process)
                    self._sessions |= {os.getsid(process.pid)} - {os.getsid(0)}

    def _strays(self) -> set[psutil.Process]:
        found = set()
        for process in psutil.process_iter():
            with contextlib.suppress(*_UNREADABLE):
                if os.getsid(process.pid) in self._sessions or process.environ().get(self._variable) == self.mark:
                    found.add(process)
        return found


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except _UNREADABLE:
        return False
