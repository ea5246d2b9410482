"""One run's results, from before its command starts until they are read."""

import shutil
from pathlib import Path

from agentdesk.gates.collect.environment import environment
from agentdesk.gates.reports.cases import Case, Unreadable
from agentdesk.gates.reports.read import read_report

_NOTHING = (
    "no test runner that agentdesk knows reported a test. If the command runs tests, have it write a report and "
    "name its kind in `report`. To go by the exit status alone, remove `report`"
)


class Collector:
    def __init__(self, bench: Path, log: Path) -> None:
        self._bench = bench
        self._log = log
        self._results = log.with_name("results")

    def start(self, env: dict[str, str]) -> dict[str, str]:
        """The environment to run the command in."""
        # A run that gave way starts again in the same folder.
        shutil.rmtree(self._results, ignore_errors=True)
        self._results.mkdir()
        return environment(env, self._results)

    def read(self) -> list[Case]:
        if not (paths := sorted(self._results.glob("*.jsonl"))):
            raise Unreadable(_NOTHING)
        return read_report("results", paths)
