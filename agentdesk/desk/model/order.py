"""Which worktrees the table shows, and in what order."""

from collections.abc import Callable, Sequence
from typing import Any

from agentdesk.desk.model.state import Need, WorktreeEntry

ORDERS: dict[str, Callable[[WorktreeEntry], Any]] = {
    "needs me first": lambda entry: entry.need,
    "by name": lambda entry: entry.row.name.casefold(),
    "latest first": lambda entry: -(at.timestamp() if (at := entry.row.worktree.last_activity) else 0),
    "largest first": lambda entry: -((entry.row.worktree.added or 0) + (entry.row.worktree.removed or 0)),
}


def matches(entry: WorktreeEntry, wanted: str) -> bool:
    parts = [text for cell in entry.cells for text, _ in cell]
    parts += [entry.row.card.title if entry.row.card else "", "needs me" if entry.need < Need.NOTHING else ""]
    text = " ".join(parts).casefold()
    return all(word in text for word in wanted.casefold().split())


def arrange(entries: Sequence[WorktreeEntry], order: Callable[[WorktreeEntry], Any]) -> list[WorktreeEntry]:
    """Sort the entries. The main tree stays on top, and equals stay as git lists them."""
    return sorted(entries, key=lambda entry: (not entry.row.is_main, order(entry)))
