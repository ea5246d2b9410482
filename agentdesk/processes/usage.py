"""Which processes are working in which folder, and what they cost."""

import contextlib
import os
import time
from collections.abc import Collection
from pathlib import Path

import psutil
from msgspec import Struct

from agentdesk import system
from agentdesk.caller import agent_program


class ProcessUsage(Struct, frozen=True):
    pid: int
    name: str
    agent: str | None
    cpu_percent: float
    memory_bytes: int


class Meter:
    """Reads what processes use. CPU is the share since the last reading, or since the process began."""

    def __init__(self) -> None:
        self._last: dict[psutil.Process, tuple[float, float]] = {}

    def read(self, folders: Collection[Path]) -> dict[Path, list[ProcessUsage]]:
        by_name = {str(folder): folder for folder in folders}
        found: dict[Path, list[ProcessUsage]] = {}
        readings = {}
        for pid in psutil.pids():
            with contextlib.suppress(*system.process_errors()):
                if not (folder := _innermost(system.working_folder(pid), by_name)):
                    continue
                process = psutil.Process(pid)
                if os.getpid() in (pid, process.ppid()):
                    continue
                readings[process] = now, cpu = time.time(), sum(process.cpu_times()[:2])
                then, cpu_then = self._last.get(process, (process.create_time(), 0.0))
                percent = round(100 * (cpu - cpu_then) / max(now - then, 1), 1)
                agent = agent_program(process.cmdline())
                usage = ProcessUsage(process.pid, process.name(), agent, percent, process.memory_info().rss)
                found.setdefault(folder, []).append(usage)
        self._last = readings
        return found


def _innermost(cwd: str, folders: dict[str, Path]) -> Path | None:
    while cwd and cwd not in folders:
        cwd = cwd.rpartition("/")[0]
    return folders.get(cwd)
