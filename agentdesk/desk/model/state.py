"""All that the panes draw from, and the table's orders."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentdesk.desk.model.columns import ColumnNeeds
from agentdesk.desk.model.needs import Need, Situation
from agentdesk.desk.render.lines import Line
from agentdesk.project import Project
from agentdesk.status.overview import Overview, Row


class WorktreeEntry(Struct, frozen=True):
    """One worktree on the desk."""

    row: Row
    cells: Sequence[Line]
    """One for each of the table's columns."""
    reading: int
    """Goes up whenever its files may have changed."""
    setup_log: Path | None
    log_globs: tuple[str, ...]
    project: Project
    """For a tab that reads more, on its own thread."""
    situation: Situation
    prompts: tuple[str, ...] = ()
    """The ids of the pending prompts that belong to it."""
    agents: Sequence[str] = ()
    """Those that could be started."""
    seq: int = 0
    """The latest event that bears on its card."""

    @property
    def path(self) -> Path:
        return self.row.worktree.path


class DeskState(Struct, frozen=True):
    overview: Overview
    entries: Sequence[WorktreeEntry]
    demands: Sequence[ColumnNeeds]
    needing_me: int
    """The one count of what needs the person."""


NEEDS_FIRST = "needs me first"
ORDERS: dict[str, Callable[[WorktreeEntry], Any]] = {
    NEEDS_FIRST: lambda entry: entry.situation.need,
    "by name": lambda entry: entry.row.name.casefold(),
    "latest first": lambda entry: -(at.timestamp() if (at := entry.row.worktree.last_activity) else 0),
    "largest first": lambda entry: -((entry.row.worktree.added or 0) + (entry.row.worktree.removed or 0)),
}


def matches(entry: WorktreeEntry, wanted: str) -> bool:
    parts = [text for cell in entry.cells for text, _ in cell]
    parts += [entry.row.card.state] if entry.row.card else []
    parts += ["needs me"] if entry.situation.need < Need.NOTHING else []
    text = " ".join(parts).casefold()
    return all(word in text for word in wanted.casefold().split())


def arrange(entries: Sequence[WorktreeEntry], order: Callable[[WorktreeEntry], Any]) -> list[WorktreeEntry]:
    """Sort the entries. The main tree stays on top, and equals stay as git lists them."""
    return sorted(entries, key=lambda entry: (not entry.row.is_main, order(entry)))
