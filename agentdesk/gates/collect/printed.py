"""The runners whose results are read from the log."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from agentdesk.gates.reports import tap
from agentdesk.gates.reports.cases import Case
from agentdesk.gates.reports.lines import plain_lines

_BLOCK_BYTES = 1 << 20
_OVERLAP_BYTES = 64
# A test may print anything, so a format is looked for only in a project that has the tool's manifest.
_SIGNS = {
    "libtest": ("Cargo.toml", re.compile(rb"\nrunning \d+ tests?\r?\n")),
    "ctest": ("CMakeLists.txt", re.compile(rb"\nTest project ")),
}
_TAP_PLAN = re.compile(rb"\n1\.\.\d+(?:\r?\n| #)")
_UNNUMBERED = re.compile(r" *(?:not )?ok\b(?! \d)")


def printed_formats(log: Path, file_names: Collection[str]) -> list[str]:
    return [kind for kind, (manifest, sign) in _SIGNS.items() if manifest in file_names and _holds(log, sign)]


def holds_tap(log: Path) -> bool:
    return _holds(log, _TAP_PLAN)


def numbered_tap(file: BinaryIO) -> Iterator[Case]:
    """Parse a log as TAP, if its tests are numbered.

    Where nobody has said that the log is TAP, a bare "ok" is only a word.
    """
    return tap.parse(line for line in plain_lines(file) if not _UNNUMBERED.match(line))


def _holds(log: Path, sign: re.Pattern[bytes]) -> bool:
    text = b"\n"
    with log.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            text = text[-_OVERLAP_BYTES:] + block
            if sign.search(text):
                return True
    return False


def ctest_environment(env: dict[str, str]) -> dict[str, str]:
    return {"CTEST_OUTPUT_ON_FAILURE": env.get("CTEST_OUTPUT_ON_FAILURE", "1")}
