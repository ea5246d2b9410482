"""Collecting one run's results, from before its command starts until they are read."""

import shutil
from pathlib import Path

from msgspec.structs import replace

from agentdesk.gates.collect.builds import BuildReports
from agentdesk.gates.collect.environment import environment, listening_variables
from agentdesk.gates.collect.printed import holds_tap, numbered_tap, printed_formats
from agentdesk.gates.collect.python import SPARE_REPORT
from agentdesk.gates.collect.steps import ran_everything
from agentdesk.gates.collect.tracing import Tracing, request_tracing, results_folder
from agentdesk.gates.reports.cases import Case, Incomplete, Unreadable, failing
from agentdesk.gates.reports.read import FORMATS, Format, Source, read_sources
from agentdesk.gates.reports.results import runner_of
from agentdesk.git.run import fields, git
from agentdesk.logs.tail import last_lines

_NO_TESTS = "no test was reported"
_WHAT_TO_DO = (
    ". If a script sets PYTHONPATH, NODE_OPTIONS or PATH, have it add to them. For a runner that agentdesk does not "
    "know, name the report that it writes in `report`, or remove `report` to go by the exit status alone"
)


def reporter_sources(results: Path) -> list[Source]:
    """What our reporters inside the runners have written, oldest first."""
    written = sorted(results.glob("*.jsonl"), key=lambda path: path.stat().st_mtime_ns)
    return [Source("its report", path, FORMATS["results"]) for path in written]


def runners_heard(results: Path) -> set[str]:
    return {runner_of(source.path) for source in reporter_sources(results)}


def listen(command: str, env: dict[str, str], results: Path) -> dict[str, str]:
    """Have the runner that a command names tell of each test as it ends, beside the report that it writes at last."""
    if not (variables := listening_variables(command, env | {"AGENTDESK_RESULTS": str(results)})):
        return env
    shutil.rmtree(results, ignore_errors=True)
    results.mkdir()
    return env | variables


class Collector:
    def __init__(self, command: str, bench: Path, log: Path) -> None:
        self._command = command
        self._bench = bench
        self._log = log
        self._results = results_folder(log.parent)
        tracked = fields(git(bench, "ls-files", "-z"))
        self._file_names = {file.rpartition("/")[2] for file in tracked}
        self._builds = BuildReports(bench, tracked)

    def start(self, env: dict[str, str], tracing: Tracing | None = None) -> dict[str, str]:
        """Prepare to collect, and return the environment to run the command in."""
        # A run that gave way starts again in the same folder.
        shutil.rmtree(self._results, ignore_errors=True)
        self._results.mkdir()
        self._builds.clear()
        env = env | (request_tracing(tracing, self._bench, self._results) if tracing else {})
        return environment(env, self._results)

    def read(self, *, succeeded: bool) -> list[Case]:
        if not (cases := self.read_so_far()):
            raise Unreadable(_NO_TESTS + (_WHAT_TO_DO if succeeded else ""))
        if isinstance(cases, Incomplete) or (succeeded and not failing(cases)):
            return cases
        if ran_everything(self._command, self._bench, last_lines(self._log, 200)):
            return cases
        return Incomplete(cases, "a red step may have kept later ones from running")

    def read_so_far(self) -> list[Case]:
        cases = read_sources(self._sources())
        if not cases and holds_tap(self._log):
            cases = read_sources([Source("its log", self._log, Format(numbered_tap))])
        # A test's parameter may be a path, and the next run may be on another bench. Pytest escapes its accents.
        for root in (f"{self._bench}/", f"{self._bench}/".encode("unicode_escape").decode()):
            cases[:] = [replace(case, id=case.id.replace(root, "")) if root in case.id else case for case in cases]
        return cases

    def _sources(self) -> list[Source]:
        printed = printed_formats(self._log, self._file_names)
        return [
            *reporter_sources(self._results),
            *(Source("its report", path, FORMATS["junit"]) for path in self._results.glob(SPARE_REPORT)),
            *(Source(path.name, path, FORMATS[kind]) for kind, path in self._builds.written()),
            *(Source("its log", self._log, FORMATS[kind]) for kind in printed),
        ]
