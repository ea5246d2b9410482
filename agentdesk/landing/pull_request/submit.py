"""Giving a proposed card its one pull request, with the evidence as its text and our verdict as a status."""

import contextlib

from agentdesk.cards.card import Card
from agentdesk.cards.lifecycle import move
from agentdesk.forge.api import Forge, Pull
from agentdesk.forge.client import Declined
from agentdesk.forge.connect import source_of
from agentdesk.forge.description import with_our_text
from agentdesk.forge.record import PullRequest
from agentdesk.journal.events import Event, now
from agentdesk.landing.evidence.facts import gate_fact
from agentdesk.landing.evidence.record import Evidence
from agentdesk.landing.evidence.report import as_markdown, evidence_sections
from agentdesk.project import Project
from agentdesk.text import one_line


def is_submitted(card: Card) -> bool:
    """Whether the forge has been told of the commit that was last pushed."""
    known = card.pull_request
    if not known or (known.state == "closed" and card.state == "proposed"):
        return False
    return (known.branch, known.commit) == (card.branch, card.landed_as)


def submit(project: Project, forge: Forge, card: Card) -> tuple[Card, list[str]]:
    """Open or update the pull request, and say what was left undone. Hold the landing lock.

    Nothing is journalled until the end, and each step finds what an earlier one did, so a killed one is repeated.
    """
    assert card.landed_as
    text = _text(project, card)
    if not (pull := _existing(project, forge, card)):
        pull = forge.open(source_of(project, card.branch), card.branch, card.title, with_our_text("", text))
    elif pull.outcome == "open" and (description := with_our_text(pull.body or "", text)) != pull.body:
        forge.edit(pull.number, body=description)
    remarks = _post_verdict(project, forge, card, card.landed_as)
    # Recorded as open whatever it is, so that the next look takes its end for news.
    record = PullRequest(
        number=pull.number,
        url=one_line(pull.html_url, 1000),
        state="open",
        branch=card.branch,
        commit=card.landed_as,
        pushed_at=now(),
        replaces=pull.head.sha if pull.head.sha != card.landed_as else None,
    )
    return move(project, card, Event.PULL_REQUEST_SUBMITTED, pull_request=record), remarks


def _existing(project: Project, forge: Forge, card: Card) -> Pull | None:
    known = card.pull_request
    if known and known.state != "merged":
        pull = forge.pull(known.number)
        if pull.outcome == "closed" and known.state == "open":
            return pull
        if pull.outcome == "open" and pull.head.ref == card.branch:
            return pull
        with contextlib.suppress(Declined):
            if pull.outcome == "open":
                # The card's branch was renamed, and no pull request can change its own.
                forge.edit(pull.number, state="closed")
            elif pull.outcome == "closed" and pull.head.ref == card.branch:
                # The person has seen it closed, and has gone on with the card.
                return forge.edit(pull.number, state="open")
    found = [
        pull
        for pull in forge.pulls_from(source_of(project, card.branch), card.branch)
        if pull.outcome == "open"
        or (pull.outcome == "closed" and pull.head.sha == card.landed_as and (not known or pull.number > known.number))
    ]
    return max(found, key=lambda pull: (pull.outcome == "open", pull.number), default=None)


def _text(project: Project, card: Card) -> str:
    links = [f"Closes #{card.brief.issue}", ""] if card.brief and card.brief.issue else []
    if card.undoes and (undone := project.journal.get(Card, card.undoes)) and undone.pull_request:
        links += [f"This takes back #{undone.pull_request.number}.", ""]
    return "\n".join([*links, *as_markdown(card, evidence_sections(project, card))])


def _post_verdict(project: Project, forge: Forge, card: Card, commit: str) -> list[str]:
    evidence = project.journal.get(Evidence, card.id)
    gates = evidence.gates if evidence and evidence.merged == commit else ()
    if not (gates or project.config.gates_for("push")):
        return ["no gate ran, so no status was posted"]
    words = "; ".join(gate_fact(gate, {}).text.partition(";")[0] for gate in gates)
    try:
        forge.post_pass(commit, words or "The gates pass")
    except Declined as error:
        # It takes write access, which somebody who works from a fork lacks.
        return [f"our verdict was not posted as a status, since {error.message}"]
    return []
