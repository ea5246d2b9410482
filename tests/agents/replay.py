"""Stands in for Claude Code: prints one recorded turn each time it is run, and does what it is allowed to.

The folder that it is given holds `stream`. It logs its arguments and its input there, in `heard`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

folder = Path(sys.argv[1])


def log(what):
    with (folder / "heard").open("a") as heard:
        heard.write(json.dumps(what) + "\n")
    return what


def hear():
    return log(json.loads(sys.stdin.readline()))


def keep(lines):
    (folder / "rest").write_text("\n".join(lines))
    (folder / "rest").replace(folder / "stream")


def act(tool, given):
    if tool == "Bash":
        subprocess.run(given["command"], shell=True, stdout=sys.stderr)
    elif tool == "Write":
        Path(given["file_path"]).write_text(given["content"])
    elif tool == "Edit":
        path = Path(given["file_path"])
        path.write_text(path.read_text().replace(given["old_string"], given["new_string"]))


log(sys.argv[2:])
hear()
lines = (folder / "stream").read_text().replace("$WORKTREE", os.getcwd()).splitlines()
while lines:
    line = lines.pop(0)
    # It may be killed for this very line, so the `!sleep` that waits for that is used up with it.
    is_held = lines and lines[0].startswith("!sleep") and '"type": "result"' not in line
    keep(lines[1:] if is_held else lines)
    # A line that starts with ! is a test's own: a shell command.
    if line.startswith("!"):
        # Whoever ends the turn may reach the command first, and the next turn's lines must not be used up meanwhile.
        if subprocess.run(line[1:], shell=True).returncode and line.startswith("!sleep"):
            break
        continue
    print(line, flush=True)
    if line.startswith('{"type": "control_request"') and not (lines and lines[0].startswith("!")):
        decision = hear()["response"].get("response", {})
        if decision.get("behavior") == "allow":
            act(json.loads(line)["request"]["tool_name"], decision["updatedInput"])
    elif '"type": "result"' in line and not (lines and lines[0] == "!: it goes on"):
        break
