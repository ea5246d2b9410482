"""The Tests tab: failures first, with their messages, and where in the worktree each one is."""

import re
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from agentdesk.desk.external import Location
from agentdesk.desk.keys import key_for
from agentdesk.desk.model.state import WorktreeEntry
from agentdesk.desk.render.lines import BLANK, Line, Span, toned, words_of
from agentdesk.desk.tabs.tab import Reading, ReadTab
from agentdesk.desk.widgets.document_view import Document
from agentdesk.errors import Refused
from agentdesk.gates.progress.describe import early_message, early_news, summary
from agentdesk.gates.reports.cases import Case, CaseOutcome
from agentdesk.gates.run import Run
from agentdesk.git.run import fields, git, try_git
from agentdesk.logs.terminal import plain
from agentdesk.status.overview import Row
from agentdesk.status.words import VERDICT_TONES
from agentdesk.text import one_line

_MARKS: dict[CaseOutcome, Span] = {
    CaseOutcome.FAILED: ("✗ ", "bad"),
    CaseOutcome.SKIPPED: ("○ skipped ", "warning"),
    CaseOutcome.PASSED: ("✓ ", "good"),
}


class TestsTab(ReadTab):
    LABEL = "Tests"

    def version(self, entry: WorktreeEntry) -> Hashable:
        return tuple((run.folder, run.verdict, early_news(run)) for run in _runs(entry.row))

    def read(self, entry: WorktreeEntry) -> Reading:
        if not (runs := _runs(entry.row)):
            return "", f"No gate has run on this commit. Press {key_for('gate')} to run them."
        lines = [_heading(run) for run in runs]
        cases = [case for run in runs for case in _cases(run)]
        starts: dict[int, Case] = {}
        for outcome in _MARKS:
            for number, case in enumerate(case for case in cases if case.outcome is outcome):
                lines += [BLANK] if outcome is CaseOutcome.FAILED or not number else []
                starts[len(lines)] = case
                lines.append((_MARKS[outcome], (case.id, "strong" if outcome is CaseOutcome.FAILED else "plain")))
                lines += [(("  │ ", "faint"), (plain(row), "plain")) for row in case.message.splitlines()]
        if not cases and all(run.verdict for run in runs):
            lines.append(toned("No tests were reported. See the Log tab, or set the gate's `report`.", "quiet"))
        subject = "uncommitted work" if entry.row.uncommitted_runs else "its last commit"

        def find(line: int) -> Location:
            # From a gate's heading, the first failure.
            start = max((start for start in starts if start <= line), default=min(starts))
            return find_failure(entry.path, starts[start], words_of(lines[line]) if line > start else "")

        failures = {at: lines[at][1:] for at, case in starts.items() if case.outcome is CaseOutcome.FAILED}
        return subject, Document(lines, failures, find) if cases else lines


def _runs(row: Row) -> list[Run]:
    return [run for run in (row.uncommitted_runs or row.runs).values() if run]


def _cases(run: Run) -> list[Case]:
    if run.verdict:
        return run.cases()
    test = run.shows_red and (run.first_failure or run.suspect)
    return [Case(test, CaseOutcome.FAILED, early_message(run))] if test else []


def _heading(run: Run) -> Line:
    if not run.verdict:
        return (
            (f"… {run.gate}", "busy"),
            (f"  {early_news(run, by_name=False) or 'its tests are listed when it ends'}", "quiet"),
        )
    return (
        (f"{run.verdict.symbol} {run.gate} {run.verdict}", VERDICT_TONES[run.verdict]),
        (f"  {summary(run)}", "quiet"),
    )


_PLACES = re.compile(r"""File "([^"\n]+)", line (\d{1,9})|(?<![^\s'"(\[])([^\s'"(\[]+\.\w+):(\d{1,9})""")
_LIBRARIES = re.compile(r"/(site-packages|node_modules|\.cargo|pkg/mod|lib/python[\d.]*)/")
_TEST_FILE = re.compile(r"test|spec", re.IGNORECASE)


def find_failure(worktree: Path, case: Case, chosen_line: str = "") -> Location:
    """Find a failure in the worktree, since its message names files on a bench.

    It is the place that the chosen line names; else the first in a test; else where the test is defined.
    """
    files = fields(git(worktree, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    places = list(places_in(chosen_line, files)) or sorted(
        places_in(case.message, files), key=lambda place: not _TEST_FILE.search(place[0])
    )
    if not (place := next(iter(places), None) or _definition(worktree, case.id)):
        raise Refused(f"nothing in the report says where {one_line(case.id, 80)} is", "Look in the Log tab.")
    return Location(worktree / place[0], place[1])


def places_in(text: str, files: Sequence[str]) -> Iterator[tuple[str, int]]:
    known = set(files)
    for match in _PLACES.finditer(text):
        path = match[1] or match[3]
        if _LIBRARIES.search(f"/{path}"):
            continue
        # Whatever the bench's folder was, the longest ending that the worktree has is the file.
        parts = path.split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        # Go and Java give a bare name, and a monorepo's runner a path from its own package.
        beginnings = (file for file in files if file.endswith(f"/{path}"))
        if found := next((ending for ending in endings if ending in known), None) or next(beginnings, None):
            yield found, int(match[2] or match[4])


def _definition(worktree: Path, id_: str) -> tuple[str, int] | None:
    group, _, name = id_.partition("[")[0].rpartition("::")
    search = ("grep", "-z", "-n", "-I", "-w", "-F", "--untracked", "--no-color", "--max-count=1", "-e", name)
    hits = re.findall(r"([^\0\n]+)\0(\d+)\0", try_git(worktree, *search) or "") if name.strip() else []
    words = set(re.findall(r"\w+", group))
    ranked = sorted(hits, key=lambda hit: (Path(hit[0]).stem not in words, not _TEST_FILE.search(hit[0])))
    return (ranked[0][0], int(ranked[0][1])) if ranked else None
