"""What Textual joins by name, and so no type check can see."""

import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

from textual import actions
from textual.dom import DOMNode

import agentdesk.desk
from agentdesk.desk.app import Desk
from agentdesk.desk.screens.main import DeskScreen
from agentdesk.desk.textual_compat import write_to_terminal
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


def test_opening_the_desk_imports_no_other_screen_and_no_tribunal():
    code = "import sys, agentdesk.desk.app; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    extras = {name for name in modules if "tribunal" in name or name.startswith("agentdesk.desk.screens.")}
    assert extras == {"agentdesk.desk.screens.base", "agentdesk.desk.screens.main"}


async def test_the_desk_works_without_the_private_modules_of_textual_and_watchdog(repo, monkeypatch):
    monkeypatch.setitem(sys.modules, "textual._styles_cache", None)
    monkeypatch.setitem(sys.modules, "agentdesk.watch.inotify", None)
    async with sit_at(repo) as seat:
        await seat.press("?", "escape")
        repo.write({"new.txt": "one\ntwo\n"})
        await seat.sees("+2 −0", without="Could not")


def test_a_notification_reaches_the_terminal_without_textuals_driver(capfd):
    class AppWithNoDriver:
        is_headless = False

    write_to_terminal(AppWithNoDriver(), "\a", is_drawing=True)
    assert capfd.readouterr().err == "\a"
