"""Pushing the trunk through the same checks as the hook's, and believing only what the remote then says."""

from msgspec.structs import replace

from agentdesk.cards.card import Card
from agentdesk.cards.lifecycle import move
from agentdesk.config import FILE_NAME
from agentdesk.errors import Blocked, DeskError, Refused
from agentdesk.fastpath.ref_updates import Update
from agentdesk.gates.request import Watch
from agentdesk.git.remote import NeedsTerminal, Rejected, Unreachable, push_commit
from agentdesk.git.repository import is_ancestor
from agentdesk.guard.alarm import open_alarms, raise_alarm
from agentdesk.guard.push.judge import PushDecision, judge_push
from agentdesk.guard.push.waivers import Override, grant_override, is_excused, spend_waivers
from agentdesk.guard.push.withdrawn import Rewritten, allow_back, look_at_remote, never_arrived
from agentdesk.journal.events import Event
from agentdesk.landing.finish import finish, tidy
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.trunk.advance import advance, repair
from agentdesk.landing.trunk.red_trunk import open_wrap_up, red_trunk, unexcused_runs
from agentdesk.landing.trunk.tips import Tips, check_main_tree, fetch_tips, fetch_unjudged, joined, known_tips
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from agentdesk.verdict import Finding, Verdict

TRIES = 5


def push(
    project: Project, *, override: str | None = None, put_back: bool = False, watch: Watch | None = None
) -> Outcome:
    """With `put_back`, the person wants the remote to have again what its trunk was made to lose."""
    project.caller.must_be_person("push the trunk", or_orchestrator=override is None and not put_back)
    project.must_be_set_up()
    with hold(project.lock("landing")):
        repaired = repair(project)
        project = project.fresh()
        check_main_tree(project)
        if put_back and project.remote:
            tips = fetch_unjudged(project)
            allow_back(project, tips.local, tips.remote)
        _end_overrides(project)
        try:
            outcome = publish(project, None, watch, override)
        finally:
            _end_overrides(project)
    if override is not None and outcome.remote_sha:
        repaired += _gate_afterwards(project, outcome.remote_sha, watch)
    return replace(outcome, details=[*outcome.details, *repaired])


def publish(project: Project, tips: Tips | None, watch: Watch | None, override: str | None = None) -> Outcome:
    """Push the trunk and finish its merged cards. Hold the landing lock, and give `tips` if just fetched."""
    if not project.remote:
        return _conclude(project, known_tips(project).local, None, "there is no remote, so nothing was pushed", [])
    try:
        outcome = _publish(project, project.remote, tips, watch, override)
    except Rewritten as error:
        outcome = stopped_by(error)
    except (Blocked, Refused) as error:
        verdict = Verdict.FAIL if isinstance(error, Rejected | Refused) else Verdict.BLOCKED
        needs_terminal = isinstance(error, NeedsTerminal)
        outcome = Outcome(verdict=verdict, summary=error.message, hint=_next_step(error), needs_terminal=needs_terminal)
    for card in project.journal.find(Card, "merged") if outcome.verdict is not Verdict.PASS else ():
        move(project, card, Event.CARD_HELD, reason=f"not pushed: {outcome.summary}")
    return outcome


def _next_step(error: DeskError) -> str:
    if isinstance(error, NeedsTerminal):
        return "In a terminal, where git can ask for your login, run: agentdesk push"
    if isinstance(error, Rejected) and error.by_remote:
        return (
            f'If the trunk takes only pull requests, set via = "branch" under [land] in {FILE_NAME}, and land again. '
            "Otherwise remove the cause, and run: agentdesk push"
        )
    return "Remove the cause, then run: agentdesk push" if isinstance(error, Rejected | Unreachable) else error.hint


def stopped_by(error: Rewritten) -> Outcome:
    return Outcome(verdict=Verdict.FAIL, summary=error.message, hint=error.hint, findings=[error.finding])


