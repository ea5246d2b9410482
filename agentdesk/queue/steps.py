"""The slow steps of a card. The leader gives each a thread, and may be killed in the middle of any."""

from collections.abc import Mapping, Sequence
from typing import Final

from agentdesk import prompts
from agentdesk.agents.runtime.ending import clear_card_locks
from agentdesk.agents.session import last_worker
from agentdesk.agents.worker.start import start
from agentdesk.cards.card import Card, find_card
from agentdesk.cards.lifecycle import try_move
from agentdesk.cards.make import set_up_card
from agentdesk.errors import DeskError, Refused
from agentdesk.git.repository import is_ancestor
from agentdesk.journal.events import Event
from agentdesk.landing.batch.together import land_together
from agentdesk.landing.evidence.gather import examine
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.tip import tip_of
from agentdesk.landing.trunk.tips import known_tips, newest_known
from agentdesk.landing.update import update
from agentdesk.project import Project
from agentdesk.queue.backoff import Setback
from agentdesk.queue.retry import is_heard_in_vain, reminder
from agentdesk.queue.schedule import QueueStep
from agentdesk.recovery.cleanup import clear_shared_locks
from agentdesk.review.comments import PlacedComment, as_instructions, comments_on, mark_sent
from agentdesk.text import one_line
from agentdesk.verdict import Verdict
from agentdesk.vetting.vet import vet_before_first_attempt

_STARTABLE: Final = ("open", "rework")


def start_card(project: Project, card: Card) -> None:
    clear_card_locks(project, card)
    clear_shared_locks(project)
    consent = None
    if card.state == "open" or not last_worker(project, card.id):
        _prepare(project, card)
        if (card := find_card(project, card.id)).state not in _STARTABLE:
            return
        if card.brief and "start" in card.brief.interrupt and not (consent := _consent(project, card)):
            return
    # Vetting takes a while, in which the person may have stepped in.
    if (card := find_card(project, card.id)).state in _STARTABLE:
        comments = comments_on(project, card) if card.pull_request else []
        start(
            project,
            card,
            agent=None if card.agent else project.config.queue.agent,
            instructions=_instructions(project, card, consent, comments),
            is_queued=True,
        )
        mark_sent(project, comments)
    if consent:
        prompts.mark_delivered(project, consent)


def check_card(project: Project, card: Card) -> Setback | None:
    """Gate a claimed card. This takes no landing lock, so that a gate which hangs keeps no other card from landing."""
    if not (tip := _work_of(project, card)):
        return None
    evidence, _ = examine(project, card, newest_known(project, known_tips(project)), tip)
    project.journal.add(Event.EVIDENCE_GATHERED, evidence)
    if evidence.found("refuse") or not evidence.blocked:
        return None
    reason = f"{evidence.blocked[0].name} could not be checked: {evidence.blocked[0].reason}"
    try_move(project, card, Event.CARD_HELD, ("claimed",), reason=reason)
    return Setback(reason)


def land_cards(project: Project, cards: Sequence[Card]) -> Mapping[str, Setback | DeskError | None]:
    """Land the cards together, and say by id what each of them met."""
    ready = {card.id: card for card in cards if card.state != "claimed" or _work_of(project, card)}
    clear_shared_locks(project)
    endings = land_together(project, list(ready), ask=[id_ for id_, card in ready.items() if _is_asked(project, card)])
    return {id_: _after_landing(project, ready[id_], ending) for id_, ending in endings.items()}


def _is_asked(project: Project, card: Card) -> bool:
    ask = project.config.land.approval == "ask" or bool(card.brief and "land" in card.brief.interrupt)
    return ask or card.undone_by is not None  # What the person took back does not return unasked.


def _after_landing(project: Project, card: Card, outcome: Outcome | DeskError) -> Setback | DeskError | None:
    if isinstance(outcome, Refused):
        # The card's own faults were looked for above. This is the main tree's, and the person's to mend.
        try_move(project, card, Event.CARD_HELD, ("claimed",), reason=f"{outcome.message}. {outcome.hint}")
        return Setback(outcome.message)
    if isinstance(outcome, DeskError):
        return outcome
    if outcome.verdict is Verdict.FAIL and find_card(project, card.id).state in ("claimed", "proposed"):
        return Setback(outcome.summary)  # A red trunk keeps a branch back, and trying again at once would not help.
    if outcome.verdict is not Verdict.BLOCKED or outcome.prompt:
        return None
    if project.config.review and card.state == "claimed" and is_heard_in_vain(project, card):
        hint = f"The queue pays for no more tries. Remove the cause, then run: agentdesk claim {card.id}"
        block(project, card, f"{outcome.summary}\n{hint}")
        return None
    return Setback(outcome.summary)


def take(project: Project, step: QueueStep, cards: Sequence[Card]) -> Mapping[str, Setback | DeskError | None]:
    """Take a step, and say by id what each card met. Only a landing takes several cards."""
    if step == "land":
        return land_cards(project, cards)
    return {card.id: (start_card if step == "start" else check_card)(project, card) for card in cards}


def block(project: Project, card: Card, reason: str) -> None:
    try_move(project, card, Event.CARD_BLOCKED, (*_STARTABLE, "claimed"), reason=reason)


def _prepare(project: Project, card: Card) -> None:
    """Give a first attempt the trunk as it is now, a finished set-up, and a vetted brief."""
    if card.after or not card.base or card.base_is_trunk:
        update(project, card)
    tip = tip_of(project, card)
    if tip != (card := find_card(project, card.id)).start and _is_in_trunk(project, tip):
        card = try_move(project, card, Event.CARD_UPDATED, start=tip)  # an update that was killed halfway
    if card.cause == "setup_unfinished":
        card = set_up_card(project, card)
    if card.state in _STARTABLE:
        vet_before_first_attempt(project, card)


def _consent(project: Project, card: Card) -> prompts.Prompt | None:
    """Ask whether this brief may start, and return the prompt once the person has said yes."""
    assert card.brief
    question = f"Start {card.id}: {one_line(card.title)}?"
    with project.journal.transaction():
        # A yes is delivered only once the agent has started, so that a failed start does not ask again.
        payload = {"brief": card.brief.digest}
        prompt = prompts.ask_once(project, "start", question, card=card.id, payload=payload, keep_yes=True)
        if prompt.approved is False:
            block(project, card, ": ".join(filter(None, ["you said not to start it", prompt.feedback])))
    return prompt if prompt.approved else None


def _instructions(
    project: Project, card: Card, consent: prompts.Prompt | None, comments: Sequence[PlacedComment]
) -> str | None:
    parts = [
        consent.feedback if consent else None,
        reminder(project, card),
        as_instructions(comments) if comments else None,
    ]
    return "\n\n".join(filter(None, parts)) or None


def _work_of(project: Project, card: Card) -> str | None:
    """The card's last commit. A card with none to land is sent back, with the reason."""
    try:
        if (tip := tip_of(project, card)) != card.start or not _is_in_trunk(project, tip):
            return tip
        reason = "it has no commits to land. Commit the work."
    except Refused as error:
        reason = f"{error.message}. {error.hint}"
    try_move(project, card, Event.CARD_SENT_BACK, ("claimed",), reason=reason)
    return None


def _is_in_trunk(project: Project, commit: str) -> bool:
    return is_ancestor(project.main_tree, commit, newest_known(project, known_tips(project)))
