"""All that is known of a card's merge, pinned to the trees that it was found on."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import ClassVar, Literal

from msgspec import Struct

from agentdesk.gates.reports.cases import Counts
from agentdesk.journal.events import Record
from agentdesk.verdict import Finding, Severity, Verdict, overall


class GateEvidence(Struct, frozen=True):
    name: str
    verdict: Verdict
    reason: str | None
    tests: Counts | None
    metrics: Mapping[str, float]
    log: str
    log_end: Sequence[str]
    baseline: Verdict
    baseline_tests: Counts | None
    baseline_metrics: Mapping[str, float]
    broken: Sequence[str]
    fixed: Sequence[str]
    still_failing: Sequence[str]
    cards_own: bool = False
    """The gate as the card's changed config defines it."""


class BatchEvidence(Struct, frozen=True):
    """The cards that were gated together, and the commit on which they were found no worse than alone."""

    cards: Sequence[str]
    commit: str


class Evidence(Record, frozen=True, kw_only=True):
    """What examining a card's merge found, under the card's id. Each examination replaces it."""

    TYPE: ClassVar[str] = "evidence"

    state: Literal["gathered"] = "gathered"
    card: str
    tip: str
    tree: str
    base: str
    merged: str | None = None
    merged_tree: str | None = None
    gates: Sequence[GateEvidence] = ()
    findings: Sequence[Finding] = ()
    batch: BatchEvidence | None = None
    gathered_at: datetime

    @property
    def verdict(self) -> Verdict:
        return overall([gate.verdict for gate in self.gates])

    @property
    def blocked(self) -> list[GateEvidence]:
        return [gate for gate in self.gates if gate.verdict is Verdict.BLOCKED]

    @property
    def to_mend(self) -> str | None:
        """What stops the landing, as the card's agent is told it."""
        lines = [f"- {finding.message}" for finding in self.found("refuse")]
        for gate in self.gates:
            if lines and gate.verdict is Verdict.FAIL:
                lines += [
                    "",
                    f"The gate {gate.name} failed with these lines. Its whole log is {gate.log}",
                    *gate.log_end,
                ]
        return "\n".join(lines).strip() or None

    def found(self, severity: Severity) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == severity]
