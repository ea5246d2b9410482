"""Stopping a loop of failed reviews that is getting nowhere, until the person has spoken."""

from agentdesk import prompts
from agentdesk.cards.card import Card
from agentdesk.cards.lifecycle import try_move
from agentdesk.errors import Refused
from agentdesk.journal.events import Event
from agentdesk.project import Project
from agentdesk.prompts import Prompt
from agentdesk.review.convergence import stall
from agentdesk.review.round import rounds_of
from agentdesk.review.tally import verdict_of
from agentdesk.verdict import Verdict


def open_question(project: Project, card: Card) -> Prompt | None:
    """Ask whether to go on, or collect the answer. A "no" blocks the card, and the next review asks again."""
    journal = project.journal
    with journal.transaction():
        if not (rounds := rounds_of(project, card.id)):
            return None
        last = rounds[-1]
        if verdict_of(last) is not Verdict.FAIL or not (reason := stall(rounds)):
            if last.prompt:
                prompts.withdraw(project, last.prompt)
            return None
        prompt = prompts.ask_once(project, "review", f"Go on reworking {card.id}? {reason}", card=card.id)
        if prompt.id != last.prompt:
            journal.change(Event.REVIEW_STALLED, last, prompt=prompt.id)
        if prompt.state == "pending":
            return prompt
        if prompt.approved:
            journal.change(Event.REVIEW_RESUMED, last, may_go_on=True)
            return None
        stopped = f"the person stopped the review loop: {prompt.feedback or reason}"
        try_move(project, card, Event.CARD_BLOCKED, reason=stopped)
    raise Refused(
        stopped, f"Drop the card, or dismiss what is wrong with: agentdesk review {card.id} --dismiss FINDING"
    )


def stalled_on(project: Project, card: Card, tree: str) -> bool:
    """Whether the loop has stopped for the person, and this tree does not already pass. Nothing is asked."""
    rounds = rounds_of(project, card.id)
    if not rounds or verdict_of(last := rounds[-1]) is not Verdict.FAIL or not stall(rounds):
        return False
    passes = any(round_.tree == tree and verdict_of(round_) is Verdict.PASS for round_ in rounds)
    return not passes and not (last.prompt and prompts.find_prompt(project, last.prompt).approved)
