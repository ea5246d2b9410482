"""A bug that the evaluator met in merged code is offered to the person, as a new card."""

from typing import ClassVar, Literal

from agentdesk import prompts
from agentdesk.cards.brief import Brief
from agentdesk.cards.card import Card
from agentdesk.cards.make import make_card
from agentdesk.git.repository import resolve
from agentdesk.journal.events import Event, Record
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from agentdesk.text import one_line
from agentdesk.verdict import Finding
from agentdesk.vetting.citations import Bug, path_of
from agentdesk.vetting.tree import TreeAtCommit


class Offer(Record, frozen=True, kw_only=True):
    """A bug offered as a card. Its id is the file's hash and the line, so that ten briefs ask about it once."""

    TYPE: ClassVar[str] = "offer"

    state: Literal["offered", "taken", "declined"]
    title: str
    brief: str
    prompt: str


def offer(project: Project, bug: Bug, ground: TreeAtCommit) -> Finding:
    journal, path, title = project.journal, path_of(bug), one_line(bug.title)
    report = f"{title}, at {path}:{bug.line}" + (f": {one_line(bug.why, 2000)}" if bug.why else "")
    if ground.hashes[path] != resolve(project.main_tree, f"{project.trunk_ref}:{path}"):
        return Finding("bug", "note", report)
    with journal.transaction():
        if not (made := journal.get(Offer, id_ := f"{ground.hashes[path]}:{bug.line}")):
            prompt = prompts.ask_once(project, "bug", f"Open a card for this bug? An evaluator reports: {report}")
            brief = f"# {title}\n\nAn evaluator reports this. Confirm it with a failing test first.\n\n{report}\n"
            made = Offer(id=id_, state="offered", title=title, brief=brief, prompt=prompt.id)
            journal.add(Event.BUG_OFFERED, made)
    return Finding("bug", "note", f"{report}; offered as a card in {made.prompt}")


def take_up_offers(project: Project) -> list[Card]:
    """Make the cards that the person has said yes to."""
    journal, cards = project.journal, []
    with hold(project.lock("offers")):
        for each in journal.find(Offer, "offered"):
            if (prompt := prompts.find_prompt(project, each.prompt)).state == "pending":
                continue
            brief = Brief(each.brief + (f"\n{prompt.feedback}\n" if prompt.feedback else ""))
            # The card is there already if a kill came between its making and this record.
            if prompt.approved and all(card.brief != brief for card in journal.find(Card)):
                cards.append(make_card(project, each.title, brief=brief))
            with journal.transaction():
                journal.change(Event.BUG_DECIDED, each, state="taken" if prompt.approved else "declined")
                prompts.collect(project, prompt.id)
    return cards
