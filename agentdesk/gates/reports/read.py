"""Reading a gate's report. Nothing that is missing, empty or broken reads as a pass."""

import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from agentdesk.gates.reports import ctest, go, junit, libtest, meson, results, tap
from agentdesk.gates.reports.cases import Case, Incomplete, Unreadable, failing
from agentdesk.gates.reports.lines import plain_lines

XML_LIMIT_MB = 256
LOG_LIMIT_MB = 2048


class Format(NamedTuple):
    parse: Callable[[BinaryIO], Iterator[Case]]
    limit_mb: int = LOG_LIMIT_MB
    file_name: str = "report.txt"
    printed: bool = True  # Whether it is in the log, when the command writes no file.


class Source(NamedTuple):
    name: str  # What a reason calls it.
    path: Path
    format: Format


FORMATS = {
    "junit": Format(junit.parse, XML_LIMIT_MB, "report.xml", printed=False),
    "tap": Format(lambda file: tap.parse(plain_lines(file))),
    "libtest": Format(lambda file: libtest.parse(plain_lines(file))),
    "go": Format(lambda file: go.parse(plain_lines(file))),
    "ctest": Format(lambda file: ctest.parse(plain_lines(file))),
    "meson": Format(meson.parse, XML_LIMIT_MB),
    "results": Format(results.parse),
}
# Those that a gate may declare. The others are found by `report = "auto"`.
KINDS = ("junit", "tap", "libtest", "go")


def report_path(kind: str | None, folder: Path) -> Path:
    """What $AGENTDESK_REPORT names."""
    return folder / (FORMATS[kind].file_name if kind in FORMATS else "report.txt")


def read_report(kind: str, paths: Sequence[Path]) -> list[Case]:
    """The cases in all the files, at least one."""
    if kind not in KINDS:
        raise Unreadable(f"{kind!r} is not a kind of report; the kinds are {', '.join(KINDS)}")
    if not paths:
        raise Unreadable("no report was written")
    cases = read_sources(Source(path.name, path, FORMATS[kind]) for path in paths)
    if not cases:
        where = paths[0].name if len(paths) == 1 else f"{len(paths)} files"
        raise Unreadable(f"found no {kind} test results in {where}")
    return cases


def read_sources(sources: Iterable[Source]) -> list[Case]:
    """Read the cases of all the sources.

    A failure is a fact even where the rest is unreadable: the cases then come back as `Incomplete`.
    """
    cases = []
    faults = []
    for name, path, format in sources:
        try:
            for case in _read_file(path, format):
                cases.append(case)
        except Unreadable as fault:
            faults.append(f"{name} {fault}")
        except FileNotFoundError:
            faults.append(f"{name} was not written")
        except OSError as error:
            faults.append(f"{name} cannot be read ({error.strerror})")
    if faults and failing(cases):
        return Incomplete(cases, faults[0])
    if faults:
        raise Unreadable(faults[0])
    return cases


def _read_file(path: Path, format: Format) -> Iterator[Case]:
    status = path.stat()
    # Opening a pipe would wait for ever.
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable("is not a regular file")
    if status.st_size == 0:
        raise Unreadable("is empty")
    if status.st_size > format.limit_mb << 20:
        raise Unreadable(f"is larger than the limit of {format.limit_mb} MB")
    with path.open("rb") as file:
        yield from format.parse(file)
