"""The journal's events as text. Every read is of a bounded stretch, however long the journal."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import islice

from msgspec import Struct

from agentdesk.desk.render.lines import Tone
from agentdesk.gates.run import Run
from agentdesk.journal.events import Event, EventRow
from agentdesk.journal.store import Journal
from agentdesk.planting.runs import is_planted
from agentdesk.status.words import VERDICT_TONES
from agentdesk.text import count, one_line
from agentdesk.verdict import Verdict

PAGE_EVENTS = 2000

# Steps on the way to something that is shown. A kind that is in neither table is shown by its own name.
_BOOKKEEPING = {
    *(Event.CARD_MADE, Event.CARD_READY, Event.SLOT_TAKEN, Event.AGENT_UPDATED, Event.ANSWER_DELIVERED),
    *(Event.GATE_REQUESTED, Event.GATE_QUEUED, Event.GATE_HURRIED, Event.GATE_PLACED, Event.GATE_GAVE_WAY),
    *(Event.GATE_SUPERSEDED, Event.GATE_WITHDRAWN, Event.SETUP_STARTED, Event.GATE_STARTED, Event.RUN_PRUNED),
    *(Event.ADVANCE_STARTED, Event.ADVANCE_FINISHED, Event.PUSH_STARTED, Event.EVIDENCE_GATHERED, Event.CARD_STARTED),
    *(Event.ALARM_UPDATED, Event.RESTORE_STARTED, Event.RESTORE_SAVED, Event.RESTORE_PUT_BACK, Event.PANEL_SEATED),
    *(Event.OBSERVED, Event.PATHS_MOVED, Event.CLAIM_CARRIED, Event.PROOF_MEASURED, Event.PULL_REQUEST_SEEN),
    *(Event.APPROVAL_ASKED, Event.APPROVAL_GIVEN, Event.APPROVAL_DENIED, Event.APPROVAL_SPENT, Event.CARD_TIDIED),
    *(Event.CLAIM_CHECKED, Event.PUSH_READ_BACK, Event.PUSH_ARRIVED, Event.TEST_FAILED, Event.TEST_SUSPECTED),
}
_LABELS: dict[str, tuple[str, Tone]] = {
    Event.ALARM_RAISED: ("✗ ALARM", "bad"),
    Event.PUSH_REFUSED: ("✗ push refused", "bad"),
    Event.PUSH_BYPASSED: ("✗ push bypassed", "bad"),
    Event.AGENT_REFUSED: ("✗ agent refused", "bad"),
    Event.CARD_SENT_BACK: ("✗ sent back", "bad"),
    Event.CI_FAILED: ("✗ red in CI", "bad"),
    Event.CARD_BLOCKED: ("? blocked", "warning"),
    Event.CARD_GIVEN_UP: ("? given up", "warning"),
    Event.PROMPT_ASKED: ("? asked", "warning"),
    Event.CARD_BEGUN: ("· card made", "plain"),
    Event.CARD_DONE: ("✓ landed", "good"),
    Event.CARD_UNDONE: ("· landing undone", "plain"),
    Event.LEADER_STARTED: ("· queue started", "plain"),
}
_DETAILS = ("title", "agent", "message", "reason", "feedback", "ending", "ref", "command")
# What is worth a word to someone who comes back, and what one of it is called.
_NEWS = {
    Event.ALARM_RAISED: ("alarm", ""),
    Event.CARD_BLOCKED: ("card", " blocked"),
    Event.CARD_GIVEN_UP: ("card", " given up"),
    Event.CARD_SENT_BACK: ("card", " sent back"),
    Event.GATE_FINISHED: ("gate", " failed"),
    Event.PROMPT_ASKED: ("question", ""),
    Event.CARD_CLAIMED: ("card", " claimed"),
    Event.CARD_DONE: ("card", " landed"),
}


class EventText(Struct, frozen=True):
    seq: int
    kind: str
    at: datetime
    who: str
    what: str
    tone: Tone
    detail: str


def read_events(journal: Journal, after: int, last: int) -> list[EventText]:
    """Read the latest `PAGE_EVENTS` events of that stretch, oldest first."""
    after = max(after, last - PAGE_EVENTS, 0)
    events = islice(journal.events(after=after), max(last - after, 0))
    return [_describe(journal, event) for event in events if event.seq <= last and _is_news(journal, event)]


def _is_news(journal: Journal, event: EventRow) -> bool:
    run = journal.get(Run, event.id or "") if event.kind == Event.GATE_FINISHED else None
    return event.kind not in _BOOKKEEPING and not (run and is_planted(run))


def digest(events: Sequence[EventText]) -> str:
    """Count the events that matter, as in "2 gates failed, 1 card landed"."""
    tally = Counter(event.kind for event in events if event.kind != Event.GATE_FINISHED or event.tone == "bad")
    return ", ".join(count(tally[kind], noun) + verb for kind, (noun, verb) in _NEWS.items() if tally[kind])


def _describe(journal: Journal, event: EventRow) -> EventText:
    kind, data = event.kind, event.data
    what, tone = _LABELS.get(kind, (f"· {kind.replace('_', ' ')}", "plain"))
    details = [data.get(name) for name in _DETAILS]
    if kind == Event.GATE_FINISHED and data.get("verdict"):
        verdict, run = Verdict(data["verdict"]), journal.get(Run, event.id or "")
        what, tone = f"{verdict.symbol} gate {verdict}", VERDICT_TONES[verdict]
        details.insert(0, run and run.gate)
    elif kind == Event.CARD_BEGUN:
        details = [data.get("title")]
    elif kind == Event.PROMPT_ANSWERED:
        what = "· approved" if data.get("approved") else "· rejected"
        what += " by phone" if data.get("answered_via") == "phone" else ""
        details.insert(0, data["data"].get("choice") if isinstance(data.get("data"), dict) else None)
    elif kind == Event.HEAD_MOVED:
        # Only a commit that no branch names is told by its hash.
        ends = (data.get(f"{end}_branch") or f"detached at {(data.get(end) or '')[:8]}" for end in ("from", "to"))
        details = [" → ".join(dict.fromkeys(ends)), data.get("agent"), data.get("command") or data.get("reflog")]
    detail = " · ".join(one_line(str(each)[:1000].removeprefix("refs/heads/"), 300) for each in details if each)
    at = event.at.astimezone()
    return EventText(event.seq, kind, at, event.card or "", what, tone, detail)
