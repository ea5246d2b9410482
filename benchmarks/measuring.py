"""What a benchmark reports, and how it times a command."""

import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

# The work, what was measured, the target, and whether it was met. A `measure` that takes a `scale` multiplies the
# figure that is bold in the work, and words the work the same at every scale.
Row = tuple[str, str, str, bool]
Timing = Callable[[], float]


def time_command(cwd: Path, *command: str | Path, stdin: str = "") -> float:
    """In seconds."""
    start = time.perf_counter()
    subprocess.run(command, cwd=cwd, input=stdin.encode(), capture_output=True, check=True)
    return time.perf_counter() - start


def medians(timings: list[Timing], rounds: int) -> list[float]:
    """Each timing's median, taken in turns. A first round fills the caches, and is not counted."""
    measured = [[timing() for timing in timings] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*measured, strict=True)]


def median_ratio(ours: Sequence[float], baseline: Sequence[float]) -> float:
    """Round by round, since a shared machine may change its speed between rounds."""
    return statistics.median(mine / theirs for mine, theirs in zip(ours, baseline, strict=True))
