"""What watching the changed lines costs a test run, and what a proof costs the landing of a claimed card.

Both are CPU time, which a busy machine sways less than it does the clock.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from agentdesk.gates.collect.environment import environment
from agentdesk.gates.collect.tracing import Tracing, read_traces, request_tracing
from agentdesk.git.run import git
from agentdesk.proof.statements import read_statements
from agentdesk.syntax.tree import parse
from benchmarks.measuring import Row, median_ratio
from benchmarks.world import isolate
from tests.world import AGENTDESK

ROUNDS = 7
TARGET = 1.2
LANDING_TARGET = 1.1
PYTHONS = ("3.11", "3.12", "3.13", "3.14")

# Each test spends its time in small functions and a loop, all in the changed file: the dearest case for any tracer.
PYTHON = {
    "words.py": """
def weight(word):
    return len(word) if word.isalpha() else 0

def tally(text):
    counts = {}
    for word in text.split():
        if weight(word):
            counts[word] = counts.get(word, 0) + 1
    return counts
""",
    "test_words.py": """
import unittest, words

class Words(unittest.TestCase):
    pass

for n in range(200):
    setattr(Words, f"test_{n}", lambda self: self.assertEqual(words.tally("to be 2 " * 8000), {"to": 8000, "be": 8000}))
""",
}
NODE = {
    "words.js": """
const weight = (word) => (/^[a-z]+$/.test(word) ? word.length : 0);
exports.tally = function (text) {
  const counts = new Map();
  for (const word of text.split(' ')) {
    if (weight(word)) counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  return counts;
};
""",
    **{
        f"words-{file}.test.js": """
const { it } = require('node:test'), { equal } = require('assert'), { tally } = require('./words');
for (let n = 0; n < 50; n++) it(`tallies ${n}`, () => equal(tally('to be 2 '.repeat(30000)).get('be'), 30000));
"""
        for file in range(4)
    },
}


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        isolate(folder := Path(scratch).resolve())
        rows = [
            _watching(folder, f"Python {version}", PYTHON, [f"python{version}", "-m", "unittest"])
            for version in PYTHONS
            if _works(f"python{version}")
        ]
        rows += [_watching(folder, "Node", NODE, ["node", "--test"])] if _works("node") else []
        return [*rows, _landing(folder)]


def _works(program: str) -> bool:
    return bool(shutil.which(program)) and subprocess.run([program, "--version"], capture_output=True).returncode == 0


def _write(folder: Path, files: dict[str, str]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def _cpu_seconds(command: list[str], cwd: Path, env: dict[str, str] | None = None) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=cwd, env=env, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _watching(folder: Path, name: str, files: dict[str, str], command: list[str]) -> Row:
    project, changed = _write(folder / name, files), next(iter(files))
    points = [statement.point for statement in read_statements(parse(changed, files[changed]))[0]]
    plain, watched = [], []
    for number in range(ROUNDS):
        results = _write(folder / f"{name} results {number}", {})
        env = environment({**os.environ, **request_tracing(Tracing({changed: points}), project, results)}, results)
        plain.append(_cpu_seconds(command, project))
        watched.append(_cpu_seconds(command, project, env))
        seen = {index for trace in read_traces(results) for index in trace.ran.get(changed, ())}
        assert len(seen) == len(points), f"{name} saw {len(seen)} of {len(points)} statements run"
    ratio = median_ratio(watched, plain)
    has_target = name != "Python 3.11"
    figure = f"{statistics.median(watched):.2f} s, {ratio:.2f}×"
    target = f"{TARGET}× a plain run" if has_target else ""
    return f"200 tests with their lines watched, {name}: CPU", figure, target, ratio <= TARGET or not has_target


def _landing(folder: Path) -> Row:
    """The trunk moves between each claim and its landing."""
    seconds: dict[bool, list[float]] = {True: [], False: []}
    runs = dict.fromkeys(seconds, 0)
    main = _write(folder / "main", {"test_0.py": "import unittest\n", ".gitignore": "__pycache__\n.agentdesk.toml\n"})
    git(main, "init")

    def agentdesk(*args: str) -> dict:
        return json.loads(subprocess.check_output([*AGENTDESK, "--json", *args], cwd=main, stderr=subprocess.DEVNULL))

    def commit(tree: Path, number: int) -> None:
        test = f"class T(unittest.TestCase):\n    def test(self):\n        self.assertEqual(m{number}.f(1), 2)\n"
        _write(tree, {f"m{number}.py": "def f(n):\n    return n + 1\n"})
        _write(tree, {f"test_{number}.py": f"import unittest, m{number}\n{test}"})
        git(tree, "add", ".")
        git(tree, "commit", "-m", "Add a function")

    def count_runs() -> int:
        return sum(event["kind"] == "gate_requested" for event in agentdesk("history")["events"])

    commit(main, 0)
    gate = '[[gate]]\nname = "unit"\nrun = "python3 -m unittest"\nreport = "auto"\n'
    for number in range(1, 2 * ROUNDS + 1):
        is_on = bool(number % 2)
        _write(main, {".agentdesk.toml": f"{gate}[proof]\nenabled = {str(is_on).lower()}\n"})
        if number == 1:
            agentdesk("init", "--yes")
        commit(Path(agentdesk("new", f"c{number}")["card"]["path"]), number)
        assert bool(agentdesk("claim", f"c{number}")["proof"]["lines"]) == is_on
        commit(main, 100 + number)
        before = count_runs()
        seconds[is_on].append(_cpu_seconds([*AGENTDESK, "land", f"c{number}"], main))
        runs[is_on] += count_runs() - before
    ratio, more = statistics.median(seconds[True]) / statistics.median(seconds[False]), runs[True] - runs[False]
    figure = f"{statistics.median(seconds[True]):.2f} s, {ratio:.2f}×; {more} more runs"
    target = f"{LANDING_TARGET}× with proof off, and no more runs"
    return "land a claimed card after the trunk has moved: CPU", figure, target, ratio <= LANDING_TARGET and not more
