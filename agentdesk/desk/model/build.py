"""Building the desk's state from an overview. It is done off the interface thread, since it reads logs."""

from collections.abc import Mapping
from pathlib import Path

from agentdesk.agents.registry import available_agents
from agentdesk.cards.make import setup_log
from agentdesk.desk.model.columns import COLUMNS, has_aged, measure
from agentdesk.desk.model.needs import prompts_at, situation_of, tally
from agentdesk.desk.model.state import DeskState, WorktreeEntry
from agentdesk.journal.events import Event
from agentdesk.journal.store import Journal
from agentdesk.project import Project
from agentdesk.status.overview import Overview, Row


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


def build_state(
    project: Project, overview: Overview, readings: Mapping[Path, int], seqs: CardSeqs, before: DeskState | None = None
) -> DeskState:
    """Build the state. An entry of the one `before` is kept if nothing that it was made from has changed."""
    config, agents = project.lenient_config, available_agents(project)
    seqs.catch_up(project.journal)
    earlier = {entry.path: entry for entry in before.entries} if before and _is_alike(before.overview, overview) else {}

    def entry_of(row: Row) -> WorktreeEntry:
        reading, seq = readings.get(row.worktree.path, 0), seqs.of(row.card.id) if row.card else 0
        # The main tree's also depends on the alarms, and on the other rows.
        old = None if row.is_main else earlier.get(row.worktree.path)
        is_same = old and (old.row, old.reading, old.seq, old.agents) == (row, reading, seq, agents)
        if old and is_same and old.project is project and not has_aged(old.cells, row, overview):
            return old
        return WorktreeEntry(
            row,
            [column.cell(row, overview) for column in COLUMNS],
            reading,
            setup_log(project, row.card) if row.card and config.worktree.setup else None,
            config.logs.files,
            project,
            situation_of(row, overview),
            prompts_at(row, overview),
            agents=agents,
            seq=seq,
        )

    entries = [entry_of(row) for row in overview.rows]
    demands = measure([entry.cells for entry in entries])
    return DeskState(overview, entries, demands, tally([entry.situation for entry in entries]))


def _is_alike(before: Overview, overview: Overview) -> bool:
    """Whether the two agree in all that a row's entry takes from outside the row."""
    return (before.standing, before.prompts) == (overview.standing, overview.prompts)
