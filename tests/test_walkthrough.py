"""The walkthrough's commands print what the page shows. `make walkthrough` rewrites the page from a real run."""

import os
import re
from pathlib import Path

import pytest

from tests.world import Repo

PAGE = Path(__file__).parents[1] / "docs/walkthrough.md"
REWRITES = bool(os.environ.get("PYTEST_NEW_SNAPSHOTS"))
BLOCK = re.compile(r"^```(sh|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# What is said only while something takes a while.
PROGRESS = re.compile(r"^agentdesk: .*(\(\d+ s\)|waiting for that|still run|it will be instant\.)\n", re.MULTILINE)


class Terminal:
    """Runs each command in the folder where the last one ended, and shows its output as a terminal would."""

    def __init__(self, home):
        self.home = self.folder = home

    def run(self, script):
        note = self.home / "folder"
        script = f"exec 2>&1; trap 'pwd > \"$NOTE\"' EXIT\n{script}"
        done = Repo(self.folder).run("sh", "-ec", script, env={"NOTE": str(note)}, check=False)
        self.folder = Path(note.read_text().rstrip("\n"))
        return done.returncode, PROGRESS.sub("", done.stdout).replace(str(self.home), "~")

    def play(self, block):
        """An `sh` block must succeed. A `console` block comes back with what its commands print now."""
        language, text = block.groups()
        if language == "sh":
            status, output = self.run(text)
            assert status == 0, output
            return block[0]
        commands = re.findall(r"^\$ (.*)", text, re.MULTILINE)
        return "```console\n" + "".join(f"$ {command}\n{self.run(command)[1]}" for command in commands) + "```"


def masked(page):
    """The page's lines, without hashes, times, running processes and the padding that follows from them."""
    page = re.sub(r"\b[0-9a-f]{8}\b", "HASH", page)
    page = re.sub(r"\b\d+(\.\d+)? (s|min)\b", "TIME", page)
    page = re.sub(r"\d+× \d+% [\d.]+ [kMG]B|–", "", page)
    return re.sub(r" +", " ", page).splitlines()


@pytest.mark.slow
def test_the_walkthrough_shows_what_its_commands_print(tmp_path):
    page = PAGE.read_text()
    try:
        played = BLOCK.sub(Terminal(tmp_path.resolve()).play, page)
    finally:
        Repo(tmp_path).stop()

    if REWRITES:
        PAGE.write_text(page := played)
    assert masked(played) == masked(page), "If the change is meant, run: make walkthrough"
