"""What needs the person now. It is read from the journal, so it is the same whoever raised it."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import ClassVar, Literal

from msgspec import Struct

from agentdesk.agents.session import WORKER, Session, live_workers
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
_ENDS_OF_PROMPTS = (Event.PROMPT_ANSWERED, Event.PROMPT_WITHDRAWN)
_GRACE = timedelta(seconds=10)
"""How long an agent waits in its own interface before that is news. Each seems to, while it starts."""
_KEPT = 1000
_STALE = timedelta(hours=12)
_BURST_GAP_SECONDS, _LONGEST_BURST_SECONDS, _SETTLE_SECONDS = 3, 10, 0.2

NewsKind = Literal["alarm", "prompt", "card", "queue"]


class Notification(Struct, frozen=True):
    id: str
    """It is announced once for each id."""
    kind: NewsKind
    title: str
    message: str
    at: datetime
    prompt: Prompt | None = None

    @property
    def is_due(self) -> bool:
        # What lies further ahead was raised before the clock was put back.
        return not timedelta(0) < self.at - now() <= _GRACE


class NewsReport(Record, frozen=True, kw_only=True):
    """News that no other record shows: the end of the queue's work, or of a landing that nobody watched."""

    TYPE: ClassVar[str] = "report"

    state: Literal["made"] = "made"
    card: str | None = None
    title: str
    message: str
    at: datetime


class Told:
    """The ids of the news that a channel has had. News can lapse and come back, so they outlast it."""

    def __init__(self, project: Project, memo: str) -> None:
        self._journal, self._memo = project.journal, memo
        self._ids = self._journal.memo(memo, list[str]) or []

    def untold(self, news: Sequence[Notification]) -> list[Notification]:
        told = set(self._ids)
        return [each for each in news if each.id not in told]

    def add(self, told: Sequence[Notification], live: Sequence[Notification]) -> None:
        kept = {*self._ids[-_KEPT:], *(each.id for each in live)}
        self._ids = [*(id_ for id_ in self._ids if id_ in kept), *(each.id for each in told)]
        self._journal.remember(self._memo, self._ids)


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
        title, message = (
            f"The queue in {name_of(project)} has finished",
            f"{count(len(landed), 'card')} landed.{waiting}",
        )
        project.journal.add(Event.QUEUE_FINISHED, NewsReport(id="queue", title=title, message=message, at=now()))
        self._since = None


def note_unlanded(project: Project, prompt: Prompt, why: str) -> None:
    """Make news of an answer to "Land it?" that could not be carried out."""
    title = f"{prompt.card} {'did not land' if prompt.approved else 'was not sent back'}"
    report = NewsReport(id=prompt.id, card=prompt.card, title=title, message=why, at=now())
    project.journal.add(Event.ANSWER_NOT_FOLLOWED, report)


def name_of(project: Project) -> str:
    return one_line(project.main_tree.name, 40)


def read_news(project: Project) -> list[Notification]:
    """The most pressing first. A halt of the queue is among the prompts. Some may not be due yet."""
    journal, name = project.journal, name_of(project)
    alarms = [alarm for alarm in open_alarms(journal) if not alarm.is_calm]
    pending = journal.find(Prompt, "pending")
    passing = list(_of_cards(project, but={prompt.card for prompt in pending if prompt.is_ours}))
    passing += _of_waiting_agents(project, but={prompt.card for prompt in pending})
    passing += [
        Notification(
            f"{each.id}@{each.at.timestamp()}", "card" if each.card else "queue", each.title, each.message, each.at
        )
        for each in journal.find(NewsReport)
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
            # That the person stopped its agent is no news to them.
            if event and (event.actor, card.cause) != (PERSON, "agent_ended"):
                what = "gave up" if card.cause == "gave_up" else "is blocked"
                yield Notification(
                    f"{card.id}@{event.seq}", "card", f"{card.id} {what}", card.reason or card.title, event.at
                )
        elif (session := _started_by_hand(project, events)) and session.ended_at:
            what = "is ready to land" if card.state == "claimed" else "needs rework"
            yield Notification(
                f"{card.id}@{session.id}", "card", f"{card.id} {what}", card.reason or card.title, session.ended_at
            )


def _of_waiting_agents(project: Project, but: set[str | None]) -> Iterator[Notification]:
    """The agents that wait in their own interface, with no prompt here to stand for that."""
    for card, session in live_workers(project).items():
        if session.interactive and session.state == "waiting" and card not in but:
            events = list(project.journal.events(card, (Event.AGENT_STARTED, Event.AGENT_UPDATED, *_ENDS_OF_PROMPTS)))
            begun = [each for each in events if each.id == session.id and each.data.get("state") == "waiting"]
            # It is told of an answer only a moment after that was given.
            since = max(each.at for each in [begun[-1], *(each for each in events if each.kind in _ENDS_OF_PROMPTS)])
            message = f"{session.agent} waits in its own interface. Join it with: agentdesk attach {card}"
            yield Notification(f"{card}@{begun[-1].seq}", "card", f"{card} waits for you", message, since + _GRACE)


def _last(events: Sequence[EventRow], *kinds: Event) -> EventRow | None:
    return next((event for event in reversed(events) if event.kind in kinds), None)


def _started_by_hand(project: Project, events: Sequence[EventRow]) -> Session | None:
    """The card's last worker, unless the queue started it or the person was with it."""
    start = _last([event for event in events if event.data.get("role") == WORKER], Event.AGENT_STARTED)
    session = project.journal.get(Session, start.id or "") if start and start.actor != "queue" else None
    return session if session and not session.interactive and session.ending != "stopped" else None
