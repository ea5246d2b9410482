"""Commands of more than one step, as both the command line and the desk carry them out."""

from typing import Any

from agentdesk import prompts
from agentdesk.cards.card import Card, find_card
from agentdesk.project import Project


def answer(
    project: Project, id_: str, *, approved: bool, choice: str | None, feedback: str | None, data: Any = None
) -> tuple[prompts.Prompt, list[Card]]:
    """Answer a prompt, and return it with the cards that were made, if it offered one for a bug."""
    prompt = prompts.answer(project, id_, approved=approved, choice=choice, feedback=feedback, data=data)
    if not prompt.asks_at("bug"):
        return prompt, []
    from agentdesk.vetting.offers import take_up_offers

    return prompt, take_up_offers(project)


def drop(project: Project, id_: str, *, force: bool = False) -> Card:
    """Drop a card, and withdraw its questions."""
    from agentdesk.cards.drop import drop_card

    card = drop_card(project, find_card(project, id_), force=force)
    prompts.withdraw_questions(project, card.id)
    return card
