"""Building the desk's state from an overview. It is done off the interface thread, since it reads logs."""

from collections.abc import Mapping
from pathlib import Path

from agentdesk.agents.registry import available_agents
from agentdesk.cards.make import setup_log
from agentdesk.desk.model.columns import COLUMNS, measure
from agentdesk.desk.model.needs import prompts_at, situation_of
from agentdesk.desk.model.state import DeskState, WorktreeEntry
from agentdesk.journal.events import Event
from agentdesk.journal.store import Journal
from agentdesk.project import Project
from agentdesk.status.overview import Overview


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
