"""Cohen's kappa: how far reviewers agree with each other, and with the person, beyond chance."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from msgspec import Struct

from agentdesk.review.points import points_of
from agentdesk.review.round import Review, Round

WEAK_BELOW = 0.6
PERSON = "the person"


class Agreement(Struct, frozen=True):
    between: tuple[str, str]
    kappa: float | None
    sample: int
    weak: bool

    def __str__(self) -> str:
        figure = "undefined, since neither ever varied" if self.kappa is None else f"{self.kappa:.2f}"
        return f"{' and '.join(self.between)}: kappa {figure} (n = {self.sample}){', weak' if self.weak else ''}"


def kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Cohen's kappa. None where chance alone gives full agreement."""
    size = len(pairs)
    first, second = Counter(one for one, _ in pairs), Counter(other for _, other in pairs)
    observed = size * sum(one == other for one, other in pairs)
    expected = sum(first[label] * second[label] for label in first)
    return (observed - expected) / (size * size - expected) if expected != size * size else None


def between_reviewers(sittings: Iterable[Sequence[Review]]) -> list[Agreement]:
    """How far reviewers agree on the gravest thing in a change. The skeptic has another question, so is left out."""
    pairs: defaultdict[tuple[str, str], list[tuple[Hashable, Hashable]]] = defaultdict(list)
    for reviews in sittings:
        labels = {r.seat.name: _gravity(r) for r in reviews if r.seat.role == "reviewer" and not r.failure}
        for one, other in itertools.combinations(sorted(labels), 2):
            pairs[one, other].append((labels[one], labels[other]))
    return [_agreement(between, labels) for between, labels in pairs.items()]


def with_the_person(rounds: Iterable[Round]) -> list[Agreement]:
    """How far a reviewer agrees with the person, on each point that the person ruled on or added."""
    pairs: defaultdict[str, list[tuple[Hashable, Hashable]]] = defaultdict(list)
    for round_ in (round_ for round_ in rounds if round_.rulings or round_.comments):
        ruled = [point for point in points_of(round_) if point.ruling]
        for name in (review.seat.name for review in round_.seated if not review.failure):
            pairs[name] += [(name in point.by, point.ruling == "accepted") for point in ruled]
            pairs[name] += [(False, True)] * len(round_.comments)
    return [_agreement((name, PERSON), labels) for name, labels in pairs.items() if labels]


def agreements(rounds: Sequence[Round]) -> list[Agreement]:
    return [*between_reviewers(round_.seated for round_ in rounds), *with_the_person(rounds)]


def _gravity(review: Review) -> str | None:
    severities = {remark.severity for remark in review.remarks}
    return next((severity for severity in ("critical", "warning") if severity in severities), None)


def _agreement(between: tuple[str, str], pairs: Sequence[tuple[Hashable, Hashable]]) -> Agreement:
    figure = kappa(pairs)
    return Agreement(between, figure, len(pairs), figure is not None and figure < WEAK_BELOW)
