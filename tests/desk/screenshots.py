"""Pictures of the real desk, on the demo's project while its scripted agents are at work.

`python -m tests.desk.screenshots` rewrites docs/screenshots/. Given a folder, it fills that instead with every screen,
in every theme, at the smallest and the largest size.
"""

import asyncio
import json
import os
import re
import shlex
import sys
import tempfile
from pathlib import Path

import tomli_w

from agentdesk.demo import shop
from agentdesk.demo.script import SCRIPTS
from benchmarks.world import isolate
from tests.conftest import PATH
from tests.desk.seat import sit_at
from tests.guard.shop import HOOKS_SKIPPED
from tests.world import Repo, wait_for

DOCS = Path(__file__).parents[2] / "docs/screenshots"
FOR_THE_DOCS = {"desk": "dark", "diff": "dark", "reading": "dark", "palette": "light"}
FINDING = {"severity": "critical", "path": "shop/screens.py", "line": 5, "message": "Five screens have no title."}

# Among keys: go on once the screen has been read.
WAIT = None

# Each screen: the keys that open it, what shows once it has, and the keys that lead back.
SCREENS = {
    "desk": ([], "1 running", []),
    "tests": (["X", "]"], "message: the", ["T"]),
    "diff": (["w"], "TITLES", ["T", "T"]),
    "evidence": (["e"], "found", ["T", "T", "T"]),
    "details": (["e", "t"], "path", ["t", "t"]),
    "transcript": (["T"], "finished", ["t"]),
    "feedback": (["f", *"smaller", "down"], "choose ogg", [*["backspace"] * 7, "escape"]),
    "filter": (["F", *"needs me"], "esc shows all", ["escape"]),
    "palette": ([":", *"the"], "Commands", ["escape"]),
    "help": (["?"], "these ten", ["escape"]),
    "new-card": (["c", *"Gift cards"], "New card", ["ctrl+u", "escape"]),
    "landing": (["l"], "have an agent fix it", ["escape"]),
    "turns": (["B"], "which turn?", ["escape"]),
    "drop": (["d"], "Drop screens?", ["escape"]),
    "timeline": (["h"], "gate FAIL", ["escape"]),
    "queue": (["Q"], "recipes", ["escape"]),
    "report": (["M"], "screens", ["escape"]),
    "tribunal": (["V"], "games", ["escape"]),
    "reading": (["W", WAIT, *"jj", "c", *"Give all of them a title", "enter"], "to send", ["escape"]),
    "review": (["v"], FINDING["message"], ["escape"]),
}


def set_the_scene(folder):
    repo = Repo(shop.build(folder, stall_seconds=3600))
    objection = shlex.quote(json.dumps({"verdict": "FAIL", "findings": [FINDING]}))
    reviewer = {
        "run": f"if grep -q TITLES shop/screens.py; then echo {objection}; else echo PASS; fi",
        "family": "echo",
    }
    more = tomli_w.dumps({"review": {"panel": ["reader"], "skeptic": "reader"}, "agent": {"reader": reviewer}})
    repo.commit({".agentdesk.toml": (repo.path / ".agentdesk.toml").read_text() + more}, "Have changes reviewed")
    repo.git("push", "-q")
    repo.cli("init", "--yes")
    return repo


def set_the_agents_off(repo):
    for id_ in ("recipes", "screens", "audio", "assets"):
        repo.cli("new", SCRIPTS[id_][0], "--id", id_, "--agent", "script")
        repo.cli("start", id_)
    repo.worktree("spike").write({"shop/cart.py": "def total(prices):\n    return round(sum(prices), 2)\n"})
    ends = {("recipes", "claimed"), ("screens", "rework")}
    wait_for(lambda: ends <= {(card["id"], card["state"]) for card in repo.status()["cards"]}, 180)


def picture(app):
    svg = app.export_screenshot(title="agentdesk", simplify=True)
    # Rich names fonts on the web, and a picture in a README should fetch nothing.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "Menlo, 'DejaVu Sans Mono', Consolas, monospace")
    # At this size those fonts fill Rich's cells exactly, also in a viewer that does not stretch text to fit.
    svg = svg.replace("font-size: 20px", "font-size: 20.26px")
    svg = re.sub(r"terminal-\d+", "t", svg.replace("<svg ", '<svg xml:space="preserve" ', 1))
    return re.sub(r"\n\s+", "\n", svg)


async def take(seat, screen, files):
    """`files` says where each theme's picture goes."""
    there, sign, back = SCREENS[screen]
    await seat.selects("audio" if screen in ("desk", "feedback") else "screens")
    for key in there:
        await (seat.press(key) if key else seat.sees(without="eading…"))
    await seat.sees(sign, without="eading…")
    for theme, file in files.items():
        seat.app.preferences.pick(theme)
        await seat.until(lambda theme=theme: seat.app.theme == theme)
        await seat.pilot.pause()
        file.write_text(picture(seat.app))
    await seat.press(*back)


async def for_the_docs(repo):
    DOCS.mkdir(exist_ok=True)
    async with sit_at(repo, (120, 32)) as seat:
        await seat.sees("4/9", "said 7/7", "asks a question", "✓ 10 passed", "green")
        for screen, theme in FOR_THE_DOCS.items():
            await take(seat, screen, {theme: DOCS / f"{screen}.svg"})
        await seat.selects("audio")
        await seat.reads("Which format")
        await seat.press("1")
        await seat.sees("A land all")
        seat.app.preferences.pick("dark")
        await seat.press("A")
        await seat.sees("y land 2 cards", "recipes would land", "audio would land")
        await seat.pilot.pause()
        (DOCS / "batch.svg").write_text(picture(seat.app))


async def every_screen(repo, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for width, height in ((80, 24), (250, 70)):
        async with sit_at(repo, (width, height)) as seat:
            await seat.sees("said 7/7", "asks a question")
            themes = seat.app.preferences.current.themes
            for screen in SCREENS:
                await take(seat, screen, {theme: folder / f"{width}-{screen}-{theme}.svg" for theme in themes})
            repo.git("switch", "-q", "-c", f"stray-{width}", env=HOOKS_SKIPPED)
            await seat.sees("ALARM")
            await take(seat, "desk", {theme: folder / f"{width}-alarm-{theme}.svg" for theme in themes})
            repo.cli("restore")


def main(folder=None):
    with tempfile.TemporaryDirectory(prefix="agentdesk-pictures-") as name:
        os.environ.clear()
        os.environ.update(PATH=PATH, LANG="C.UTF-8")
        isolate(Path(name).resolve())
        repo = set_the_scene(Path(name).resolve())
        try:
            set_the_agents_off(repo)
            asyncio.run(every_screen(repo, Path(folder)) if folder else for_the_docs(repo))
        finally:
            repo.stop()


if __name__ == "__main__":
    main(*sys.argv[1:2])
