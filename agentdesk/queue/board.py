"""Reading the queue's board from the journal."""

from msgspec import Struct

from agentdesk import prompts
from agentdesk.agents.session import Session, live_workers
from agentdesk.cards.card import SHOWN, Card
from agentdesk.landing.evidence.record import Evidence
from agentdesk.project import Project
from agentdesk.queue.controls import Queue, cost_usd, read_queue, usd_left
from agentdesk.queue.leadership import who_leads
from agentdesk.queue.pull_requests import next_to_prove_again
from agentdesk.queue.schedule import Board, QueuePlace, schedule


class Outlook(Struct, frozen=True):
    """The queue's state, as a process other than its leader sees it."""

    queue: Queue
    leader: str | None
    spent_usd: float | None
    """Since the cap was set."""
    turns: list[QueuePlace]

    @property
    def headline(self) -> str:
        queue = self.queue
        leader = f"worked by {self.leader}" if self.leader else "not running; start it with `agentdesk run`"
        state = {"working": None, "paused": "paused", "halted": f"halted, see {queue.prompt}"}[queue.state]
        cap = f"${self.spent_usd:.2f} spent of ${queue.cap_usd:.2f}" if queue.cap_usd is not None else None
        return " · ".join(filter(None, [state, leader, cap]))


def read_outlook(project: Project) -> Outlook:
    queue = read_queue(project)
    return Outlook(queue, who_leads(project), _spent_usd(project, queue), schedule(read_board(project, queue)))


def read_board(project: Project, queue: Queue) -> Board:
    journal, config = project.journal, project.lenient_config.queue
    places = {id_: place for place, id_ in enumerate(queue.first)}
    cards = sorted(journal.find(Card, *SHOWN), key=lambda card: (places.get(card.id, len(places)), card.made_at))
    pending = journal.find(prompts.Prompt, "pending")
    evidence = {card.id: journal.get(Evidence, card.id) for card in cards if card.state == "claimed"}
    is_spent = queue.cap_usd is not None and (usd_left(project) or 0) <= 0
    return Board(
        cards=cards,
        parallel=config.parallel,
        default_agent=config.agent,
        at_work=frozenset(live_workers(project)),
        asked={each.card: each.id for each in pending if each.card and each.asks_at("start", "land", "review")},
        unchecked=frozenset(id_ for id_, found in evidence.items() if not found or _lacks_a_verdict(found)),
        outdated=next_to_prove_again(project, cards),
        stopped=None if queue.state == "working" else f"the queue is {queue.state}",
        out_of_money=f"the cost cap of ${queue.cap_usd:.2f} is reached" if is_spent else None,
    )


def _lacks_a_verdict(evidence: Evidence) -> bool:
    return bool(evidence.blocked) and not evidence.found("refuse")


def _spent_usd(project: Project, queue: Queue) -> float | None:
    if queue.cap_usd is None:
        return None
    return max(cost_usd(project.journal.find(Session)) - queue.spent_before_usd, 0)
