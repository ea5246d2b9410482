"""Putting a landing's findings to the person. An answer counts for one tree of one card."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from agentdesk import prompts
from agentdesk.cards.card import Card
from agentdesk.journal.events import Event, Record
from agentdesk.project import Project
from agentdesk.verdict import Finding


class Approval(Record, frozen=True, kw_only=True):
    """The question about a card's landing, and its answer. Its id is the card's."""

    TYPE: ClassVar[str] = "approval"

    state: Literal["asked", "given", "denied"]
    card: str
    tree: str
    findings: Sequence[Finding]
    prompt: str
    by: str | None = None
    feedback: str | None = None


def seek_approval(project: Project, card: Card, tree: str, findings: Sequence[Finding]) -> Approval:
    """Ask, or collect the answer. A denial is returned once; the next landing asks again."""
    journal = project.journal
    with journal.transaction():
        last = journal.get(Approval, card.id)
        if last and last.tree == tree and set(findings) <= set(last.findings) and last.state != "denied":
            prompt = prompts.collect(project, last.prompt)
            if last.state == "given" or prompt.state == "pending":
                return last
            if prompt.approved is not None:
                kind, state = (Event.APPROVAL_GIVEN, "given") if prompt.approved else (Event.APPROVAL_DENIED, "denied")
                return journal.change(kind, last, state=state, by=prompt.answered_by, feedback=prompt.feedback)
        stop_asking(project, card)
        listed = "".join(f"\n• {finding.kind}: {finding.message[:2000]}" for finding in findings[:30])
        more = f"\nand {len(findings) - 30} more: agentdesk show {card.id}" if len(findings) > 30 else ""
        question = f"Land {card.id}?{listed}{more}"
        prompt = prompts.ask_once(project, "land", question, card=card.id, payload={"tree": tree})
        approval = Approval(id=card.id, state="asked", card=card.id, tree=tree, findings=findings, prompt=prompt.id)
        return journal.add(Event.APPROVAL_ASKED, approval)


def stop_asking(project: Project, card: Card) -> None:
    if (last := project.journal.get(Approval, card.id)) and last.state == "asked":
        prompts.withdraw(project, last.prompt)
