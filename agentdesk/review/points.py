"""The panel's remarks, with those that say the same thing merged into one point."""

import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from agentdesk.review.opinion import SEVERITIES, Remark
from agentdesk.review.round import Round, Seat, Triage

NEAR_LINES = 2
# The share of their words that two remarks must have in common.
_ALIKE_NEARBY, _ALIKE_ANYWHERE = 0.5, 0.8


class Point(Struct, frozen=True):
    raised: Sequence[tuple[Seat, Remark]]
    """Gravest first."""
    ruling: Triage | None

    @property
    def remark(self) -> Remark:
        return self.raised[0][1]

    @property
    def by(self) -> list[str]:
        return list(dict.fromkeys(seat.name for seat, _ in self.raised))

    @property
    def stands(self) -> bool:
        return self.remark.objects and self.ruling != "dismissed"


def points_of(round_: Round) -> list[Point]:
    """The round's remarks as points, gravest first. Different rulings stay apart, so none is dismissed unseen."""
    raised = [(review.seat, remark) for review in round_.seated for remark in review.remarks]
    groups: list[tuple[Triage | None, list[tuple[Seat, Remark]]]] = []
    for seat, remark in sorted(raised, key=lambda pair: (SEVERITIES.index(pair[1].severity), pair[1].unfounded)):
        ruling = round_.rulings.get(remark.id)
        group = next((group for its, group in groups if its == ruling and _is_duplicate(group[0][1], remark)), None)
        if group:
            group.append((seat, remark))
        else:
            groups.append((ruling, [(seat, remark)]))
    return [Point(group, ruling) for ruling, group in groups]


def comes_back(earlier: Remark, later: Remark) -> bool:
    """Whether a point was raised before. Lines move between rounds, so only the file and the words count."""
    return earlier.path == later.path and _likeness(earlier, later) >= _ALIKE_NEARBY


def _is_duplicate(one: Remark, other: Remark) -> bool:
    if one.path != other.path:
        return False
    if one.line is None or other.line is None:
        return _likeness(one, other) >= _ALIKE_ANYWHERE
    return abs(one.line - other.line) <= NEAR_LINES and _likeness(one, other) >= _ALIKE_NEARBY


def _likeness(one: Remark, other: Remark) -> float:
    ours, theirs = _words(one.message), _words(other.message)
    return len(ours & theirs) / len(ours | theirs) if ours else one.message == other.message


@lru_cache(maxsize=2048)
def _words(message: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w{2,}", message.lower())) - {"the", "is", "an", "of", "to", "in", "it", "and"}
