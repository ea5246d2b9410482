"""The review as a step of landing, and on its own. Here the panel is given the gates' facts and products."""

from pathlib import Path

from agentdesk.cards.card import IN_HAND, Card
from agentdesk.errors import Blocked, Refused
from agentdesk.gates.products import kept_products
from agentdesk.gates.request import Watch, request, wait
from agentdesk.git.repository import tree_of
from agentdesk.git.run import try_git
from agentdesk.landing.evidence.facts import fact_lines, finding_fact, gate_fact
from agentdesk.landing.evidence.gather import examine, landing_gates
from agentdesk.landing.evidence.record import Evidence
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.tip import tip_of
from agentdesk.landing.trunk.tips import known_tips, newest_known
from agentdesk.project import Project
from agentdesk.review.change import ReviewDiff
from agentdesk.review.instructions.compose import ReviewInput
from agentdesk.review.loop import open_question, stalled_on
from agentdesk.review.panel import convene
from agentdesk.review.round import round_on
from agentdesk.review.run_reviewers import review_table
from agentdesk.review.tally import findings_of, obstacles, verdict_of
from agentdesk.verdict import Finding, Verdict


def review_card(project: Project, card: Card, watch: Watch | None = None) -> Outcome:
    """Review the card as it stands, on the commit where it left the trunk. A red gate is one more fact."""
    project.must_be_set_up()
    review_table(project)
    if card.state not in (*IN_HAND, "proposed"):
        raise Refused(f"{card.id} is {card.state}, so there is nothing to review", f"See: agentdesk show {card.id}")
    tip = tip_of(project, card)
    fork = _fork(project, newest_known(project, known_tips(project)), tip)
    if tree_of(project.main_tree, fork) == tree_of(project.main_tree, tip):
        raise Blocked(f"{card.id} has no committed change to review", f"Commit its work in {card.path}")
    evidence, _ = examine(project, card, fork, tip, merge=lambda: tip, watch=watch)
    # A reviewer's provider is one more place that a secret must not go.
    if leaks := [finding for finding in evidence.findings if finding.kind in ("secret", "artefact")]:
        summary, hint = f"{card.id} was shown to no reviewer", "Mend that, then review it again."
        return Outcome(verdict=Verdict.FAIL, summary=summary, hint=hint, findings=leaks)
    if blocked := next(iter(evidence.blocked), None):
        raise Blocked(f"{blocked.name} could not be checked: {blocked.reason}", f"Read {blocked.log}")
    return reviewed(project, card, evidence, watch)


def reviewed(project: Project, card: Card, evidence: Evidence, watch: Watch | None) -> Outcome:
    """Have the panel review the evidence's tree. The outcome has a prompt where the loop has stopped for the person."""
    question = open_question(project, card)
    verdict, findings, summary = Verdict.BLOCKED, [], ""
    if not question or round_on(project, card.id, evidence.tree):
        round_ = convene(project, card, *_review_input(project, card, evidence, watch))
        verdict, findings, question = verdict_of(round_), findings_of(round_), open_question(project, card)
        summary = next((obstacle.message for obstacle in obstacles(round_)), "")
    if question and verdict is not Verdict.PASS:
        return Outcome(
            verdict=verdict,
            summary=f"the review of {card.id} is getting nowhere, and needs your decision",
            hint=f"Answer on the desk, or with: agentdesk answer {question.id} --approve",
            findings=[*findings, Finding("same_failure", "ask", question.message)],
            prompt=question.id,
        )
    return _outcome(card, verdict, findings, summary)


def reviewed_unasked(project: Project, card: Card, evidence: Evidence, watch: Watch | None) -> Outcome:
    """Do as `reviewed` does, but where the loop stops for the person, only say so."""
    if not stalled_on(project, card, evidence.tree):
        round_ = convene(project, card, *_review_input(project, card, evidence, watch))
        if not stalled_on(project, card, evidence.tree):
            obstacle = next((obstacle.message for obstacle in obstacles(round_)), "")
            return _outcome(card, verdict_of(round_), findings_of(round_), obstacle)
    summary = f"the review of {card.id} is getting nowhere, and would need your decision"
    return Outcome(verdict=Verdict.BLOCKED, summary=summary, hint=f"To be asked, run: agentdesk review {card.id}")


def _outcome(card: Card, verdict: Verdict, findings: list[Finding], obstacle: str) -> Outcome:
    summary, hint = {
        Verdict.PASS: (f"{card.id} passes its review", None),
        Verdict.FAIL: (
            f"{card.id} fails its review",
            f"Mend it; or overrule a finding by its id with: agentdesk review {card.id} --dismiss FINDING",
        ),
        Verdict.BLOCKED: (f"{card.id} could not be reviewed: {obstacle}", "Remove the cause, then try again."),
    }[verdict]
    return Outcome(verdict=verdict, summary=summary, hint=hint, findings=findings)


def _fork(project: Project, base: str, tip: str) -> str:
    return try_git(project.main_tree, "merge-base", base, tip) or base


def _review_input(
    project: Project, card: Card, evidence: Evidence, watch: Watch | None
) -> tuple[ReviewInput, list[str]]:
    """Gather what the reviewers are given, and the names of the gates that made none of their products."""
    products: dict[str, Path] = {}
    missing = []
    for gate in (gate for gate in landing_gates(project.config) if gate.products):
        for side, commit in (("before", evidence.base), ("after", evidence.merged or evidence.tip)):
            (result,) = wait(project, request(project, commit, [gate]), watch)
            if result.cached and kept_products(result.run) is None:  # its folder has been cleared away since
                (result,) = wait(project, request(project, commit, [gate], rerun=True), watch)
            made = kept_products(result.run) or {}
            products |= {f"products/{side}/{name}": path for name, path in made.items()}
            missing += [gate.name] if side == "after" and not made else []
    facts = [*(gate_fact(gate, {}) for gate in evidence.gates), *map(finding_fact, evidence.findings)]
    matter = ReviewInput(
        ReviewDiff(project.main_tree, _fork(project, evidence.base, evidence.tip), evidence.tip),
        brief=f"{card.title}\n\n{card.brief.text}" if card.brief else card.title,
        invariants=card.brief.invariants if card.brief else (),
        facts=fact_lines(facts),
        products=products,
    )
    return matter, missing
