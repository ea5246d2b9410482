"""A line of evidence, with its mark."""

from collections.abc import Sequence

from msgspec import Struct

from agentdesk.claims.record import RULING_MARKS, Claim
from agentdesk.proof import words
from agentdesk.proof.record import Proof
from agentdesk.verdict import Finding

_SEVERITY_MARKS = {"refuse": "✗", "ask": "?", "note": "·"}


class Fact(Struct, frozen=True):
    mark: str
    """✓ good, ✗ bad, ? open, · neither."""
    text: str
    more: Sequence[str] = ()


def claim_facts(claim: Claim) -> list[Fact]:
    facts = [Fact(RULING_MARKS[line.ruling], f'said "{line.said}"; found {line.found}') for line in claim.lines]
    return (facts or [Fact("·", "nothing was said that can be checked")]) + [
        Fact("·", f"not mentioned: {left}") for left in claim.unmentioned
    ]


def proof_facts(proof: Proof | None) -> list[Fact]:
    return [Fact(words.mark(proof), words.summary(proof), words.details(proof))] if proof else []


def finding_fact(finding: Finding) -> Fact:
    first, *more = finding.message.split("\n")
    return Fact(_SEVERITY_MARKS[finding.severity], f"{finding.kind}: {first}", more)


def fact_lines(facts: Sequence[Fact]) -> list[str]:
    return [line for fact in facts for line in (f"  {fact.mark} {fact.text}", *(f"      {more}" for more in fact.more))]
