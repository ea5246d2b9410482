"""How soon a prompt reaches a real ntfy server on loopback, and a button its asker: `python -m benchmarks phone`."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from agentdesk import prompts
from agentdesk.project import Project
from benchmarks.measuring import Row
from benchmarks.world import AGENTDESK, isolate, many_worktrees
from tests.notify.kit import Phone, all_told, button, ntfy_server, press, use_topic

PROMPTS = 20


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="agentdesk-bench-") as name, ntfy_server(Path(name)) as server:
        isolate(folder := Path(name).resolve())
        project = Project.open(many_worktrees(folder, worktrees=0, files=200))
        use_topic((phone := Phone(f"{server}/bench")).url)
        messages, out, back = phone.stream(), [], []
        for number in range(1, PROMPTS + 1):
            command = [*AGENTDESK, "ask", f"Question {number}?", "--timeout", "60"]
            with subprocess.Popen(
                command, cwd=project.main_tree, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            ) as asker:
                message, arrived_at = next(messages), time.time()
                press(button(message, "Approve"))
                assert asker.stdout.readline() == b"approved\n"
                back.append(time.time() - arrived_at)
            out.append(arrived_at - prompts.find_prompt(project, f"p{number}").asked_at.timestamp())
            all_told(project.main_tree)  # So that each prompt pays for the announcer's start.
    return [
        (work, f"median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s", "1 s", max(seconds) <= 1)
        for work, seconds in {"a prompt reaches the ntfy server": out, "a button reaches the asker": back}.items()
    ]
