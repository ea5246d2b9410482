"""A card's evidence, laid out once for the terminal, the desk and a pull request."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from agentdesk.cards.card import Card
from agentdesk.claims.record import Claim
from agentdesk.git.repository import resolve
from agentdesk.guard.push.waivers import waived_tests
from agentdesk.landing.approval import Approval
from agentdesk.landing.evidence.facts import Fact, claim_facts, fact_lines, finding_fact, gate_fact, proof_facts
from agentdesk.landing.evidence.pull_request import pull_request_facts
from agentdesk.landing.evidence.record import Evidence
from agentdesk.project import Project
from agentdesk.proof.record import current_proof
from agentdesk.review.report import invariant_lines, score_lines, seat_line
from agentdesk.review.round import Round, current_rounds
from agentdesk.review.tally import findings_of, seat_verdict
from agentdesk.text import inert, listed

_PULL_REQUEST = "Pull request"


class Section(Struct, frozen=True):
    title: str
    facts: Sequence[Fact]


def evidence_sections(project: Project, card: Card) -> list[Section]:
    """Lay out the known facts of a card, in sections.

    There are none until it has been claimed or reviewed, or a landing tried.
    """
    journal = project.journal
    pull_request = Section(_PULL_REQUEST, pull_request_facts(project, card))
    review = Section("Review", review_facts(current_rounds(project, card)))
    if not (evidence := journal.get(Evidence, card.id)):
        return [section for section in (pull_request, review) if section.facts]
    claim, approval = journal.get(Claim, card.id), journal.get(Approval, card.id)
    waived = waived_tests(project)
    findings = [finding for finding in evidence.findings if finding.kind not in ("claim_false", "known_red_void")]
    sections = [
        pull_request,
        Section("Merge", list(_merge(project, card, evidence))),
        Section("Claim", claim_facts(claim) if claim and claim.tree == evidence.tree else []),
        Section("Gates on the merged tree", [gate_fact(gate, waived) for gate in evidence.gates]),
        Section("Proof", proof_facts(current_proof(project, card))),
        Section("Findings", [finding_fact(finding) for finding in findings]),
        review,
        Section("Approval", [_approval(approval)] if approval and approval.tree == evidence.tree else []),
    ]
    return [section for section in sections if section.facts]


def review_facts(rounds: Sequence[Round]) -> list[Fact]:
    """The facts of the last round of review."""
    if not rounds:
        return []
    last = rounds[-1]
    facts = [Fact(seat_verdict(last, s).symbol, seat_line(last, s), invariant_lines(last, s)) for s in last.seats]
    return [*facts, *map(finding_fact, findings_of(last)), *(Fact("·", line) for line in score_lines(rounds))]


def as_text(sections: Sequence[Section]) -> list[str]:
    return [line for section in sections for line in ("", section.title, *fact_lines(section.facts))]


def as_markdown(card: Card, sections: Sequence[Section]) -> list[str]:
    lines = [f"## {_escaped(card.title)}"]
    for section in (each for each in sections if each.title != _PULL_REQUEST):
        lines += ["", f"### {section.title}", ""]
        for fact in section.facts:
            lines += [f"- {fact.mark} {_escaped(fact.text)}", *(f"  - {_escaped(more)}" for more in fact.more)]
    return lines


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~|@#]", r"\\\g<0>", inert(" ".join(text.split())))


def _merge(project: Project, card: Card, evidence: Evidence) -> Iterator[Fact]:
    gives = f" gives the tree {evidence.merged_tree[:8]}" if evidence.merged_tree else ""
    yield Fact("·", f"{card.branch} at {evidence.tip[:8]} on {project.trunk} at {evidence.base[:8]}{gives}")
    if batch := evidence.batch:
        others = [id_ for id_ in batch.cards if id_ != card.id]
        yield Fact("✓", f"gated again as {batch.commit[:8]}" + f", together with {listed(others)}" * bool(others))
    if card.state in ("merged", "done", "proposed"):
        yield Fact("✓", f"{card.state}, as {(card.landed_as or evidence.tip)[:8]}")
    elif resolve(project.main_tree, f"refs/heads/{card.branch}") not in (evidence.tip, None):
        yield Fact("?", "the card has moved since, so none of this counts now")
    elif resolve(project.main_tree, project.trunk_ref) != evidence.base:
        yield Fact("?", f"{project.trunk} has moved since, so a landing will merge and gate again")


def _approval(approval: Approval) -> Fact:
    kinds = ", ".join(dict.fromkeys(finding.kind for finding in approval.findings))
    about = f"{kinds}, for the card's tree {approval.tree[:8]} ({approval.prompt})"
    if approval.state == "asked":
        return Fact("?", f"asked about {about}")
    if approval.state == "spent":
        return Fact("·", f"the {approval.by} approved {about}, and that landing was undone")
    mark, did = ("✓", "approved") if approval.state == "given" else ("✗", "rejected")
    return Fact(mark, f"the {approval.by} {did} {about}", [approval.feedback] if approval.feedback else [])
