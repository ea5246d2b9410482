"""Deciding whether a failed attempt counts, and whether another could help."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import ClassVar, Literal

from msgspec.structs import replace

from agentdesk.agents.session import PROVIDERS_FAULT, WORKER, Session, sessions_of
from agentdesk.agents.worker.fallback import limited_seconds, line_up
from agentdesk.cards.brief import Brief
from agentdesk.cards.card import Card
from agentdesk.cards.lifecycle import move
from agentdesk.claims.record import Claim
from agentdesk.errors import WrongUsage
from agentdesk.gates.reports.cases import CaseOutcome
from agentdesk.gates.run import Keys, Run
from agentdesk.journal.events import Event, Record
from agentdesk.landing.approval import rejection
from agentdesk.landing.evidence.record import Evidence, GateEvidence
from agentdesk.project import Project
from agentdesk.queue.backoff import Setback
from agentdesk.queue.fingerprint import Symptom, fingerprint
from agentdesk.review.round import current_rounds
from agentdesk.review.tally import seat_verdict, verdict_of
from agentdesk.text import one_line
from agentdesk.verdict import Finding, Verdict

# A crash is most often a reboot or a kill. One that keeps coming is the agent's own.
_CRASHES_EXCUSED = 3
_HEARINGS = 2


class Attempt(Record, frozen=True, kw_only=True):
    """An attempt that went wrong. Its id is its session's, so each is judged once, however often the leader dies."""

    TYPE: ClassVar[str] = "attempt"

    state: Literal["failed", "excused"]
    card: str
    number: int
    brief: str
    """Its digest. A mended brief starts with a clean slate."""
    failure: str
    fingerprint: str | None = None
    """None for a crash. Two kills look alike, and say nothing about the brief."""
    log_end: str = ""
    crashed: bool = False


def why_give_up(failed: Sequence[Attempt], max_attempts: int) -> Finding | None:
    """Why no retry is due, if none is. `failed` are the attempts that count, oldest first."""
    *earlier, last = failed
    if twin := next((each for each in earlier if last.fingerprint and each.fingerprint == last.fingerprint), None):
        message = f"attempts {twin.number} and {last.number} failed in the same way, so look at the brief"
        return Finding("same_failure", "refuse", message + _shown([twin, last]))
    if len(failed) >= max_attempts:
        return Finding("max_attempts", "refuse", f"{len(failed)} of {max_attempts} attempts failed{_shown([last])}")
    return None


def attempts_at(project: Project, card: Card) -> list[Attempt]:
    digest = (card.brief or Brief("")).digest
    return [each for each in project.journal.find(Attempt) if each.card == card.id and each.brief == digest]


def judge_attempts(project: Project, *, but: Collection[str]) -> list[tuple[Card, Setback | None]]:
    """Record each attempt that has newly gone wrong, and block the cards that are due no retry.

    The caller holds a transaction. A card comes with a setback where the fault was not the agent's.
    """
    cards = [card for card in project.journal.find(Card, "rework", "blocked") if card.id not in but]
    last = {each.card: each for each in (project.journal.find(Session) if cards else ()) if each.role == WORKER}
    return [(card, _judge(project, card, last[card.id])) for card in cards if _is_new(project, card, last.get(card.id))]


def reminder(project: Project, card: Card) -> str | None:
    """What a retry should know besides the card's reason, which it is told anyway."""
    attempts = attempts_at(project, card)
    notes = ["The last run was cut short. Its files are still here."] if attempts and attempts[-1].crashed else []
    if last := next((each for each in reversed(attempts) if each.state == "failed"), None):
        notes += [f"Attempt {last.number} failed:\n{last.failure}"] if last.failure != card.reason else []
        notes.append(last.log_end)
    return "\n\n".join(filter(None, notes)) or None


def is_heard_in_vain(project: Project, card: Card) -> bool:
    """Whether a reviewer has twice been asked about the card's tree, and given no review that counts."""
    if not (rounds := current_rounds(project, card)) or verdict_of(round_ := rounds[-1]) is not Verdict.BLOCKED:
        return False
    hearings = Counter(
        (each.agent, each.role)
        for each in sessions_of(project, card.id)
        if each.started_at >= round_.convened_at and not each.is_blameless and each.ending not in ("crashed", "stopped")
    )
    unheard = (seat for seat in round_.seats if seat_verdict(round_, seat) is Verdict.BLOCKED)
    return any(hearings[seat.agent, seat.role] >= _HEARINGS for seat in unheard)


def _is_new(project: Project, card: Card, session: Session | None) -> bool:
    if not session or session.state != "exited" or project.journal.get(Attempt, session.id):
        return False
    if card.cause == "gave_up":
        return False
    # A CLI that is logged out blocks its card at once. To the queue that is one more outage.
    return card.state == "rework" or session.ending == "unavailable"


