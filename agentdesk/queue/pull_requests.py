"""The queue's part in pull requests: taking reviewers' comments to the agent, and proving again what fell behind."""

from collections.abc import Sequence
from datetime import timedelta

from agentdesk.cards.card import Card
from agentdesk.cards.lifecycle import try_move
from agentdesk.journal.events import Event, now
from agentdesk.project import Project
from agentdesk.review.comments import Comment
from agentdesk.text import one_line

_CHECKS_AWAITED = timedelta(minutes=30)


def follow_pull_requests(project: Project, *, at_once: bool = False) -> None:
    """Keep them fresh, and send back each card that has an agent and new comments by a reviewer."""
    if not project.config.forge:
        return
    from agentdesk.landing.pull_request.poll import poll  # slow to import, and seldom configured

    poll(project, at_once=at_once)
    comments = [each for each in project.journal.find(Comment, "unsent") if each.author]
    for card in project.journal.find(Card, "proposed") if comments else ():
        said = [one_line(f"{each.remark.place} {each.text}", 100) for each in comments if each.card == card.id]
        if said and (card.agent or project.config.queue.agent):
            reason = "\n".join(["its pull request has comments to deal with:", *said[:10]])
            try_move(project, card, Event.CARD_SENT_BACK, ("proposed",), reason=reason)


def next_to_prove_again(project: Project, cards: Sequence[Card]) -> str | None:
    """A card that conflicts with the trunk, which a landing sends back; or one whose merge waits only for a new proof.

    Those take turns, since each merge puts all the others behind again, and each push costs a run of CI.
    """
    if not (table := project.lenient_config.forge):
        return None
    pulls = {card.id: card.pull_request for card in cards if card.state == "proposed" and card.pull_request}
    is_anothers_turn = any(
        pull.checks == "pending" and not pull.is_outdated and now() - pull.pushed_at < _CHECKS_AWAITED
        for pull in pulls.values()
    )
    in_conflict = [id_ for id_, pull in pulls.items() if pull.obstacle == "conflict"]
    behind = [id_ for id_, pull in pulls.items() if pull.is_green and pull.obstacle == "behind"]
    return next(iter(in_conflict + (behind if table.merge and not is_anothers_turn else [])), None)
