"""Trying a suite's candidates on a bench, and choosing among them."""

import re
from collections.abc import Callable, Sequence
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.config.schema import Config, Gate, WorktreeTable
from agentdesk.gates.progress.describe import summary
from agentdesk.gates.progress.ticker import Ticker
from agentdesk.gates.request import request, wait
from agentdesk.gates.run import Run
from agentdesk.git.repository import commit_of
from agentdesk.journal.events import now
from agentdesk.logs.tail import last_lines
from agentdesk.planting.runs import wait_or_withdraw
from agentdesk.project import Project
from agentdesk.setup.detect import Candidate, Suite
from agentdesk.setup.detect.proposal import missing_program
from agentdesk.text import one_line, say
from agentdesk.verdict import Verdict

# Shorter than a gate's own, since the next candidate may be the right one.
STALL_SECONDS = 60
TIMEOUT_SECONDS = 900

_MOST_TRIALS = 12
_NO_TESTS = re.compile(r"Ran 0 tests|Found 0 test|No tests (?:were found|defined|to run)|\b0 passing", re.IGNORECASE)
_ASSERTION = re.compile(r"assert|expect", re.IGNORECASE)
_MISSING = re.compile(r"ModuleNotFound|ImportError|not found|cannot find", re.IGNORECASE)
_NAMES_MISSING = re.compile(r"(?:E +)?(?:ModuleNotFoundError: |fixture '.*' not found|(?:Error: )?Cannot find module )")

Consent = Callable[[], bool]


class TrialOutcome(Enum):
    GREEN = auto()
    RED = auto()
    """Tests ran, and those that failed are named."""
    UNREPORTED = auto()
    """It exited 0, with no results test by test."""
    UNUSABLE = auto()


class Trial(Struct, frozen=True):
    candidate: Candidate
    outcome: TrialOutcome
    remark: str
    run: Run | None = None
    """None if its program is missing."""
    setup: str | None = None
    """With that of the suites before it."""

    @property
    def passed(self) -> int:
        return self.run.tests.passed if self.run and self.run.tests else 0

    @property
    def failed(self) -> int:
        return self.run.tests.failed if self.run and self.run.tests else 0

    @property
    def setup_failed(self) -> bool:
        return bool(self.run and not self.run.started_at)


def try_suite(
    project: Project, suite: Suite, setups: Sequence[str | None], copy: tuple[str, ...], may_run: Consent
) -> Trial | None:
    """The best of its candidates, or None if the person declined them all. `setups` are those chosen so far."""
    trials: list[Trial] = []
    declined = False
    waiting = list(suite.candidates)
    while waiting:
        candidate = waiting.pop(0)
        ran = [trial for trial in trials if trial.run]
        if len(ran) == _MOST_TRIALS or not is_worth_trying(candidate, ran):
            continue
        if program := missing_program(candidate):
            trials.append(Trial(candidate, TrialOutcome.UNUSABLE, f"{program} is not on PATH"))
            continue
        say(f"Trying {suite.name} ({one_line(candidate.why)}):")
        say(*(f"  $ {command}" for command in (candidate.setup, candidate.run) if command))
        if may_run():
            trials.append(trial := _try(project, suite.name, candidate, joined_setup([*setups, candidate.setup]), copy))
            passed = trial.outcome in (TrialOutcome.GREEN, TrialOutcome.UNREPORTED)
            say(f"  {'✓' if passed else '✗'} {trial.remark}")
            if trial.setup_failed and candidate.other_setups:
                setup, *others = candidate.other_setups
                waiting = [replace(each, setup=setup, other_setups=tuple(others)) for each in (candidate, *waiting)]
        else:
            declined = True
    return None if declined and not any(trial.run for trial in trials) else best(trials)


def joined_setup(setups: Sequence[str | None]) -> str | None:
    return " && ".join(dict.fromkeys(filter(None, setups))) or None


