"""The desk in a real terminal: at rest, under load, and through a day. `python -m benchmarks desk`."""

import contextlib
import itertools
import os
import random
import shlex
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import tomli_w

from agentdesk import prompts
from agentdesk.cards.make import make_card
from agentdesk.gates.run import ACTIVE, Run
from agentdesk.git.run import git
from agentdesk.project import Project
from agentdesk.text import count
from benchmarks.measuring import Row, median_ratio
from benchmarks.terminal import QUIET_SECONDS, drain, in_terminal, read_until, wait_for_quiet
from benchmarks.world import AGENTDESK, isolate, many_worktrees

WORKTREES = 50
PROMPTS_TIMED = 40
FEW_WORKTREES = 5
# Long enough to hold the jobs that come once a minute.
IDLE_SECONDS = 60
OPENINGS = 21
BUSY_WORKTREES, STREAMS, KEYS_TIMED = 100, 20, 120
HOURS, WARM_HOURS = 10, 4
DIFF_LINES, DIFF_FILES = 50_000, 200


EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("Worktrees")

Empty().run()
"""
# The desk reads progress too seldom for twenty gates to change a hundred cells a second, so here it is hurried.
HURRIED_DESK = """
from agentdesk.cli import main
from agentdesk.desk.model import feed

feed._PROGRESS_SECONDS = 0.15
main()
"""
# Ten lines a second, for as long as a file is there.
STREAM = """
import itertools, os, sys, time
for number in itertools.count():
    if not os.path.exists(sys.argv[1]):
        break
    print(f"{number}/99999 tests/test_recipes.py::test_smelt PASSED", flush=True)
    time.sleep(0.1)
