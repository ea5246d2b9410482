"""Commands of more than one step, as both the command line and the desk carry them out."""

from typing import TYPE_CHECKING, Any

from agentdesk import prompts
from agentdesk.cards.card import IN_HAND, Card, find_card
from agentdesk.cards.lifecycle import move, must_allow, refreshed, try_move
from agentdesk.errors import Refused
from agentdesk.git.repository import resolve
from agentdesk.journal.events import Event
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from agentdesk.verdict import Verdict

if TYPE_CHECKING:
    from agentdesk.cards.turns import TurnSnapshot
    from agentdesk.gates.request import Watch
    from agentdesk.landing.outcome import Outcome
    from agentdesk.landing.summary import LandingSummary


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


def follow_answer(project: Project, prompt: prompts.Prompt, watch: "Watch | None" = None) -> "Outcome | None":
    """Make an answer to "Land it?" take effect: a yes lands the card, and a no sends it back.

    None for any other prompt, and where somebody else is there to act on it. It can take as long as the gates.
    """
    if not prompt.asks_at("land") or not prompt.card:
        return None
    from agentdesk.landing.land import land
    from agentdesk.landing.outcome import Outcome
    from agentdesk.landing.rework.fix import fix
    from agentdesk.queue.leadership import who_leads

    card = find_card(project, prompt.card)
    if prompt.approved:
        return land(project, card.id, as_approved=True, watch=watch)
    if card.state not in IN_HAND or (card.state == "claimed" and who_leads(project)):
        return None
    if prompt.feedback and card.agent:
        summary = fix(project, card, watch=watch)
    else:
        reason = f"the person said no: {prompt.feedback or 'they gave no reason'}"
        try_move(project, card, Event.CARD_SENT_BACK, IN_HAND, reason=reason, cause="landing_rejected")
        summary = f"{card.id} goes back for rework"
    return Outcome(verdict=Verdict.PASS, summary=summary, card=refreshed(project, card))


def confirm_landing(project: Project, summary: "LandingSummary") -> None:
    """Record the person's yes to a summary that they were shown. `land --approved` then lands just that."""
    from agentdesk.landing.approval import ASKED_FOR, collect_no, seek_approval

    project.caller.must_be_person("approve a landing")
    card, asks = find_card(project, summary.card), [each for each in summary.findings if each.severity == "ask"]
    with project.journal.transaction():
        collect_no(project, card)
        lines = summary.lines(but=asks)
        approval = seek_approval(project, card, summary.tree, [*asks, ASKED_FOR], summary=lines, method=summary.method)
        if approval.state == "asked":
            prompts.answer(project, approval.prompt, approved=True)


def send_back_as_seen(project: Project, summary: "LandingSummary") -> None:
    """Send a card back for what a dry run found, unless it has changed since."""
    card = find_card(project, summary.card)
    if resolve(project.main_tree, f"refs/heads/{card.branch}^{{tree}}") == summary.tree:
        from agentdesk.landing.approval import stop_asking

        stop_asking(project, card)
        reason = "\n".join(each.message for each in summary.findings if each.severity == "refuse")
        try_move(project, card, Event.CARD_SENT_BACK, ("claimed",), reason=reason)


def put_back(project: Project, id_: str, turn: int) -> "TurnSnapshot":
    """Put a card back to an earlier turn. Going back to the snapshot that is returned undoes that."""
    from agentdesk.agents.runtime.instructions import add_note
    from agentdesk.agents.session import live_workers
    from agentdesk.cards.turns import restore_turn
    from agentdesk.landing.approval import stop_asking

    project.caller.must_be_person("put a card back to an earlier turn")
    # A landing under way has to finish first, or it would tidy a worktree that is being rewritten.
    with hold(project.lock("landing")):
        card = must_allow(project, find_card(project, id_), Event.CARD_PUT_BACK)
        if card.id in live_workers(project):
            raise Refused(f"{card.agent} is at work on {card.id}", f"Stop it first with: agentdesk stop {card.id}")
        saved = restore_turn(project, card, turn)
        reason = f"the person put it back to turn {turn}, so what was done after that is no longer in it"
        move(project, card, Event.CARD_PUT_BACK, reason=reason, cause="taken_back")
    stop_asking(project, card)
    add_note(project, card, reason.capitalize())
    return saved
