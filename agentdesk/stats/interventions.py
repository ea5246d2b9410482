"""Each time that the person stepped in, and why. They are read off the journal; only corrections are recorded."""

from datetime import datetime
from typing import ClassVar, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.caller import PERSON
from agentdesk.errors import WrongUsage
from agentdesk.journal.events import Event, EventRow, Record
from agentdesk.project import Project
from agentdesk.prompts import Prompt
from agentdesk.text import one_line

InterventionKind = Literal["direction", "context", "protocol", "environment", "termination"]
KINDS: tuple[InterventionKind, ...] = get_args(InterventionKind)

_PLAIN: dict[str, tuple[InterventionKind, str]] = {
    Event.QUEUE_REORDERED: ("direction", "reordered the queue"),
    Event.BRIEF_CHANGED: ("context", "changed the brief"),
    Event.WAIVER_GRANTED: ("protocol", "waived a test"),
    Event.OVERRIDE_GRANTED: ("protocol", "overrode the gates"),
    Event.ALARM_ACCEPTED: ("protocol", "accepted an alarm"),
    Event.RESTORE_FINISHED: ("protocol", "restored the main tree"),
    Event.CARD_DROPPED: ("termination", "dropped the card"),
    Event.QUEUE_PAUSED: ("termination", "paused the queue"),
}
_EVENTS = [*map(Event, _PLAIN), Event.PROMPT_ANSWERED, Event.CARD_STARTED, Event.AGENT_EXITED]


class Mark(Record, frozen=True, kw_only=True):
    """The person's own word on an intervention. Its id is the event's number."""

    TYPE: ClassVar[str] = "mark"

    state: InterventionKind


class Intervention(Struct, frozen=True):
    id: str
    at: datetime
    card: str | None
    kind: InterventionKind
    what: str
    inferred: bool


def interventions(project: Project, since: datetime | None = None) -> list[Intervention]:
    journal, found = project.journal, list[Intervention]()
    marks = {mark.id: mark.state for mark in journal.find(Mark)}
    last_waiver, waived = 0, 0
    for event in journal.events(kinds=_EVENTS):
        at, id_ = event.at, str(event.seq)
        if event.actor == PERSON and (not since or at >= since) and (guess := _infer(project, event)):
            if event.kind == Event.WAIVER_GRANTED:
                # One command may waive a whole suite, and nothing then comes between its events.
                waived = waived + 1 if event.seq == last_waiver + 1 and waived and found[-1].card == event.card else 1
                last_waiver = event.seq
                if waived > 1:
                    found[-1] = replace(found[-1], what=f"waived {waived} tests")
                    continue
            found.append(Intervention(id_, at, event.card, marks.get(id_, guess[0]), guess[1], id_ not in marks))
    return found


def mark(project: Project, id_: str, kind: InterventionKind) -> None:
    project.caller.must_be_person("say why the person stepped in")
    if id_ not in {each.id for each in interventions(project)}:
        raise WrongUsage(f"there is no intervention '{id_}'", "List them with: agentdesk report")
    project.journal.add(Event.INTERVENTION_MARKED, Mark(id=id_, state=kind))


def kind_of_answer(prompt: Prompt) -> InterventionKind:
    if prompt.asks_at("queue"):
        return "environment"
    if not prompt.approved or (prompt.choices and not prompt.asks_at("land")) or prompt.asks_at("bug"):
        return "direction"
    # A bare yes told nobody anything: only the rules asked for it.
    return "context" if prompt.feedback or prompt.data is not None else "protocol"


def _infer(project: Project, event: EventRow) -> tuple[InterventionKind, str] | None:
    data = event.data
    if event.kind == Event.PROMPT_ANSWERED and (prompt := project.journal.get(Prompt, event.id or "")):
        did = "approved" if prompt.approved else "rejected"
        return kind_of_answer(prompt), f"{did}: {one_line(prompt.message.strip().splitlines()[0], 80)}"
    if event.kind == Event.CARD_STARTED and data.get("attempts", 0) > 1:
        return "direction", "started another attempt"
    if event.kind == Event.AGENT_EXITED and data.get("ending") == "stopped":
        return "termination", "stopped its agent"
    return _PLAIN.get(event.kind)