def best(trials: Sequence[Trial]) -> Trial:
    """A green one wins only if it ran as many tests as any red one, so that no failure is left out of sight."""
    having = {outcome: [trial for trial in trials if trial.outcome is outcome] for outcome in TrialOutcome}
    most = max((trial.passed + trial.failed for trial in having[TrialOutcome.RED]), default=0)
    ranked = [
        *(trial for trial in having[TrialOutcome.GREEN] if trial.passed >= most),
        *sorted(having[TrialOutcome.RED], key=lambda trial: -trial.passed),
        *having[TrialOutcome.UNREPORTED],
        *sorted(
            having[TrialOutcome.UNUSABLE], key=lambda trial: (-trial.passed, not (trial.run and trial.run.started_at))
        ),
    ]
    return ranked[0]


def is_worth_trying(candidate: Candidate, ran: Sequence[Trial]) -> bool:
    if not ran:
        return True
    if any(trial.setup_failed and trial.candidate.setup == candidate.setup for trial in ran):
        return False
    leader = best(ran)
    match leader.outcome:
        case TrialOutcome.GREEN:
            return False
        case TrialOutcome.UNREPORTED:
            # Only a runner that we know can do better, and two that gave nothing are enough.
            unreported = [trial for trial in ran if trial.outcome is TrialOutcome.UNREPORTED]
            return not candidate.is_opaque and len(unreported) < 2
        case TrialOutcome.RED:
            counts = (leader.passed, leader.failed)
            alike = [trial.candidate.setup for trial in ran if leader.passed and (trial.passed, trial.failed) == counts]
            if len(set(alike)) > 1:
                return False  # Two environments agree.
            if candidate.setup == leader.candidate.setup:
                return len(alike) < 2
            # Another environment would not mend a wrong answer.
            return not _only_assertions_failed(leader)
    return True


def _only_assertions_failed(trial: Trial) -> bool:
    """By the first line of each message, since the source that follows it holds assertions whatever went wrong."""
    messages = _messages(trial.run) if trial.run else []
    return bool(messages) and all(
        _ASSERTION.search(text.partition("\n")[0]) and not _MISSING.search(text) for text in messages
    )


def _messages(run: Run) -> list[str]:
    return [case.message for case in run.cases() if case.message]


def _lacking(run: Run) -> list[str]:
    """The line, if there is one, in which a failure names a module or a fixture that is not there."""
    return [
        line.removeprefix("E ").strip()
        for text in _messages(run)
        for line in text.split("\n")
        if _NAMES_MISSING.match(line)
    ][:1]


def _try(project: Project, name: str, candidate: Candidate, setup: str | None, copy: tuple[str, ...]) -> Trial:
    gate = Gate(name, candidate.run, candidate.report, stall_seconds=STALL_SECONDS, timeout_seconds=TIMEOUT_SECONDS)
    run = run_on_trunk(project, Config(gate=(gate,), worktree=WorktreeTable(copy=copy, setup=setup)), gate)
    output = last_lines(Path(run.log), 15)
    if run.verdict is Verdict.PASS:
        outcome, remark = TrialOutcome.GREEN, summary(run)
    elif run.verdict is Verdict.FAIL and run.failing:
        outcome, remark = TrialOutcome.RED, ": ".join([summary(run), *_lacking(run)])
    elif not run.tests and any(map(_NO_TESTS.search, output)):
        outcome, remark = TrialOutcome.UNUSABLE, "it found no tests"
    elif (run.reason or "").startswith("exited 0, but") and not run.tests:
        outcome, remark = TrialOutcome.UNREPORTED, "exited 0, with no results test by test"
    elif run.verdict is Verdict.FAIL:
        status = (run.reason or "").partition(";")[0]
        outcome, remark = TrialOutcome.UNUSABLE, ": ".join([f"{status}, and no test failed", *output[-1:]])
    else:
        outcome, remark = TrialOutcome.UNUSABLE, run.reason or "it was stopped"
    return Trial(candidate, outcome, one_line(remark), run, setup)


def run_on_trunk(
    project: Project, config: Config, gate: Gate, *, rerun: bool = True, seconds: float = float("inf")
) -> Run:
    commit, began = commit_of(project.main_tree, project.trunk_ref), now()
    [result] = request(project, commit, [gate], worktree=project.main_tree, rerun=rerun, config=config)
    with Ticker() as ticker:
        # A run that somebody else began is theirs to end.
        if result.cached or result.run.requested_at < began:
            return wait(project, [result], ticker)[0].run
        return wait_or_withdraw(project, result.run, ticker, seconds)
