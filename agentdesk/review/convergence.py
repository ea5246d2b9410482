"""Whether further rounds of review are getting anywhere."""

from collections.abc import Sequence
from statistics import fmean

from agentdesk.review.points import comes_back, points_of
from agentdesk.review.round import Round
from agentdesk.text import one_line

ROUNDS = 3
LEAST_CHANGE = 0.5


def score_of(round_: Round) -> tuple[str, float] | None:
    """The rubric's version, and the mean of the scores on it."""
    scored = [(review.rubric, score.value) for review in round_.seated for score in review.scores.values()]
    if len({version for version, _ in scored}) != 1:
        return None
    return scored[0][0] or "", fmean(value for _, value in scored)


def drift(rounds: Sequence[Round]) -> str | None:
    """A warning, where the last round's scores are not on the same rubric as those before."""
    versions = [[review.rubric or "" for review in round_.seated if review.scores] for round_ in rounds]
    recent = list(dict.fromkeys(version for each in [each for each in versions if each][-2:] for version in each))
    if not versions[-1] or len(recent) == 1:
        return None
    return f"the rubric has drifted from {recent[0]} to {recent[-1]}, so scores are not compared across the change"


def stall(rounds: Sequence[Round]) -> str | None:
    """Why the last rounds show no progress. Once the person has said to go on, the count starts again."""
    recent = rounds[-ROUNDS:]
    if len(recent) < ROUNDS or any(round_.may_go_on for round_ in recent):
        return None
    *earlier, last = ([point.remark for point in points_of(round_) if point.stands] for round_ in recent)
    for remark in last:
        if all(any(comes_back(other, remark) for other in others) for others in earlier):
            return f"the same finding has come back in {ROUNDS} rounds: {one_line(remark.message)}"
    scores = [score for round_ in recent if (score := score_of(round_))]
    values = [value for version, value in scores if version == scores[0][0]]
    if len(values) == ROUNDS and round(max(values) - min(values), 6) < LEAST_CHANGE:
        return f"the score has hardly moved in {ROUNDS} rounds: {', '.join(f'{value:.1f}' for value in values)}"
    return None
