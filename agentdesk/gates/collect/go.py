"""Runs `go test` with -json and keeps its results. The `go` of `shims.py` hands over to this.

GOFLAGS cannot do this: `-json` there changes `go list` and `go vet` too, and Makefiles set it for themselves.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import IO

import msgspec

from agentdesk.gates.collect.go_cover import CoverProfile
from agentdesk.gates.reports import go
from agentdesk.gates.reports.cases import CaseOutcome, Unreadable

_RUNS_NO_TESTS = {"c", "n", "list", "h", "help", "fuzz"}


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""


class _Printer:
    """Prints events as the text that the command asked for. Without -v, only a test that does not pass is heard."""

    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose
        self._held: defaultdict[tuple[str, str], list[str]] = defaultdict(list)

    def text(self, line: bytes) -> bytes:
        try:
            event = msgspec.json.decode(line, type=_Event)
        except ValueError:
            return line
        if self._verbose:
            return event.output.encode()
        if event.test:
            if not event.output.startswith("=== "):
                self._held[event.package, event.test].append(event.output)
            held = self._held.pop((event.package, event.test)) if event.action in ("pass", "skip", "fail") else []
            return "".join(held).encode() if event.action == "fail" else b""
        # Go gives a package's coverage once, on its "ok" line if it can.
        if event.output.startswith("coverage: "):
            self._held[event.package, ""].append(event.output)
            return b""
        if event.output.startswith("ok "):
            coverage = self._held.pop((event.package, ""), [])
            return "".join([*([] if "coverage: " in event.output else coverage), event.output]).encode()
        # What is still held when a package says FAIL is from tests that a crash cut short.
        cut_short = [key for key in self._held if key[0] == event.package and event.output.startswith("FAIL")]
        texts = [text for key in cut_short for text in self._held.pop(key)]
        return "".join([*texts, "" if event.output == "PASS\n" else event.output]).encode()


def _lines(process: subprocess.Popen[bytes], printer: _Printer | None) -> Iterator[str]:
    """Yield the lines of both streams, and pass each on to its own.

    Before Go 1.24 a compiler's errors are not among the events.
    """
    lines: SimpleQueue[bytes | None] = SimpleQueue()

    def relay(source: IO[bytes], descriptor: int, printer: _Printer | None) -> None:
        try:
            with source, open(descriptor, "wb", closefd=False) as sink:
                for line in source:
                    lines.put(line)
                    sink.write(printer.text(line) if printer else line)
                    sink.flush()
        except BrokenPipeError:
            pass  # Go meets a closed pipe in turn, as it would have without us.
        finally:
            lines.put(None)

    for arguments in ((process.stdout, 1, printer), (process.stderr, 2, None)):
        Thread(target=relay, args=arguments, daemon=True).start()
    for _ in range(2):
        yield from (line.decode(errors="replace").rstrip() for line in iter(lines.get, None))


def main(arguments: list[str]) -> int:
    # Taken out, so that a runner which a test starts does not report.
    folder = os.environ.pop("AGENTDESK_RESULTS")
    if "PYTEST_ADDOPTS" in os.environ:
        spare = os.environ.get("AGENTDESK_SPARE_OPTION", "")
        os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].replace(spare, "")
    given = [*os.environ.get("GOFLAGS", "").split(), *arguments[: [*arguments, "-args"].index("-args")]]
    flags = {
        word.lstrip("-").removeprefix("test.").partition("=")[0]
        for word in given
        if word.startswith("-") and not word.endswith("=false")
    }
    if flags & _RUNS_NO_TESTS:
        os.execvp("go", ["go", *arguments])
    # -C has to be the first flag.
    at = 3 if "-C" in arguments[:2] else 2 if arguments[1:2] and arguments[1].startswith("-C=") else 1
    profile = CoverProfile.requested(arguments[1:at])
    rest = profile.added_to(arguments[at:]) if profile else arguments[at:]
    command = ["go", *arguments[:at], "-json", *rest]
    printer = None if "json" in flags else _Printer(verbose=bool(flags & {"v", "bench"}))
    with (
        open(Path(folder, f"go-{os.getpid()}.jsonl"), "a", buffering=1) as results,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process,
    ):
        print(json.dumps({"runner": "go test"}), file=results)
        complete = True
        try:
            for case in go.parse(_lines(process, printer)):
                complete &= not (case.outcome is CaseOutcome.FAILED and "failfast" in flags)
                print(json.dumps(msgspec.to_builtins(case)), file=results)
        except Unreadable:
            complete = False
        status = process.wait()
        print(json.dumps({"end": True, "complete": complete and status >= 0}), file=results)
    if profile:
        profile.answer()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
