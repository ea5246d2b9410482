"""A line of evidence, with its mark."""

from collections.abc import Sequence

from msgspec import Struct

from agentdesk.claims.record import RULING_MARKS, Claim
from agentdesk.gates.reports.cases import Counts
from agentdesk.landing.evidence.record import GateEvidence
from agentdesk.proof import words
from agentdesk.proof.record import Proof
from agentdesk.text import listed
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


def gate_fact(gate: GateEvidence, waived: dict[str, str]) -> Fact:
    name = f"{gate.name}, as the new config defines it" if gate.cards_own else gate.name
    text = f"{name}: {gate.verdict}{_tally(gate.tests, gate.reason)}"
    text += f"; on the trunk, {gate.baseline}{_tally(gate.baseline_tests, None)}"
    groups = {
        "broken": gate.broken,
        "fixed": gate.fixed,
        "still failing": gate.still_failing,
        "waived": [f"{test} (card {waived[test]})" for test in (*gate.broken, *gate.still_failing) if test in waived],
    }
    more = [f"{label}: {listed(tests)}" for label, tests in groups.items() if tests]
    for metric, figure in gate.metrics.items():
        before = gate.baseline_metrics.get(metric)
        more.append(f"{metric}: {figure:.10g}" + ("" if before is None else f", from {before:.10g}"))
    return Fact(gate.verdict.symbol, text, [*more, *(f"│ {line}" for line in gate.log_end)])


def _tally(tests: Counts | None, reason: str | None) -> str:
    figures = [f"{n} {word}" for word in ("passed", "failed", "skipped") if tests and (n := getattr(tests, word))]
    return f" ({', '.join(figures) or reason})" if figures or reason else ""
