"""Parsing what stable `cargo test` prints. An id holds no build hash and no line number, so it outlives edits."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from agentdesk.gates.reports.cases import Case, CaseOutcome, Counts, Unreadable, counts, failing
from agentdesk.gates.reports.excerpt import Excerpt
from agentdesk.text import count, one_line

_TARGET = re.compile(r" +(?:Running (unittests )?(.+?\.rs) \((.+)\)|Doc-tests (\S+))")
_START = re.compile(r"running (\d{1,9}) tests?")
# Searched for, since what a test's child process prints can land on either side of it.
_TEST = re.compile(r"test (\S.{0,999}?)(?: - should panic| - compile fail| - compile)? +\.\.\.(?: (.*))?$")
_OUTPUT = re.compile(r"---- (.+) stdout ----")
_RESULT = re.compile(r"test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored; (\d{1,9}) measured")
_CARGO_ERROR = re.compile(r"error: (?:could not compile|(?:doc)?test failed)")
_LINE_NUMBER = re.compile(r"(?: -)? \(line \d+\)$")


def parse(lines: Iterable[str]) -> Iterator[Case]:
    faults = []
    target = ""
    target_failed = False
    run: _Run | None = None
    for line in lines:
        heading = _TARGET.fullmatch(line)
        if run and (heading or run.read(line)):
            cases = run.cases()
            yield from cases
            target_failed |= bool(failing(cases))
            faults += run.faults()
            run = None
        if heading:
            target, target_failed = _target(heading), False
        elif run:
            continue
        elif start := _START.fullmatch(line):
            run = _Run(target, int(start[1]))
        # A build, or a test program with a harness of its own, failed without naming a test.
        elif _CARGO_ERROR.match(line) and not target_failed:
            faults.append(f'stops at "{one_line(line)}"')
    if run:
        yield from run.cases()
        faults += run.faults()
    if faults:
        raise Unreadable(faults[0])


def _target(heading: re.Match[str]) -> str:
    unit, source, binary, documented = heading.groups()
    if documented:
        return f"{documented}/doc"
    # Every crate of a workspace has a src/lib.rs. Its binary is "crate-hash".
    return f"{PurePosixPath(binary).name.rpartition('-')[0]}/{source}" if unit else source


class _Run:
    """One test program, from "running 3 tests" to its result line."""

    def __init__(self, target: str, planned: int) -> None:
        self._target = target
        self._planned = planned
        self._outcomes: dict[str, CaseOutcome | None] = {}
        self._output: defaultdict[str, Excerpt] = defaultdict(Excerpt)
        self._section = ""
        self._speaker: str | None = None
        self._listed: list[str] = []
        self._totals: Counts | None = None

    def read(self, line: str) -> bool:
        """Take one line, and say whether it ends the run."""
        if result := _RESULT.match(line):
            passed, failed, ignored, measured = map(int, result.groups())
            # Other totals come from a test that itself runs tests.
            if passed + failed + ignored + measured == self._planned:
                self._end(Counts(passed + measured, failed, ignored))
                return True
        if line in ("failures:", "successes:"):
            self._section, self._speaker, self._listed = line, None, []
        elif self._section:
            self._read_summary(line)
        elif " ..." in line and (test := _TEST.search(line)):
            self._outcomes[test[1]] = _outcome(test[2] or "")
        elif line == "FAILED" and self._outcomes:
            # On one thread, a test's own output comes between its name and its outcome.
            name = next(reversed(self._outcomes))
            self._outcomes[name] = self._outcomes[name] or CaseOutcome.FAILED
        return False

    def cases(self) -> list[Case]:
        prefix = f"{self._target}::" if self._target else ""
        return [
            Case(prefix + _LINE_NUMBER.sub("", name), outcome, str(self._output.get(name, "")))
            for name, outcome in self._outcomes.items()
            if outcome
        ]

    def faults(self) -> list[str]:
        tests = count(self._planned, "test") + (f" of {self._target}" if self._target else "")
        if self._totals is None:
            return [f"has no result for the {tests}"]
        if counts(self.cases()) != self._totals:
            return [f"does not name each of the {tests} (cargo's --quiet hides them)"]
        return []

    def _read_summary(self, line: str) -> None:
        if self._section != "failures:":
            return
        if output := _OUTPUT.fullmatch(line):
            self._speaker = output[1]
        elif self._speaker:
            self._output[self._speaker].add(line + "\n")
        elif line.startswith("    "):
            self._listed.append(line.strip())

    def _end(self, totals: Counts) -> None:
        """End the run. Its closing list of failures settles each outcome that other output had garbled."""
        self._totals = totals
        for name, outcome in self._outcomes.items():
            self._outcomes[name] = outcome or CaseOutcome.PASSED
        for name in self._listed:
            self._outcomes[name] = CaseOutcome.FAILED


def _outcome(word: str) -> CaseOutcome | None:
    if word.startswith("ignored"):
        return CaseOutcome.SKIPPED
    return {"ok": CaseOutcome.PASSED, "FAILED": CaseOutcome.FAILED}.get(word)
