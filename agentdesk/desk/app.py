"""The app, which only joins the feed, the jobs and the person's settings to the screen."""

import asyncio
import contextlib
import gc
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import cached_property
from typing import TYPE_CHECKING, ParamSpec

from textual import events
from textual.app import App, SuspendNotSupported
from textual.filter import LineFilter
from textual.reactive import var

from agentdesk.desk.garbage import CollectionDelay
from agentdesk.desk.jobs import JobRunner, JobStatus
from agentdesk.desk.keys import put_in_force
from agentdesk.desk.model.last_seen import LastSeen
from agentdesk.desk.model.state import DeskState
from agentdesk.desk.notify import Notifier
from agentdesk.desk.render.ascii import AsciiOnly, is_ascii_terminal, to_ascii
from agentdesk.desk.screens.base import BaseScreen
from agentdesk.desk.screens.main import KEYS, DeskScreen
from agentdesk.desk.settings.themes import log_colours, textual_theme
from agentdesk.desk.settings.watch import PreferenceWatch
from agentdesk.desk.textual_compat import rest_between_keys, write_to_terminal
from agentdesk.desk.widgets.boxes import Box
from agentdesk.desk.widgets.drafts import Drafts
from agentdesk.errors import Blocked
from agentdesk.project import Project
from agentdesk.status.overview import Problem

if TYPE_CHECKING:
    from agentdesk.desk.model.feed import Feed

P = ParamSpec("P")


