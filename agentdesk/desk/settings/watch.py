"""Keeping up with the person's settings and themes as they edit them. No mistake in those stops the desk."""

import contextlib
import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from textual.binding import Binding
from textual.keys import Keys

from agentdesk.config.settings import (
    BadSettings,
    Settings,
    mistake,
    nearest,
    read_settings,
    remember_theme,
    settings_file,
)
from agentdesk.desk.jobs import RepeatingJob
from agentdesk.desk.keys import spell
from agentdesk.desk.screens.base import BaseScreen
from agentdesk.desk.settings.themes import Colours, own_theme_files, read_themes
from agentdesk.failure import as_desk_error
from agentdesk.status.overview import Problem


class Preferences(Struct, frozen=True):
    settings: Settings
    theme: str
    themes: Mapping[str, Colours]
    keys: Mapping[str, str]
    problems: Sequence[Problem]


def read_preferences(before: Preferences | None = None) -> Preferences:
    """Read the settings and themes. What has a mistake in it stays as it was before."""
    last = before or Preferences(Settings(), Settings().theme, {}, {}, ())
    settings, theme, keys = last.settings, last.theme, last.keys
    themes, mistakes = read_themes()
    try:
        settings = read_settings()
        keys = check_keys(settings.keys)
    except BadSettings as error:
        mistakes.append(error)
    if theme in last.themes:
        themes.setdefault(theme, last.themes[theme])
    if settings.theme in themes:
        theme = settings.theme
    elif not mistakes:
        problem = f"there is no theme `{settings.theme}`"
        mistakes.append(mistake(settings_file(), "theme", problem, nearest(settings.theme, themes)))
    return Preferences(settings, theme, themes, keys, [Problem(error.message, error.hint) for error in mistakes])


class PreferenceWatch:
    """Keeps the preferences current, and calls `changed` on its thread.

    It polls, since the folder may not be there yet, or be a web of links.
    """

    def __init__(self, changed: Callable[[], object]) -> None:
        self._stamps = _stamps()
        self.current = read_preferences()
        self.picked: str | None = None
        """The theme that was chosen on the desk. It counts until the file's changes."""
        self._changed = changed
        self._unsaved: deque[str] = deque(maxlen=1)
        self._unremembered: list[Problem] = []
        self._job = RepeatingJob("read your settings", self._look, changed, every=2)

    @property
    def problems(self) -> list[Problem]:
        return [*self.current.problems, *self._unremembered, *filter(None, [self._job.problem])]

    def start(self) -> None:
        self._job.wake(1)

    def stop(self) -> None:
        self._job.stop()
        self._remember()

    def pick(self, theme: str) -> None:
        self._unsaved.append(theme)
        self.picked = theme
        self._job.wake()

    def _look(self) -> None:
        failures = self._remember()
        if (stamps := _stamps()) != self._stamps or failures:
            before = self.current.settings.theme
            self._stamps, self.current, self._unremembered = stamps, read_preferences(self.current), failures
            if self.current.settings.theme != before and not self._unsaved:
                self.picked = None
            self._changed()

    def _remember(self) -> list[Problem]:
        try:
            if self._unsaved:
                remember_theme(self._unsaved.pop())
        except (BadSettings, OSError) as error:
            cause = as_desk_error(error)
            return [Problem(f"the theme is not remembered: {cause.message}", cause.hint)]
        return []


def _stamps() -> list[object]:
    stamps: list[object] = []
    for file in (settings_file(), *own_theme_files()):
        with contextlib.suppress(OSError):
            status = file.stat()
            stamps.append((file, status.st_ino, status.st_ctime_ns, status.st_size))
    return stamps


_MOVING = ("up", "down", "left", "right", "pageup", "pagedown", "home", "end", "j", "k", "tab", "shift+tab")
_FIXED = {*_MOVING, *"123456789", "ctrl+c", "ctrl+q"}
# Actions that came after the first release. Settings from before them must go on working.
_LATER = ("next-for-me", "fix", "undo", "earlier-turn", "timeline-filter", "land-all")
_RESPELLED = {",": "comma", " ": "space", "esc": "escape"}
_NAMED = {key.value for key in Keys if not key.value.startswith("<")} | {"space"}


def keys_by_screen() -> list[list[Binding]]:
    # The other screens are slow to import, and most people rebind nothing.
    from agentdesk.desk.screens.main import DeskScreen
    from agentdesk.desk.screens.queue import QueueScreen
    from agentdesk.desk.screens.reading import ReadingScreen
    from agentdesk.desk.screens.report import ReportScreen
    from agentdesk.desk.screens.review import ReviewScreen
    from agentdesk.desk.screens.timeline import TimelineScreen
    from agentdesk.desk.screens.tribunal import TribunalScreen

    screens: list[type[BaseScreen]] = [
        DeskScreen,
        ReadingScreen,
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
        keys |= _made_way(bindings, keys)
        takers: dict[str, str] = {}
        # Defaults first, so that the blame falls on a line of the file.
        for binding in sorted(bindings, key=lambda binding: binding.id in keys):
            name = binding.id or binding.action
            for key in map(spell, keys.get(name, binding.key).split(",")):
                if (other := takers.setdefault(key, name)) != name:
                    problem = f"`{name}` and `{other}` both have the key {key}"
                    raise mistake(settings_file(), name, problem, f"Give `{other}` another key too.")
    return keys


def _made_way(bindings: Sequence[Binding], keys: Mapping[str, str]) -> dict[str, str]:
    """A free function key for each later action whose own key the person had already given to another."""
    taken = {spell(keys[binding.id]) for binding in bindings if binding.id and binding.id in keys}
    free = (key for number in range(12, 0, -1) if (key := f"f{number}") not in taken)
    later = [binding for binding in bindings if binding.id in _LATER and binding.id not in keys]
    return dict(zip((b.id for b in later if b.id and taken & {*map(spell, b.key.split(","))}), free, strict=False))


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
