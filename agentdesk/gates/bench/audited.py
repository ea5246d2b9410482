"""The journal's record of the last audit, which benches and supervisors obey. `recovery.audit` carries one out."""

from datetime import datetime
from typing import ClassVar, Literal

from agentdesk.journal.events import Record
from agentdesk.journal.store import Journal


class Audit(Record, frozen=True, kw_only=True):
    """One comparison of the trunk's warm verdicts with those of a new bench."""

    TYPE: ClassVar[str] = "audit"

    id: str = "audit"
    state: Literal["running", "agreed", "differed", "unchecked"]
    started_at: datetime
    commit: str
    keys: tuple[str, ...]
    """Of the warm runs."""
    remarks: tuple[str, ...] = ()
    """What differed, or why it could not be checked."""
    dropped_at: float = 0
    """When this audit or an earlier one last found a difference. No bench older than that is trusted."""


def dropped_at(journal: Journal) -> float:
    audit = journal.get(Audit, "audit")
    return audit.dropped_at if audit else 0
