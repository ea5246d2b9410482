"""The detail pane: tabs about the selected worktree, named in its border."""

import asyncio
from functools import partial
from typing import ClassVar

from textual import on
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.style import Style

from agentdesk.desk.external import editor_command, run_in_terminal
from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key
from agentdesk.desk.model.state import WorktreeEntry
from agentdesk.desk.tabs.details import DetailsTab
from agentdesk.desk.tabs.diff import DiffTab
from agentdesk.desk.tabs.evidence import EvidenceTab
from agentdesk.desk.tabs.log import LogTab
from agentdesk.desk.tabs.tab import ReadTab, Tab
from agentdesk.desk.tabs.tests import TestsTab
from agentdesk.desk.tabs.transcript import TranscriptTab
from agentdesk.desk.widgets.dialogs import Option, Picker
from agentdesk.desk.widgets.document_view import DocumentView
from agentdesk.errors import Blocked
from agentdesk.text import one_line

TABS: tuple[type[Tab], ...] = (LogTab, TestsTab, DiffTab, EvidenceTab, DetailsTab, TranscriptTab)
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
        key("e", f"open({TABS.index(EvidenceTab)})", "evidence", "what was said of it, and what was found", show=False),
        key("w", f"open({TABS.index(DiffTab)})", "diff", "what it has changed", show=False),
        key("X", f"open({TABS.index(TestsTab)})", "tests", "its tests, failures first", show=False),
        key("o", "step_log(1)", "other log", "the worktree's next log"),
        key("O", "step_log(-1)", "previous log", "the one before", show=False),
        key("slash", "in_log('search')", "search", "search the log"),
        key("x", "in_log('first_failure')", "first failure", "jump to the log's first failure"),
        key("space", "in_log('toggle_follow')", "pause", "pause the log, or follow it again"),
    ]

    def __init__(self, jobs: JobRunner) -> None:
        super().__init__()
        self._jobs = jobs
        self._tabs = [kind() for kind in TABS]
        self._open = self._tabs[0]
        self._entry: WorktreeEntry | None = None
        self._labelled: object = None
        self.log_tab = next(tab for tab in self._tabs if isinstance(tab, LogTab))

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

    @on(Tab.Retitled)
    def _retitle(self) -> None:
        self._label()
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        document = self._document_view.document if self._document_view else None
        if action == "edit":
            return document is not None
        if action in ("seek", "browse"):
            is_searched = isinstance(self._open, LogTab | TranscriptTab) and self._open.view.is_searched
            return bool(document and document.stops) or (action == "seek" and is_searched)
        if action == "in_log" and isinstance(self._open, TranscriptTab):
            return True
        logs_needed = {"in_log": 1, "step_log": 2}
        return len(self.log_tab.logs) >= logs_needed.get(action, 0)

    def action_turn(self, places: int) -> None:
        self.action_open((self._tabs.index(self._open) + places) % len(self._tabs))

    def action_open(self, place: int) -> None:
        if (tab := self._tabs[place]) is self._open:
            return
        had_focus = self.has_focus_within
        self._open.display, tab.display = False, True
        self._open = tab
        if had_focus:
            self.screen.set_focus(tab.children[0])
        if self._entry:
            tab.show(self._entry)
        self._label()

    def action_step_log(self, places: int) -> None:
        self.action_open(self._tabs.index(self.log_tab))
        self.log_tab.step(places)

    async def action_in_log(self, action: str) -> None:
        tab = self._open if isinstance(self._open, TranscriptTab) else self.log_tab
        self.action_open(self._tabs.index(tab))
        await self.app.run_action(action, tab.view)

    def show_transcript(self) -> None:
        self.action_open(TABS.index(TranscriptTab))

    async def action_seek(self, direction: int) -> None:
        if self._document_view:
            self._document_view.seek(direction)
        else:
            await self.action_in_log(f"next_match({direction < 0})")

    async def action_browse(self) -> None:
        if (document_view := self._document_view) and document_view.document:
            options = [
                Option(name, partial(document_view.go_to, line)) for line, name in document_view.document.stops.items()
            ]
            await self.app.push_screen(Picker("Go to", options))

    async def action_edit(self) -> None:
        if not (entry := self._entry) or not (document_view := self._document_view) or not document_view.document:
            return
        with self._jobs.at_once("open your editor"):
            command = editor_command(await asyncio.to_thread(document_view.document.find, document_view.cursor))
            if status := run_in_terminal(self.app, command, entry.path):
                raise Blocked(f"{command[0]} exited {status}", "Check $VISUAL and $EDITOR.")

    @property
    def _document_view(self) -> DocumentView | None:
        return self._open.document_view if isinstance(self._open, ReadTab) else None

    def _label(self) -> None:
        worktree = one_line(self._entry.row.name) if self._entry else ""
        if (label := (self._open, worktree, self._open.subject, self.outer_size.width)) != self._labelled:
            self._labelled = label
            self.border_title = self._title(Content(f" ── {worktree}" if worktree else ""))
            self.border_subtitle = Content(one_line(self._open.subject))

    def _title(self, worktree: Content) -> Content:
        def link(text: str, action: str, *, is_open: bool = False) -> Content:
            style = "bold underline $primary" if is_open else "not bold $quiet"
            return Content.styled(text, style).stylize(Style.from_meta({"@click": action}))

        names = [link(tab.LABEL, f"open({at})", is_open=tab is self._open) for at, tab in enumerate(self._tabs)]
        every = Content.styled(" · ", "$faint").join(names)
        if every.cell_length + min(worktree.cell_length, _LEAST_NAME_CELLS) + _CORNER_CELLS <= self.outer_size.width:
            return every + worktree
        # The open tab's name must not be the one that is cut off.
        return link("‹ ", "turn(-1)") + names[self._tabs.index(self._open)] + link(" ›", "turn(1)") + worktree
