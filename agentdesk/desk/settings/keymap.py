"""Checking the keys that the person has rebound."""

import re
from collections.abc import Mapping

from textual.binding import Binding
from textual.keys import Keys

from agentdesk.desk.keys import spell
from agentdesk.desk.screens.base import BaseScreen
from agentdesk.desk.settings.schema import mistake, nearest, settings_file

_MOVING = ("up", "down", "left", "right", "pageup", "pagedown", "home", "end", "j", "k", "tab", "shift+tab")
_FIXED = {*_MOVING, *"123456789", "ctrl+c", "ctrl+q"}
_RESPELLED = {",": "comma", " ": "space", "esc": "escape"}
_NAMED = {key.value for key in Keys if not key.value.startswith("<")} | {"space"}


def keys_by_screen() -> list[list[Binding]]:
    # The other screens are slow to import, and most people rebind nothing.
    from agentdesk.desk.screens.main import DeskScreen
    from agentdesk.desk.screens.queue import QueueScreen
    from agentdesk.desk.screens.report import ReportScreen
    from agentdesk.desk.screens.review import ReviewScreen
    from agentdesk.desk.screens.timeline import TimelineScreen
    from agentdesk.desk.screens.tribunal import TribunalScreen

    screens: list[type[BaseScreen]] = [
        DeskScreen,
        ReviewScreen,
        TribunalScreen,
        TimelineScreen,
        QueueScreen,
        ReportScreen,
    ]
    return [[key for group in screen.key_groups().values() for key in group] for screen in screens]


def check_keys(wishes: Mapping[str, str]) -> dict[str, str]:
    """Check the rebound keys, and spell them as Textual does. No screen may have two actions on one key."""
    if not wishes:
        return {}
    screens = keys_by_screen()
    names = {binding.id for bindings in screens for binding in bindings if binding.id}
    keys = {name: _parse(name, wish, names) for name, wish in wishes.items()}
    for bindings in screens:
        takers: dict[str, str] = {}
        # Defaults first, so that the blame falls on a line of the file.
        for binding in sorted(bindings, key=lambda binding: binding.id in keys):
            name = binding.id or binding.action
            for key in map(spell, keys.get(name, binding.key).split(",")):
                if (other := takers.setdefault(key, name)) != name:
                    problem = f"`{name}` and `{other}` both have the key {key}"
                    raise mistake(settings_file(), name, problem, f"Give `{other}` another key too.")
    return keys


def _parse(name: str, wish: str, names: set[str]) -> str:
    if name not in names:
        raise mistake(settings_file(), name, f"there is no action `{name}`", nearest(name, names))
    key = wish if len(wish) == 1 else wish.lower()
    key = _RESPELLED.get(key, key)
    if key in _FIXED:
        raise mistake(settings_file(), name, f"the key {wish} cannot be rebound", "Choose another.")
    if not (key in _NAMED or (len(wish) == 1 and wish.isprintable()) or re.fullmatch(r"alt\+[a-z]", key)):
        raise mistake(settings_file(), name, f"`{wish}` is not a key", "Write one such as x, X, ctrl+x, alt+x or f5.")
    return key