class Desk(App[None]):
    CSS_PATH = "desk.tcss"
    ENABLE_COMMAND_PALETTE = False

    desk_state: var[DeskState | None] = var(None, always_update=True)

    def __init__(self, project: Project, *, note: str | None = None) -> None:
        # With this Textual drops colours, where it would otherwise paint in greys.
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)
        self.animation_level = "none"
        self.title = project.main_tree.name
        self._ascii_only = AsciiOnly()
        self._latest: deque[DeskState] = deque(maxlen=1)
        self._feed_problems: Sequence[Problem] = ()
        self._is_away = self._is_painted = False
        self._collections = CollectionDelay(self)
        self._applied: object = None
        warn = self._posting(self._warn)
        self.preferences = PreferenceWatch(self._posting(self._take_preferences))
        self.jobs = JobRunner(project, self._posting(self._report), self._step_aside)
        self.notifier = Notifier(project, lambda: self.preferences.current.settings.notify, self._write, warn)
        self.last_seen = LastSeen(project.journal, self.jobs.say, warn)
        self.drafts = Drafts(project.journal, warn)
        self.main = DeskScreen(note, self.jobs, self.drafts, self.last_seen)
        self._apply_settings()

    @cached_property
    def feed(self) -> "Feed":
        from agentdesk.desk.model.feed import Feed  # Slow to import, and the first paint needs none.

        return Feed(self.jobs.project, self._take_state, self._posting(self._warn))

    def get_default_screen(self) -> DeskScreen:
        return self.main

    def refresh_css(self, animate: bool = True) -> None:
        # Textual asks for this as it starts, and would parse the whole style sheet a second time.
        if self._is_painted:
            super().refresh_css(animate)

    async def on_ready(self) -> None:
        self._is_painted = True
        await self.main.mount_tabs()
        # What has been made so far lives for ever, and each full collection would walk it while a key waits.
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        for helper in (self.feed, self.preferences, self.notifier, self.last_seen):
            helper.start()
        self._warn()

    async def on_unmount(self) -> None:
        self._collections.end()
        for helper in (self.feed, self.preferences, self.notifier, self.last_seen, self.drafts):
            await asyncio.to_thread(helper.stop)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseDown):
            self.last_seen.touch()
            self.notifier.touch()
            self._collections.put_off()
        is_input = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if is_input and (letter := self._letter_after_escape(event)):
            await super().on_event(events.Key("escape", None))
            event = events.Key(letter, letter)
        if not (is_input and isinstance(box := self.focused, Box) and box.take(event)):
            await super().on_event(event)

    def _letter_after_escape(self, event: events.Event) -> str | None:
        """A terminal sends `esc` with a letter hard behind it just as it sends alt and that letter."""
        # In a box it may well be alt, and the letter must not act on the screen beneath.
        if not isinstance(event, events.Key) or isinstance(self.focused, Box) or len(self.screen_stack) == 1:
            return None
        is_unbound_alt = event.key.startswith("alt+") and event.key not in self.active_bindings
        return event.character if is_unbound_alt and (event.character or "").isalnum() else None

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *([self._ascii_only] if self._ascii_only.enabled else [])]

    @contextlib.contextmanager
    def suspend(self) -> Iterator[None]:
        # Ctrl-C is for the program that has the terminal now.
        handler = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            with super().suspend():
                self._is_away = True
                yield
        finally:
            self._is_away = False
            signal.signal(signal.SIGINT, handler)
            self.main.action_look_again()

    def _step_aside(self, call: Callable[[], object]) -> object:
        """Make a call with the terminal handed over, for a job's thread."""
        result: Future[object] = Future()

        def hand_over() -> None:
            try:
                with self.suspend():
                    # Caught inside, since Textual would not take the terminal back after an exception.
                    try:
                        result.set_result(call())
                    except Exception as error:
                        result.set_exception(error)
            except SuspendNotSupported:
                result.set_result(None)

        return result.result() if self._posting(hand_over)() else None

    def action_next_theme(self) -> None:
        names = list(self.preferences.current.themes)
        self.action_use_theme(names[(names.index(self._theme_name) + 1) % len(names)])

    def action_use_theme(self, name: str) -> None:
        self.preferences.pick(name)
        self.jobs.say(f"Theme: {name}{', once NO_COLOR is unset' if self.no_color else ''}")
        self._apply_settings()

    @property
    def _theme_name(self) -> str:
        picked, current = self.preferences.picked, self.preferences.current
        return picked if picked in current.themes and picked else current.theme

    def _take_preferences(self) -> None:
        self._apply_settings()
        self._warn()
        self.notifier.retitle()
        if self.desk_state:
            self.main.show(self.desk_state)

    def _apply_settings(self) -> None:
        current = self.preferences.current
        put_in_force(KEYS, current.keys)
        self.set_keymap(current.keys)
        self.main.card_keys.confirms_landing = current.settings.confirm_landing
        name = "terminal" if self.no_color else self._theme_name
        is_ascii = is_ascii_terminal() if current.settings.ascii is None else current.settings.ascii
        for stale in self.available_themes.keys() - {self.theme}:
            self.unregister_theme(stale)
        for each, colours in current.themes.items():
            self.register_theme(textual_theme(each, colours))
        if self._applied != (applied := (name, colours := current.themes[name], is_ascii)):
            self._applied, self._ascii_only.enabled = applied, is_ascii
            self.ansi_theme_dark = self.ansi_theme_light = log_colours(colours)
            # Plain assignment would miss an edit that keeps the name, and restyle everything as the desk opens.
            self.set_reactive(App.theme, name)
            if self.is_running:
                self.mutate_reactive(App.theme)
            else:
                self.stylesheet.set_variables(self.get_css_variables())

    def _take_state(self, desk_state: DeskState) -> None:
        """Take a new state, on the feed's thread. Only the latest is kept, so none pile up during a shell."""
        self.notifier.update(is_alarmed=bool(desk_state.overview.loud_alarms), needing_me=desk_state.needing_me)
        is_posted = bool(self._latest)
        self._latest.append(desk_state)
        if not (is_posted and self._is_away):
            self._posting(self._show_latest)()

    def _show_latest(self) -> None:
        if self._latest:
            self.desk_state = self._latest.pop()
            self.main.show(self.desk_state)

    def _warn(self, problems: Sequence[Problem] | None = None) -> None:
        self._feed_problems = self._feed_problems if problems is None else problems
        others = [
            *self.preferences.problems,
            self.notifier.job.problem,
            self.last_seen.job.problem,
            self.drafts.job.problem,
        ]
        self.main.warn([*self._feed_problems, *filter(None, others)])

    def _report(self, report: JobStatus) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, BaseScreen):
                screen.report(report)
        # Not all that a job changes rings the journal's bell.
        self.feed.refresh()

    def _posting(self, handle: Callable[P, None]) -> Callable[P, bool]:
        """Wrap `handle` for other threads, so that it is called on the interface's unless the desk is closing."""

        def post(*args: P.args, **kwargs: P.kwargs) -> bool:
            def call() -> None:
                if self.is_running:
                    handle(*args, **kwargs)

            return self.is_running and self.call_later(call)

        return post

    def _write(self, sequence: str) -> None:
        sequence = to_ascii(sequence) if self._ascii_only.enabled else sequence
        write_to_terminal(self, sequence, is_drawing=self.is_running and not self._is_away)


def run_desk(project: Project, *, note: str | None = None) -> None:
    """Open the desk until the person quits. `note` is a line that stays on screen."""
    desk = Desk(project, note=note)
    gc.disable()
    rest_between_keys()
    # A key lets go of the interpreter several times, and each time waits this long for a thread that colours a diff.
    sys.setswitchinterval(0.001)
    try:
        desk.run()
    finally:
        desk.notifier.retitle(give_back=True)
        desk.jobs.finish()
    if desk.return_code:
        raise Blocked("the desk stopped on a bug in agentdesk", "Please report what it printed. Nothing was lost.")
