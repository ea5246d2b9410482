"""What one reviewer said."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from agentdesk.fastpath.result_key import digest

ReviewSeverity = Literal["critical", "warning", "note"]
SEVERITIES: tuple[ReviewSeverity, ...] = ("critical", "warning", "note")
"""Gravest first."""
InvariantResult = Literal["holds", "broken", "unknown"]

TOP_SCORE = 10


class Unclear(Exception):
    """The review cannot be read with certainty, which is never a pass."""


class Remark(Struct, frozen=True):
    severity: ReviewSeverity
    message: str
    path: str | None = None
    line: int | None = None
    unfounded: bool = False
    """It cites a file or a line that does not exist."""

    @property
    def id(self) -> str:
        return digest(f"{self.severity} {self.place} {self.message}".encode(errors="replace"))[:6]

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line is not None else self.path or ""

    @property
    def objects(self) -> bool:
        return self.severity != "note"


class RubricScore(Struct, frozen=True):
    value: float
    evidence: str


class Opinion(Struct, frozen=True):
    states_fail: bool = False
    remarks: Sequence[Remark] = ()
    invariants: Mapping[int, tuple[InvariantResult, str]] = {}
    """By number, from 1, each with its reason."""
    scores: Mapping[str, RubricScore] = {}
    """By dimension."""


def gravest(*severities: ReviewSeverity) -> ReviewSeverity:
    return min(severities, key=SEVERITIES.index)
