"""The main screens as text. To accept a change, run these with PYTEST_NEW_SNAPSHOTS=1, and read the diff."""

import os
import re
from pathlib import Path

import pytest

from agentdesk import prompts
from agentdesk.project import Project
from tests.desk.seat import sit_at, write_settings
from tests.landing.scenes import finished
from tests.world import RED

FOLDER = Path(__file__).parent / "snapshots"
# What differs from run to run: a commit, and the age of a prompt or a worktree.
PASSING = {
    r"\b[0-9a-f]{8}\b": "00000000",
    r"\d+ (s|min) ([─-])\2+": lambda age: "1 s ".ljust(len(age[0]), age[2]),
    r"\d+ min": lambda age: "now".ljust(len(age[0])),
}


async def looks_like(seat, name, *signs):
    def steady():
        text = "\n".join(line.rstrip() for line in seat.lines()) + "\n"
        for pattern, constant in PASSING.items():
            text = re.sub(pattern, constant, text)
        return text

    await seat.sees(*signs, without=" MB")
    if os.environ.get("PYTEST_NEW_SNAPSHOTS"):
        await seat.pilot.pause(1)
        (FOLDER / f"{name}.txt").write_text(steady())
    await seat.until(lambda: steady() == (FOLDER / f"{name}.txt").read_text())


@pytest.mark.slow
async def test_the_main_screens_and_the_same_without_colour_or_unicode(repo, monkeypatch):
    finished(repo, "boast", RED | {"suite.sh": (repo.path / "suite.sh").read_text().replace("n=0", "n=00")})
    repo.json("claim", "boast", "--text", "2/2 restored", exits=1)
    project = Project.open(repo.path)
    prompts.post(project, "Which format?", step="pick a codec", payload={"sounds": 14}, choices=["ogg", "flac"])

    async with sit_at(repo, (120, 32)) as seat:
        await seat.selects("boast")
        await looks_like(seat, "desk-120", "green", "said 2/2", "not ok")
        await seat.press("w")
        await looks_like(seat, "diff-120", "n=00")
        await seat.pilot.resize_terminal(80, 24)
        await seat.press("X")
        await looks_like(seat, "tests-80", "✗ prices")
        await seat.press("?")
        await looks_like(seat, "help-80", "these ten")

    monkeypatch.setenv("NO_COLOR", "1")
    write_settings("ascii = true")
    async with sit_at(repo, (80, 24)) as seat:
        await seat.press("j", "w")
        await looks_like(seat, "plain-80", "green", "> boast", "checks/prices")
        assert seat.text().isascii()
        styles = {segment.text.strip(): segment.style for segment in seat.segments() if segment.style}
        assert all(colour.is_default for style in styles.values() for colour in (style.color, style.bgcolor))
        assert (styles["boast"].reverse, styles["Diff"].underline) == (True, True)
