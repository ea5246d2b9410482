"""Putting a landing's findings to the person. An answer counts for one tree of one card."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from msgspec.structs import asdict, replace

from agentdesk import prompts
from agentdesk.cards.card import Card
from agentdesk.config.schema import FindingsTable
from agentdesk.journal.events import Event, Record
from agentdesk.project import Project
from agentdesk.verdict import Finding

# Stored with each answer, which is all the record that there is of the choice. So the words must not change.
_STOP_ASKING = {kind: f"yes, and only note {kind} from now on" for kind in FindingsTable.__struct_fields__}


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


def at_their_levels(
    project: Project, card: Card, tree: str, findings: Sequence[Finding], *, changes_config: bool
) -> list[Finding]:
    """The findings, with those that the person does not want to be asked about made notes, or left out.

    The levels come from the main tree's config and from the person's answers, so no card can set its own. A change
    to that config is asked about whatever they say, or one card could loosen them for the next.
    """
    levels = asdict(project.config.findings) | ({"config_changed": "ask"} if changes_config else {})
    is_open = any(finding.severity == "ask" and levels.get(finding.kind, "ask") is None for finding in findings)
    chosen = _opted_out(project, card, tree) if is_open else {}
    kept = []
    for finding in findings:
        level = "ask" if finding.severity == "refuse" else levels.get(finding.kind, "ask")
        if level is None and finding.severity == "ask" and (prompt := chosen.get(finding.kind)):
            why = f'a note since your answer to {prompt}; to be asked again, set [findings] {finding.kind} = "ask"'
            kept.append(replace(finding, severity="note", message=f"{finding.message}\n{why}"))
        elif level != "off":
            kept.append(replace(finding, severity="note") if level == "note" else finding)
    return kept


def _opted_out(project: Project, card: Card, tree: str) -> dict[str, str]:
    """The kinds that the person chose to have as notes, each with the prompt at which they chose it."""
    kinds = {choice: kind for kind, choice in _STOP_ASKING.items()}
    return {
        kinds[choice]: prompt.id
        for prompt in project.journal.find(prompts.Prompt, "answered", "delivered", "withdrawn")
        if prompt.asks_at("land") and prompt.approved and isinstance(prompt.data, dict)
        if (choice := prompt.data.get("choice")) in prompt.choices and choice in kinds
        # For the tree that was asked about, the answer is an approval, and is collected as one.
        if (prompt.card, prompt.payload) != (card.id, {"tree": tree})
    }


def _choices(project: Project, findings: Sequence[Finding]) -> list[str]:
    """An offer to stop asking, for each kind on which the config is silent."""
    levels = asdict(project.lenient_config.findings)
    kinds = dict.fromkeys(finding.kind for finding in findings if levels.get(finding.kind, "ask") is None)
    return [_STOP_ASKING[kind] for kind in kinds][: prompts.MAX_CHOICES]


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
        choices = _choices(project, findings)
        prompt = prompts.ask_once(project, "land", question, card=card.id, payload={"tree": tree}, choices=choices)
        approval = Approval(id=card.id, state="asked", card=card.id, tree=tree, findings=findings, prompt=prompt.id)
        return journal.add(Event.APPROVAL_ASKED, approval)


def stop_asking(project: Project, card: Card) -> None:
    if (last := project.journal.get(Approval, card.id)) and last.state == "asked":
        prompts.withdraw(project, last.prompt)
