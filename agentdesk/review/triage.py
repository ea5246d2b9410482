"""The person's part in a review: accepting and dismissing findings, commenting, and sending the lot back."""

from agentdesk.agents.session import live_workers
from agentdesk.agents.worker.start import describe_delivery, tell
from agentdesk.cards.card import IN_HAND, Card, find_card
from agentdesk.cards.lifecycle import try_move
from agentdesk.errors import Refused, WrongUsage
from agentdesk.journal.events import Event
from agentdesk.project import Project
from agentdesk.review.change import ReviewDiff
from agentdesk.review.opinion import Remark
from agentdesk.review.points import points_of
from agentdesk.review.round import Round, Triage, current_rounds
from agentdesk.text import count, one_line


def rule(project: Project, card: Card, id_: str, ruling: Triage) -> Round:
    """Accept or dismiss a finding. Dismissing one of the person's own comments takes it back."""
    project.caller.must_be_person("rule on a finding")
    with project.journal.transaction():
        round_ = must_be_reviewed(project, card)
        if any(comment.id == id_.lower() for comment in round_.comments):
            kept = [comment for comment in round_.comments if comment.id != id_.lower() or ruling == "accepted"]
            return project.journal.change(Event.REVIEW_COMMENTED, round_, comments=kept)
        for point in points_of(round_):
            if id_.lower() in (ids := [remark.id for _, remark in point.raised]):
                rulings = {**round_.rulings, **dict.fromkeys(ids, ruling)}
                return project.journal.change(Event.FINDING_RULED, round_, rulings=rulings)
    raise WrongUsage(f"{card.id} has no finding '{id_}'", f"Each ends with its id in: agentdesk review {card.id}")


def comment(project: Project, card: Card, path: str, line: int | None, text: str) -> Round:
    project.caller.must_be_person("comment on a review")
    if not text.strip():
        raise WrongUsage("the comment is empty", "Say what should change.")
    with project.journal.transaction():
        round_ = must_be_reviewed(project, card)
        remark = ReviewDiff(project.main_tree, round_.fork, round_.tip).checked(Remark("warning", text, path, line))
        if remark.unfounded:
            raise WrongUsage(f"{card.id} has no {one_line(remark.place)}", "Name a file and line as PATH:LINE.")
        comments = list(dict.fromkeys([*round_.comments, remark]))
        return project.journal.change(Event.REVIEW_COMMENTED, round_, comments=comments)


def send_back(project: Project, card: Card) -> str:
    """Send the agent the person's comments, what they accepted, and each objection that they did not dismiss."""
    project.caller.must_be_person("send a review back", or_orchestrator=True)
    round_, card = must_be_reviewed(project, card), find_card(project, card.id)
    if card.state not in IN_HAND:
        raise Refused(f"{card.id} is {card.state}, so nobody is working on it", f"See: agentdesk show {card.id}")
    points = [point for point in points_of(round_) if point.stands or point.ruling == "accepted"]
    lines = [_line("the person", remark) for remark in round_.comments]
    lines += [_line(f"{point.remark.severity}, {point.ruling or 'not ruled on'}", point.remark) for point in points]
    if not lines:
        raise Refused("there is nothing to send back", "Accept a finding, or add a comment.")
    feedback, sent = "\n".join(["The review asks for these changes:", *lines]), count(len(lines), "finding")
    if card.id not in live_workers(project):
        reason = f"the review was sent back, with {sent}" if card.agent else feedback
        card = try_move(project, card, Event.CARD_SENT_BACK, IN_HAND, reason=reason)
    if not card.agent:
        return f"{card.id} goes back for rework with {sent}. It has no agent to tell: see agentdesk show {card.id}"
    return f"Sent {sent}: {describe_delivery(tell(project, card, feedback))}"


def _line(label: str, remark: Remark) -> str:
    place = f"{remark.place}{' (which does not exist)' if remark.unfounded else ''}: " if remark.place else ""
    return f"- [{label}] {place}{one_line(remark.message, 2000)}"


def must_be_reviewed(project: Project, card: Card) -> Round:
    if not (rounds := current_rounds(project, card)):
        raise Refused(f"{card.id} has not been reviewed as it now stands", f"Run: agentdesk review {card.id}")
    return rounds[-1]
