"""`claim`: what an agent says of its card, checked on the tree that would land."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from agentdesk.cards.card import IN_HAND, SHOWN, Card, find_card
from agentdesk.cards.lifecycle import must_allow, try_move
from agentdesk.claims.check import Checked, Facts, check_claim
from agentdesk.claims.files import count_files
from agentdesk.claims.new_tests import count_new_tests
from agentdesk.claims.record import Claim, ClaimResult, Part
from agentdesk.gates.reports.cases import Case
from agentdesk.gates.request import Watch
from agentdesk.gates.run import Keys
from agentdesk.git.repository import is_ancestor, tree_of
from agentdesk.git.run import git, try_git
from agentdesk.git.worktrees import git_dir_of
from agentdesk.journal.events import Event
from agentdesk.landing.evidence.gather import examine, landing_gates
from agentdesk.landing.evidence.proof_step import with_proof
from agentdesk.landing.evidence.record import Evidence
from agentdesk.landing.finish import reopen
from agentdesk.landing.give_up import give_up, reason_in
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.tip import tip_of
from agentdesk.landing.trunk.tips import known_tips, newest_known
from agentdesk.project import Project
from agentdesk.proof.record import current_proof
from agentdesk.text import count
from agentdesk.verdict import Verdict

_STOP_THE_CHECK = ("conflict", "secret", "artefact")


def claim(
    project: Project,
    card: Card,
    text: str,
    parts: Sequence[Part],
    watch: Watch | None = None,
    then: Callable[[Evidence], None] = lambda _: None,
    *,
    may_give_up: bool = True,
) -> Outcome:
    """Check a claim, record it, and move the card.

    `then` runs in the transaction that moves the card. If it raises, the claim is not recorded.
    With `may_give_up`, a text that says that the work cannot be done blocks the card, and is no claim.
    """
    project.must_be_set_up()
    must_allow(project, card, Event.CARD_CLAIMED)
    if may_give_up and (why := reason_in(project, card, text)):
        return give_up(project, card, why)
    evidence, checked = _check(project, card, parts, watch)
    evidence = with_proof(project, card, evidence, watch, text)
    refusals = [*checked.findings, *(f for f in evidence.findings if f.kind in _STOP_THE_CHECK)]
    rulings = {line.ruling for line in checked.lines}
    state: ClaimResult = "true" if rulings == {"true"} else "unchecked"
    record = Claim(
        id=card.id,
        state="false" if checked.findings else state,
        card=card.id,
        tree=evidence.tree,
        text=text,
        lines=checked.lines,
        unmentioned=[*checked.unmentioned, *_uncommitted(Path(card.path))],
        findings=checked.findings,
        parts=parts,
        tip=evidence.tip,
    )
    evidence = replace(evidence, findings=[*checked.findings, *evidence.findings])
    journal = project.journal
    with journal.transaction():
        journal.add(Event.CLAIM_CHECKED, record)
        journal.add(Event.EVIDENCE_GATHERED, evidence)
        # It may have been landed or dropped while the gates ran.
        event, reason = Event.CARD_SENT_BACK if refusals else Event.CARD_CLAIMED, "\n".join(f.message for f in refusals)
        card = try_move(project, card, event, IN_HAND, reason=reason or None)
        then(evidence)
    for void in checked.void_cards:
        reopen(
            project, find_card(project, void), f"its done is void: {card.id} found that the test it tracks still fails"
        )
    return replace(_outcome(card, evidence, record, is_refused=bool(refusals)), proof=current_proof(project, card))


def _check(project: Project, card: Card, parts: Sequence[Part], watch: Watch | None) -> tuple[Evidence, Checked]:
    root, tip, base = project.main_tree, tip_of(project, card), newest_known(project, known_tips(project))
    fork = try_git(root, "merge-base", base, tip) or base
    if card.base and is_ancestor(root, fork, card.base) and is_ancestor(root, card.base, tip):
        fork = card.base
    evidence, cases = examine(project, card, base, tip, watch=watch)
    cards = {other.id: str(other.state) for other in project.journal.find(Card, *SHOWN)}
    before = _trunk_cases(project, base) if any(part.kind == "new_tests" for part in parts) else None
    facts = Facts(
        evidence.verdict,
        cases,
        count_files(root, fork, tip),
        cards,
        trunk_moved=not is_ancestor(root, base, tip),
        commands=[gate.run for gate in landing_gates(project.config)],
        new_tests=count_new_tests(root, fork, tip, before, cases) if before else None,
    )
    return evidence, check_claim(parts, facts)


def _trunk_cases(project: Project, base: str) -> dict[str, list[Case]] | None:
    """What the gates have just reported on the trunk, if each of them ran to its end."""
    keys, tree = Keys(project, project.config.worktree), tree_of(project.main_tree, base)
    runs = [keys.last_run(gate, tree) for gate in landing_gates(project.config)]
    whole = [run for run in runs if run and (run.verdict is Verdict.PASS or run.complete)]
    return {run.gate: run.cases() for run in whole} if len(whole) == len(runs) else None


def _uncommitted(worktree: Path) -> list[str]:
    changed = git(worktree, "status", "--porcelain").splitlines() if git_dir_of(worktree) else []
    return [f"{count(len(changed), 'uncommitted change')}, which will not land"] if changed else []


def _outcome(card: Card, evidence: Evidence, record: Claim, *, is_refused: bool) -> Outcome:
    verdict, summary, hint = Verdict.PASS, f"{card.id} is claimed", None
    if is_refused:
        verdict, summary = Verdict.FAIL, f"{card.id} goes back for rework"
        hint = "Mend the work or the words, then claim again."
    elif why := _why_unchecked(evidence, record):
        verdict, summary = Verdict.BLOCKED, f"{card.id} is claimed, but that could not be checked ({why})"
        hint = "Remove the cause, then claim again."
    elif evidence.found("refuse"):
        summary += ", but as it stands it would not land"
    return Outcome(verdict=verdict, summary=summary, hint=hint, card=card, findings=evidence.findings)


def _why_unchecked(evidence: Evidence, record: Claim) -> str | None:
    if evidence.blocked:
        return f"{evidence.blocked[0].name}: {evidence.blocked[0].reason}"
    if record.state != "unchecked" or not record.lines:
        return None
    uncounted = (gate.name for gate in evidence.gates if gate.verdict is Verdict.FAIL and not gate.tests)
    return next((f"{name} fails, and counts no tests" for name in uncounted), None if evidence.gates else "no gates")
