"""Drills: the panel reviews planted defects among clean changes, and is scored on both."""

import itertools
import random
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import ClassVar, Literal

from msgspec import Struct

from agentdesk.errors import Blocked
from agentdesk.journal.events import Event, Record
from agentdesk.planting.defects import Defect
from agentdesk.project import Project
from agentdesk.review.change import ReviewDiff
from agentdesk.review.instructions.compose import ReviewInput
from agentdesk.review.points import NEAR_LINES
from agentdesk.review.round import Review, Seat
from agentdesk.review.run_reviewers import ReviewerRun, review_table, seats_for
from agentdesk.stats.agreement import Agreement, between_reviewers
from agentdesk.stats.samples import COMMITS_SEARCHED, MAX_DIFF_LINES, Sample, samples

_Z = NormalDist().inv_cdf(0.975)


class Rate(Struct, frozen=True):
    hits: int
    of: int
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.hits}/{self.of} ({self.low:.0%}–{self.high:.0%})"


class ReviewerScore(Struct, frozen=True):
    """How one reviewer did. A change that it gave no review of is in neither rate."""

    agent: str
    role: str
    caught: Rate
    false_alarms: Rate
    unanswered: int
    failure: str | None


class DrillTrial(Struct, frozen=True):
    source: str
    defect: Defect | None
    objected: Sequence[str]
    """Who caught the defect; or, where there is none, who raised a false alarm."""


class Drill(Record, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = "drill"

    state: Literal["held"] = "held"
    seed: int
    trials: Sequence[DrillTrial]
    reviewers: Sequence[ReviewerScore]
    agreement: Sequence[Agreement]


def rate(hits: int, of: int) -> Rate:
    """Format a rate with Wilson's 95% interval, which stays honest at 0 of 3 and at 3 of 3."""
    if not of:
        return Rate(0, 0, 0, 1)
    middle = (hits + _Z**2 / 2) / (of + _Z**2)
    half = _Z * (hits * (of - hits) / of + _Z**2 / 4) ** 0.5 / (of + _Z**2)
    return Rate(hits, of, round(middle - half, 4) + 0.0, round(middle + half, 4))


def objects(review: Review, defect: Defect | None) -> bool:
    """Whether it objects to the defect at its line, or to a clean change at all. Failing everything catches nothing."""
    objections = [remark for remark in review.remarks if remark.objects]
    if not defect:
        return bool(objections)
    return any(r.path == defect.path and r.line and abs(r.line - defect.line) <= NEAR_LINES for r in objections)


def find_samples(project: Project, pairs: int, chance: random.Random) -> list[tuple[Sample, Sample]]:
    if found := list(itertools.islice(samples(project.main_tree, project.trunk_ref, chance), pairs)):
        return found
    raise Blocked(
        f"none of the last {COMMITS_SEARCHED} changes on {project.trunk} can take a planted defect",
        f"It needs one of under {MAX_DIFF_LINES} lines that adds a comparison, a condition or a sum outside the tests.",
    )


def hold_drill(project: Project, changes: int, seed: int, tell: Callable[[str], object]) -> Drill:
    """Run a drill.

    Each change is reviewed twice, as it was and with a defect, in random order and by reviewers who cannot tell.
    """
    project.must_be_set_up()
    seats, chance = seats_for(review_table(project)), random.Random(seed)
    lot = [sample for pair in find_samples(project, changes, chance) for sample in pair]
    chance.shuffle(lot)
    heard: list[tuple[Sample, list[Review]]] = []
    for number, sample in enumerate(lot, 1):
        tell(f"change {number} of {len(lot)}")
        review_input = ReviewInput(ReviewDiff(project.main_tree, sample.before, sample.after), sample.message)
        heard.append((sample, list(ReviewerRun(project, review_input, None).run(seats))))
    trials = [
        DrillTrial(sample.source, sample.defect, sorted(r.seat.name for r in reviews if objects(r, sample.defect)))
        for sample, reviews in heard
    ]
    with project.journal.transaction():
        drill = Drill(
            id=f"d{project.journal.next_number(Drill)}",
            seed=seed,
            trials=trials,
            reviewers=[_showing(seat, heard) for seat in seats],
            agreement=between_reviewers(reviews for _, reviews in heard),
        )
        return project.journal.add(Event.DRILL_HELD, drill)


def _showing(seat: Seat, heard: Sequence[tuple[Sample, Sequence[Review]]]) -> ReviewerScore:
    own = [(sample.defect, review) for sample, reviews in heard for review in reviews if review.seat == seat]
    failures = [review.failure for _, review in own if review.failure]
    planted = [objects(review, defect) for defect, review in own if defect and not review.failure]
    clean = [objects(review, None) for defect, review in own if not defect and not review.failure]
    caught, false_alarms = rate(sum(planted), len(planted)), rate(sum(clean), len(clean))
    return ReviewerScore(seat.agent, seat.role, caught, false_alarms, len(failures), failures[0] if failures else None)
