"""The Details tab: all that the table has no room for."""

from collections.abc import Iterator

from textual.app import ComposeResult

from agentdesk.agents.runtime.budget import describe
from agentdesk.agents.session import total
from agentdesk.desk.keys import key_for
from agentdesk.desk.model.state import WorktreeEntry
from agentdesk.desk.render.lines import BLANK, Line, Tone, toned, wrap
from agentdesk.desk.tabs.tab import Tab
from agentdesk.desk.widgets.line_view import LineView
from agentdesk.gates.progress.describe import early_news, summary
from agentdesk.gates.run import Run
from agentdesk.status import words
from agentdesk.status.overview import Row
from agentdesk.status.words import VERDICT_TONES
from agentdesk.text import count, duration

DetailRow = tuple[str, str | None, Tone]


class DetailsTab(Tab):
    LABEL = "Details"

    def compose(self) -> ComposeResult:
        yield LineView(can_focus=True)

    def show(self, entry: WorktreeEntry) -> None:
        self.query_one(LineView).draw(lambda width: _lay_out(entry.row, width))


def _lay_out(row: Row, width: int) -> list[Line]:
    lines: list[Line] = []
    for facts in (_about(row), _gates(row), _processes(row)):
        lines.append(BLANK)
        for label, text, tone in facts:
            lines += wrap(text, width, tone, after=toned(f"{label:11}", "quiet")) if text else []
    return lines[1:]


def _about(row: Row) -> Iterator[DetailRow]:
    state = row.worktree
    if card := row.card:
        yield "card", card.title, "strong"
        yield "state", ": ".join(filter(None, [card.state, card.reason])), "plain"
    yield "agent", row.agent, "accent"
    yield "spent", describe(total(session.usage for session in row.sessions)) if row.sessions else None, "plain"
    yield "path", str(state.path), "plain"
    yield "branch", state.branch or (state.head and f"none: detached at {state.head[:8]}"), "plain"
    yield "worktree", ": ".join(filter(None, [", ".join(state.conditions), state.error])), "warning"
    if state.ahead is not None:
        yield "trunk", f"{state.ahead} ahead, {state.behind} behind", "plain"
    uncommitted = f" {count(state.changed_files, 'file')} uncommitted" if state.changed_files else ""
    yield "changes", words.plain(words.changes(state)) + uncommitted, "plain"
    yield "active", f"{words.plain(words.activity(state))} ago" if state.last_activity else None, "plain"


def _gates(row: Row) -> Iterator[DetailRow]:
    runs = [*row.runs.items(), *((f"{name} (uncommitted)", run) for name, run in row.uncommitted_runs.items())]
    gates = [_gate(name, run) for name, run in runs] or [("none is due on a commit", "quiet")]
    for number, (text, tone) in enumerate(gates):
        yield "" if number else "gates", text, tone


def _gate(name: str, run: Run | None) -> tuple[str, Tone]:
    if not run:
        return f"– {name}: not run; press {key_for('gate')}", "quiet"
    if not run.verdict:
        return f"… {name}: {early_news(run) or run.state}", "busy"
    parts = [run.verdict, summary(run), f"took {duration(run.seconds)}" if run.seconds else None]
    return f"{run.verdict.symbol} {name}: {', '.join(filter(None, parts))}", VERDICT_TONES[run.verdict]


def _processes(row: Row) -> Iterator[DetailRow]:
    if not row.processes:
        yield "processes", "none at work here", "quiet"
    for number, usage in enumerate(row.processes):
        load = f"{usage.cpu_percent:4.0f}% {usage.memory_bytes / 1e6:5.0f} MB"
        yield (
            "" if number else "processes",
            f"{usage.pid:<7} {load}  {usage.name}",
            "accent" if usage.agent else "plain",
        )
