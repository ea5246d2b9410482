"""Making cards of many briefs at once, and giving a card a mended brief."""

from collections.abc import Mapping

from agentdesk.cards.backup import keep_spare
from agentdesk.cards.brief import Brief
from agentdesk.cards.card import SHOWN, Card
from agentdesk.cards.lifecycle import move, must_allow
from agentdesk.cards.make import choose_id, make_card
from agentdesk.cards.order import in_order
from agentdesk.journal.events import Event
from agentdesk.project import Project


def order_of(project: Project, briefs: Mapping[str, Brief]) -> list[str]:
    """Return the order in which these briefs, by id, can become cards. Refuses whatever would stop one of them."""
    for id_ in briefs:
        choose_id(project, id_, id_)
    after = _after(project) | {id_: brief.after for id_, brief in briefs.items()}
    return [id_ for id_ in in_order(after) if id_ in briefs]


def make_cards(project: Project, briefs: Mapping[str, Brief], agent: str | None) -> list[Card]:
    return [
        make_card(project, briefs[id_].heading or id_, id_=id_, brief=briefs[id_], agent=agent)
        for id_ in order_of(project, briefs)
    ]


def change_brief(project: Project, card: Card, brief: Brief) -> Card:
    # Or an agent could widen its own `edit`.
    project.caller.must_be_person("change a brief", or_orchestrator=True)
    card = must_allow(project, card, Event.BRIEF_CHANGED)
    if brief == card.brief:
        return card
    by_flag = [other for other in card.after if not card.brief or other not in card.brief.after]
    after = tuple(dict.fromkeys([*by_flag, *brief.after]))
    with project.journal.transaction():
        in_order(_after(project) | {card.id: after})
        card = move(project, card, Event.BRIEF_CHANGED, brief=brief, after=after)
    keep_spare(project, card)
    return card


def _after(project: Project) -> dict[str, tuple[str, ...]]:
    cards = {card.id: card for card in project.journal.find(Card, *SHOWN)}
    return {id_: tuple(other for other in card.after if other in cards) for id_, card in cards.items()}
