"""The person's part in a review: accepting and dismissing findings, and commenting."""

from agentdesk.cards.card import Card
from agentdesk.cards.change import ChangeSpan
from agentdesk.errors import Refused, WrongUsage
from agentdesk.journal.events import Event
from agentdesk.project import Project
from agentdesk.review.comments import Comment, accept_comment, add_comment, withdraw_comment
from agentdesk.review.opinion import Remark
from agentdesk.review.points import points_of
from agentdesk.review.round import Round, Triage, current_rounds
from agentdesk.text import one_line


def rule(project: Project, card: Card, id_: str, ruling: Triage) -> None:
    """Accept or dismiss a finding. Dismissing one of the person's own comments takes it back."""
    project.caller.must_be_person("rule on a finding")
    with project.journal.transaction():
        if ruling == "accepted" and accept_comment(project, card, id_):
            return
        if ruling == "dismissed" and withdraw_comment(project, card, id_):
            listing = (each for round_ in current_rounds(project, card)[-1:] for each in round_.comments)
            if all(each.id != id_.lower() for each in listing):
                return
        round_ = must_be_reviewed(project, card)
        if any(comment.id == id_.lower() for comment in round_.comments):
            kept = [comment for comment in round_.comments if comment.id != id_.lower() or ruling == "accepted"]
            project.journal.change(Event.REVIEW_COMMENTED, round_, comments=kept)
            return
        for point in points_of(round_):
            if id_.lower() in (ids := [remark.id for _, remark in point.raised]):
                rulings = {**round_.rulings, **dict.fromkeys(ids, ruling)}
                project.journal.change(Event.FINDING_RULED, round_, rulings=rulings)
                return
    raise WrongUsage(f"{card.id} has no finding '{id_}'", f"Each ends with its id in: agentdesk review {card.id}")


def comment(
    project: Project,
    card: Card,
    path: str,
    line: int | None,
    text: str,
    *,
    on_removed: bool = False,
    seen: ChangeSpan | None = None,
) -> Comment:
    """Comment on a line. Where the panel has reviewed this tree, the comment is among that round's findings too."""
    made = add_comment(project, card, path, line, text, on_removed=on_removed, seen=seen)
    with project.journal.transaction():
        for round_ in current_rounds(project, card)[-1:]:
            comments = list(dict.fromkeys([*round_.comments, made.remark]))
            project.journal.change(Event.REVIEW_COMMENTED, round_, comments=comments)
    return made


def standing_remarks(project: Project, card: Card) -> list[str]:
    """What the panel's review leaves for the agent: what the person accepted, and each objection not dismissed."""
    if not (rounds := current_rounds(project, card)):
        return []
    points = [point for point in points_of(rounds[-1]) if point.stands or point.ruling == "accepted"]
    # Release 0.1.0 kept a comment in its round alone.
    comments = (each for each in rounds[-1].comments if not project.journal.get(Comment, f"{card.id} {each.id}"))
    lines = [_line("the person", remark) for remark in comments]
    return lines + [
        _line(f"{point.remark.severity}, {point.ruling or 'not ruled on'}", point.remark) for point in points
    ]


def _line(label: str, remark: Remark) -> str:
    place = f"{remark.place}{' (which does not exist)' if remark.unfounded else ''}: " if remark.place else ""
    return f"- [{label}] {place}{one_line(remark.message, 2000)}"


def must_be_reviewed(project: Project, card: Card) -> Round:
    if not (rounds := current_rounds(project, card)):
        raise Refused(f"{card.id} has not been reviewed as it now stands", f"Run: agentdesk review {card.id}")
    return rounds[-1]
