"""What Textual joins by name, and so no type check can see."""

import importlib
import inspect
import pkgutil
import re
import selectors
import sys
from pathlib import Path

from textual import actions
from textual.dom import DOMNode
from textual.drivers import linux_driver

import agentdesk.desk
from agentdesk.desk.app import Desk
from agentdesk.desk.screens.main import DeskScreen
from agentdesk.desk.textual_compat import rest_between_keys, write_to_terminal
from tests.desk.seat import sit_at


def desk_classes():
    modules = [each.name for each in pkgutil.walk_packages(agentdesk.desk.__path__, "agentdesk.desk.")]
    members = {
        member
        for name in modules
        for member in vars(importlib.import_module(name)).values()
        if isinstance(member, type)
    }
    return [member for member in members if issubclass(member, DOMNode)]


def test_every_key_names_an_action_that_exists():
    missing = []
    for kind in (each for each in desk_classes() if each.__module__.startswith("agentdesk.")):
        for binding in (*kind.BINDINGS, *getattr(kind, "KEYS", ())):
            namespace, name, _ = actions.parse(binding.action)
            if not hasattr({"": kind, "app": Desk, "screen": DeskScreen}[namespace], f"action_{name}"):
                missing.append((kind.__name__, binding.action))
    assert missing == []


def test_no_two_panes_give_their_keys_the_same_action():
    taken = [binding.action for kind in desk_classes() for binding in vars(kind).get("KEYS", ())]
    assert len(taken) == len(set(taken)) > 0


def test_the_style_sheet_names_only_classes_that_exist():
    sheet = Path(agentdesk.desk.__file__).with_name("desk.tcss").read_text()
    named = {*re.findall(r"\b[A-Z]\w+", re.sub(r"/\*.*?\*/", "", sheet)), DeskScreen.AUTO_FOCUS}
    assert named - {kind.__name__ for kind in desk_classes()} == set()


FIRST_PAINT = """
import sys
from pathlib import Path
from agentdesk.desk.app import Desk
from agentdesk.project import Project

async def on_ready(desk):
    print(*sys.modules, file=sys.__stdout__)
    desk.exit()

Desk.on_ready = on_ready
Desk(Project.open(Path.cwd())).run(headless=True)
"""
AFTER_THE_PAINT = (
    *("desk.tabs", "desk.reading", "desk.model.feed", "desk.model.build", "desk.model.event_text", "tribunal", "watch"),
    *("agents.registry", "agents.permissions", "agents.runtime", "cards.make", "gates.progress", "logs", "planting"),
)


def test_the_first_paint_waits_for_no_import_that_it_does_not_need(repo):
    modules = repo.run(sys.executable, "-c", FIRST_PAINT).stdout.split()
    ours = {name.removeprefix("agentdesk.") for name in modules if name.startswith("agentdesk.")}
    assert {name for name in ours if name.startswith(AFTER_THE_PAINT)} == set()
    assert {name for name in ours if name.startswith("desk.screens.")} == {"desk.screens.base", "desk.screens.main"}


async def test_the_desk_works_without_the_private_modules_of_textual_and_watchdog(repo, monkeypatch):
    monkeypatch.setitem(sys.modules, "textual._styles_cache", None)
    monkeypatch.setitem(sys.modules, "agentdesk.watch.inotify", None)
    async with sit_at(repo) as seat:
        await seat.press("?", "escape")
        repo.write({"new.txt": "one\ntwo\n"})
        await seat.sees("+2 −0", without="Could not")


def test_textuals_input_thread_rests_only_while_no_key_has_come(monkeypatch):
    monkeypatch.setattr(linux_driver, "selectors", selectors)
    rest_between_keys()
    assert "selectors.SelectSelector()" in inspect.getsource(linux_driver.LinuxDriver.run_input_thread)
    waits, answers = [], iter([[], ["key"], [], []])
    monkeypatch.setattr(selectors.SelectSelector, "select", lambda _, timeout: waits.append(timeout) or next(answers))
    with linux_driver.selectors.SelectSelector() as selector:
        selector.register(0, linux_driver.selectors.EVENT_READ)
        for _ in range(4):
            selector.select(0.1)
    # After a key it is prompt again, so that a lone `esc` is not held back.
    assert waits == [0.5, 0.5, 0.1, 0.1]


def test_a_notification_reaches_the_terminal_without_textuals_driver(capfd):
    class AppWithNoDriver:
        is_headless = False

    write_to_terminal(AppWithNoDriver(), "\a", is_drawing=True)
    assert capfd.readouterr().err == "\a"
