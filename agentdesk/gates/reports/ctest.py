"""Parsing what `ctest` prints. A test that could not be started has failed, as it has for CTest."""

import re
from collections.abc import Iterable, Iterator

from agentdesk.gates.reports.cases import Case, CaseOutcome, Unreadable
from agentdesk.gates.reports.excerpt import Excerpt
from agentdesk.logs.failure import PASSING_CHECK
from agentdesk.text import count

_BEGINNING = "Test project "
# A repeated test has no place in the count.
_TEST = re.compile(r" *(?:\d+/(\d{1,9}) +)?Test +#(\d+): (.{1,999}?) \.*(?:   (Passed)|\*\*\*(.*?))(?: +[\d.]+ sec)?")
_START = re.compile(r" +Start +\d+: ")
_END = re.compile(r"\d+% tests passed\b|No tests were found")
_SKIPPED = ("Skipped", "Not Run (Disabled)")


def parse(lines: Iterable[str]) -> Iterator[Case]:
    faults = []
    run: _Run | None = None
    depth = 0
    for line in lines:
        if line.startswith(_BEGINNING):
            depth += 1
            run = run or _Run()
        elif run and _END.match(line):
            depth -= 1
            if not depth:
                yield from run.cases()
                faults += run.faults()
                run = None
        # Deeper than that is a CTest which a failed test ran.
        elif run:
            run.read(line, is_own=depth == 1)
    if run:
        yield from run.cases()
        faults.append("ends before CTest's summary")
    if faults:
        raise Unreadable(faults[0])


class _Run:
    def __init__(self) -> None:
        self._planned = 0
        self._tests: dict[str, tuple[str, CaseOutcome, Excerpt]] = {}  # By number, so that a repeat has the last word.
        self._output: Excerpt | None = None

    def read(self, line: str, *, is_own: bool) -> None:
        if is_own and (test := _TEST.fullmatch(line)):
            planned, number, name, passed, status = test.groups("")
            outcome = (
                CaseOutcome.PASSED
                if passed
                else CaseOutcome.SKIPPED
                if status.startswith(_SKIPPED)
                else CaseOutcome.FAILED
            )
            self._planned = int(planned or self._planned)
            self._output = Excerpt(f"{status}\n") if outcome is CaseOutcome.FAILED else None
            self._tests[number] = name, outcome, self._output or Excerpt()
        elif is_own and _START.match(line):
            self._output = None
        elif self._output and not PASSING_CHECK.match(line):
            self._output.add(f"{line}\n")

    def cases(self) -> list[Case]:
        return [Case(name, outcome, str(output)) for name, outcome, output in self._tests.values()]

    def faults(self) -> list[str]:
        ran = len(self._tests)
        return [f"shows that CTest ran {ran} of {count(self._planned, 'test')}"] if ran < self._planned else []
