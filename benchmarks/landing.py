"""Landing beside mergetrain, and beside its own gate."""

import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from agentdesk.gates.reports.read import read_report
from agentdesk.git.run import git
from agentdesk.landing.conflicts import forecast
from agentdesk.landing.evidence.baseline import Side, compare
from agentdesk.project import Project
from agentdesk.verdict import Verdict
from benchmarks.measuring import Row, median_ratio
from benchmarks.world import AGENTDESK, isolate, write_modules

ROUNDS = 15
FILES = 200
SLOW_GATE_SECONDS = 15
TESTS = 100_000
CARDS = 50
BATCH = 16
MERGETRAIN = "version: 2\nproject:\n  name: p\ngates:\n  - name: unit\n    run: 'true'\n"


def measure(scale: int = 1) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        isolate(folder)
        files = FILES * scale
        rows = [_instant(folder, files), _slow(folder, files), _comparison(folder, scale), _forecast(folder, scale)]
        rows.append(_all_failing(folder, scale))
        return [*rows, _batch(folder, clash=None), _batch(folder, clash=(5, 11))] if scale == 1 else rows


def _instant(folder: Path, files: int) -> Row:
    ours = _desk(folder / "ours", "true", files)
    theirs = _repository(folder / "theirs", ".mergetrain.yaml", MERGETRAIN, files)
    we, they = [], []
    for number in range(ROUNDS + 1):
        we.append(_land(ours, f"c{number}"))
        if shutil.which("mergetrain"):
            they.append(_enqueue(theirs, f"c{number}"))
    work, target = f"land, with an instant gate, **{FILES}** files", "0.7× mergetrain"
    if not they:
        return work, f"{statistics.median(we[1:]):.2f} s; mergetrain is not on PATH", target, False
    ratio = median_ratio(we[1:], they[1:])
    return work, f"{statistics.median(we[1:]):.2f} s, {ratio:.2f}×", target, ratio <= 0.7


def _slow(folder: Path, files: int) -> Row:
    root = _desk(folder / "slow", f"test ! -e slow.txt || sleep {SLOW_GATE_SECONDS}", files)
    added = _land(root, "slow") / SLOW_GATE_SECONDS - 1
    return (
        f"land, with a gate of {SLOW_GATE_SECONDS} s, **{FILES}** files",
        f"{added:.0%} more",
        "10% more",
        added < 0.1,
    )


def _comparison(folder: Path, scale: int) -> Row:
    report = folder / "report.xml"
    cases = (
        f'<testcase classname="m{n // 50}" name="t{n}">{"" if n % 1000 else "<failure/>"}</testcase>'
        for n in range(TESTS * scale)
    )
    report.write_text(f"<testsuite>{''.join(cases)}</testsuite>")
    side = Side(Verdict.FAIL, read_report("junit", [report]), complete=True)
    parsing, comparing = _timed(lambda: read_report("junit", [report])), _timed(lambda: compare("unit", side, side))
    figure = f"{comparing * 1000:.0f} ms; parsing {parsing * 1000:.0f} ms"
    return f"compare **{TESTS:,}** tests", figure, "less than parsing them", comparing < parsing


