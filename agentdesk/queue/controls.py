"""What the person can do to the queue, whether or not a leader is at work."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from msgspec.structs import replace

from agentdesk import prompts
from agentdesk.agents.session import Session, total
from agentdesk.cards.card import named_card
from agentdesk.errors import WrongUsage
from agentdesk.journal.events import Event, Record
from agentdesk.project import Project


class Queue(Record, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = "queue"

    id: str = "queue"
    state: Literal["working", "paused", "halted"] = "working"
    first: tuple[str, ...] = ()
    """The cards that were moved to the front. The others follow, oldest first."""
    cap_usd: float | None = None
    spent_before_usd: float = 0
    """All that had been spent when the cap was set."""
    prompt: str | None = None
    """The question that a halt waits on."""


def read_queue(project: Project) -> Queue:
    return project.journal.get(Queue, "queue") or Queue()


def pause(project: Project) -> Queue:
    _must_be_in_charge(project, "pause the queue")
    return _leave_halt(project, Event.QUEUE_PAUSED, "paused")


def resume(project: Project) -> Queue:
    _must_be_in_charge(project, "resume the queue")
    return _leave_halt(project, Event.QUEUE_RESUMED, "working")


def put_first(project: Project, ids: Sequence[str]) -> Queue:
    _must_be_in_charge(project, "reorder the queue")
    with project.journal.transaction():
        first = [*(named_card(project, id_).id for id_ in ids), *read_queue(project).first]
        return _change(project, Event.QUEUE_REORDERED, first=tuple(dict.fromkeys(first)))


def set_cap(project: Project, typed: str) -> Queue:
    """Set the dollars that may be spent from now on. "none" lifts the cap."""
    project.caller.must_be_person("change the cost cap")
    try:
        cap = None if typed.strip().lower() == "none" else float(typed.strip().removeprefix("$"))
    except ValueError:
        cap = math.nan
    if cap is not None and not 0 <= cap < math.inf:
        raise WrongUsage(f"'{typed}' is not an amount", "Give dollars, such as 25, or the word none.")
    spent = cost_usd(project.journal.find(Session))
    return _change(project, Event.QUEUE_CAPPED, cap_usd=cap, spent_before_usd=spent)


def usd_left(project: Project, but: str | None = None) -> float | None:
    """What is left under the cap, without counting the session `but`. None where there is no cap."""
    if (queue := read_queue(project)).cap_usd is None:
        return None
    spent = cost_usd([session for session in project.journal.find(Session) if session.id != but])
    return round(queue.cap_usd + queue.spent_before_usd - spent, 6)


def cost_usd(sessions: Sequence[Session]) -> float:
    return total(session.usage for session in sessions).cost_usd or 0


def halt(project: Project, why: str) -> None:
    with project.journal.transaction():
        if read_queue(project).state == "working":
            prompt = prompts.ask_once(project, "queue", f"The queue has halted. Go on?\n{why}")
            _change(project, Event.QUEUE_HALTED, state="halted", prompt=prompt.id)


def collect_answer(project: Project) -> None:
    """Act on the answer to the halt's question. A yes resumes the queue, and a no leaves it paused."""
    with project.journal.transaction():
        asked = read_queue(project).prompt
        prompt = prompts.collect(project, asked) if asked and project.journal.get(prompts.Prompt, asked) else None
        if asked and not (prompt and prompt.state == "pending"):
            (resume if prompt and prompt.approved else pause)(project)


def _leave_halt(project: Project, kind: Event, state: str) -> Queue:
    with project.journal.transaction():
        if (asked := read_queue(project).prompt) and project.journal.get(prompts.Prompt, asked):
            prompts.withdraw(project, asked)
        return _change(project, kind, state=state, prompt=None)


def _must_be_in_charge(project: Project, action: str) -> None:
    project.caller.must_be_person(action, or_orchestrator=True)


def _change(project: Project, kind: Event, **changes: Any) -> Queue:
    with project.journal.transaction():
        return project.journal.add(kind, replace(read_queue(project), **changes))
