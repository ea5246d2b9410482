"""How long a push of 1,000 commits takes to scan, beside gitleaks: `python -m benchmarks scan`."""

import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from random import Random

from agentdesk.git.run import git
from benchmarks.measuring import Row
from benchmarks.scan_keys import generate

PUSHED = 1000
ALREADY_THERE = 5000
ROUNDS = 5

# A fresh process, as in the hook, so that starting Python and loading the detector both count.
SCAN = """
import pathlib, sys
from agentdesk.scan.outgoing import scan
repo, tip, base = sys.argv[1:]
sys.exit(len(scan(pathlib.Path(repo), [tip], [base], max_file_mb=5, artefacts=[], allow=[])))
"""


def measure(scale: int = 1) -> list[Row]:
    work, target = f"scan a push of **{PUSHED:,}** commits", "2× gitleaks"
    gitleaks = shutil.which("gitleaks")
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder)
        _make_history(repo, PUSHED * scale)
        tip, base = git(repo, "rev-parse", "main", f"main~{PUSHED * scale}").split()
        commands = [[sys.executable, "-c", SCAN, folder, tip, base]]
        if gitleaks:
            commands.append([gitleaks, "detect", "--redact", "-s", folder, f"--log-opts={base}..{tip}"])
        # The first round fills the caches, and is not counted.
        rounds = [[_seconds(command) for command in commands] for _ in range(max(2, ROUNDS // scale) + 1)][1:]
    ours, *theirs = map(statistics.median, zip(*rounds, strict=True))
    if not theirs:
        return [(work, f"{ours:.2f} s; gitleaks is not on PATH", target, False)]
    figure = f"{ours:.2f} s, {ours / theirs[0]:.2f}×"
    return [(work, figure, target, ours <= 2 * theirs[0])]


def _seconds(command: list[str]) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    elapsed = time.perf_counter() - start
    if done.returncode != 1 or "Traceback" in done.stderr:
        raise RuntimeError(f"{command[0]} did not report the planted key: {done.stderr}")
    return elapsed


def _make_history(repo: Path, pushed: int) -> None:
    """Each pushed commit rewrites 30 lines in each of three files, with text from the standard library."""
    random = Random(1)
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    lines = [line for module in modules for line in module.read_bytes().splitlines(keepends=True)]

    def passage(length: int) -> list[bytes]:
        start = random.randrange(len(lines) - length)
        return lines[start : start + length]

    files = {f"src/part{number % 10}/module{number}.py": passage(400) for number in range(200)}
    stream = bytearray()
    for number in range(ALREADY_THERE + pushed):
        changed = {"VERSION": b"%d\n" % number}
        if number == 0:
            changed |= {path: b"".join(text) for path, text in files.items()}
        if number >= ALREADY_THERE:
            for path in random.sample(sorted(files), 3):
                start = random.randrange(370)
                files[path][start : start + 30] = passage(30)
                changed[path] = b"".join(files[path])
        if number == ALREADY_THERE + pushed // 2:
            changed["settings.py"] = f'TOKEN = "{generate("GitHub classic", random)}"\n'.encode()
        stream += b"commit refs/heads/main\ncommitter Test <test@example.invalid> %d +0000\n" % (10**9 + number)
        stream += b"data 6\nChange\n"
        for path, content in changed.items():
            stream += b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(content), content)
    git(repo, "init", "--initial-branch=main")
    subprocess.run(["git", "-C", repo, "fast-import", "--quiet"], input=stream, check=True)
