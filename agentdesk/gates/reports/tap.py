"""The Test Anything Protocol, versions 12 to 14.

A test that has subtests is their class, not a case, unless it fails while none of them does.
"""

import re
from collections.abc import Iterable, Iterator

from agentdesk.gates.reports.cases import Case, CaseOutcome, Unreadable, failing
from agentdesk.gates.reports.excerpt import Excerpt
from agentdesk.text import count, one_line

_LINE = re.compile(
    r"""(?P<indent>(?:\ {4}){0,50})(?:
        (?P<status>ok|not\ ok)(?:\ +(?P<number>\d{1,9}))?(?:\ +-)?(?:\ (?P<description>.*))?
      | 1\.\.(?P<plan>\d{1,9})(?:\s*\#.*)?
      | \#\ Subtest:\ (?P<subtest>.*)
      | (?P<bail>(?i:Bail\ out!).*)
      | (?P<version>TAP\ version\ \d+)
    )""",
    re.VERBOSE,
)
_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(?:skip(?:ped)?|todo)\b", re.IGNORECASE)
_TIMING = re.compile(r" # time=\S+$")


def parse(lines: Iterable[str]) -> Iterator[Case]:
    stream = _Stream()
    for line in lines:
        stream.read(line)
    yield from stream.finish()
    if stream.faults:
        raise Unreadable(stream.faults[0])


class _Point:
    """An `ok` or `not ok` line, and the diagnostics under it."""

    def __init__(self, name: str, outcome: CaseOutcome, indent: int, subtests: list[Case]) -> None:
        self.name = name
        self.outcome = outcome
        self.indent = indent
        self.subtests = subtests
        self.is_suite = False
        self.diagnostics = Excerpt()

    def cases(self) -> list[Case]:
        cases = _within(self.name, self.subtests)
        if self.outcome is CaseOutcome.FAILED and not failing(cases):
            return [*cases, Case(self.name, self.outcome, str(self.diagnostics))]
        # Node says "ok" of a suite with nothing in it.
        if cases or (self.is_suite and self.outcome is CaseOutcome.PASSED):
            return cases
        return [Case(self.name, self.outcome)]


class _Level:
    """The tests at one depth, and the plan that they answer to."""

    def __init__(self, faults: list[str]) -> None:
        self.cases: list[Case] = []
        self.subtest = ""  # Announced and not yet ended.
        self._faults = faults
        self._plan: int | None = None
        self._numbers: list[int] = []

    def number(self, given: str | None) -> int:
        number = int(given) if given else len(self._numbers) + 1
        self._numbers.append(number)
        if len(self._numbers) == self._plan:
            self.settle()
        return number

    def plan(self, tests: int) -> None:
        """Take a plan line. A plan stands before its tests or after them, and a log may hold several."""
        if self._plan is not None:
            self.settle()
        self._plan = tests
        if self._numbers or not tests:
            self.settle()

    def settle(self) -> None:
        ran = len(self._numbers)
        if self._plan is None:
            if ran:
                self._faults.append(f"has {count(ran, 'test')} outside any TAP plan")
        elif ran != self._plan:
            self._faults.append(f"plans {count(self._plan, 'test')} and reports {ran}")
        elif sorted(self._numbers) != list(range(1, ran + 1)):
            self._faults.append(f"does not number its tests from 1 to {ran}")
        self._plan, self._numbers = None, []


class _Stream:
    def __init__(self) -> None:
        self.faults: list[str] = []
        self._levels = [_Level(self.faults)]
        self._point: _Point | None = None
        self._yaml_margin = ""
        self._has_bailed_out = False

    def read(self, line: str) -> None:
        if self._point and self._read_yaml(self._point, line):
            return
        if match := _LINE.fullmatch(line):
            self._end_point()
            self._read_protocol(match)
        elif self._point and self._point.outcome is CaseOutcome.FAILED and line.startswith((" ", "#")):
            self._point.diagnostics.add(line[self._point.indent :].removeprefix("# ") + "\n")

    def finish(self) -> list[Case]:
        self._end_point()
        if len(self._levels) > 1 or self._levels[0].subtest:
            self.faults.append("ends inside a subtest")
        top = self._leave_to(0)
        top.settle()
        return top.cases

    def _read_yaml(self, point: _Point, line: str) -> bool:
        """Whether the line belongs to a YAML block, where a quoted "ok" means nothing."""
        margin = self._yaml_margin
        if not margin:
            if line.lstrip() == "---" and len(line) - 3 > point.indent:
                self._yaml_margin = line[:-3]
            return bool(self._yaml_margin)
        if line == margin + "...":
            self._end_point()
        elif line == margin + "type: 'suite'":
            point.is_suite = True
        elif line.startswith(margin) or not line:
            point.diagnostics.add(line[len(margin) :] + "\n")
        else:
            self._yaml_margin = ""
            return False
        return True

    def _read_protocol(self, match: re.Match[str]) -> None:
        depth = len(match["indent"]) // 4
        while len(self._levels) <= depth:
            self._levels.append(_Level(self.faults))
        if match["status"]:
            self._start_point(match, depth)
        elif match["plan"]:
            self._leave_to(depth).plan(int(match["plan"]))
        elif match["subtest"]:
            self._levels[depth].subtest = _name(match["subtest"])
        elif match["version"]:
            self._leave_to(depth).settle()
        elif not self._has_bailed_out:
            self._has_bailed_out = True
            self.faults.insert(0, f'stops at "{one_line(match["bail"])}"')

    def _start_point(self, match: re.Match[str], depth: int) -> None:
        subtests = []
        if len(self._levels) > depth + 1:
            self._leave_to(depth + 1).settle()
            subtests = self._levels.pop().cases
        level = self._levels[depth]
        level.subtest = ""
        number = level.number(match["number"])
        description, *directive = _DIRECTIVE.split(match["description"] or "", maxsplit=1)
        outcome = CaseOutcome.PASSED if match["status"] == "ok" else CaseOutcome.FAILED
        name = _name(description) or f"test {number}"
        self._point = _Point(name, CaseOutcome.SKIPPED if directive else outcome, depth * 4, subtests)

    def _end_point(self) -> None:
        if self._point:
            self._levels[-1].cases += self._point.cases()
        self._point, self._yaml_margin = None, ""

    def _leave_to(self, depth: int) -> _Level:
        """Close the subtests that are deeper than `depth`.

        Their cases are kept, even where their own result never came.
        """
        while len(self._levels) > depth + 1:
            inner = self._levels.pop()
            inner.settle()
            outer = self._levels[-1]
            outer.cases += _within(outer.subtest, inner.cases) if outer.subtest else inner.cases
        return self._levels[depth]


def _name(description: str) -> str:
    return re.sub(r"\\([\\#])", r"\1", _TIMING.sub("", description)).strip()


def _within(parent: str, cases: list[Case]) -> list[Case]:
    return [Case(f"{parent}::{case.id}", case.outcome, case.message) for case in cases]
