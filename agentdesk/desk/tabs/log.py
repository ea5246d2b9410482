"""The Log tab: each gate's log, the card's setup log, and the files that the config names."""

import asyncio
import time
from itertools import islice
from pathlib import Path

from msgspec import Struct
from textual.app import ComposeResult

from agentdesk.desk.jobs import RepeatingJob
from agentdesk.desk.keys import key_for
from agentdesk.desk.model.state import WorktreeEntry
from agentdesk.desk.tabs.tab import Tab
from agentdesk.desk.widgets.log_view import LogView
from agentdesk.gates.run import Run
from agentdesk.status.words import foremost_run

_MOST_FILES_A_GLOB = 200
_SEARCH_SECONDS = 1.0
# A glob such as **/*.log can be slow, and then is tried less often.
_REST_PER_SECOND_SEARCHED = 200
_NO_LOGS = "No log yet. Press {} to run the gates.\nTo follow your own logs too, name them in the config: [logs] files"


class Log(Struct, frozen=True):
    name: str
    """A gate's stays the same from run to run."""
    path: Path
    empty: str
    run: Run | None = None


class LogTab(Tab):
    LABEL = "Log"

    def __init__(self) -> None:
        super().__init__()
        self.view: LogView = LogView()
        self.logs: list[Log] = []
        self._place = 0
        self._entry: WorktreeEntry | None = None
        self._files: list[Path] = []
        self._picked: dict[Path, str] = {}
        # Logs mostly lie in ignored folders, which have no watches.
        self._search = RepeatingJob("find the [logs] files", self._find_files, lambda: self.call_later(self._choose))

    def compose(self) -> ComposeResult:
        yield self.view

    async def on_unmount(self) -> None:
        await asyncio.to_thread(self._search.stop)

    def show(self, entry: WorktreeEntry) -> None:
        before, self._entry = self._entry, entry
        if not before or (before.path, before.log_globs) != (entry.path, entry.log_globs):
            self._files = []
            self._search.wake()
        self._choose()

    def step(self, places: int) -> None:
        if self._entry:
            self._picked[self._entry.path] = self.logs[(self._place + places) % len(self.logs)].name
            self._choose()

    def follow_gates(self, worktree: Path) -> None:
        self._picked.pop(worktree, None)
        self._choose()

    def _take_files(self, worktree: Path, files: list[Path]) -> None:
        if self._entry and worktree == self._entry.path and files != self._files:
            self._files = files
            self._choose()

    def _choose(self) -> None:
        if not (entry := self._entry):
            return
        self.logs = _logs(entry, self._files)
        problem = self._search.problem.message if self._search.problem else None
        if not self.logs:
            self.view.show(None, problem or _NO_LOGS.format(key_for("gate")))
            self.retitle("")
            return
        foremost = foremost_run(entry.row)
        picked = [at for at, log in enumerate(self.logs) if log.name == self._picked.get(entry.path)]
        self._place = next(iter(picked or (at for at, log in enumerate(self.logs) if log.run is foremost)), 0)
        log = self.logs[self._place]
        self.view.show(log.path, log.empty)
        verdict = f" {log.run.verdict.symbol} {log.run.verdict}" if log.run and log.run.verdict else ""
        place = f"log {self._place + 1} of {len(self.logs)}" if len(self.logs) > 1 else None
        self.retitle(" · ".join(filter(None, [problem, log.name + verdict, place])))

    def _find_files(self) -> None:
        if not (entry := self._entry) or not entry.log_globs:
            return
        began = time.thread_time()
        matches = {path for glob in entry.log_globs for path in islice(entry.path.glob(glob), _MOST_FILES_A_GLOB)}
        self.call_later(self._take_files, entry.path, sorted(filter(Path.is_file, matches)))
        self._search.wake(max(_SEARCH_SECONDS, (time.thread_time() - began) * _REST_PER_SECOND_SEARCHED))


def _logs(entry: WorktreeEntry, files: list[Path]) -> list[Log]:
    row = entry.row
    runs = {f"{name} (uncommitted)": run for name, run in row.uncommitted_runs.items()} | row.runs
    logs = [Log(name, Path(run.log), _why_empty(run), run) for name, run in runs.items() if run]
    if entry.setup_log:
        empty = f"The setup has printed nothing. Press {key_for('gate')} to run the gates."
        logs.append(Log("card setup", entry.setup_log, empty))
    return logs + [Log(str(file.relative_to(entry.path)), file, "This file is empty so far.") for file in files]


def _why_empty(run: Run) -> str:
    if run.verdict:
        return f"{run.gate}: {run.reason or run.verdict}. It printed nothing. Press {key_for('rerun')} to run it again."
    return f"{run.gate} has printed nothing yet." if run.state == "running" else f"{run.gate} waits for its turn."
