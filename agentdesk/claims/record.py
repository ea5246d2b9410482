"""A claim as the journal keeps it. `status` imports this, so it brings none of the parser."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from msgspec import Struct

from agentdesk.journal.events import Record
from agentdesk.verdict import Finding

ClaimResult = Literal["true", "false", "unchecked"]
RULING_MARKS = {"true": "✓", "false": "✗", "unchecked": "?"}
ClaimKind = Literal[
    "all_green",
    "all_pass",
    "rest_pass",
    "passed",
    "failed",
    "ratio",
    "total",
    "new_tests",
    "added",
    "changed",
    "deleted",
    "known_red",
]


class Part(Struct, frozen=True, omit_defaults=True):
    kind: ClaimKind
    said: str
    number: int = 0
    total: int = 0
    """The second figure of a ratio."""
    scope: tuple[str, ...] = ()
    """Words that narrow it to some of the tests."""
    test: str = ""
    card: str = ""
    from_flag: bool = False
    """A flag gives the whole count. A sentence may count a few."""
    commands: tuple[str, ...] = ()
    """Those of whose run it tells."""
    suites: tuple[str, ...] = ()
    """Kinds of test that it takes in, such as "e2e", and that the gates may not run."""


class CheckedLine(Struct, frozen=True):
    said: str
    found: str
    ruling: ClaimResult


class Claim(Record, frozen=True, kw_only=True):
    """A card's checked claim, under the card's id. It speaks of one tree, and new work leaves it behind."""

    TYPE: ClassVar[str] = "claim"

    state: ClaimResult
    card: str
    tree: str
    text: str
    lines: Sequence[CheckedLine]
    unmentioned: Sequence[str]
    findings: Sequence[Finding]
    parts: Sequence[Part] = ()
    tip: str | None = None
