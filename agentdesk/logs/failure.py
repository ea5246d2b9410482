"""The part of a red run's log that holds the failure. Its last lines are often a table, or the wrapper's epilogue."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from agentdesk.logs.tail import last_lines
from agentdesk.logs.terminal import plain

_BLOCK_BYTES = 1 << 19
_BLOCKS_SEARCHED = 1024
_BLOCKS_READ = 2  # Of those in the middle.
_LINE_CHARACTERS = 500
# Signs this near each other belong to one failure.
_GAP_LINES = 25
_LINES_AFTER = 4

_WORDS = (b"error:", b"error[", b"error ts", b"panic", b"--- fail", b"not ok ")
_EXCEPTION = re.compile(r"\s*(?:[\w.]+\.)?\w*(?:Error|Exception)(?: \[\w+\])?(?::|$)")
_CAUSE = re.compile(
    r"""\S+:\d+(?::\d+)?:\ (?!warning|note|\w*Warning|in\ |\ )\S  # compilers, linters and Go's tests
      | \S+\(\d+,\d+\):\ error | .*\berror\ TS\d+ | error(?:\[\w+\])?: | e:\  | \[ERROR\]\ \S+:\[\d+
      | \s*\d+:\d+\s+error\s | [A-Z]{1,4}\d{3,4}\ (?:\[\*\]\ )?[A-Z`]  # eslint, ruff
      | \[warn\]\ | [Ww]ould\ reformat | Diff\ in\   # formatters
      | E\ {3} | \s*(?:---\ )?FAIL(?:ED)?\b | \s*not\ ok\b | \s*[✗✖✘×●]\ (?!Console) | panic: | CMake\ Error
      | .*(?:\bpanicked\ at\ | undefined\ reference\ to | Assertion\b.*\bfailed | Segmentation\ fault | :FAIL\b)
      | \s*\[\ *(?i:fail(?:ed)?)\ *\] | .*\ -\ FAILED$
    """,
    re.VERBOSE,
)
_HINT = re.compile(
    r"(?<!\b0 )(?<!\bno )(?<![\w/.-])(?:errors?|fail(?:s|ed|ure|ures|ing)?|fatal|not found|no such|cannot|denied)\b"
    r"(?![/.-]\w|:? +0\b)",
    re.IGNORECASE,
)
_NOISE = re.compile(
    r"""npm\ (?:ERR!|error|warn|notice)(?!.*Missing\ script) | \s*ELIFECYCLE | error\ Command\ failed | info\ Visit
      | error:\ script\ " | g?make(?:\[\d+\])?:\ (?:\*\*\*.*Error\ \d+|Entering|Leaving) | ninja:\ build\ stopped
      | .*\|\s+[\d.]+\s+\|\s+[\d.]+\s+\| | File\s+\|\ %\ Stmts | \S+(?:\s+\d+){2,4}\s+[\d.]+%  # coverage tables
      | [-=|\s]+$ | ===\ (?:RUN|PAUSE|CONT|NAME)\b
    """,
    re.VERBOSE,
)
PASSING_CHECK = re.compile(
    r"\s*(?:[✓✔√]|ok\s|PASS\b|--- PASS|\[ *(?i:pass(?:ed)?|ok) *\])|.*(?:\.\.\. ok$| PASSED\b|:PASS$)"
)


def failure_lines(path: Path, count: int) -> list[str]:
    """At most `count` lines, as a terminal would show them. Empty if there is no log."""
    try:
        if not path.is_file():
            return []
        with path.open("rb") as log:
            text = b"".join(_blocks(log)).decode(errors="replace")
    except OSError:
        return []
    return failure_in(text, count) or last_lines(path, count)


def failure_in(text: str, count: int) -> list[str]:
    """Pick the lines of some output that hold its failure. Empty if all of it is noise."""
    printed = map(_out_of_go_event, text.split("\n"))
    # A progress bar's line is long, and what shows of it is at its end.
    shown = (plain(line.rstrip("\r").rpartition("\r")[2][:_LINE_CHARACTERS]).rstrip() for line in printed)
    lines = [line for line in shown if line and not _NOISE.match(line) and not PASSING_CHECK.match(line)]
    signs = [at for at, line in enumerate(lines) if _CAUSE.match(line) or _EXCEPTION.match(line)]
    signs = signs or [at for at, line in enumerate(lines) if _HINT.search(line)]
    if not signs:
        return lines[-count:]
    # The last failure stopped the run, since passing tests print errors too. Its first line is the cause of the rest.
    first = signs.pop()
    end = first + 1 + _LINES_AFTER
    while signs and first - signs[-1] <= _GAP_LINES:
        first = signs.pop()
    # An exception comes after its place, and eslint's message after its file's name.
    before = count // 2 if _EXCEPTION.match(lines[first]) else 1
    start = max(min(first - min(before, count - 1), end - count), 0)
    return lines[start:end][:count]


def _out_of_go_event(line: str) -> str:
    """Give the text that a line of `go test -json` carries, and any other line as it is."""
    if line.startswith(('{"Time":', '{"ImportPath":')):
        with contextlib.suppress(ValueError, LookupError, RecursionError):
            event = json.loads(line)
            return str(event.get("Output", "")).rstrip("\n") if event["Action"] else line
    return line


def _blocks(log: BinaryIO) -> Iterator[bytes]:
    """Yield the parts of a log to search.

    That is all of a small one. Of a huge one it is both ends, and the last few blocks between them that speak of an
    error.
    """
    size = log.seek(0, os.SEEK_END)
    starts = range(0, size, _BLOCK_BYTES)
    middle = starts[1:-2]
    if len(middle) > _BLOCKS_READ:
        found: list[int] = []
        for start in middle[::-1][:_BLOCKS_SEARCHED]:
            log.seek(start)
            block = log.read(_BLOCK_BYTES).lower()
            found += [start] if any(word in block for word in _WORDS) else []
            if len(found) == _BLOCKS_READ:
                break
        chosen = [0, *reversed(found), *starts[-2:]]
    else:
        chosen = list(starts)
    for start in chosen:
        yield b"" if log.tell() == start else b"\n"
        log.seek(start)
        yield log.read(_BLOCK_BYTES)
