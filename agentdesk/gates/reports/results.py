"""What one runner tells our reporter inside it, as JSON lines.

{"runner": "pytest"}
{"running": "class::name"}    (optional: it names the test that a crash cuts short)
{"id": "class::name", "outcome": "failed", "message": "..."}
{"end": true, "complete": true}
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from agentdesk.gates.reports.cases import Case, CaseOutcome, Unreadable
from agentdesk.gates.reports.excerpt import Excerpt
from agentdesk.text import one_line


class _Line(msgspec.Struct, frozen=True):
    runner: str = ""
    running: str = ""
    id: str = ""
    outcome: CaseOutcome | None = None
    message: str = ""
    end: bool = False
    complete: bool = False


def runner_of(path: Path) -> str:
    try:
        with path.open("rb") as lines:
            return msgspec.json.decode(lines.readline(1000), type=_Line).runner
    except (ValueError, OSError):
        return ""


def parse(lines: Iterable[bytes]) -> Iterator[Case]:
    decoder = msgspec.json.Decoder(_Line)
    runner, running, last, garbled = "a test runner", "", _Line(), False
    for text in lines:
        try:
            line = decoder.decode(text)
        except (ValueError, RecursionError):
            garbled = True
            continue
        runner = one_line(line.runner, 40) or runner
        running = line.running
        last = line if line.end else last
        if line.outcome:
            message = str(Excerpt(line.message)) if line.outcome is CaseOutcome.FAILED else ""
            yield Case(line.id or "(unnamed)", line.outcome, message)
    if not last.end:
        where = f"in the middle of {one_line(running, 120)}" if running else "before its end"
        raise Unreadable(f"shows that {runner} stopped {where}")
    if garbled:
        raise Unreadable(f"has a result from {runner} that cannot be read")
    if not last.complete:
        raise Unreadable(f"shows that {runner} did not run all its tests")
