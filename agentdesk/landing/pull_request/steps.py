"""Where a landing meets the forge. The code that talks to one is slow to import, so it waits until it is needed."""

from agentdesk.cards.card import Card
from agentdesk.guard.push.withdrawn import withdrawn_in
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.tip import tip_of
from agentdesk.landing.trunk.propose import proposed
from agentdesk.project import Project
from agentdesk.verdict import Verdict


def standing_proposal(project: Project, card: Card, trunk: str | None, *, only_looks: bool = False) -> Outcome | None:
    """How a landing ends for a card that was proposed before, or None if it is to be proven and pushed."""
    if card.state == "proposed" and card.landed_as and trunk and withdrawn_in(project, card.landed_as, trunk):
        return None
    is_waiting = card.state == "proposed" and tip_of(project, card) == card.landed_tip
    if not (project.config.forge and project.config.land.via == "branch"):
        return proposed(project, card) if is_waiting else None
    from agentdesk.landing.pull_request.follow import PullFollower

    return PullFollower(project, card, only_looks=only_looks).before_proving(trunk)


def with_pull_request(project: Project, pushed: Outcome) -> Outcome | None:
    """Go on from the push of a card's branch. None if the forge wants it proven on a trunk that has moved again."""
    if not (project.config.forge and pushed.card and pushed.verdict is Verdict.PASS):
        return pushed
    from agentdesk.landing.pull_request.follow import PullFollower

    return PullFollower(project, pushed.card).after_pushing()
