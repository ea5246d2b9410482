"""`agentdesk status`, beside a bare Python and a shell loop of `git status`: `python -m benchmarks status`."""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from agentdesk.git.run import git
from benchmarks.measuring import Row, median_ratio, medians, time_command
from benchmarks.terminal import in_terminal, read_until, wait_for_quiet
from benchmarks.world import AGENTDESK, isolate, many_worktrees

WORKTREES = 50
ROUNDS, SMALL_ROUNDS = 9, 40
LOOP = 'for tree; do git -C "$tree" status --porcelain=v2 --branch; done'


def measure(scale: int = 1) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="agentdesk-bench-") as name:
        folder = Path(name)
        isolate(folder)
        main = many_worktrees(folder, WORKTREES * scale)
        trees = [main, *(folder / f"w{number}" for number in range(WORKTREES * scale))]
        os.sync()

        def make_fresh() -> None:
            """As just after a checkout: each index is no newer than its files, so git must read them all."""
            shutil.rmtree(main / ".git/agentdesk/indexes", ignore_errors=True)
            for index in (main / ".git").glob("worktrees/*/index"):
                os.utime(index, (1, 1))

        rows = [_small(folder / "small")] if scale == 1 else []
        # At ten times the size a round of this takes minutes.
        rows.append(_compare("fresh, at the first look", trees, 1.25, make_fresh, 3 if scale == 1 else 1))
        rows.append(_compare("clean", trees, 1.0))
        trace = folder / "git.trace"
        with contextlib.chdir(main), in_terminal(["env", f"GIT_TRACE={trace}", *AGENTDESK]) as terminal:
            read_until(terminal, b"green")
            wait_for_quiet(terminal, trace)
            rows.append(_compare("clean, with a desk open", trees, 0.5))
        _diverge(trees)
        rows.append(_compare("all dirty and diverged", trees, 2))
        return rows


def _small(folder: Path) -> Row:
    main = many_worktrees(folder, worktrees=2, files=200)
    timings = [
        lambda: time_command(main, *AGENTDESK, "status"),
        lambda: time_command(main, sys.executable, "-c", "pass"),
    ]
    ours, python = medians(timings, SMALL_ROUNDS)
    figure = f"{ours * 1000:.0f} ms, {ours / python:.1f}×"
    return "`status` on 3 worktrees of 200 files", figure, "8× `python -c pass`", ours <= 8 * python


def _diverge(trees: list[Path]) -> None:
    for number, tree in enumerate(trees):
        (tree / f"src/p0/m{number % 50}.py").write_text(f"VALUE = 'from {tree.name}'\n")
        git(tree, "commit", "-am", "Diverge")
        (tree / "src/p1/m50.py").write_text("VALUE = 'uncommitted'\n")
        (tree / "new.py").write_text("NEW = 1\n")


def _compare(
    state: str, trees: list[Path], limit: float, prepare: Callable[[], None] | None = None, rounds: int = ROUNDS
) -> Row:
    def seconds(command: list[str | Path]) -> float:
        if prepare:
            prepare()
        started = time.perf_counter()
        subprocess.run(command, cwd=trees[0], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started

    pairs = [
        (seconds([*AGENTDESK, "status", "--json"]), seconds(["sh", "-c", LOOP, "sh", *trees])) for _ in range(rounds)
    ]
    ours, loop = zip(*pairs, strict=True)
    ratio = median_ratio(ours, loop)
    figure = f"{statistics.median(ours):.2f} s, {ratio:.2f}×"
    figure += "" if prepare else f"; the first look {pairs[0][0]:.2f} s"
    work = f"`status` on **{WORKTREES}** worktrees of 2,000 files, {state}"
    return work, figure, f"{limit}× a loop of `git status`", ratio <= limit
