"""A worktree's facts as short words with their tones, the same on the desk and in `status`."""

from typing import Literal

from agentdesk.claims.record import RULING_MARKS
from agentdesk.forge.words import describe
from agentdesk.gates.run import Run
from agentdesk.journal.events import now
from agentdesk.status.overview import Overview, Row, TrunkStatus
from agentdesk.status.survey import WorktreeState
from agentdesk.text import count, duration, one_line
from agentdesk.verdict import Verdict

StatusTone = Literal["plain", "quiet", "faint", "good", "bad", "warning", "busy", "accent"]
Words = tuple[tuple[str, StatusTone], ...]
"""Pieces of text, each with its tone."""

NOTHING: Words = (("–", "faint"),)
VERDICT_TONES: dict[Verdict, StatusTone] = {Verdict.PASS: "good", Verdict.FAIL: "bad", Verdict.BLOCKED: "warning"}
_URGENCY = {Verdict.FAIL: 1, Verdict.BLOCKED: 2, Verdict.PASS: 3}
_COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red", Verdict.BLOCKED: "blocked"}
_RULING_TONES: dict[str, StatusTone] = {"false": "bad", "unchecked": "quiet", "true": "good"}
_STATE_TONES: dict[str, StatusTone] = {
    "waiting": "warning",
    "running": "busy",
    "working": "busy",
    "stalled": "warning",
    "rate-limited": "warning",
    "claimed": "accent",
    "merged": "warning",
    "rework": "bad",
    "blocked": "warning",
}


def plain(words: Words) -> str:
    return "".join(text for text, _ in words)


def _spaced(*pieces: tuple[str, StatusTone]) -> Words:
    kept = [piece for piece in pieces if piece[0]]
    return tuple((f" {text}" if at else text, tone) for at, (text, tone) in enumerate(kept)) or NOTHING


def card_state(row: Row, overview: Overview) -> str | None:
    """The state of the row's card, or of its agent while one is at work. None where git's facts come first."""
    if not row.card or row.worktree.conditions or row.outlook.has_arrived:
        return None
    if any(waiting.prompt.card == row.card.id for waiting in overview.prompts):
        return "waiting"
    if row.card.state == "running" and row.session and row.session.state != "exited":
        return row.session.state
    return row.card.state


def state(row: Row, overview: Overview) -> Words:
    if conditions := row.worktree.conditions:
        return ((", ".join(conditions), "warning"),)
    if row.outlook.has_arrived:
        return (("in trunk", "good"),)
    if own := card_state(row, overview):
        if row.card and row.card.pull_request and (own == "proposed" or row.card.cause == "ci_failed"):
            said, tone = describe(row.card.pull_request, row.unsent)
            return ((f"{own} {said}", tone),)
        return ((own, _STATE_TONES.get(own, "plain")),)
    return (("main tree", "quiet"),) if row.is_main else NOTHING


def changes(worktree: WorktreeState) -> Words:
    added, removed = (f"+{worktree.added}", f"−{worktree.removed}") if worktree.added or worktree.removed else ("", "")
    return _spaced((added, "good"), (removed, "bad"), ("●" if worktree.dirty else "", "warning"))


def distance(worktree: WorktreeState, *, conflicts: bool = False) -> Words:
    ahead, behind = f"↑{worktree.ahead}" if worktree.ahead else "", f"↓{worktree.behind}" if worktree.behind else ""
    return _spaced(("conflict" if conflicts else "", "bad"), (ahead, "busy"), (behind, "quiet"))


def claim(row: Row) -> Words:
    """The part of the claim that most needs seeing."""
    if not row.claim or not row.claim.lines:
        return NOTHING
    line = min(row.claim.lines, key=lambda line: list(_RULING_TONES).index(line.ruling))
    return ((f"{RULING_MARKS[line.ruling]} said {line.said}", _RULING_TONES[line.ruling]),)


def activity(worktree: WorktreeState) -> Words:
    at = worktree.last_activity
    return ((duration((now() - at).total_seconds()), "quiet"),) if at else NOTHING


