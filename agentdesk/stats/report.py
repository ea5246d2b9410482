"""The morning's summary: what landed, what waits and why, what it cost, and where the person was needed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from agentdesk.agents.session import WORKER, Session, total
from agentdesk.cards.card import Card
from agentdesk.journal.events import Event, now
from agentdesk.project import Project
from agentdesk.queue.board import read_outlook
from agentdesk.queue.retry import Attempt
from agentdesk.stats.flaky import FlakyTest, flaky_tests
from agentdesk.stats.interventions import KINDS, Intervention, interventions
from agentdesk.text import count

HOURS = 24
FLAKY_SHOWN = 50


class Entry(Struct, frozen=True):
    id: str
    title: str
    state: str
    attempts: int
    cost_usd: float | None
    reason: str | None
    cause: str | None


class AgentScore(Struct, frozen=True):
    agent: str
    cards: int
    """Those of its cards that landed, or that it failed at. One still on its first attempt says nothing yet."""
    first_try: int
    claims: int
    """Those that could be checked."""
    false_claims: int
    cost_usd: float | None


class Report(Struct, frozen=True, kw_only=True):
    since: datetime
    landed: Sequence[Entry]
    blocked: Sequence[Entry]
    waiting: Sequence[Entry]
    attempts: int
    excused: int
    """Runs that were lost to a rate limit, an outage or a crash, and not counted as attempts."""
    cost_usd: float | None
    unpriced: int
    """Sessions whose agent reported no cost."""
    interventions: Sequence[Intervention]
    by_kind: Mapping[str, int]
    agents: Sequence[AgentScore]
    flaky: Sequence[FlakyTest]
    """Worst first, from any time: a test stays flaky until it is mended."""
    more_flaky: int
    """How many are left out of that list."""
    red_in_ci: Mapping[str, int]
    """By check, worst first: how many commits that were green here it failed."""

    @property
    def headline(self) -> str:
        cards = f"{len(self.landed)} landed, {len(self.blocked)} blocked, {len(self.waiting)} waiting"
        attempts = count(self.attempts, "attempt") + (f", and {self.excused} not counted" if self.excused else "")
        unpriced = f", and {count(self.unpriced, 'run')} with no price" if self.unpriced else ""
        cost = "no cost reported" if self.cost_usd is None else money(self.cost_usd) + unpriced
        return f"{cards} · {attempts} · {cost}"

    @property
    def needed(self) -> str:
        kinds = ", ".join(f"{number} {kind}" for kind, number in self.by_kind.items() if number)
        return f"You stepped in {count(len(self.interventions), 'time')}{f': {kinds}' if kinds else ''}"


def money(usd: float | None) -> str:
    return "–" if usd is None else f"${usd:.2f}"


def rate(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.0%})" if whole else "–"


def read_report(project: Project, hours: float = HOURS) -> Report:
    journal, since = project.journal, now() - timedelta(hours=hours)
    cards = {card.id: card for card in journal.find(Card)}
    every_session = journal.find(Session)
    sessions = [session for session in every_session if session.started_at >= since]
    judged = {attempt.id: attempt.state for attempt in journal.find(Attempt)}
    runs = [session for session in sessions if session.role == WORKER and session.is_an_attempt]
    attempts = [run for run in runs if not run.is_blameless and judged.get(run.id) != "excused"]
    events = journal.events(kinds=[Event.CARD_DONE, Event.CLAIM_CHECKED])
    recent = [(cards[event.card], event) for event in events if event.at >= since and event.card in cards]
    done = dict.fromkeys(card.id for card, event in recent if event.kind == Event.CARD_DONE)
    claims = [(card, event.data["state"]) for card, event in recent if event.kind == Event.CLAIM_CHECKED]

    def entry(card: Card, reason: str | None) -> Entry:
        cost = total(session.usage for session in every_session if session.card == card.id).cost_usd
        return Entry(card.id, card.title, card.state, card.attempts, cost, reason, card.cause)

    def score(agent: str) -> AgentScore:
        own = [run for run in attempts if run.agent == agent and run.card in cards]
        landed = {run.card for run in own if cards[run.card or ""].state in ("merged", "proposed", "done")}
        retried = {run.card for run in own if judged.get(run.id) == "failed" or cards[run.card or ""].attempts > 1}
        rulings = Counter(ruling for card, ruling in claims if card.agent == agent)
        cost = total(session.usage for session in sessions if session.agent == agent).cost_usd
        checked = rulings["true"] + rulings["false"]
        return AgentScore(agent, len(landed | retried), len(landed - retried), checked, rulings["false"], cost)

    stepped_in, flaky = interventions(project, since), flaky_tests(project)
    return Report(
        since=since,
        landed=[entry(cards[id_], None) for id_ in done if cards[id_].state == "done"],
        blocked=[entry(card, card.reason) for card in cards.values() if card.state == "blocked"],
        waiting=[entry(t.card, t.reason) for t in read_outlook(project).turns if t.card.state != "blocked"],
        attempts=len(attempts),
        excused=len(runs) - len(attempts),
        cost_usd=total(session.usage for session in sessions).cost_usd,
        unpriced=sum(session.usage.cost_usd is None for session in sessions),
        interventions=stepped_in,
        by_kind={kind: sum(each.kind == kind for each in stepped_in) for kind in KINDS},
        agents=[score(agent) for agent in dict.fromkeys(run.agent for run in runs)],
        flaky=flaky[:FLAKY_SHOWN],
        more_flaky=len(flaky[FLAKY_SHOWN:]),
        red_in_ci=_red_in_ci(project, since),
    )


def _red_in_ci(project: Project, since: datetime) -> dict[str, int]:
    events = (event for event in project.journal.events(kinds=[Event.CI_FAILED]) if event.at >= since)
    failures = {(check, event.data["commit"]) for event in events for check in event.data["checks"]}
    return dict(Counter(check for check, _ in sorted(failures)).most_common())
