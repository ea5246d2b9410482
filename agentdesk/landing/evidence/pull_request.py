"""A card's pull request as lines of evidence, from what was last seen of it."""

from agentdesk.cards.card import Card
from agentdesk.forge.words import describe
from agentdesk.landing.evidence.facts import Fact
from agentdesk.project import Project
from agentdesk.review.comments import held_comments

_MARKS = {"good": "✓", "passed": "✓", "bad": "✗", "failed": "✗", "plain": "·", "skipped": "·"}


def pull_request_facts(project: Project, card: Card) -> list[Fact]:
    if not (pull := card.pull_request):
        return []
    words, tone = describe(pull)
    facts = [Fact(_MARKS.get(tone, "?"), words, [pull.url])]
    if pull.problem:
        return [*facts, Fact("?", f"it could not be looked at: {pull.problem}")]
    if pull.state != "open":
        return facts
    facts += [Fact("?", f"the forge would not merge it: {pull.refusal}")] if pull.refusal else []
    for run in pull.runs or ():
        more = [*(f"│ {line}" for line in run.log), *([run.url] if run.url and run.state != "passed" else [])]
        words = f"{run.name}: {run.state}" + (f" ({run.words})" if run.words else "")
        facts.append(Fact(_MARKS.get(run.state, "?"), words, more))
    return facts + held_facts(project, card)


def held_facts(project: Project, card: Card) -> list[Fact]:
    facts = []
    for placed in held_comments(project, card):
        first, *more = str(placed).split("\n")
        way = f"agentdesk review {card.id} --accept {placed.comment.remark.id}"
        facts.append(Fact("?", first, [*more, f"No write access, so no agent gets this unless you run: {way}"]))
    return facts
