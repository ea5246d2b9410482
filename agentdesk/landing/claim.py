"""`claim`: what an agent says of its card, checked on the tree that would land."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from agentdesk.cards.card import IN_HAND, SHOWN, Card, find_card
from agentdesk.cards.lifecycle import must_allow, try_move
from agentdesk.claims.check import Checked, Facts, check_claim
from agentdesk.claims.files import count_files
from agentdesk.claims.record import Claim, ClaimResult, Part
from agentdesk.gates.request import Watch
from agentdesk.git.repository import is_ancestor
from agentdesk.git.run import git, try_git
from agentdesk.git.worktrees import git_dir_of
from agentdesk.journal.events import Event
from agentdesk.landing.evidence.gather import examine
from agentdesk.landing.evidence.record import Evidence
from agentdesk.landing.finish import reopen
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.tip import tip_of
from agentdesk.landing.trunk.tips import known_tips, newest_known
from agentdesk.project import Project
from agentdesk.text import count
from agentdesk.verdict import Finding, Verdict

_STOP_THE_CHECK = ("conflict", "secret", "artefact")


def claim(
    project: Project,
    card: Card,
    text: str,
    parts: Sequence[Part],
    watch: Watch | None = None,
    then: Callable[[Evidence], None] = lambda _: None,
) -> Outcome:
    """Check a claim, record it, and move the card.

    `then` runs in the transaction that moves the card. If it raises, the claim is not recorded.
    """
    project.must_be_set_up()
    must_allow(project, card, Event.CARD_CLAIMED)
    evidence, checked = _check(project, card, parts, watch)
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
    return _outcome(card, evidence, record, is_refused=bool(refusals))


def current_claim(project: Project, card: Card, tree: str | None) -> Claim | None:
    record = project.journal.get(Claim, card.id)
    return record if record and record.tree == tree else None


def standing_findings(project: Project, card: Card, tree: str) -> list[Finding]:
    """The findings of a false claim. They hold its tree back until the work changes, or the claim is put right."""
    record = current_claim(project, card, tree)
    hint = f". To withdraw that, run: agentdesk claim {card.id}"
    return [replace(finding, message=finding.message + hint) for finding in record.findings] if record else []


def _check(project: Project, card: Card, parts: Sequence[Part], watch: Watch | None) -> tuple[Evidence, Checked]:
    root, tip, base = project.main_tree, tip_of(project, card), newest_known(project, known_tips(project))
    fork = try_git(root, "merge-base", base, tip) or base
    if card.base and is_ancestor(root, fork, card.base) and is_ancestor(root, card.base, tip):
        fork = card.base
    evidence, cases = examine(project, card, base, tip, watch=watch)
    cards = {other.id: str(other.state) for other in project.journal.find(Card, *SHOWN)}
    facts = Facts(evidence.verdict, cases, count_files(root, fork, tip), cards, not is_ancestor(root, base, tip))
    return evidence, check_claim(parts, facts)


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
