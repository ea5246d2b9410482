import asyncio
import os
import threading

import pytest
from textual import events
from textual.app import App
from textual.widgets import Button

from agentdesk.desk.settings.themes import read_themes, textual_theme
from agentdesk.desk.widgets.log_view import LogView

LINES = "".join(f"line {number:03}\n" for number in range(200))


class Desk(App):
    BINDINGS = (("y,q,1,question_mark,escape", "app_key"),)

    def __init__(self, path):
        super().__init__()
        self.register_theme(textual_theme("dark", read_themes()[0]["dark"]))
        self.theme = "dark"
        self.view = LogView()
        self.view.show(path, "[b]no log yet")
        self.app_keys = 0

    def compose(self):
        yield self.view
        yield Button(compact=True)

    def action_app_key(self):
        self.app_keys += 1

    def strips(self):
        return self.screen._compositor.render_strips()

    def text(self):
        return "\n".join(strip.text for strip in self.strips())

    def style_of(self, text):
        return next(segment.style for strip in self.strips() for segment in strip if segment.text == text)

    async def shows(self, *texts, without="\0"):
        deadline = asyncio.get_running_loop().time() + 10
        while not all(text in self.text() for text in texts) or without in self.text():
            assert asyncio.get_running_loop().time() < deadline, self.text()
            await asyncio.sleep(0.01)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "run.log").write_text(LINES)
    return tmp_path / "run.log"


@pytest.fixture
def desk(log):
    return Desk(log)


def running(desk):
    return desk.run_test(size=(60, 12))


def append(log, text):
    with log.open("a", newline="") as file:
        file.write(text)


async def test_a_runners_padding_gives_way_to_its_words(desk, log):
    log.write_text(f"{'test_a.py ..':74}[ 16%]\n{' 25 passed ':=^80}\n{'a':70}column\n")
    async with running(desk):
        await desk.shows("  [ 16%]", "= 25 passed =", without="column")


async def test_it_follows_pauses_and_scrolls(desk, log):
    async with running(desk) as pilot:
        await desk.shows("line 190", "line 199", "following")
        await pilot.press("space")
        await desk.shows("paused at 100%")
        append(log, "fresh\n" * 5)
        await desk.shows("line 190", "paused at 98%", without="fresh")
        await pilot.press("home", "pagedown", "j", "j", "k")
        await desk.shows("line 010", "line 019")
        await pilot.press("end")
        await desk.shows("fresh", "following")
        desk.view.post_message(events.MouseScrollUp(desk.view, 1, 1, 0, 0, 0, False, False, False))
        await desk.shows("line 192", "paused")


async def test_colour_is_kept_and_control_is_not(desk, log):
    async with running(desk):
        append(log, "\x1b[38;2;1;2;3mtinted\x1b[0m \x1b]0;title\x07[b]text[/b]\n10%\r99%")
        await desk.shows("tinted [b]text[/b]", "99%", without="10%")
        assert desk.style_of("tinted").color.triplet == (1, 2, 3)


async def test_search_steps_through_matches_and_marks_them(desk):
    async with running(desk) as pilot:
        await pilot.press("slash", *"E 05", "enter")
        await desk.shows("line 050", "paused")
        assert desk.style_of("e 05").reverse
        await pilot.press("[")
        await desk.shows("line 059", "line 066")
        await pilot.press("]")
        await desk.shows("line 048")
        await pilot.press("slash", "z", "enter")
        await desk.shows("no match")


async def test_the_apps_keys_are_text_in_the_search_box(desk):
    async with running(desk) as pilot:
        button = desk.query_one(Button)
        desk.screen.set_focus(button)
        desk.view.action_search()
        await pilot.press(*"yq1? jx/]")
        await desk.shows("yq1? jx/]")
        await pilot.press("escape")
        await desk.shows("following", without="yq1")
        assert (desk.app_keys, desk.focused) == (0, button)

        desk.screen.set_focus(desk.view)
        await pilot.press("y", "escape")
        assert desk.app_keys == 2


async def test_a_search_of_a_huge_log_can_be_cancelled(desk, log):
    os.truncate(log, 2**40)
    append(log, "\nthe end\n")
    async with running(desk) as pilot:
        await desk.shows("the end")
        desk.view.action_first_failure()
        append(log, "still live\n")
        await desk.shows("searching 0%", "still live")
        await pilot.press("escape")
        await desk.shows("following", without="searching")


async def test_first_failure(desk, log):
    async with running(desk) as pilot:
        await pilot.press("x")
        await desk.shows("no failure found")
        append(log, f"not ok 1 - first\n{LINES}not ok 2 - second\n")
        await desk.shows("second")
        await pilot.press("x")
        await desk.shows("not ok 1 - first", "paused")


async def test_a_long_line_is_clipped_and_can_be_panned(desk, log):
    append(log, "head" + "-" * 66 + "tail\n" + "-" * 500 + "needle\n")
    async with running(desk) as pilot:
        await desk.shows("head", without="tail")
        await pilot.press("right")
        await desk.shows("tail", "column 17", without="head")
        await pilot.press("slash", *"needle", "enter")
        await desk.shows("-needle")


async def test_showing_other_things(desk, log, tmp_path):
    before = set(threading.enumerate())
    async with running(desk) as pilot:
        await pilot.press("home")
        desk.view.show(log, "[b]no log yet")
        await desk.shows("line 000", "paused")
        log.unlink()
        await desk.shows("line 000", "log deleted")
        desk.view.show(tmp_path / "missing.log", "[b]no log yet")
        await desk.shows("[b]no log yet", without="line")
        desk.view.show(tmp_path)
        await desk.shows("not a regular file")
        desk.view.show(None, "nothing selected")
        await desk.shows("nothing selected")
    assert all(thread.name.startswith("asyncio") for thread in set(threading.enumerate()) - before)
