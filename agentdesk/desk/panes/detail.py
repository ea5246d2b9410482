"""The detail pane: tabs about the selected worktree, named in its border."""

import asyncio
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.style import Style

from agentdesk.desk.external import editor_command, run_in_terminal
from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key
from agentdesk.desk.model.state import WorktreeEntry
from agentdesk.desk.widgets.dialogs import Option, Picker
from agentdesk.errors import Blocked
from agentdesk.text import one_line

if TYPE_CHECKING:
    from agentdesk.desk.tabs.log import LogTab
    from agentdesk.desk.tabs.tab import Tab

# The first paint shows only their names.
TABS = ("Log", "Tests", "Diff", "Evidence", "Details", "Transcript")
_CORNER_CELLS = 6
_LEAST_NAME_CELLS = 16


class DetailPane(Vertical):
    KEYS: ClassVar[list[Binding]] = [
        key("E", "edit", "edit", "open your editor at this failure or this line, in the worktree"),
        key("right_square_bracket", "seek(1)", "next", "the next failure, file of the diff, or match in the log"),
        key("left_square_bracket", "seek(-1)", "previous", "the one before", show=False),
        key("b", "browse", "browse", "pick a failure or a file from a list"),
        key("t", "turn(1)", "next tab", "the next tab; also → from the table"),
        key("T", "turn(-1)", "previous tab", "the one before; also ←", show=False),
        key("e", f"open({TABS.index('Evidence')})", "evidence", "what was said of it, and what was found", show=False),
        key("w", f"open({TABS.index('Diff')})", "diff", "what it has changed", show=False),
        key("X", f"open({TABS.index('Tests')})", "tests", "its tests, failures first", show=False),
        key("o", "step_log(1)", "other log", "the worktree's next log"),
        key("O", "step_log(-1)", "previous log", "the one before", show=False),
        key("slash", "in_log('search')", "search", "search the log"),
        key("x", "in_log('first_failure')", "first failure", "jump to the log's first failure"),
        key("space", "in_log('toggle_follow')", "pause", "pause the log, or follow it again"),
    ]

    def __init__(self, jobs: JobRunner) -> None:
        super().__init__()
        self._jobs = jobs
        self._place = 0
        self._entry: WorktreeEntry | None = None
        self._labelled: object = None

    @cached_property
    def log_tab(self) -> "LogTab":
        from agentdesk.desk.tabs.log import LogTab

        return LogTab()

    @cached_property
    def _tabs(self) -> "list[Tab]":
        from agentdesk.desk.tabs.details import DetailsTab
        from agentdesk.desk.tabs.diff import DiffTab
        from agentdesk.desk.tabs.evidence import EvidenceTab
        from agentdesk.desk.tabs.tests import TestsTab
        from agentdesk.desk.tabs.transcript import TranscriptTab

        tabs = self.log_tab, TestsTab(), DiffTab(), EvidenceTab(), DetailsTab(), TranscriptTab()
        return sorted(tabs, key=lambda tab: TABS.index(tab.LABEL))

    @property
    def _open(self) -> "Tab":
        return self._tabs[self._place]

    async def mount_tabs(self) -> None:
        """Mount the tabs, after the first paint. They are most of the widgets, and have nothing to show yet."""
        for tab in self._tabs:
            tab.display = tab is self._open
        await self.mount_all(self._tabs)

    def on_resize(self) -> None:
        self._label()

    def show(self, entry: WorktreeEntry | None) -> None:
        if entry and entry != self._entry:
            self._entry = entry
            # The log's keys work from every tab, so it keeps up while it is hidden.
            for tab in {self._open, self.log_tab}:
                tab.show(entry)
            self._label()

    def on_tab_retitled(self) -> None:
        self._label()
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if not self._entry:
            return action in ("turn", "open")
        document = self._open.document_view.document if self._open.document_view else None
        if action == "edit":
            return document is not None
        if action in ("seek", "browse"):
            is_searched = self._open.view is not None and self._open.view.is_searched
            return bool(document and document.stops) or (action == "seek" and is_searched)
        if action == "in_log" and TABS[self._place] == "Transcript":
            return True
        logs_needed = {"in_log": 1, "step_log": 2}
        return len(self.log_tab.logs) >= logs_needed.get(action, 0)

    def action_turn(self, places: int) -> None:
        self.action_open((self._place + places) % len(TABS))

    def action_open(self, place: int) -> None:
        if (tab := self._tabs[place]) is self._open:
            return
        had_focus = self.has_focus_within
        self._open.display, tab.display = False, True
        self._place = place
        if had_focus:
            self.screen.set_focus(tab.children[0])
        if self._entry:
            tab.show(self._entry)
        self._label()

    def action_step_log(self, places: int) -> None:
        self.action_open(self._tabs.index(self.log_tab))
        self.log_tab.step(places)

    async def action_in_log(self, action: str) -> None:
        tab = self._open if self._open.view else self.log_tab
        self.action_open(self._tabs.index(tab))
        await self.app.run_action(action, tab.view)

    def show_transcript(self) -> None:
        self.action_open(TABS.index("Transcript"))

    async def action_seek(self, direction: int) -> None:
        if self._open.document_view:
            self._open.document_view.seek(direction)
        else:
            await self.action_in_log(f"next_match({direction < 0})")

    async def action_browse(self) -> None:
        if (document_view := self._open.document_view) and document_view.document:
            options = [
                Option(name, partial(document_view.go_to, line)) for line, name in document_view.document.stops.items()
            ]
            await self.app.push_screen(Picker("Go to", options))

    async def action_edit(self) -> None:
        if not (entry := self._entry) or not (document_view := self._open.document_view) or not document_view.document:
            return
        with self._jobs.at_once("open your editor"):
            command = editor_command(await asyncio.to_thread(document_view.document.find, document_view.cursor))
            if status := run_in_terminal(self.app, command, entry.path):
                raise Blocked(f"{command[0]} exited {status}", "Check $VISUAL and $EDITOR.")

    def _label(self) -> None:
        worktree, subject = (one_line(self._entry.row.name), self._open.subject) if self._entry else ("", "")
        if (label := (self._place, worktree, subject, self.outer_size.width)) != self._labelled:
            self._labelled = label
            self.border_title = self._title(Content(f" ── {worktree}" if worktree else ""))
            self.border_subtitle = Content(one_line(subject))

    def _title(self, worktree: Content) -> Content:
        def link(text: str, action: str, *, is_open: bool = False) -> Content:
            style = "bold underline $primary" if is_open else "not bold $quiet"
            return Content.styled(text, style).stylize(Style.from_meta({"@click": action}))

        names = [link(name, f"open({at})", is_open=at == self._place) for at, name in enumerate(TABS)]
        every = Content.styled(" · ", "$faint").join(names)
        if every.cell_length + min(worktree.cell_length, _LEAST_NAME_CELLS) + _CORNER_CELLS <= self.outer_size.width:
            return every + worktree
        # The open tab's name must not be the one that is cut off.
        return link("‹ ", "turn(-1)") + names[self._place] + link(" ›", "turn(1)") + worktree
