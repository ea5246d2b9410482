"""The base class of tabs, and that of a tab which reads its lines from disk."""

import asyncio
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message

from agentdesk.desk.jobs import RepeatingJob
from agentdesk.desk.model.state import WorktreeEntry
from agentdesk.desk.render.lines import Line, toned, wrap
from agentdesk.desk.widgets.document_view import WIDEST_CELLS, Document, DocumentView
from agentdesk.desk.widgets.line_view import Drawing
from agentdesk.desk.widgets.log_view import LogView


class Tab(Vertical):
    LABEL: ClassVar[str]

    class Retitled(Message):
        pass

    subject = ""
    """What it shows, in a few words for the pane's border."""
    view: LogView | None = None
    """Its live log, if that is what it shows."""
    document_view: DocumentView | None = None

    def show(self, entry: WorktreeEntry) -> None:
        """Show this worktree. It is called while the tab is open, whenever the worktree may have changed."""
        raise NotImplementedError

    def retitle(self, subject: str) -> None:
        if subject != self.subject:
            self.subject = subject
            self.post_message(self.Retitled())


Reading = tuple[str, Sequence[Line] | Document | Drawing | str]
"""A subject, and the lines; or in their place a paragraph that says why there are none, and what to do."""


class ReadTab(Tab):
    """A tab that reads on a thread of its own, and only the latest that it was asked for."""

    def __init__(self) -> None:
        super().__init__()
        self._entry: WorktreeEntry | None = None
        self.document_view: DocumentView = DocumentView()
        self._job = RepeatingJob(f"read the {self.LABEL.lower()}", self._read_latest, self._show_problem)

    def version(self, entry: WorktreeEntry) -> Hashable:
        """A value that changes when the tab must be read again."""
        raise NotImplementedError

    def read(self, entry: WorktreeEntry) -> Reading:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self.document_view

    async def on_unmount(self) -> None:
        await asyncio.to_thread(self._job.stop)

    def show(self, entry: WorktreeEntry) -> None:
        before, self._entry = self._entry, entry
        if not before or before.path != entry.path:
            self.retitle("")
            self.document_view.open(None)
            self.document_view.draw(lambda _: [toned("reading…", "quiet")])
            self.document_view.scroll_to(0, 0, animate=False, immediate=True)
            self._show_problem()
        elif self.version(before) == self.version(entry):
            return
        self._job.wake()

    def _show_reading(self, worktree: Path, reading: Reading) -> None:
        if not self._entry or worktree != self._entry.path:
            return
        subject, lines = reading
        self.document_view.open(lines if isinstance(lines, Document) else None)
        self.retitle(subject)
        self.screen.refresh_bindings()
        if isinstance(lines, str):
            self.document_view.draw(lambda width: wrap(lines, width, "quiet"))
        elif callable(lines):
            self.document_view.draw(lines)
        elif not isinstance(lines, Document):
            self.document_view.draw(lambda _: lines, widest=WIDEST_CELLS)

    def _read_latest(self) -> None:
        if entry := self._entry:
            self.call_later(self._show_reading, entry.path, self.read(entry))

    def _show_problem(self) -> None:
        if self._entry and (problem := self._job.problem):
            self.call_later(self._show_reading, self._entry.path, ("", f"✗ {problem}"))
