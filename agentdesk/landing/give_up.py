"""An agent gives its card up: the work cannot be done as asked, and the person should read why."""

from pathlib import Path

from agentdesk.cards.card import Card
from agentdesk.cards.lifecycle import move, must_allow
from agentdesk.errors import WrongUsage
from agentdesk.git.repository import is_ancestor, resolve, tree_of
from agentdesk.git.run import try_git
from agentdesk.journal.events import Event
from agentdesk.landing.approval import stop_asking
from agentdesk.landing.evidence.record import Evidence
from agentdesk.landing.outcome import Outcome
from agentdesk.project import Project
from agentdesk.text import inert
from agentdesk.verdict import Verdict

MAX_CHARACTERS = 4000


def give_up(project: Project, card: Card, why: str) -> Outcome:
    """Block the card with this reason. Its work stays where it is, and the queue does not retry it."""
    project.must_be_set_up()
    if not (why := inert(why.strip())):
        raise WrongUsage("giving up needs a reason", "Say what stands in the way, for the person to read.")
    why = why if len(why) <= MAX_CHARACTERS else f"{why[:MAX_CHARACTERS]}…"
    with project.journal.transaction():
        card = move(project, card, Event.CARD_GIVEN_UP, reason=f"its agent gave up: {why}", cause="gave_up")
        stop_asking(project, card)
    hint = (
        f"Nothing retries it. The person can answer with `agentdesk tell {card.id} TEXT`, mend its brief, or drop it."
    )
    return Outcome(verdict=Verdict.PASS, summary=f"{card.id} is blocked, with that reason", hint=hint, card=card)


def reason_in(project: Project, card: Card, text: str, *, is_attended: bool = False) -> str | None:
    """Why the agent gives up, if its message says that it does and it has no new commit to show.

    In a session that `is_attended`, it may name an obstacle just to have the person's answer.
    """
    from agentdesk.claims.giving_up import words_of_giving_up  # its patterns are slow to compile

    root = project.main_tree
    card = must_allow(project, card, Event.CARD_GIVEN_UP)
    if not text or not (tip := resolve(root, f"refs/heads/{card.branch}")):
        return None
    if any(is_ancestor(root, tip, start) for start in (project.trunk_ref, card.base) if start):
        is_idle = not is_attended and not try_git(Path(card.path), "status", "--porcelain")
        return words_of_giving_up(text, is_idle=is_idle)
    evidence = project.journal.get(Evidence, card.id)
    # Commits that were refused, and left as they were, are no work either. Refused words may just have been put right.
    refusals = evidence.found("refuse") if evidence and evidence.tree == tree_of(root, tip) else []
    return words_of_giving_up(text, is_idle=False) if any(f.kind != "claim_false" for f in refusals) else None
