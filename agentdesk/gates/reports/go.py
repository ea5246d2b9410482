"""The events of `go test -json`. A test's class is its package, and subtests count as Go counts them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from agentdesk.gates.reports.cases import Case, CaseOutcome, Unreadable
from agentdesk.gates.reports.excerpt import Excerpt

_OUTCOMES = {"pass": CaseOutcome.PASSED, "fail": CaseOutcome.FAILED, "skip": CaseOutcome.SKIPPED}
_FRAMING = ("=== ", "--- PASS", "--- FAIL", "--- SKIP")
# Before Go 1.24 a package that did not build got this plain line, and no event.
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
# One with no tests did not get even that: only the compiler's heading, and its errors.
_HEADING = re.compile(r"# (\S+)")
_COMPILER_ERROR = re.compile(r"\S+\.go:\d+(?::\d+)?: (?!warning|note)")


class _Event(msgspec.Struct, frozen=True, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    import_path: str = ""
    failed_build: str = ""


def parse(lines: Iterable[str]) -> Iterator[Case]:
    faults = []
    packages: defaultdict[str, _Package] = defaultdict(_Package)
    builds: defaultdict[str, Excerpt] = defaultdict(Excerpt)
    for event in _events(lines):
        if event.action == "build-output":
            builds[event.import_path].add(event.output)
        elif not event.package:
            continue
        elif event.test or event.action not in _OUTCOMES:
            yield from packages[event.package].read(event)
        else:
            package = packages.pop(event.package, _Package())
            if event.action == "fail":
                yield from package.casualties(event.package, str(builds.get(event.failed_build, "")))
                if package.broke_off:
                    faults.append(f"shows that {event.package} did not build, or crashed")
            elif package.left_a_test_running:
                faults.append(f"shows that {event.package} exited in the middle of a test")
    faults += [f"ends before the result of {name}" for name in packages]
    if faults:
        raise Unreadable(faults[0])


def _events(lines: Iterable[str]) -> Iterator[_Event]:
    decoder = msgspec.json.Decoder(_Event)
    heading, heard = "", set()
    errors: dict[str, str] = {}
    for line in lines:
        if not_built := _NOT_BUILT.fullmatch(line):
            heard.add(not_built[1])
            yield _Event("output", not_built[1], output=line)
            yield _Event("fail", not_built[1])
        elif line.startswith("# "):
            heading = package[1] if (package := _HEADING.fullmatch(line)) else ""
        elif heading and _COMPILER_ERROR.match(line):
            errors.setdefault(heading, line)
        elif (start := line.find('{"')) >= 0:
            try:
                event = decoder.decode(line[start:])
            except (msgspec.DecodeError, RecursionError):
                continue  # Some other program's output.
            heard.add(event.package)
            yield event
    for name in (name for name in errors if name not in heard):
        yield _Event("output", name, output=errors[name])
        yield _Event("fail", name)


class _Package:
    def __init__(self) -> None:
        self._output: defaultdict[str, Excerpt] = defaultdict(Excerpt)  # By test; its own is under "".
        self._running: dict[str, None] = {}
        self._failed = False
        self._panicked = False

    @property
    def broke_off(self) -> bool:
        """Whether this failed package may have left tests unrun."""
        return self._panicked or bool(self._running) or not self._failed

    @property
    def left_a_test_running(self) -> bool:
        # A benchmark that succeeds has no closing event.
        return any(not test.startswith("Benchmark") for test in self._running)

    def read(self, event: _Event) -> Iterator[Case]:
        if outcome := _OUTCOMES.get(event.action):
            self._running.pop(event.test, None)
            output = self._output.pop(event.test, "")
            self._failed |= outcome is CaseOutcome.FAILED
            message = str(output) if outcome is CaseOutcome.FAILED else ""
            yield Case(f"{event.package}::{event.test}", outcome, message)
        elif event.action in ("run", "cont"):
            self._running[event.test] = None
        elif event.action == "pause":
            self._running.pop(event.test, None)
        elif not event.output.lstrip().startswith(_FRAMING):
            self._panicked |= event.output.startswith("panic: ")
            self._output[event.test].add(event.output)

    def casualties(self, name: str, build_output: str) -> Iterator[Case]:
        """The failures that get no event: tests cut down by a timeout or a crash, or the package itself."""
        for test in self._running:
            yield Case(f"{name}::{test}", CaseOutcome.FAILED, str(self._output[test]))
        if not self._running and not self._failed:
            yield Case(name, CaseOutcome.FAILED, build_output or str(self._output[""]))
