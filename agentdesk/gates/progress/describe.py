"""A run in a few words, for the terminal and for the desk."""

from datetime import datetime, timedelta
from pathlib import Path

from agentdesk.gates.progress.read import Progress, read_progress
from agentdesk.gates.reports.excerpt import is_cut
from agentdesk.gates.run import Run
from agentdesk.journal.events import now
from agentdesk.journal.store import Journal
from agentdesk.logs.tail import last_lines
from agentdesk.text import duration, inert, one_line
from agentdesk.verdict import Verdict

_TESTS_NAMED = 5
_FAILURE_LINES = 8
_LAST_LINES = 3
_WIDTH = 200
_SECONDS_WORTH_TELLING = 5
_SECONDS_WORTH_BREAKING_OFF = 20


def progress_of(run: Run) -> Progress:
    if run.state != "running":
        place = f"#{run.place} in line" if run.place else "waiting for its turn"
        return Progress(None, place + _time_left(run.likely_end if run.place else None))
    if not run.started_at:
        return Progress(None, "setting up")
    progress = read_progress(last_lines(Path(run.log), 2000)) or Progress(None, "running")
    end = run.started_at + timedelta(seconds=run.usual_seconds) if run.usual_seconds else None
    return Progress(progress.fraction, progress.step + _time_left(end))


def _time_left(end: datetime | None) -> str:
    """Word the time that is left. It is empty once the estimate is overtaken, or too near to be worth a word."""
    seconds = (end - now()).total_seconds() if end else 0
    return f", ~{duration(seconds)} left" if seconds >= _SECONDS_WORTH_TELLING else ""


def early_news(run: Run, *, by_name: bool = True) -> str | None:
    """Word the first sign of red in a run that is under way."""
    if not run.shows_red or run.verdict:
        return None
    test = one_line(run.first_failure or run.suspect or "", _WIDTH) if by_name else "this"
    if run.first_failure:
        return f"✗ {test} has failed; the other tests still run"
    return f"? {test} failed when tried first; the whole gate will decide"


def early_message(run: Run) -> str:
    """What the test that `early_news` names said."""
    try:
        return run.failure_file.read_text(errors="replace")
    except OSError:
        return ""


def news_for_an_agent(journal: Journal, run: Run, worktree: Path) -> str | None:
    """The first sign of red in a worktree's own run, with its message, if much of the wait is left. Given once."""
    if not (news := early_news(run)) or run.worktree != str(worktree) or not run.started_at:
        return None
    seconds_left = (run.usual_seconds or 0) - (now() - run.started_at).total_seconds()
    memo, told = f"told of {run.gate} in {worktree.as_uri()}", [run.mark, news]
    if seconds_left < _SECONDS_WORTH_BREAKING_OFF or journal.memo(memo, list[str]) == told:
        return None
    journal.remember(memo, told)
    return inert(f"{run.gate}: {news}\n{early_message(run)}").strip()


def summary(run: Run) -> str:
    """Sum a run up, as in "2 tests failed, 40 passed"."""
    parts = [run.reason] if run.reason else []
    if run.tests and run.verdict is not Verdict.BLOCKED:
        parts.append(f"{run.tests.passed} passed")
        parts += [f"{run.tests.skipped} skipped"] if run.tests.skipped else []
    if run.flaky:
        parts.append("flaky: this same tree has both passed and failed")
    return ", ".join(parts)


def explanation(run: Run, *, cached: bool = False) -> list[str]:
    """The verdict, and for a run that did not pass: which tests, and where the log is."""
    detail = ", ".join(filter(None, [summary(run), "cached" if cached else ""]))
    lines = [f"{run.gate}: {run.verdict}{f' ({detail})' if detail else ''}"]
    if run.verdict is Verdict.PASS:
        return lines
    lines += [f"  ✗ {one_line(test)}" for test in run.failing[:_TESTS_NAMED]]
    if len(run.failing) > _TESTS_NAMED:
        lines.append(f"  and {len(run.failing) - _TESTS_NAMED} more")
    # The name of a whole file or package, as of one that did not build, says too little.
    if not any("::" in test for test in run.failing):
        shown = _own_output(run) or log_excerpt(run, _FAILURE_LINES if _holds_a_failure(run) else _LAST_LINES)
        lines += [f"  {inert(line)[:_WIDTH]}" for line in shown]
    return [*lines, f"  log: {run.log}"]


def log_excerpt(run: Run, count: int) -> list[str]:
    """The lines of its log that say why it did not pass."""
    from agentdesk.logs.failure import failure_lines

    return (failure_lines if _holds_a_failure(run) else last_lines)(Path(run.log), count)


def _own_output(run: Run) -> list[str]:
    """Quote what the first failed test printed, if all of that was kept. The log may end in a table of results."""
    from agentdesk.logs.failure import failure_in

    cases = run.cases() if run.failing else []
    message = next((case.message for case in cases if case.id == run.failing[0] and case.message), "")
    return failure_in(message, _FAILURE_LINES) if "\n" in message and not is_cut(message) else []


def _holds_a_failure(run: Run) -> bool:
    """Whether the run's log should hold a failure.

    A red gate's log does, and a failed setup's. Of a gate that stalled, what matters is how far it came.
    """
    return run.verdict is Verdict.FAIL or not run.started_at
