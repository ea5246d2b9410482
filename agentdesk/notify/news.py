"""What needs the person now. It is read from the journal, so it is the same whoever raised it."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import ClassVar, Literal

from msgspec import Struct

from agentdesk.agents.session import WORKER, Session
from agentdesk.caller import PERSON
from agentdesk.cards.card import Card
from agentdesk.guard.alarm import open_alarms
from agentdesk.journal.events import Event, EventRow, Record, now
from agentdesk.processes.locks import is_held
from agentdesk.project import Project
from agentdesk.prompts import Prompt
from agentdesk.text import count, listed, one_line

BURST = 3
"""This many at once become one message."""
_TELLING = (Event.CARD_BLOCKED, Event.CARD_GIVEN_UP, Event.AGENT_STARTED)
_STALE = timedelta(hours=12)
_BURST_GAP_SECONDS, _LONGEST_BURST_SECONDS, _SETTLE_SECONDS = 3, 10, 0.2


class Notification(Struct, frozen=True):
    id: str
    """It is announced once for each id."""
    kind: Literal["alarm", "prompt", "card", "queue"]
    title: str
    message: str
    at: datetime
    prompt: Prompt | None = None


class QueueFinish(Record, frozen=True, kw_only=True):
    """The last time that the queue ran out of work."""

    TYPE: ClassVar[str] = "queue_finish"

    id: str = "queue"
    state: Literal["finished"] = "finished"
    message: str
    at: datetime


class FinishWatch:
    """Makes one piece of news of each stretch of the queue's work."""

    def __init__(self) -> None:
        self._since: int | None = None

    @property
    def has_worked(self) -> bool:
        return self._since is not None

    def begin(self, project: Project) -> None:
        self._since = project.journal.last_seq() if self._since is None else self._since

    def note(self, project: Project, left: Sequence[Card]) -> None:
        if self._since is None:
            return
        landed = {event.card for event in project.journal.events(kinds=[Event.CARD_DONE], after=self._since)}
        waiting = f" Left: {listed([f'{card.id} ({card.state})' for card in left])}." if left else ""
        finish = QueueFinish(message=f"{count(len(landed), 'card')} landed.{waiting}", at=now())
        project.journal.add(Event.QUEUE_FINISHED, finish)
        self._since = None


def name_of(project: Project) -> str:
    return one_line(project.main_tree.name, 40)


def read_news(project: Project) -> list[Notification]:
    """The most pressing first. A halt of the queue is among the prompts."""
    journal, name = project.journal, name_of(project)
    alarms = [alarm for alarm in open_alarms(journal) if not alarm.is_calm]
    pending = journal.find(Prompt, "pending")
    passing = list(_of_cards(project, but={prompt.card for prompt in pending if prompt.is_ours}))
    passing += [
        Notification(
            f"queue@{finish.at.timestamp()}", "queue", f"The queue in {name} has finished", finish.message, finish.at
        )
        for finish in journal.find(QueueFinish)
    ]
    return [
        *(Notification(alarm.id, "alarm", f"ALARM in {name}", alarm.message, alarm.raised_at) for alarm in alarms),
        *(
            Notification(each.id, "prompt", f"{each.card or name} asks", each.message, each.asked_at, each)
            for each in pending
        ),
        # Or whoever first sets up a channel would hear of every card that they ever left lying.
        *(each for each in passing if now() - each.at < _STALE),
    ]


def is_gathered(raised: Sequence[float], last_told: float, moment: float) -> bool:
    """Whether to tell now of the news that was raised at these times.

    What comes hard behind a message is held until the burst pauses, so that the rest of it can go as one.
    """
    first, last = min(raised), max(raised)
    if moment < last:  # The clock was put back.
        return True
    if first - last_told > _BURST_GAP_SECONDS:
        return moment - first >= _SETTLE_SECONDS
    return moment - last >= _BURST_GAP_SECONDS or moment - first >= _LONGEST_BURST_SECONDS


def _of_cards(project: Project, but: set[str | None]) -> Iterator[Notification]:
    """The cards that are blocked, and those whose agent has ended with no queue to take them further."""
    journal = project.journal
    states = ("blocked",) if is_held(project.lock("leader")) else ("blocked", "claimed", "rework")
    for card in (card for card in journal.find(Card, *states) if card.id not in but):
        events = list(journal.events(card.id, _TELLING))
        if card.state == "blocked":
            event = _last(events, Event.CARD_BLOCKED, Event.CARD_GIVEN_UP)
            # What the person stopped, they know of.
            if event and event.actor != PERSON:
                what = "gave up" if card.cause == "gave_up" else "is blocked"
                yield Notification(
                    f"{card.id}@{event.seq}", "card", f"{card.id} {what}", card.reason or card.title, event.at
                )
        elif (session := _started_by_hand(project, events)) and session.ended_at:
            what = "is ready to land" if card.state == "claimed" else "needs rework"
            yield Notification(
                f"{card.id}@{session.id}", "card", f"{card.id} {what}", card.reason or card.title, session.ended_at
            )


def _last(events: Sequence[EventRow], *kinds: Event) -> EventRow | None:
    return next((event for event in reversed(events) if event.kind in kinds), None)


def _started_by_hand(project: Project, events: Sequence[EventRow]) -> Session | None:
    """The card's last worker, unless the queue started it or the person was with it."""
    start = _last([event for event in events if event.data.get("role") == WORKER], Event.AGENT_STARTED)
    session = project.journal.get(Session, start.id or "") if start and start.actor != "queue" else None
    return session if session and not session.interactive and session.ending != "stopped" else None
