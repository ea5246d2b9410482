"""A round: the panel's review of one tree of one card."""

import itertools
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import ClassVar, Literal

from msgspec import Struct

from agentdesk.cards.card import Card
from agentdesk.git.repository import resolve
from agentdesk.journal.events import Record
from agentdesk.project import Project
from agentdesk.review.opinion import InvariantResult, Remark, RubricScore

Triage = Literal["accepted", "dismissed"]


class Seat(Struct, frozen=True):
    agent: str
    role: Literal["reviewer", "skeptic"]

    @property
    def name(self) -> str:
        return f"{self.agent} (skeptic)" if self.role == "skeptic" else self.agent


class Review(Struct, frozen=True, kw_only=True):
    seat: Seat
    failure: str | None = None
    """Why it is no review, or not a whole one."""
    remarks: Sequence[Remark] = ()
    invariants: Mapping[str, InvariantResult] = {}
    scores: Mapping[str, RubricScore] = {}
    rubric: str | None = None
    """The version that the scores are on."""
    focus: Sequence[str] = ()
    model: str | None = None
    family: str | None = None
    definition: str = ""
    """A hash of the agent's entry in the config."""
    seconds: float = 0
    transcript: str | None = None


class Round(Record, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = "review_round"

    state: Literal["convened"] = "convened"
    card: str
    number: int
    fork: str
    tip: str
    tree: str
    convened_at: datetime
    seats: Sequence[Seat] = ()
    reviews: Sequence[Review] = ()
    authors: Mapping[str, str | None] = {}
    """The agents that wrote the card, by model or name, each with its family."""
    checks_family: bool = True
    recused: Sequence[str] = ()
    missing_products: Sequence[str] = ()
    """Gates that name products, and made none."""
    rulings: Mapping[str, Triage] = {}
    """The person's, by remark."""
    comments: Sequence[Remark] = ()
    prompt: str | None = None
    """The question that stopped the loop here."""
    may_go_on: bool = False

    def review_by(self, seat: Seat) -> Review | None:
        return next((review for review in self.reviews if review.seat == seat), None)

    @property
    def seated(self) -> list[Review]:
        return [review for seat in self.seats if (review := self.review_by(seat))]


def round_id(card: str, number: int) -> str:
    return f"{card} {number}"


def rounds_of(project: Project, card: str) -> list[Round]:
    """A card's rounds of review, oldest first."""
    rounds = (project.journal.get(Round, round_id(card, number)) for number in itertools.count(1))
    return [round_ for round_ in itertools.takewhile(bool, rounds) if round_]


def current_rounds(project: Project, card: Card) -> list[Round]:
    """The rounds up to the one on the card's present tree, or none if that tree has not been reviewed."""
    if not (rounds := rounds_of(project, card.id)):
        return []
    tip = resolve(project.main_tree, f"refs/heads/{card.branch}") or card.landed_tip
    tree = tip and resolve(project.main_tree, f"{tip}^{{tree}}")
    return next((rounds[: round_.number] for round_ in rounds if round_.tree == tree), [])


def round_on(project: Project, card: str, tree: str) -> Round | None:
    return next((round_ for round_ in rounds_of(project, card) if round_.tree == tree), None)