def _all_failing(folder: Path, scale: int) -> Row:
    """The whole command, with both runs of the gate that it takes to blame a card."""
    for name, inside in (("green", ""), ("red", '<failure message="assert 1 == 2"/>')):
        cases = (f'<testcase classname="m{n // 50}" name="t{n}">{inside}</testcase>' for n in range(TESTS * scale))
        (folder / f"{name}.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
    gate = f"[ -e red.txt ] && as=red || as=green; cp {folder}/$as.xml $AGENTDESK_REPORT"
    root = _desk(folder / "failing", gate, files=1, more='report = "junit"\n')
    _card(root, "red")
    started = time.perf_counter()
    said = _land_all(root, ["red"])
    landing = time.perf_counter() - started
    parsing = statistics.median(_timed(lambda: read_report("junit", [folder / "red.xml"])) for _ in range(3))
    figure = f"{landing:.1f} s, {landing / parsing:.1f} times parsing them"
    is_met = landing < 10 * parsing and f"{TESTS * scale} tests that the trunk does not fail" in said
    return f"land, with **{TESTS:,}** newly failing tests", figure, "under 10 times", is_met


def _batch(folder: Path, clash: tuple[int, int] | None) -> Row:
    """Every run counts, whatever it is for."""
    runs, names = folder / "runs", [f"c{number}" for number in range(BATCH)]
    fails = f"; ! ls c{clash[0]}.txt c{clash[1]}.txt" if clash else ""
    root = _desk(folder / ("clash" if clash else "batch"), f"echo >> {runs}{fails}", files=1)
    for name in names:
        _card(root, name)
        _run(root, *AGENTDESK, "claim", name)
    runs.write_text("")
    seconds = _timed(lambda: _land_all(root, names))
    spent, most = runs.read_text().count("\n"), 7 if clash else 1
    missing = {f"{name}.txt" for name in names} - set(git(root, "ls-tree", "--name-only", "origin/main").split())
    is_met = spent <= most and missing == ({f"c{clash[1]}.txt"} if clash else set())
    work = f"runs of the suite to land {BATCH} claimed cards" + (", of which one clashes" if clash else "")
    return work, f"{spent}; {seconds:.1f} s with an instant gate", str(most), is_met


def _forecast(folder: Path, scale: int) -> Row:
    root = _desk(folder / "many", "true", files=1)
    heads = {}
    for number in range(CARDS * scale):
        _work(root, path := folder / f"many/c{number}", f"shared{number // 2}.txt")
        heads[path.name] = git(path, "rev-parse", "HEAD")
    project = Project.open(root)
    first, again = (_timed(lambda: forecast(project, heads)) for _ in range(2))
    figure = f"{again * 1000:.0f} ms; {first * 1000:.0f} ms the first time"
    return f"conflict marks for **{CARDS}** cards", figure, "from cached pairs", again < first / 2


def _repository(folder: Path, config_name: str, config: str, files: int) -> Path:
    write_modules(root := folder / "main", files)
    (root / config_name).write_text(config)
    git(folder, "init", "--bare", "remote.git")
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"], ["remote", "add", "origin", "../remote.git"]):
        git(root, *command)
    git(root, "remote", "set-url", "origin", folder / "remote.git")
    git(root, "push", "-u", "origin", "main")
    return root


def _desk(folder: Path, gate: str, files: int, more: str = "") -> Path:
    root = _repository(folder, ".agentdesk.toml", f'[[gate]]\nname = "unit"\nrun = "{gate}"\n{more}', files)
    _run(root, *AGENTDESK, "init")
    _run(root, *AGENTDESK, "gate")
    return root


def _work(root: Path, path: Path, file: str) -> None:
    if not path.exists():
        git(root, "worktree", "add", "-b", path.name, path, "origin/main")
    (path / file).write_text(path.name)
    git(path, "add", ".")
    git(path, "commit", "-m", "Work")


def _card(root: Path, name: str) -> None:
    _run(root, *AGENTDESK, "new", name)
    _work(root, root.with_name("main.agentdesk") / "cards" / name, f"{name}.txt")


def _land_all(root: Path, names: list[str]) -> str:
    return subprocess.run([*AGENTDESK, "land", *names], cwd=root, capture_output=True, text=True).stdout


def _land(root: Path, name: str) -> float:
    _card(root, name)
    return _timed(lambda: _run(root, *AGENTDESK, "land", name))


def _enqueue(root: Path, name: str) -> float:
    git(root, "fetch")
    _work(root, path := root.with_name(name), f"{name}.txt")
    enqueue = ("enqueue", "--task", name, "--branch", name, "--worktree", str(path), "--auto")
    seconds = _timed(lambda: (_run(root, "mergetrain", *enqueue), _run(root, "mergetrain", "daemon", "--once")))
    git(root.with_name("remote.git"), "cat-file", "-e", f"main:{name}.txt")
    return seconds


def _run(cwd: Path, *command: str) -> None:
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
