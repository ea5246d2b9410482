"""Keeping up with the person's settings and themes as they edit them. No mistake in those stops the desk."""

import contextlib
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from agentdesk.desk.jobs import RepeatingJob
from agentdesk.desk.settings.keymap import check_keys
from agentdesk.desk.settings.schema import (
    BadSettings,
    Settings,
    mistake,
    nearest,
    read_settings,
    remember_theme,
    settings_file,
)
from agentdesk.desk.settings.themes import Colours, read_themes, theme_files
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
        self._job = RepeatingJob("read your settings", self._look, changed, every=1)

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
    for file in (settings_file(), *theme_files()):
        with contextlib.suppress(OSError):
            status = file.stat()
            stamps.append((file, status.st_ino, status.st_ctime_ns, status.st_size))
    return stamps
