"""A desk on a real repository, and a person in front of it."""

import asyncio
import contextlib
import re
import time

from agentdesk.config.settings import settings_folder
from agentdesk.desk.app import Desk
from agentdesk.desk.panes.prompts import PromptsPane
from agentdesk.desk.panes.worktrees import WorktreesPane
from agentdesk.project import Project


class Seat:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys):
        """Like a person, who lets the rows come to rest before going to one, or landing or dropping it."""
        for key in keys:
            if key in ("j", "k", "up", "down", "home", "end", "l", "d", "R") and self.app.screen is self.app.main:
                await self.until(lambda: self.app.main.query_one(WorktreesPane).is_steady)
            await self.pilot.press(key)

    async def selects(self, name):
        await self.press("home")
        while f"▸ {name} " not in self.text():
            before = self.app.main.query_one(WorktreesPane).selected.path
            await self.press("j")
            assert self.app.main.query_one(WorktreesPane).selected.path != before, self.text()
        await self.until(lambda: self.app.main.query_one(WorktreesPane).is_steady)

    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    def segments(self):
        return [segment for strip in self.app.screen._compositor.render_strips() for segment in strip]

    async def clicks(self, text):
        await self.sees(text)
        y, line = next((y, line) for y, line in enumerate(self.lines()) if text in line)
        await self.pilot.click(offset=(line.index(text), y))

    def text(self):
        return "\n".join(self.lines())

    async def until(self, condition):
        deadline = time.monotonic() + 30
        while not (found := condition()):
            assert time.monotonic() < deadline, self.text()
            await asyncio.sleep(0.03)
        return found

    async def sees(self, *texts, without="\0"):
        """In a text, `…` between spaces stands for anything on the same line."""
        patterns = [".*".join(map(re.escape, text.split(" … "))) for text in texts]

        def is_shown():
            screen = self.text()
            return all(re.search(pattern, screen) for pattern in patterns) and without not in screen

        await self.until(is_shown)

    async def reads(self, text, pane=PromptsPane):
        """Looks for long enough that keys count."""
        await self.sees(text)
        await self.until(lambda: self.app.main.query_one(pane).delay.is_over)

    async def confirms(self, *texts):
        """Reads a dialog for long enough, and says yes."""
        await self.sees(*texts)
        await self.until(lambda: self.app.screen.delay.is_over)
        await self.press("y")

    async def types(self, text):
        await self.press(*text)


def write_settings(text, name="settings.toml"):
    file = settings_folder() / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, errors="surrogateescape")


@contextlib.asynccontextmanager
async def sit_at(repo, size=(140, 40), **options):
    desk = Desk(Project.open(repo.path), **options)
    async with desk.run_test(size=size) as pilot:
        seat = Seat(pilot)
        await seat.sees("Worktrees", " of ", without="reading…")
        yield seat
    desk.jobs.finish()