def _publish(project: Project, remote: str, tips: Tips | None, watch: Watch | None, override: str | None) -> Outcome:
    root = project.main_tree
    for _ in range(TRIES):
        tips = tips or fetch_tips(project)
        if (commit := joined(project, tips)) == tips.remote:
            return _conclude(project, commit, commit, f"{remote} already has {project.trunk}", [])
        if override is not None:
            grant_override(project, commit, override)
        ruling = judge_push(project, remote, [Update(project.trunk_ref, commit, tips.remote or "")], watch)
        if ruling.objections:
            return _refused(project, commit, ruling, watch, is_the_trunk=commit == tips.local)
        if commit != tips.local and not advance(project, tips.local, commit):
            tips = None
            continue
        project.journal.note(Event.PUSH_STARTED, actor=project.caller.actor, commit=commit, remote=remote)
        try:
            push_commit(root, remote, commit, project.trunk_ref)
        except Rejected:
            before, tips = tips, fetch_tips(project)
            if tips.remote == before.remote:
                raise
        else:
            return _read_back(project, commit, tips.remote, list(ruling.remarks))
    raise Blocked(f"{remote} moved during each of {TRIES} tries", "Try again: agentdesk push")


def _read_back(project: Project, commit: str, before: str | None, remarks: list[str]) -> Outcome:
    held = fetch_unjudged(project).remote
    project.journal.note(Event.PUSH_READ_BACK, actor=None, commit=commit, remote_sha=held)
    if held and (held == commit or is_ancestor(project.main_tree, commit, held)):
        look_at_remote(project, held, is_fresh=True)
        return _conclude(project, commit, held, f"{project.remote} holds it, read back after the push", remarks)
    never_arrived(project, commit, before, held)
    return mismatch(project, project.trunk, commit, held)


def mismatch(project: Project, branch: str, commit: str, held: str | None, remote: str | None = None) -> Outcome:
    where = f"{remote or project.remote}/{branch}"
    message = f"the push of {commit[:8]} succeeded, but {where} holds {held[:8] if held else 'nothing'}"
    if not any(alarm.message == message for alarm in open_alarms(project.journal)):
        raise_alarm(project.journal, "remote_mismatch", message)
    return Outcome(
        verdict=Verdict.BLOCKED,
        summary=message,
        hint="Check the remote's hooks, mirrors and push URL, then try again.",
        findings=[Finding("remote_mismatch", "refuse", message)],
        remote_sha=held,
    )


def _conclude(project: Project, trunk: str, held: str | None, summary: str, details: list[str]) -> Outcome:
    findings = []
    for card in project.journal.find(Card, "merged"):
        if card.landed_as != trunk and not (card.landed_as and is_ancestor(project.main_tree, card.landed_as, trunk)):
            reason = f"its merge is no longer on {project.trunk}"
            move(project, card, Event.CARD_SENT_BACK, reason=reason)
            details.append(f"{card.id}: {reason}; land it again")
            continue
        card, void = finish(project, card, trunk)
        findings += void
        card, obstacle = (card, None) if void else tidy(project, card)
        if obstacle:
            details.append(f"the worktree of {card.id} stays, since {obstacle}; later, run: agentdesk tidy")
        elif card.kept_folder and not void:
            details.append(f"the ignored files of {card.id} are kept in {card.kept_folder}")
    spend_waivers(project, trunk)
    return Outcome(verdict=Verdict.PASS, summary=summary, findings=findings, details=details, remote_sha=held)


def _refused(
    project: Project, commit: str, ruling: PushDecision, watch: Watch | None, *, is_the_trunk: bool
) -> Outcome:
    (summary, *details), hint = ruling.objections[0].lines, ruling.objections[0].hint
    findings = list(ruling.findings)
    red = [r.run for r in ruling.results if r.verdict is Verdict.FAIL and not is_excused(project, r.run)]
    if red and not is_the_trunk:
        summary = f"{project.trunk} merged with {project.remote}/{project.trunk} is red"
        hint = "Run `git pull --no-rebase` in the main tree, then `agentdesk push`, which opens a card for it."
    elif red:
        return replace(red_trunk(project, commit, red, summary, "push again", watch), details=details)
    return Outcome(verdict=ruling.verdict, summary=summary, hint=hint, findings=findings, details=details)


def _end_overrides(project: Project) -> None:
    for override in project.journal.find(Override, "granted"):
        project.journal.change(Event.OVERRIDE_ENDED, override, state="ended")


def _gate_afterwards(project: Project, commit: str, watch: Watch | None) -> list[str]:
    if not (unexcused := unexcused_runs(project, commit, watch)):
        return ["the gates, run afterwards, found nothing wrong"] if project.config.gates_for("push") else []
    card = open_wrap_up(project, commit, unexcused, watch)
    return [f"what went out is not green, so card {card.id} is open for {card.reason or card.title}"]