"""


def measure(scale: int = 1) -> list[Row]:
    return [*_at_rest(scale), *_at_work(scale), *(_reading() if scale == 1 else [])]


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="agentdesk-bench-") as name:
        isolate(folder := Path(name).resolve())
        yield folder
        # A million files are slow to remove on one core.
        with ThreadPoolExecutor() as pool:
            pool.map(shutil.rmtree, list(folder.glob("w*")))


def _at_rest(scale: int) -> list[Row]:
    with _scratch() as folder:
        with contextlib.chdir(many_worktrees(folder / "few", FEW_WORKTREES)), in_terminal(AGENTDESK) as terminal:
            few = _first_verdict_seconds(terminal)
        main, trace = many_worktrees(folder, WORKTREES * scale), folder / "git.trace"
        os.sync()
        with contextlib.chdir(main), in_terminal(["env", f"GIT_TRACE={trace}", *AGENTDESK]) as terminal:
            verdict = _first_verdict_seconds(terminal)
            wait_for_quiet(terminal, trace)
            desk = next(child for child in psutil.Process().children() if child.cmdline() == AGENTDESK)
            idle = _idle_percent(terminal, desk)
            refreshes = _refreshes(terminal, trace, folder / "w0")
            p95 = _ask_p95_ms(terminal, Project.open(main))
            megabytes = desk.memory_info().rss / 1e6
        with contextlib.chdir(main):
            paints, empty = _first_paint_ms([AGENTDESK, [sys.executable, "-c", EMPTY_APP]])
    size, ratio = f"**{WORKTREES}** worktrees", median_ratio(paints, empty)
    paint = f"{statistics.median(paints):.0f} ms, {ratio:.2f}×"
    return [
        (f"first paint, {size}", paint, "1.5× an empty app", ratio <= 1.5),
        (
            f"from opening to the trunk's first verdict, {size}, all fresh",
            f"{verdict:.1f} s, {verdict / few:.1f}×",
            f"2× that with {FEW_WORKTREES}",
            verdict <= 2 * few,
        ),
        (f"`ask` to screen, p95, {size}", f"{p95:.0f} ms", "100 ms", p95 < 100),
        (
            f"idle desk, {size}: CPU",
            f"{idle:.2f}%",
            "0.5% of a core; 1% at ten times",
            idle <= (0.5 if scale == 1 else 1),
        ),
        (f"idle desk, {size}: memory", f"{megabytes:.0f} MB", "100 MB", megabytes < 100),
        (f"a change in one of {size}", f"{refreshes} refreshed", "that one only", refreshes == 1),
    ]


def _at_work(scale: int) -> list[Row]:
    with _scratch() as folder:
        main, streaming = many_worktrees(folder, BUSY_WORKTREES * scale, files=50), folder / "streaming"
        trees = sorted(folder.glob("w*"))
        _arm_streams(main, trees[:STREAMS], streaming)
        project, command = Project.open(main), [sys.executable, "-c", HURRIED_DESK]
        with contextlib.chdir(main), in_terminal(command) as terminal:
            desk = next(child for child in psutil.Process().children() if child.cmdline() == command)
            try:
                _until(terminal, lambda: sum(map(_is_streaming, project.journal.find(Run, *ACTIVE))) == STREAMS)
                p95 = _key_p95_ms(terminal, len(trees) + 1)
            finally:
                streaming.unlink()
                _until(terminal, lambda: not project.journal.find(Run, *ACTIVE))
            warm, last = _day_megabytes(terminal, desk, project, trees[:STREAMS])
            opened, stall = _long_diff_ms(terminal, main)
            _until(terminal, lambda: not project.journal.find(Run, *ACTIVE))
    load = f"**{BUSY_WORKTREES}** worktrees"
    grew = f"{warm:.0f} MB after {WARM_HOURS} hours, {last:.0f} MB after {HOURS}"
    diff = f"on screen in {opened:.0f} ms; slowest key {stall:.0f} ms"
    return [
        (f"key to screen, p95, {load}, {STREAMS} logs streaming", f"{p95:.0f} ms", "50 ms", p95 < 50),
        (f"memory over a simulated day, {load}", grew, "5% more", last <= 1.05 * warm),
        (f"a diff of {DIFF_LINES:,} lines, {load}", diff, "no key over 100 ms", stall < 100),
    ]


def _reading() -> list[Row]:
    """The reading screen on one very long file, and on many ordinary ones. A tenth of the lines are wrapped."""
    rows = []
    for files in (1, DIFF_FILES):
        with _scratch() as folder:
            main = many_worktrees(folder, 0, files=50)
            worktree = Path(make_card(Project.open(main), "Prices").path)
            for file in range(files):
                numbers = range(file * DIFF_LINES // files, (file + 1) * DIFF_LINES // files)
                lines = (f"price_{n:05} = total(cart, 'net'){' + tax(cart)' * (1 if n % 10 else 9)}\n" for n in numbers)
                (worktree / f"prices_{file:03}.py").write_text("".join(lines))
            with contextlib.chdir(main), in_terminal(AGENTDESK) as terminal:
                read_until(terminal, b"prices")
                drain(terminal, QUIET_SECONDS)
                _key_ms(terminal, "j", " 2 of 2")
                drain(terminal, 0.5)
                opened = _key_ms(terminal, "v", "price_00000")
                p95 = _reading_p95_ms(terminal)
        work = f"key to screen, p95, reading {DIFF_LINES:,} lines in {count(files, 'file')}"
        rows.append((work, f"{p95:.0f} ms; on screen in {opened:.0f} ms", "50 ms", p95 < 50))
    return rows


def _reading_p95_ms(terminal: int) -> float:
    """Lines and pages down from the top, and then up from the end. What a key changes comes in one write."""
    drain(terminal, QUIET_SECONDS)
    down, up = ["j", "j", "\x1b[6~"], ["k", "k", "\x1b[5~"]
    pause, times = random.Random(0), []
    for key in [*down * (KEYS_TIMED // 6), "\x1b[F", *up * (KEYS_TIMED // 6)]:
        times.append(_key_ms(terminal, key, "price_"))
        drain(terminal, pause.uniform(0.05, 0.25))
    return statistics.quantiles(times, n=20)[-1]


def _first_verdict_seconds(terminal: int) -> float:
    began = time.monotonic()
    read_until(terminal, b"green")
    return time.monotonic() - began


def _first_paint_ms(commands: list[list[str]]) -> list[list[float]]:
    samples: list[list[float]] = [[] for _ in commands]
    for _ in range(OPENINGS):
        for command, times in zip(commands, samples, strict=True):
            began = time.perf_counter()
            with in_terminal(command) as terminal:
                read_until(terminal, b"Worktrees")
                times.append(1000 * (time.perf_counter() - began))
    return samples


def _arm_streams(main: Path, trees: list[Path], streaming: Path) -> None:
    """Each of these worktrees gets a commit whose gate streams. The desk starts them itself."""
    streaming.touch()
    run = f"test ! -e stream || exec {shlex.join([sys.executable, '-S', '-c', STREAM, str(streaming)])}"
    config = {"gate": [{"name": "unit", "run": run}], "bench": {"parallel": STREAMS}}
    (main / ".agentdesk.toml").write_text(tomli_w.dumps(config))
    git(main, "commit", "-am", "Stream")
    for tree in trees:
        (tree / "stream").write_text(tree.name)
        git(tree, "add", "stream")
        git(tree, "commit", "-m", "Stream")


def _is_streaming(run: Run) -> bool:
    return Path(run.log).exists() and b"PASSED" in Path(run.log).read_bytes()


def _key_p95_ms(terminal: int, rows: int) -> float:
    """Up and down the streaming worktrees, so that each key also opens another live log."""
    drain(terminal, QUIET_SECONDS)
    pause, times, place = random.Random(0), [], 1
    for key in itertools.islice(itertools.cycle("j" * STREAMS + "k" * STREAMS), KEYS_TIMED):
        place += 1 if key == "j" else -1
        times.append(_key_ms(terminal, key, f" {place} of {rows}"))
        drain(terminal, pause.uniform(0.03, 0.12))
    return statistics.quantiles(times, n=20)[-1]


def _key_ms(terminal: int, keys: str, mark: str) -> float:
    began = time.perf_counter()
    os.write(terminal, keys.encode())
    read_until(terminal, mark.encode())
    return 1000 * (time.perf_counter() - began)


def _day_megabytes(terminal: int, desk: psutil.Process, project: Project, trees: list[Path]) -> tuple[float, float]:
    """An hour is 10 prompts, 20 edits, a gated commit, every tab of 5 worktrees, the palette, help and timeline."""
    sizes = []
    for hour in range(HOURS):
        for tree in trees:
            (tree / "notes.py").write_text(f"HOUR = {hour}\n" * 200)
        git(trees[hour], "add", ".")
        git(trees[hour], "commit", "-m", "Notes")
        for number in range(10):
            prompt = prompts.post(project, f"Question{hour}x{number}?", payload={"patch": "+line\n" * 20})
            read_until(terminal, prompt.message.encode())
            prompts.answer(project, prompt.id, approved=True)
        for key in "jtttttt" * 5 + "kkkkk":
            os.write(terminal, key.encode())
            drain(terminal, 0.02)
        for key, mark, back in ((":", "Commands", "\x1b"), ("?", "these ten", "q"), ("h", "events 1", "q")):
            # The desk shows through its dialogs, so only a pause tells that one has been drawn, or has gone.
            for keys, shown in ((key, mark), (back, "quit")):
                _key_ms(terminal, keys, shown)
                drain(terminal, 0.3)
        sizes.append(desk.memory_info().rss / 1e6)
    return sizes[WARM_HOURS - 1], sizes[-1]


def _long_diff_ms(terminal: int, main: Path) -> tuple[float, float]:
    """How long it takes to show, and the slowest of the pages that follow."""
    lines = (f"def price_{number}(cart): return total(cart, 'net') + {number}\n" for number in range(1, DIFF_LINES + 1))
    (main / "prices.py").write_text("".join(lines))
    drain(terminal, QUIET_SECONDS)
    opened = _key_ms(terminal, "w", "price_1")
    os.write(terminal, b"\t")
    drain(terminal, 0.5)
    jumps = [("\x1b[F", f"price_{DIFF_LINES}"), ("\x1b[H", "prices.py"), *[("\x1b[6~", "price_")] * 20]
    times = []
    for keys, mark in jumps:
        times.append(_key_ms(terminal, keys, mark))
        drain(terminal, 0.05)
    return opened, max(times)


def _until(terminal: int, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the gates did not get on")
        drain(terminal, 0.3)


def _idle_percent(terminal: int, desk: psutil.Process) -> float:
    """Its children count too."""
    before = sum(desk.cpu_times()[:4])
    drain(terminal, IDLE_SECONDS)
    return 100 * (sum(desk.cpu_times()[:4]) - before) / IDLE_SECONDS


def _refreshes(terminal: int, trace: Path, worktree: Path) -> int:
    """As git itself counts them."""
    trace.write_text("")
    (worktree / "new.txt").write_text("line\n" * 777)
    read_until(terminal, b"+777")
    wait_for_quiet(terminal, trace)
    return trace.read_text().count("git status")


def _ask_p95_ms(terminal: int, project: Project) -> float:
    pause, times = random.Random(0), []
    for number in range(PROMPTS_TIMED):
        began = time.perf_counter()
        prompt = prompts.post(project, f"Question{number}?", payload={"command": "rm -rf cache"})
        read_until(terminal, prompt.message.encode())
        times.append(1000 * (time.perf_counter() - began))
        prompts.answer(project, prompt.id, approved=True)
        read_until(terminal, b"nothing needs you")
        drain(terminal, pause.uniform(0.05, 0.2))
    return statistics.quantiles(times, n=20)[-1]
