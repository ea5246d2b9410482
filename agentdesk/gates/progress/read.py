"""How far a run has come, read from the end of its log."""

import re
from collections.abc import Sequence

from msgspec import Struct

# Runners put their progress at the start or the end of a line.
_EDGE_CHARACTERS = 200

# A number that stands alone is no part of a date, a path, a version or a name.
_COUNT = re.compile(
    r"(?<![^\s\[(|])(?P<done>\d{1,7})(?: ?/ ?| of )(?P<total>\d{1,7})(?=$|[\s\])|]|[,:.](?!\w))"
    r"(?: (?P<noun>[a-z]{3,16})(?=$|[\s,:)]|\.(?!\w))|[\])](?: (?P<label>[a-z]{3,16})$)?)?"
)
_PERCENT = re.compile(r"(?<![^\s\[(|])(\d{1,3}(?:\.\d+)?)%(?=$|[\s\])|]|\.\.\.)")
_PYTEST_PERCENT = re.compile(r"\[ *(\d{1,3})%\]")
_MONTH_AND_YEAR = re.compile(r"(?:0\d|1[0-2])/20\d\d")
_NOT_NOUNS = frozenset({"and", "for", "from", "the", "with"})
_MEASUREMENT = re.compile(
    r"""\bcover(?:age|ed)\b | \bcpu\b | \bassert | ^\s*(?:statements|branches|functions|lines)\s*:
      | ^[E>]\s  # pytest quoting a failure
      | ^⎯  # vitest numbering its failures
      | \s\d+\s+\d+\s+[\d.]+%  # a row of a coverage table
    """,
    re.IGNORECASE | re.VERBOSE,
)

_TAP_PLAN = re.compile(r"1\.\.(\d{1,7})(?:\s*#.*)?$")
_TAP_TEST = re.compile(r"(?:not )?ok (\d{1,7})\b")
_LIBTEST_PLAN = re.compile(r"running ([1-9]\d{0,6}) tests?$")
_LIBTEST_TEST = re.compile(r"test .+ \.\.\. (?:ok|FAILED|ignored)")


class Progress(Struct, frozen=True):
    """How far a run has come. `fraction` is None while the total is unknown."""

    fraction: float | None
    step: str


def read_progress(lines: Sequence[str]) -> Progress | None:
    """The latest progress that the lines state."""
    for index in reversed(range(len(lines))):
        line = _edges(lines[index])
        if test := _TAP_TEST.match(line):
            return _tap_progress(int(test[1]), lines[:index])
        if _LIBTEST_TEST.match(line) or _LIBTEST_PLAN.match(line):
            return _libtest_progress(lines[: index + 1])
        if plan := _TAP_PLAN.match(line):
            total = int(plan[1])
            return _out_of(total if _closes_a_run(total, lines[:index]) else 0, total)
        if progress := _stated(line):
            return progress
    return None


def _edges(line: str) -> str:
    if len(line) > 2 * _EDGE_CHARACTERS:
        line = f"{line[:_EDGE_CHARACTERS]}…{line[-_EDGE_CHARACTERS:]}"
    return line.rstrip()


def _out_of(done: int, total: int) -> Progress | None:
    return Progress(done / total, f"{done}/{total}") if total and done <= total else None


def _tap_progress(number: int, before: Sequence[str]) -> Progress:
    unplanned = Progress(None, f"test {number}")
    for index in reversed(range(len(before))):
        if plan := _TAP_PLAN.match(before[index].rstrip()):
            total = int(plan[1])
            return unplanned if _closes_a_run(total, before[:index]) else _out_of(number, total) or unplanned
    return unplanned


def _closes_a_run(total: int, before: Sequence[str]) -> bool:
    """Whether a TAP plan follows its tests, where it might have led them."""
    last = None
    for line in reversed(before):
        if line.startswith("TAP version"):
            break
        if plan := _TAP_PLAN.match(line.rstrip()):
            return last == total and int(plan[1]) != total
        if last is None and (test := _TAP_TEST.match(line)):
            last = int(test[1])
    return last == total


def _libtest_progress(lines: Sequence[str]) -> Progress | None:
    done = 0
    for line in map(_edges, reversed(lines)):
        if plan := _LIBTEST_PLAN.match(line):
            return _out_of(done, int(plan[1]))
        done += bool(_LIBTEST_TEST.match(line))
    # The plan has scrolled away, so the last test's name is all there is.
    return Progress(None, _edges(lines[-1]).removeprefix("test ").partition(" ... ")[0][-40:])


def _stated(line: str) -> Progress | None:
    if not ("%" in line or "/" in line or " of " in line):
        return None
    # First, since the test's name beside it may hold anything.
    if marked := _PYTEST_PERCENT.search(line):
        return _percent(marked[1])
    # A JSON line is data, such as the output of a test that `go test -json` quotes.
    if line.startswith("{") or _MEASUREMENT.search(line):
        return None
    for found in reversed(list(_COUNT.finditer(line))):
        if progress := _counted(found):
            return progress
    percents = _PERCENT.findall(line)
    # Several in a line are a table.
    return _percent(percents[0]) if len(percents) == 1 else None


def _counted(found: re.Match[str]) -> Progress | None:
    if _MONTH_AND_YEAR.fullmatch(found[0]):
        return None
    progress = _out_of(int(found["done"]), int(found["total"]))
    noun = found["noun"] or found["label"]
    if progress and noun and noun not in _NOT_NOUNS:
        return Progress(progress.fraction, f"{progress.step} {noun}")
    return progress


def _percent(number: str) -> Progress | None:
    return Progress(float(number) / 100, f"{int(float(number))}%") if float(number) <= 100 else None
