"""Putting a landing's findings to the person. An answer counts for one tree of one card."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from msgspec.structs import asdict, replace

from agentdesk import prompts
from agentdesk.cards.card import Card
from agentdesk.config.schema import FindingsTable, Method
from agentdesk.git.repository import resolve
from agentdesk.journal.events import Event, Record
from agentdesk.project import Project
from agentdesk.verdict import Finding

# Stored with each answer, which is all the record that there is of the choice. So the words must not change.
_STOP_ASKING = {kind: f"yes, and only note {kind} from now on" for kind in FindingsTable.__struct_fields__}
ASKED_FOR = Finding("approval", "ask", "the config or the brief leaves this landing to you")


class Approval(Record, frozen=True, kw_only=True):
    """The question about a card's landing, and its answer. Its id is the card's."""

    TYPE: ClassVar[str] = "approval"

    state: Literal["asked", "given", "denied", "spent"]
    card: str
    tree: str
    findings: Sequence[Finding]
    prompt: str
    by: str | None = None
    feedback: str | None = None
    method: Method | None = None
    """Of the landing that asked, which a yes goes on with."""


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


def seek_approval(
    project: Project,
    card: Card,
    tree: str,
    findings: Sequence[Finding],
    *,
    summary: Sequence[str] = (),
    method: Method | None = None,
) -> Approval:
    """Ask, or collect the answer. A denial is returned once; the next landing asks again.

    The question is `summary`, the lines that say what the landing will do, and then the findings to decide on.
    """
    journal = project.journal
    with journal.transaction():
        if last := _covering(project, card, tree, findings):
            prompt = prompts.collect(project, last.prompt)
            if last.state == "given" or prompt.state == "pending":
                return last
            if prompt.approved is not None:
                kind, state = (Event.APPROVAL_GIVEN, "given") if prompt.approved else (Event.APPROVAL_DENIED, "denied")
                return journal.change(kind, last, state=state, by=prompt.answered_by, feedback=prompt.feedback)
        stop_asking(project, card)
        shown = [finding for finding in findings if finding != ASKED_FOR]
        listed = [f"• {finding.kind}: {finding.message[:2000]}".replace("\n", "\n  ") for finding in shown[:30]]
        more = [f"and {len(shown) - 30} more: agentdesk show {card.id}"] if len(shown) > 30 else []
        question = "\n".join([f"Land {card.id}?", *(line[:500] for line in summary[:60]), *listed, *more])
        choices = _choices(project, findings)
        prompt = prompts.ask_once(project, "land", question, card=card.id, payload={"tree": tree}, choices=choices)
        approval = Approval(
            id=card.id, state="asked", card=card.id, tree=tree, findings=findings, prompt=prompt.id, method=method
        )
        return journal.add(Event.APPROVAL_ASKED, approval)


def is_about_findings_alone(project: Project, prompt: prompts.Prompt) -> bool:
    """Whether a landing would have gone ahead without this question, but for its findings."""
    last = project.journal.get(Approval, prompt.card) if prompt.card else None
    return last is not None and ASKED_FOR not in last.findings


def standing_answer(project: Project, card: Card, tree: str, findings: Sequence[Finding]) -> bool | None:
    """The answer that `seek_approval` would collect, if there is one. Nothing is changed."""
    last = _covering(project, card, tree, findings)
    return prompts.find_prompt(project, last.prompt).approved if last else None


def rejection(project: Project, card: Card) -> Approval | None:
    """The person's no to the card as it stands, with their feedback, whether or not a landing has collected it."""
    last = project.journal.get(Approval, card.id)
    if not last or (prompt := prompts.find_prompt(project, last.prompt)).approved is not False:
        return None
    is_current = resolve(project.main_tree, f"refs/heads/{card.branch}^{{tree}}") == last.tree
    return replace(last, feedback=prompt.feedback) if is_current else None


def collect_no(project: Project, card: Card) -> None:
    """Record that a no has been acted on, so that the next landing asks again."""
    with project.journal.transaction():
        last = project.journal.get(Approval, card.id)
        if last and standing_answer(project, card, last.tree, last.findings) is False:
            seek_approval(project, card, last.tree, last.findings)


def spend_approval(project: Project, card: Card) -> None:
    """Record that the card's landing was undone, so that the yes to it does not land it a second time."""
    if (last := project.journal.get(Approval, card.id)) and last.state == "given":
        project.journal.change(Event.APPROVAL_SPENT, last, state="spent")


def _covering(project: Project, card: Card, tree: str, findings: Sequence[Finding]) -> Approval | None:
    last = project.journal.get(Approval, card.id)
    is_covering = (
        last and last.tree == tree and set(findings) <= set(last.findings) and last.state in ("asked", "given")
    )
    return last if is_covering else None


def stop_asking(project: Project, card: Card) -> None:
    if (last := project.journal.get(Approval, card.id)) and last.state == "asked":
        prompts.withdraw(project, last.prompt)
