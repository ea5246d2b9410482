"""The Tests tab: failures first, with their messages."""

from collections.abc import Hashable

from agentdesk.desk.external import Location
from agentdesk.desk.keys import key_for
from agentdesk.desk.model.state import WorktreeEntry
from agentdesk.desk.render.lines import BLANK, Line, Span, toned, words_of
from agentdesk.desk.tabs.failure_location import find_failure
from agentdesk.desk.tabs.tab import Reading, ReadTab
from agentdesk.desk.widgets.document_view import Document
from agentdesk.gates.describe import summary
from agentdesk.gates.reports.cases import Case, Outcome
from agentdesk.gates.run import Run
from agentdesk.logs.terminal import plain
from agentdesk.status.overview import Row
from agentdesk.status.words import VERDICT_TONES

_MARKS: dict[Outcome, Span] = {
    Outcome.FAILED: ("✗ ", "bad"),
    Outcome.SKIPPED: ("○ skipped ", "warning"),
    Outcome.PASSED: ("✓ ", "good"),
}


class TestsTab(ReadTab):
    LABEL = "Tests"

    def version(self, entry: WorktreeEntry) -> Hashable:
        return tuple((run.folder, run.verdict) for run in _runs(entry.row))

    def read(self, entry: WorktreeEntry) -> Reading:
        if not (runs := _runs(entry.row)):
            return "", f"No gate has run on this commit. Press {key_for('gate')} to run them."
        lines = [_heading(run) for run in runs]
        cases = [case for run in runs if run.verdict for case in run.cases()]
        starts: dict[int, Case] = {}
        for outcome in _MARKS:
            for number, case in enumerate(case for case in cases if case.outcome is outcome):
                lines += [BLANK] if outcome is Outcome.FAILED or not number else []
                starts[len(lines)] = case
                lines.append((_MARKS[outcome], (case.id, "strong" if outcome is Outcome.FAILED else "plain")))
                lines += [(("  │ ", "faint"), (plain(row), "plain")) for row in case.message.splitlines()]
        if not cases and all(run.verdict for run in runs):
            lines.append(toned("No tests were reported. See the Log tab, or set the gate's `report`.", "quiet"))
        subject = "uncommitted work" if entry.row.uncommitted_runs else f"commit {runs[0].commit[:8]}"

        def find(line: int) -> Location:
            # From a gate's heading, the first failure.
            start = max((start for start in starts if start <= line), default=min(starts))
            return find_failure(entry.path, starts[start], words_of(lines[line]) if line > start else "")

        failures = {at: lines[at][1:] for at, case in starts.items() if case.outcome is Outcome.FAILED}
        return subject, Document(lines, failures, find) if cases else lines


def _runs(row: Row) -> list[Run]:
    return [run for run in (row.uncommitted_runs or row.runs).values() if run]


def _heading(run: Run) -> Line:
    if not run.verdict:
        return ((f"… {run.gate}", "busy"), ("  its tests are listed when it ends", "quiet"))
    return (
        (f"{run.verdict.symbol} {run.gate} {run.verdict}", VERDICT_TONES[run.verdict]),
        (f"  {summary(run)}", "quiet"),
    )
