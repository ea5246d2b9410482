"""What a run that measures asks of the test runners inside it, and what they answer.

The request is `tracing/request.json` among the run's results. Each process answers in a file of JSON lines beside it.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

VARIABLE = "AGENTDESK_TRACING"

WatchedPoint = tuple[int, int, int]
"""Where a statement starts, as a line from 1 and a column from 0, and the last line that is its own."""


class Tracing(Struct, frozen=True):
    points: Mapping[str, Sequence[WatchedPoint]] = {}
    """The statements to watch, by path."""
    only: Sequence[str] | None = None
    """The tests to run: paths of files, names from a `Trace`, or pytest's ids. One that cannot choose runs all."""
    stops_early: bool = False
    """One failure is enough."""
    gives_way: bool = False
    """No verdict waits for it."""


class Trace(Struct, frozen=True):
    """What one process ran during one stretch of its life. A point is known by its place in the request."""

    test: str = ""
    """The test that was running. It is empty where that is not known, and * where the work served many."""
    loaded: Sequence[str] = ()
    """The files of the tree whose code ran."""
    ran: Mapping[str, Sequence[int]] = {}
    absent: Mapping[str, Sequence[int]] = {}
    """The points that no code stands for, such as those left out by a compiler."""
    unmapped: Sequence[str] = ()
    """The files that ran in a form which cannot be traced back to their lines."""
    event: Literal["began", "ended", "displaced", "no_children"] | None = None
    """A process that `began` must have `ended`. It is `displaced` when the project measures coverage itself."""


def folder_of(results: Path) -> Path:
    return results / "tracing"


def request_tracing(tracing: Tracing, bench: Path, results: Path) -> dict[str, str]:
    """Write the request, and return the variable that leads to it."""
    (folder := folder_of(results)).mkdir()
    (folder / "request.json").write_text(json.dumps({"root": str(bench.resolve()), **msgspec.to_builtins(tracing)}))
    return {VARIABLE: str(folder)}


def read_traces(results: Path) -> Iterator[Trace]:
    decoder = msgspec.json.Decoder(Trace)
    for path in sorted(folder_of(results).glob("*.jsonl")):
        with path.open("rb") as lines:
            for line in lines:
                try:
                    yield decoder.decode(line)
                except ValueError:
                    yield Trace(event="began")  # Its process was killed as it wrote.


def results_folder(run_folder: Path) -> Path:
    return run_folder / "results"
