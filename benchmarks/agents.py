"""What agents cost the person and each other: `python -m benchmarks agents`."""

import contextlib
import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agentdesk.agents.registry import wiring_of
from agentdesk.agents.runtime.ending import stop
from agentdesk.agents.session import live_workers
from agentdesk.agents.worker.start import start
from agentdesk.cards.card import find_card
from agentdesk.cards.make import make_card
from agentdesk.project import Project
from benchmarks.measuring import Row
from benchmarks.terminal import drain, in_terminal, read_until
from benchmarks.world import AGENTDESK, isolate, many_worktrees

AGENTS = 20
HOOK_CALLS = 60
KEYS_TIMED = 100
# Many times a real agent's pace.
MESSAGES_A_SECOND = 10
# Stands in for Claude Code.
STREAMER = """\
import itertools, json, sys, time
for number in itertools.count():
    content = [{"type": "text", "text": f"Step {number}: " + "reading and editing " * 4}]
    message = {"id": str(number), "model": "streamer", "content": content, "usage": {"input_tokens": 100}}
    print(json.dumps({"type": "assistant", "message": message}), flush=True)
    time.sleep(float(sys.argv[1]))
"""


def measure(scale: int = 1) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="agentdesk-bench-") as name:
        folder = Path(name).resolve()
        isolate(folder)
        project = Project.open(many_worktrees(folder, worktrees=1, files=200 * scale))
        ratio = _hook_ratio(project, folder / "w0")
        _install_streamer(folder / "bin", 1 / (MESSAGES_A_SECOND * scale))
        try:
            for number in range(AGENTS):
                start(project, make_card(project, f"card{number:02}"), agent="claude")
            p95 = _key_p95_ms(project)
        finally:
            for card in live_workers(project):
                stop(project, find_card(project, card))
    load = f"{AGENTS} agents at **{MESSAGES_A_SECOND}** messages a second each"
    return [
        ("the hook on an agent's tool call, **200** files", f"{ratio:.1f}×", "3× `python -c pass`", ratio <= 3),
        (f"key to screen, p95, {load}", f"{p95:.0f} ms", "50 ms", p95 < 50),
    ]


def _hook_ratio(project: Project, worktree: Path) -> float:
    call = {"tool_name": "Bash", "tool_input": {"command": "git add -A && git commit -m 'Add prices'"}}
    event = json.dumps({"hook_event_name": "PreToolUse", "cwd": str(worktree), **call}).encode()

    def seconds(command: list[str]) -> float:
        began = time.perf_counter()
        subprocess.run(command, input=event, check=True)
        return time.perf_counter() - began

    hook = ["/bin/sh", "-c", wiring_of(project, "claude").hook]
    return statistics.median(seconds(hook) / seconds([sys.executable, "-c", "pass"]) for _ in range(HOOK_CALLS))


def _install_streamer(folder: Path, pause_seconds: float) -> None:
    """First on PATH, so that no real agent is started."""
    folder.mkdir()
    command = shlex.join([sys.executable, "-c", STREAMER, str(pause_seconds)])
    (folder / "claude").write_text(f"#!/bin/sh\nexec {command}\n")
    (folder / "claude").chmod(0o755)
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


def _key_p95_ms(project: Project) -> float:
    """Each key selects another card, and so another live transcript."""
    while not all(session.model for session in live_workers(project).values()):
        time.sleep(0.1)
    pause, times = random.Random(0), []
    with contextlib.chdir(project.main_tree), in_terminal(AGENTDESK) as terminal:
        read_until(terminal, b"green")
        drain(terminal, 5)
        os.write(terminal, b"jT")
        read_until(terminal, b"Step ")
        for number in range(KEYS_TIMED):
            drain(terminal, pause.uniform(0.05, 0.2))
            began = time.perf_counter()
            os.write(terminal, b"k" if number % 2 else b"j")
            read_until(terminal, b" 2 of " if number % 2 else b" 3 of ")
            times.append(1000 * (time.perf_counter() - began))
    if len(live_workers(project)) != AGENTS:
        raise RuntimeError("an agent stopped streaming")
    return statistics.quantiles(times, n=20)[-1]