def _judge(project: Project, card: Card, session: Session) -> Setback | None:
    journal, brief = project.journal, card.brief or Brief("")
    symptoms, log_end = _symptoms(project, card)
    attempt = Attempt(
        id=session.id,
        state="failed",
        card=card.id,
        number=session.attempt,
        brief=brief.digest,
        failure=card.reason or "",
        crashed=session.ending == "crashed",
    )
    earlier = attempts_at(project, card)
    if session.is_blameless or (attempt.crashed and sum(each.crashed for each in earlier) < _CRASHES_EXCUSED):
        return _excuse(project, card, session, attempt)
    attempt = replace(attempt, fingerprint=None if attempt.crashed else fingerprint(symptoms), log_end=log_end)
    journal.add(Event.ATTEMPT_FAILED, attempt)
    failed = [*(each for each in earlier if each.state == "failed"), attempt]
    if finding := _rejection(project, card) or why_give_up(failed, brief.max_attempts):
        _give_up(project, card, finding)
    return None


def _excuse(project: Project, card: Card, session: Session, attempt: Attempt) -> Setback:
    project.journal.add(Event.ATTEMPT_EXCUSED, replace(attempt, state="excused"))
    # The supervisor has taken a blameless attempt off the count already.
    attempts = max(card.attempts - (attempt.crashed and session.is_an_attempt), 0)
    move(project, card, Event.CARD_REQUEUED, reason=card.reason, cause=card.cause, attempts=attempts)
    is_widespread, is_a_limit = session.ending in PROVIDERS_FAULT, session.ending == "rate-limited"
    return Setback(attempt.failure, _wait_seconds(project, session), is_widespread, is_a_limit)


def _wait_seconds(project: Project, session: Session) -> float:
    """How long it is until any agent that could work on the card is free of its limit."""
    try:
        names = [agent.name for agent in line_up(project, session.stands_in_for or session.agent) if agent.is_installed]
    except WrongUsage:  # The next start says so.
        return 0
    return min((limited_seconds(project, name) for name in names), default=0)


def _rejection(project: Project, card: Card) -> Finding | None:
    no = rejection(project, card) if card.cause == "landing_rejected" else None
    if no and not no.feedback:
        return Finding("rejected", "refuse", "you rejected its landing with no feedback, so a retry would only guess")
    return None


def _give_up(project: Project, card: Card, finding: Finding) -> None:
    journal = project.journal
    # It may have given up in words that were not understood.
    claim = journal.get(Claim, card.id)
    said = f"\nits agent last said: {one_line(claim.text, 600)}" if claim and claim.text and not claim.parts else ""
    move(project, card, Event.CARD_BLOCKED, reason=f"{finding.kind}: {finding.message}{said}")
    if evidence := journal.get(Evidence, card.id):
        journal.change(Event.EVIDENCE_GATHERED, evidence, findings=[*evidence.findings, finding])
    if finding.kind == "same_failure" and card.brief and card.start:
        journal.note(Event.BRIEF_FAULTED, actor=None, card=card.id, brief=card.brief, commit=card.start)


def _symptoms(project: Project, card: Card) -> tuple[list[Symptom], str]:
    """What went wrong in the last attempt, and what the failing gates' logs say of it."""
    evidence, reason = project.journal.get(Evidence, card.id), card.reason or ""
    refusals = evidence.found("refuse") if evidence else []
    if not evidence or not any(finding.message in reason for finding in refusals):
        return [Symptom("agent", "", reason)], ""
    red = [gate for gate in evidence.gates if gate.verdict is Verdict.FAIL]
    # These only retell a red gate: in lines that are cut short, and with totals that grow as other cards land.
    retold = ("test_regressed", "claim_false") if red else ()
    symptoms = [Symptom(each.kind, "", each.message) for each in refusals if each.kind not in retold]
    symptoms += [symptom for gate in red for symptom in _of_gate(project, gate, evidence.merged_tree or "")]
    ends = ("\n".join([f"The gate {gate.name} failed so. Its whole log is {gate.log}", *gate.log_end]) for gate in red)
    return symptoms, "\n\n".join(ends)


def _of_gate(project: Project, gate: GateEvidence, tree: str) -> list[Symptom]:
    keys = Keys(project, project.config.worktree)
    runs = (project.journal.get(Run, keys.of(each, tree)) for each in project.config.gate if each.name == gate.name)
    messages = {
        case.id: case.message for run in runs if run for case in run.cases() if case.outcome is CaseOutcome.FAILED
    }
    by_test = [Symptom(gate.name, test, messages.get(test, "")) for test in gate.broken]
    return by_test or [Symptom(gate.name, "", "\n".join([gate.reason or "", *gate.log_end]))]


def _shown(attempts: Sequence[Attempt]) -> str:
    return "".join(f"\nattempt {each.number}: {each.failure}" for each in attempts)
