"""The panel's verdict, computed from what was found. No score and nobody's PASS comes into it."""

from collections.abc import Iterator

from agentdesk.review.opinion import Remark
from agentdesk.review.points import Point, points_of
from agentdesk.review.round import Review, Round, Seat
from agentdesk.text import one_line
from agentdesk.verdict import Finding, FindingKind, Verdict, overall


def verdict_of(round_: Round) -> Verdict:
    verdicts = [seat_verdict(round_, seat) for seat in round_.seats]
    is_whole = {seat.role for seat in round_.seats} == {"reviewer", "skeptic"}
    return overall(verdicts if is_whole else [*verdicts, Verdict.BLOCKED])


def seat_verdict(round_: Round, seat: Seat) -> Verdict:
    if not (review := round_.review_by(seat)):
        return Verdict.BLOCKED
    if any(r.severity == "critical" and round_.rulings.get(r.id) != "dismissed" for r in review.remarks):
        return Verdict.FAIL
    return Verdict.BLOCKED if review.failure or kinship(round_, review) else Verdict.PASS


def kinship(round_: Round, review: Review) -> str | None:
    """Why this reviewer cannot be taken for independent of the author."""
    if not round_.checks_family:
        return None
    name, families = review.seat.name, set(filter(None, round_.authors.values()))
    if review.family in families:
        return f"{name} answered as {review.model or 'a model'} of the author's own family, {review.family}"
    # The same agent is another judge only where both of its families are known.
    if review.seat.agent in round_.authors and not (review.family and round_.authors[review.seat.agent]):
        return f"{name} wrote this card"
    if not review.family and families:
        return f"the family of {name} is unknown, and may be the author's: set `family` in [agent.{review.seat.agent}]"
    return None


def obstacles(round_: Round) -> Iterator[Finding]:
    """What keeps the round from being a whole, independent review. None of it is the card's fault."""
    if not any(seat.role == "skeptic" for seat in round_.seats):
        yield Finding("no_skeptic", "refuse", "no skeptic sat: name one with `skeptic` in [review]")
    for seat in round_.seats:
        review = round_.review_by(seat)
        if not review or review.failure:
            kind: FindingKind = "no_skeptic" if seat.role == "skeptic" else "review"
            yield Finding(kind, "refuse", f"no review from {seat.name}: {review.failure if review else 'not finished'}")
        elif reason := kinship(round_, review):
            hint = "Seat another family, or with one provider set `same_family = true` in [review]"
            yield Finding("same_family", "refuse", f"{reason}. {hint}")


def caveats(round_: Round) -> Iterator[Finding]:
    """What the review did not cover."""
    for gate in round_.missing_products:
        yield Finding("review", "ask", f"{gate} made none of its `products`, so the skeptic could not compare them")
    for agent in round_.recused:
        yield Finding("same_family", "note", f"{agent} sat out, since it is of the author's family")
    if not round_.checks_family:
        yield Finding("same_family", "note", "the family check is off, so the author's own family may have reviewed")
    elif not round_.authors or None in round_.authors.values():
        yield Finding("review", "note", "the author's model family is unknown, so it could not be compared")


def findings_of(round_: Round) -> list[Finding]:
    comments = map(comment_finding, round_.comments)
    return [*map(_finding, points_of(round_)), *comments, *obstacles(round_), *caveats(round_)]


def comment_finding(comment: Remark, author: str | None = None) -> Finding:
    return Finding("review", "ask", _describe(comment, [author or "the person"]))


def _finding(point: Point) -> Finding:
    message = _describe(point.remark, point.by, point.ruling)
    if not point.stands:
        return Finding("review", "note", message)
    return Finding("review", "refuse" if point.remark.severity == "critical" else "ask", message)


def _describe(remark: Remark, by: list[str], ruling: str | None = None) -> str:
    marks = filter(None, [remark.severity, "unfounded" if remark.unfounded else None, ruling])
    place = f"{one_line(remark.place)}: " if remark.place else ""
    return f"{place}{one_line(remark.message, 2000)} [{', '.join(marks)}; {', '.join(by)}; {remark.id}]"
