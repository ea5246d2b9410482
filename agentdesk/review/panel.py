"""Having the panel review a card. A review of a tree is never paid for twice."""

from collections.abc import Sequence

from agentdesk.agents.registry import family_of
from agentdesk.agents.session import WORKER, sessions_of
from agentdesk.cards.card import Card
from agentdesk.git.repository import tree_of
from agentdesk.journal.events import Event, now
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from agentdesk.review.instructions.compose import ReviewInput
from agentdesk.review.round import Round, Seat, round_id, round_on, rounds_of
from agentdesk.review.run_reviewers import ReviewerRun, definition, review_table, seats_for
from agentdesk.review.tally import seat_verdict
from agentdesk.verdict import Verdict


def convene(project: Project, card: Card, review_input: ReviewInput, missing_products: Sequence[str] = ()) -> Round:
    """Have the panel review the card. Each review is journalled as it comes, so a panel that is cut short goes on."""
    # A second caller waits here, and then finds the reviews given.
    with hold(project.lock(f"reviews/{card.id}")):
        round_ = _open_round(project, card, review_input, missing_products)
        if unheard := [seat for seat in round_.seats if not _has_spoken(project, round_, seat)]:
            for review in ReviewerRun(project, review_input, card.id).run(unheard):
                others = [other for other in round_.reviews if other.seat != review.seat]
                round_ = project.journal.change(Event.REVIEW_GIVEN, round_, reviews=[*others, review])
        return round_


def authors_of(project: Project, card: Card) -> dict[str, str | None]:
    """Every agent that worked on it, with the family that really answered. Empty for a person's work."""
    authors: dict[str, str | None] = {}
    for session in sessions_of(project, card.id):
        if session.role == WORKER and not session.changed_nothing:
            for family in (*session.families, session.family):
                is_another = authors.get(session.agent, family) != family
                authors[f"{session.agent} as {family}" if is_another else session.agent] = family
    return authors or ({card.agent: family_of(project, card.agent)} if card.agent else {})


def _open_round(project: Project, card: Card, review_input: ReviewInput, missing_products: Sequence[str]) -> Round:
    table, authors, change = review_table(project), authors_of(project, card), review_input.change
    kin = set() if table.same_family else set(filter(None, authors.values()))
    recused = [agent for agent in table.panel if family_of(project, agent) in kin]
    # With nobody else to sit they are heard after all, since the model that answers may be another.
    recused = [] if set(recused) == set(table.panel) else recused
    terms = {
        "seats": [seat for seat in seats_for(table) if seat.role == "skeptic" or seat.agent not in recused],
        "authors": authors,
        "checks_family": not table.same_family,
        "recused": recused,
        "missing_products": list(missing_products),
    }
    tree = tree_of(project.main_tree, change.after)
    with project.journal.transaction():
        if not (round_ := round_on(project, card.id, tree)):
            number = len(rounds_of(project, card.id)) + 1
            round_ = Round(
                id=round_id(card.id, number),
                card=card.id,
                number=number,
                fork=change.before,
                tip=change.after,
                tree=tree,
                convened_at=now(),
            )
            project.journal.add(Event.PANEL_CONVENED, round_)
        if any(getattr(round_, name) != value for name, value in terms.items()):
            return project.journal.change(Event.PANEL_SEATED, round_, **terms)
        return round_


def _has_spoken(project: Project, round_: Round, seat: Seat) -> bool:
    review = round_.review_by(seat)
    is_same_agent = review is not None and review.definition == definition(project, seat.agent)
    return is_same_agent and seat_verdict(round_, seat) is not Verdict.BLOCKED
