"""What has been typed and not yet sent. It is kept in the journal, so that neither quitting nor a crash loses it."""

import asyncio
import contextlib
import sqlite3
import threading
from collections.abc import Callable
from typing import ParamSpec

from agentdesk.desk.jobs import RepeatingJob
from agentdesk.journal.store import Journal

P = ParamSpec("P")
_SAVE_SECONDS = 0.1


class Draft:
    """The text of one box."""

    def __init__(self, journal: Journal, name: str, save_soon: Callable[[], None]) -> None:
        self._journal, self._memo, self._save_soon = journal, f"draft: {name}", save_soon
        self.text = self._saved = ""
        self._on_their_way: list[str] = []
        self._changing, self._saving = threading.Lock(), threading.Lock()
        # A damaged journal is told of elsewhere, and is no reason to keep a box shut.
        with contextlib.suppress(sqlite3.Error):
            self.text = self._saved = journal.memo(self._memo, str) or ""

    def keep(self, text: str) -> None:
        with self._changing:
            self.text = text
        self._save_soon()

    def sent_by(self, work: Callable[P, str]) -> Callable[P, str]:
        """Empty the box for its next use, and wrap the job that takes its text. If that fails, the text comes back."""
        with self._changing:
            sent, self.text = self.text, ""
            self._on_their_way.append(sent)

        def send(*args: P.args, **kwargs: P.kwargs) -> str:
            unsent = sent
            try:
                outcome = work(*args, **kwargs)
                unsent = ""
                return outcome
            finally:
                with self._changing:
                    self._on_their_way.remove(sent)
                    self.text = _joined(unsent, self.text)
                # Here and now, since the desk may have closed.
                with contextlib.suppress(sqlite3.Error):
                    self.save()

        return send

    def save(self) -> None:
        with self._saving:
            with self._changing:
                whole = _joined(*self._on_their_way, self.text)
            if whole != self._saved:
                self._journal.remember(self._memo, whole)
                self._saved = whole


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


class Drafts:
    def __init__(self, journal: Journal, on_problem: Callable[[], object]) -> None:
        self._journal = journal
        self._opened: dict[str, Draft] = {}
        self.job = RepeatingJob("keep what you typed", self._save, on_problem)

    async def open(self, name: str) -> Draft:
        if name not in self._opened:
            self._opened[name] = await asyncio.to_thread(
                Draft, self._journal, name, lambda: self.job.wake(_SAVE_SECONDS)
            )
        return self._opened[name]

    def stop(self) -> None:
        self.job.stop()
        with contextlib.suppress(sqlite3.Error):
            self._save()

    def _save(self) -> None:
        for draft in list(self._opened.values()):
            draft.save()