def load(row: Row) -> Words:
    if not row.processes:
        return NOTHING
    cpu = sum(usage.cpu_percent for usage in row.processes)
    megabytes = sum(usage.memory_bytes for usage in row.processes) / 1e6
    return ((f"{len(row.processes)}× {cpu:.0f}% {megabytes:.0f} MB", "quiet"),)


def foremost_run(row: Row) -> Run | None:
    """The run that the person most wants to see: one under way, else the worst."""
    runs = [*row.uncommitted_runs.values()] or [run for run in row.runs.values() if run]
    return min(
        runs,
        key=lambda run: _URGENCY[run.verdict] if run.verdict else -(run.state == "running") - run.shows_red,
        default=None,
    )


def gates(row: Row, overview: Overview) -> Words:
    if not overview.standing.has_gates:
        return (("no gates", "quiet"),)
    if not (run := foremost_run(row)):
        return (("not run", "quiet"),)
    suffix = (" flaky" if run.flaky else "") + (" (uncommitted)" if row.uncommitted_runs else "")
    gate: Words = ((f" · {run.gate}{suffix}", "quiet"),)
    if not run.verdict:
        from agentdesk.gates.progress.describe import progress_of

        test = one_line((run.first_failure or run.suspect or "").rpartition("::")[2], 60)
        sign: Words = ((f"✗ {test} ", "bad"),) if run.first_failure else ((f"? {test} ", "warning"),)
        return (*(sign if run.shows_red else ()), (f"… {progress_of(run).step}", "busy"), *gate)
    tone: StatusTone = "warning" if run.flaky else VERDICT_TONES[run.verdict]
    if run.verdict is Verdict.BLOCKED:
        return ((f"? {run.reason}", tone), *gate)
    if run.verdict is Verdict.FAIL:
        tests = run.tests
        tally = f"{tests.failed} of {tests.failed + tests.passed} failed" if tests and tests.failed else "failed"
        return ((f"✗ {tally}", tone), *gate)
    runs = row.uncommitted_runs or row.runs
    if due := [name for name, other in runs.items() if not other]:
        return ((f"{', '.join(due)} not run", "quiet"),)
    passed = sum(other.tests.passed for other in runs.values() if other and other.tests)
    return ((f"✓ {f'{passed} passed' if passed else 'passed'}{suffix}", tone),)


def trunk(overview: Overview) -> Words:
    """Whether the trunk is safe: where the main tree is, its verdict, and whether it is pushed."""
    dot: tuple[str, StatusTone] = (" · ", "quiet")
    return _place(overview), dot, _colour(overview), dot, _pushed(overview.standing)


def _place(overview: Overview) -> tuple[str, StatusTone]:
    main, trunk = overview.rows[0].worktree, overview.standing.trunk
    if main.branch == trunk and main.operation:
        return f"… {trunk} mid-{main.operation}", "warning"
    if overview.on_trunk:
        return f"✓ on {trunk}", "good"
    place = f"on {main.branch or 'a detached HEAD'}, not {trunk}"
    return (f"✗ {place}", "bad") if any(alarm.can_restore for alarm in overview.loud_alarms) else (place, "quiet")


def _colour(overview: Overview) -> tuple[str, StatusTone]:
    main = overview.rows[0]
    if not overview.standing.has_gates:
        return "no gates", "quiet"
    if main.verdict:
        return _COLOURS[main.verdict], VERDICT_TONES[main.verdict]
    return ("gating", "busy") if any(run and not run.verdict for run in main.runs.values()) else ("not gated", "quiet")


def _pushed(standing: TrunkStatus) -> tuple[str, StatusTone]:
    if not standing.remote:
        return "no remote", "quiet"
    if standing.unpushed is None:
        return "never pushed", "quiet"
    if standing.unpulled:
        to_push = f", {standing.unpushed} to push" if standing.unpushed else ""
        return f"{count(standing.unpulled, 'commit')} to pull{to_push}", "quiet"
    return (f"{count(standing.unpushed, 'commit')} to push", "quiet") if standing.unpushed else ("pushed", "good")
