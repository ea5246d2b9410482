"""The `testlog.json` of `meson test`: one line for each test program."""

from collections.abc import Iterable, Iterator

import msgspec

from agentdesk.gates.reports.cases import Case, CaseOutcome, Unreadable
from agentdesk.gates.reports.excerpt import Excerpt

_NOT_FAILED = {
    "OK": CaseOutcome.PASSED,
    "EXPECTEDFAIL": CaseOutcome.PASSED,
    "SKIP": CaseOutcome.SKIPPED,
    "IGNORED": CaseOutcome.SKIPPED,
}


class _Test(msgspec.Struct):
    name: str
    result: str
    stdout: str | None = None
    stderr: str | None = None


def parse(lines: Iterable[bytes]) -> Iterator[Case]:
    interrupted = False
    for line in lines:
        try:
            test = msgspec.json.decode(line, type=_Test)
        except (ValueError, RecursionError):
            raise Unreadable("has a line that is not a result of Meson's") from None
        if test.result == "INTERRUPT":
            interrupted = True
        elif outcome := _NOT_FAILED.get(test.result):
            yield Case(test.name, outcome)
        else:
            message = Excerpt(f"{test.result}\n{test.stdout or ''}{test.stderr or ''}")
            yield Case(test.name, CaseOutcome.FAILED, str(message))
    if interrupted:
        raise Unreadable("shows that Meson was interrupted")
