"""How fast a log opens, and how fast a new line reaches a real terminal: `python -m benchmarks logs`."""

import os
import random
import select
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from agentdesk.logs.pager import Pager
from benchmarks.measuring import Row
from benchmarks.terminal import in_terminal, read_until

LINE = b"tests/test_recipes.py::test_smelt \x1b[32mPASSED\x1b[0m [ 57%]\n"
MEGABYTE = 1_000_000
OPENINGS = 15
LINES_TIMED = 100

# The log pane alone. A digit opens that argument; 0 opens nothing.
PANE = """
import sys
from pathlib import Path
from textual.app import App
from agentdesk.desk.settings.themes import read_themes, textual_theme
from agentdesk.desk.widgets.log_view import LogView

class Pane(App):
    def compose(self):
        yield LogView()

    def on_key(self, event):
        number = int(event.key)
        self.query_one(LogView).show(Path(sys.argv[number]) if number else None, "" if number else "READY")

    def on_mount(self):
        self.query_one(LogView).show(None, "READY")

pane = Pane()
pane.register_theme(textual_theme("dark", read_themes()[0]["dark"]))
pane.theme = "dark"
pane.run()
"""


def measure(scale: int = 1) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="agentdesk-bench-") as folder:
        small = _write(Path(folder, "small.log"), LINE * 100, 1)
        large = {
            "a log of **1** GB": _write(Path(folder, "large.log"), LINE * (MEGABYTE // len(LINE) + 1), 1000 * scale),
            "one line of **100** MB": _write(Path(folder, "line.log"), b"x" * MEGABYTE, 100 * scale),
        }
        small_ms, *large_ms = _opening_ms([small, *large.values()])
        small_kb = _peak_kb(small)
        rows = []
        for (name, log), ms in zip(large.items(), large_ms, strict=True):
            kb = _peak_kb(log)
            figure = f"{ms:.0f} ms, {ms / small_ms:.1f}×; {kb - small_kb:.0f} kB more"
            is_met = ms <= 1.5 * small_ms and kb < small_kb + 1000
            rows.append((f"open {name} at its end", figure, "1.5× a small log, and 1 MB more memory", is_met))

        with _pane([small]) as terminal:
            os.write(terminal, b"1")
            pane_ms = _line_p95_ms(terminal, small, scale)
        followed = _write(Path(folder, "tail.log"), LINE, 1)
        with in_terminal(["tail", "-f", str(followed)]) as terminal:
            tail_ms = _line_p95_ms(terminal, followed, scale)
        times = f"{pane_ms:.0f} ms; `tail -f` {tail_ms:.1f} ms"
        return [
            *rows,
            ("log line to screen, p95, at **200** lines a second", times, "100 ms", pane_ms < 100),
        ]


def _write(path: Path, block: bytes, times: int) -> Path:
    with path.open("wb") as log:
        log.writelines([block] * times)
        log.write(b"END\n")
        os.fsync(log.fileno())  # Or the write-back would be timed too.
    return path


def _opening_ms(logs: list[Path]) -> list[float]:
    """For each log, the median time from a key to its last line on the terminal."""
    samples: list[list[float]] = [[] for _ in logs]
    with _pane(logs) as terminal:
        for _ in range(OPENINGS):
            for number, times in enumerate(samples, 1):
                time.sleep(0.05)
                started = time.perf_counter()
                os.write(terminal, b"%d" % number)
                read_until(terminal, b"END")
                times.append(1000 * (time.perf_counter() - started))
                os.write(terminal, b"0")
                read_until(terminal, b"READY")
    return [statistics.median(times) for times in samples]


def _peak_kb(path: Path) -> float:
    tracemalloc.start()
    pager = Pager(path)
    with closing(pager.log):
        pager.refresh()
        pager.page()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes / 1000


def _line_p95_ms(terminal: int, path: Path, scale: int) -> float:
    read_until(terminal, b"END")
    samples = []
    chance = random.Random(0)
    with path.open("ab", buffering=0) as log:
        for number in range(LINES_TIMED):
            for _ in range(chance.randrange(1, 20)):
                log.write(LINE * scale)
                time.sleep(0.005)
                while select.select([terminal], [], [], 0)[0]:
                    os.read(terminal, 65536)
            mark = b"MARK%03d" % number
            started = time.perf_counter()
            log.write(mark + b"\n")
            read_until(terminal, mark)
            samples.append(1000 * (time.perf_counter() - started))
    return statistics.quantiles(samples, n=20)[-1]


@contextmanager
def _pane(logs: list[Path]) -> Iterator[int]:
    with in_terminal([sys.executable, "-c", PANE, *map(str, logs)]) as terminal:
        read_until(terminal, b"READY")
        yield terminal
