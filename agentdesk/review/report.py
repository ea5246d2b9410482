"""Wording a round of review, for the terminal, the evidence and the desk."""

from collections.abc import Sequence

from agentdesk.review.convergence import drift, score_of
from agentdesk.review.opinion import TOP_SCORE
from agentdesk.review.round import Round, Seat
from agentdesk.review.tally import seat_verdict


def seat_line(round_: Round, seat: Seat) -> str:
    review = round_.review_by(seat)
    about = [review.model or review.family or "", ", ".join(review.focus)] if review else []
    details = "; ".join(filter(None, about))
    return f"{seat.name}: {seat_verdict(round_, seat)}{f' ({details})' if details else ''}"


def invariant_lines(round_: Round, seat: Seat) -> list[str]:
    review = round_.review_by(seat)
    return [f"{standing}: {invariant}" for invariant, standing in review.invariants.items()] if review else []


def score_lines(rounds: Sequence[Round]) -> list[str]:
    """Format the last round's scores, beside the earlier ones that are on the same rubric."""
    lines = []
    if last := score_of(rounds[-1]):
        version, value = last
        earlier = [f"{score[1]:.1f}" for round_ in rounds[:-1] if (score := score_of(round_)) and score[0] == version]
        after = f", after {', '.join(earlier)}" if earlier else ""
        lines.append(f"scored {value:.1f}/{TOP_SCORE} on rubric {version}{after}; scores decide nothing")
    return [*lines, *filter(None, [drift(rounds)])]
