"""Adding a card's proof to its evidence."""

from msgspec.structs import replace

from agentdesk.cards.card import Card
from agentdesk.claims.record import Claim
from agentdesk.gates.request import Watch
from agentdesk.git.run import git
from agentdesk.journal.events import Event
from agentdesk.landing.approval import at_their_levels
from agentdesk.landing.evidence.gather import landing_gates
from agentdesk.landing.evidence.record import Evidence
from agentdesk.project import Project
from agentdesk.proof.record import Proof, current_proof
from agentdesk.proof.words import advice


def with_proof(project: Project, card: Card, evidence: Evidence, watch: Watch | None, claim: str | None) -> Evidence:
    """The evidence, with what the proof finds. `claim` is the text of the claim being made, or None in a landing.

    Only a claim plants defects. A landing takes the proof of the card's own tree as it is, though the trunk has moved.
    """
    from agentdesk.proof.change import CardChange
    from agentdesk.proof.measure import measure
    from agentdesk.proof.untested import untested

    journal, last = project.journal, project.journal.get(Proof, card.id)
    blank = Proof(id=card.id, state="skipped", card=card.id, tree=evidence.tree, trunk=project.trunk)
    obstacle = _obstacle(evidence)
    if not project.config.proof.enabled:
        proof = _skipped(project, blank, last, "it is switched off in the config")
    elif last and last.state != "skipped" and last.tree == evidence.tree and (claim is None or obstacle):
        proof = last
    elif obstacle or not evidence.merged:
        proof = _skipped(project, blank, last, obstacle)
    else:
        change = CardChange(project.main_tree, evidence.base, evidence.merged)
        proof = measure(project, blank, change, landing_gates(project.config), watch, plants=claim is not None)
    said = []
    if proof.passes_without_source:
        earlier = journal.get(Claim, card.id)
        subjects = git(project.main_tree, "log", "--no-merges", "--format=%s", f"{evidence.base}..{evidence.tip}")
        said = [card.title, claim or "", earlier.text if earlier and earlier.tree == evidence.tree else "", subjects]
    findings = at_their_levels(project, card, evidence.tree, list(untested(proof, said)), changes_config=False)
    return replace(evidence, findings=[*evidence.findings, *findings])


def to_prove(project: Project, card: Card, evidence: Evidence) -> str | None:
    """What the card's agent should hear of its proof before it finishes. It hears that once in an attempt."""
    proof, name = current_proof(project, card), f"proof told {card.id} {card.attempts}"
    if not proof or project.journal.observed(name, bool):
        return None
    findings = [f"- {finding.message}" for finding in evidence.findings if finding.kind == "untested"]
    if told := "\n".join(filter(None, [*findings, advice(proof)])):
        project.journal.observe(name, True)
    return told or None


def _obstacle(evidence: Evidence) -> str:
    if evidence.found("refuse"):
        return "the card cannot land as it is"
    if evidence.blocked:
        return f"{evidence.blocked[0].name} could not be checked"
    return "" if evidence.gates else "there are no gates"


def _skipped(project: Project, blank: Proof, last: Proof | None, reason: str) -> Proof:
    proof = replace(blank, unmeasured={"new_tests": [reason], "lines": [reason], "mutants": [reason]})
    return proof if proof == last else project.journal.add(Event.PROOF_MEASURED, proof)
