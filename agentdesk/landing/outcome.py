"""How a landing or a push ended."""

from collections.abc import Sequence

from msgspec import Struct

from agentdesk.cards.card import Card
from agentdesk.proof.record import Proof
from agentdesk.verdict import Finding, Verdict


class Outcome(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    summary: str
    hint: str | None = None
    card: Card | None = None
    findings: Sequence[Finding] = ()
    details: Sequence[str] = ()
    proof: Proof | None = None
    remote_sha: str | None = None
    prompt: str | None = None
    """The question that it waits on."""
    needs_terminal: bool = False
    """It stopped at a login, which git could have asked for on a terminal."""
