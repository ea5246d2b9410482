"""Alarms: things that happened to the main tree or the remote, which the person must see."""

from datetime import datetime
from typing import Any, ClassVar, Literal

from agentdesk.errors import Refused, WrongUsage
from agentdesk.journal.events import Event, Record, now
from agentdesk.journal.store import Journal
from agentdesk.project import Project

AlarmKind = Literal[
    "left_trunk", "trunk_rewound", "trunk_moved", "agent_on_main", "push_bypassed", "remote_mismatch", "bench_differs"
]
ABOUT_THE_MAIN_TREE = ("left_trunk", "trunk_rewound", "trunk_moved", "agent_on_main")


class Alarm(Record, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = "alarm"

    state: Literal["open", "accepted", "restored"]
    kind: AlarmKind
    message: str
    raised_at: datetime
    trunk_before: str | None = None
    """Where `restore` puts the trunk back."""
    awaits_verdict_on: str | None = None
    """A pushed commit whose gates have yet to finish."""
    is_calm: bool = False
    """The person's own movement, which lost nothing that was pushed or landed. It is listed, and needs no answer."""

    @property
    def can_restore(self) -> bool:
        return self.kind in ABOUT_THE_MAIN_TREE


def open_alarms(journal: Journal) -> list[Alarm]:
    return journal.find(Alarm, "open")


def raise_alarm(journal: Journal, kind: AlarmKind, message: str, **more: Any) -> Alarm:
    with journal.transaction():
        id_ = f"a{journal.next_number(Alarm)}"
        return journal.add(
            Event.ALARM_RAISED,
            Alarm(id=id_, state="open", kind=kind, message=message, raised_at=now(), **more),
        )


def accept(project: Project, id_: str) -> Alarm:
    project.caller.must_be_person("accept an alarm")
    with project.journal.transaction():
        if not (alarm := project.journal.get(Alarm, id_.lower())):
            raise WrongUsage(f"there is no alarm '{id_}'", "List the open ones with: agentdesk status")
        if alarm.state != "open":
            raise Refused(f"{alarm.id} was already {alarm.state}", "There is nothing more to do about it.")
        return project.journal.change(Event.ALARM_ACCEPTED, alarm, state="accepted")
