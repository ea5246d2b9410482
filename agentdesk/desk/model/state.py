"""All that the panes draw from, and the table's orders. It is made off the interface thread, since it reads logs."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentdesk.agents.registry import available_agents
from agentdesk.cards.make import setup_log
from agentdesk.desk.model.columns import COLUMNS, ColumnNeeds, measure
from agentdesk.desk.model.needs import Need, Situation, prompts_at, situation_of, tally
from agentdesk.desk.render.lines import Line
from agentdesk.journal.events import Event
from agentdesk.journal.store import Journal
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

    @property
    def needing_me(self) -> int:
        """The one count of what needs the person."""
        return tally([entry.situation for entry in self.entries])


class CardSeqs:
    """The latest event that bears on each card, among those since the desk opened."""

    def __init__(self) -> None:
        self._read_to: int | None = None
        self._latest: dict[str | None, int] = {}

    def of(self, card: str) -> int:
        return max(self._latest.get(card, 0), self._latest.get(None, 0))

    def catch_up(self, journal: Journal) -> None:
        last = journal.last_seq()
        for event in journal.events(after=last if self._read_to is None else self._read_to):
            # A waiver shows in every card's evidence.
            if event.kind in (Event.WAIVER_GRANTED, Event.WAIVER_SPENT, Event.WAIVER_VOIDED):
                self._latest[None] = event.seq
            elif event.card:
                self._latest[event.card] = event.seq
        self._read_to = last


def build_state(project: Project, overview: Overview, readings: Mapping[Path, int], seqs: CardSeqs) -> DeskState:
    config, agents = project.lenient_config, available_agents(project)
    seqs.catch_up(project.journal)
    entries = [
        WorktreeEntry(
            row,
            [column.cell(row, overview) for column in COLUMNS],
            readings.get(row.worktree.path, 0),
            setup_log(project, row.card) if row.card and config.worktree.setup else None,
            config.logs.files,
            project,
            situation_of(row, overview),
            prompts_at(row, overview),
            agents=agents,
            seq=seqs.of(row.card.id) if row.card else 0,
        )
        for row in overview.rows
    ]
    return DeskState(overview, entries, measure([entry.cells for entry in entries]))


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
