"""The kinds of event, and the base of the records that events change."""

from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Any, ClassVar, Literal

from msgspec import Struct


class Event(StrEnum):
    HOOKS_INSTALLED = auto()
    TOOLS_RECORDED = auto()
    HOOKS_REMOVED = auto()
    GATES_CHANGED = auto()

    CARD_BEGUN = auto()
    CARD_ABANDONED = auto()
    CARD_MADE = auto()
    CARD_READY = auto()
    CARD_BLOCKED = auto()
    CARD_GIVEN_UP = auto()
    CARD_DROPPED = auto()
    CARD_ADOPTED = auto()
    CARD_UPDATED = auto()
    CARD_FOLLOWED = auto()
    CARD_RENAMED = auto()
    CARD_STARTED = auto()
    CARD_CLAIMED = auto()
    CARD_SENT_BACK = auto()
    CARD_HELD = auto()
    CARD_MERGED = auto()
    CARD_PROPOSED = auto()
    PULL_REQUEST_SUBMITTED = auto()
    PULL_REQUEST_SEEN = auto()
    CI_FAILED = auto()
    CARD_DONE = auto()
    CARD_TIDIED = auto()
    CARD_REOPENED = auto()
    CARD_PUT_BACK = auto()
    CARD_UNDONE = auto()
    UNDO_OPENED = auto()
    WRAP_UP_OPENED = auto()

    GATE_REQUESTED = auto()
    GATE_QUEUED = auto()
    GATE_HURRIED = auto()
    GATE_PLACED = auto()
    GATE_GAVE_WAY = auto()
    GATE_SUPERSEDED = auto()
    GATE_WITHDRAWN = auto()
    SETUP_STARTED = auto()
    GATE_STARTED = auto()
    TEST_FAILED = auto()
    TEST_SUSPECTED = auto()
    GATE_FINISHED = auto()

    SLOT_TAKEN = auto()
    AGENT_STARTED = auto()
    AGENT_UPDATED = auto()
    AGENT_EXITED = auto()
    FOLLOW_UP_SENT = auto()
    LIKE_ALLOWED = auto()
    CAP_RAISED = auto()
    CLI_CONNECTED = auto()
    CLI_DISCONNECTED = auto()

    PROMPT_ASKED = auto()
    PROMPT_ANSWERED = auto()
    ANSWER_DELIVERED = auto()
    PROMPT_WITHDRAWN = auto()
    NOTIFY_FAILED = auto()
    NOTIFY_MENDED = auto()
    ANSWER_NOT_FOLLOWED = auto()

    CLAIM_CHECKED = auto()
    CLAIM_CARRIED = auto()
    EVIDENCE_GATHERED = auto()
    PROOF_MEASURED = auto()
    APPROVAL_ASKED = auto()
    APPROVAL_GIVEN = auto()
    APPROVAL_DENIED = auto()
    APPROVAL_SPENT = auto()
    ADVANCE_STARTED = auto()
    ADVANCE_FINISHED = auto()
    ADVANCE_ABANDONED = auto()
    PUSH_STARTED = auto()
    PUSH_READ_BACK = auto()
    WAIVER_GRANTED = auto()
    WAIVER_SPENT = auto()
    WAIVER_VOIDED = auto()
    OVERRIDE_GRANTED = auto()
    OVERRIDE_ENDED = auto()

    BRIEF_CHANGED = auto()
    BRIEF_VETTED = auto()
    BRIEF_FAULTED = auto()
    CARD_RELEASED = auto()
    CARD_REQUEUED = auto()
    BUG_OFFERED = auto()
    BUG_DECIDED = auto()
    LEADER_STARTED = auto()
    QUEUE_PAUSED = auto()
    QUEUE_RESUMED = auto()
    QUEUE_REORDERED = auto()
    QUEUE_CAPPED = auto()
    QUEUE_HALTED = auto()
    QUEUE_FINISHED = auto()
    ATTEMPT_FAILED = auto()
    ATTEMPT_EXCUSED = auto()
    INTERVENTION_MARKED = auto()
    JOURNAL_RECOVERED = auto()
    RECORD_SALVAGED = auto()
    CARD_REBUILT = auto()
    RUN_PRUNED = auto()
    PATHS_MOVED = auto()
    AUDIT_STARTED = auto()
    AUDIT_FINISHED = auto()
    VERDICT_DROPPED = auto()

    PANEL_CONVENED = auto()
    PANEL_SEATED = auto()
    REVIEW_GIVEN = auto()
    FINDING_RULED = auto()
    REVIEW_COMMENTED = auto()
    COMMENT_MADE = auto()
    COMMENT_ACCEPTED = auto()
    COMMENT_SENT = auto()
    COMMENT_WITHDRAWN = auto()
    REVIEW_STALLED = auto()
    REVIEW_RESUMED = auto()
    DRILL_HELD = auto()
    TROUBLEMAKER_ACCUSED = auto()

    OBSERVED = auto()
    HEAD_MOVED = auto()
    AGENT_REFUSED = auto()
    PUSH_ALLOWED = auto()
    PUSH_REFUSED = auto()
    PUSH_ARRIVED = auto()
    PUSH_BYPASSED = auto()
    ALARM_RAISED = auto()
    ALARM_UPDATED = auto()
    ALARM_ACCEPTED = auto()
    ALARM_RESTORED = auto()
    RESTORE_STARTED = auto()
    RESTORE_SAVED = auto()
    RESTORE_PUT_BACK = auto()
    RESTORE_FINISHED = auto()


class Record(Struct, frozen=True, kw_only=True):
    """The present state of one thing. A field added later needs a default, so that old journals open."""

    TYPE: ClassVar[str]
    """Stored in the journal: never rename one."""

    id: str
    state: str


class Observation(Record, frozen=True, kw_only=True):
    """How something stood when it was last looked at. A change is noticed only against this, so it is no memo."""

    TYPE: ClassVar[str] = "observation"

    state: Literal["latest"] = "latest"
    value: Any


class EventRow(Struct, frozen=True):
    """One event, as it is read back."""

    seq: int
    at: datetime
    kind: str
    """An `Event`, or a name that only another release knows."""
    actor: str | None
    card: str | None
    id: str | None
    """Of the record that it changed."""
    data: dict[str, Any]


def fold(record: dict[str, Any] | None, data: dict[str, Any]) -> dict[str, Any] | None:
    """Apply an event's data, a whole record or a change to one. None if it changes a record that is not there."""
    if "id" in data:
        return data
    return None if record is None else record | data


def now() -> datetime:
    return datetime.now(UTC)
