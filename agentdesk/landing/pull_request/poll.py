"""Keeping every pull request fresh, for the desk and for `run`, on a small share of the forge's rate limit."""

import functools
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.caller import AGENT
from agentdesk.cards.card import LIVE, Card
from agentdesk.cards.lifecycle import refreshed
from agentdesk.errors import Blocked, DeskError
from agentdesk.forge.api import Forge
from agentdesk.forge.client import Declined, RateLimited
from agentdesk.forge.connect import connect
from agentdesk.forge.look import PullLook, look_at
from agentdesk.forge.record import PullRequest
from agentdesk.landing.pull_request.heed import heed, note_problem
from agentdesk.landing.pull_request.merge import is_due_a_merge, merge, note_conflict, read_back
from agentdesk.landing.pull_request.submit import is_submitted, submit
from agentdesk.landing.trunk.tips import fetch_tips
from agentdesk.processes.locks import try_hold
from agentdesk.project import Project

POLL_SECONDS = 45
_LOOKS_AT_ONCE = 4
_LAST_POLL, _STAMPS = "forge poll", "forge stamps"


class _LastPoll(Struct, frozen=True):
    at: float = 0
    rest_seconds: float = 0
    failure: tuple[str, str] | None = None


def poll(project: Project, *, at_once: bool = False) -> None:
    """Look at the pull requests that have changed, and do what is due.

    Call it as often as you like: between polls, which all processes share, it only repeats the last one's failure.
    """
    journal = project.journal
    cards = [card for card in journal.find(Card, *LIVE) if _is_followed(card)]
    if not cards or not (lock := try_hold(project.lock("forge"))):
        return
    with lock:
        last, began = journal.memo(_LAST_POLL, _LastPoll) or _LastPoll(), time.time()
        if at_once or not 0 <= began - last.at < last.rest_seconds:
            journal.remember(_LAST_POLL, last := _LastPoll(began, POLL_SECONDS))
            try:
                _follow(project, cards)
            except DeskError as error:
                rest_seconds = max(error.seconds if isinstance(error, RateLimited) else 0, POLL_SECONDS)
                journal.remember(_LAST_POLL, last := _LastPoll(began, rest_seconds, (error.message, error.hint)))
    if last.failure:
        raise Blocked(*last.failure)


def _is_followed(card: Card) -> bool:
    if card.state == "proposed":
        return True
    # A card is not blocked under an agent that is at work. It hears of a closed pull request afterwards.
    pull = card.pull_request
    return card.state != "running" and bool(pull and (pull.state == "open" or card.cause == "pull_request_closed"))


def _follow(project: Project, cards: Sequence[Card]) -> None:
    try:
        forge = connect(project)
        looked_at = _look(project, forge, cards)
    except Blocked as error:
        for card in cards:
            note_problem(project, card, error.message)
        raise
    declined, trunk = [], functools.cache(lambda: fetch_tips(project).remote)
    for card in cards if project.caller.actor != AGENT else ():
        try:
            _act(project, forge, card, trunk, is_fresh=card.id in looked_at)
        except Declined as error:
            declined.append(error)
    if declined:
        raise declined[0]


def _look(project: Project, forge: Forge, cards: Sequence[Card]) -> set[str]:
    """Bring the cards up to date, and return the ids of those that took a look of their own."""
    journal, table = project.journal, project.config.forge
    known = {card.id: card.pull_request for card in cards if card.pull_request}
    by_number = forge.stamps({pull.number for pull in known.values()}, merging=bool(table and table.merge))
    stamps = {
        id_: f"{pull.pushed_at} {by_number[pull.number]}" for id_, pull in known.items() if pull.number in by_number
    }
    heeded = {id_: stamp for id_, stamp in (journal.memo(_STAMPS, dict[str, str]) or {}).items() if id_ in known}
    changed = {id_ for id_ in known if id_ not in stamps or stamps[id_] != heeded.get(id_)}
    if any(known[id_].state == "open" for id_ in changed):
        forge.protection  # noqa: B018 (once, before the threads would each ask)

    def look(id_: str) -> PullLook:
        return _look_at_one(forge, known[id_]) if id_ in changed else PullLook(replace(known[id_], problem=None))

    pool = ThreadPoolExecutor(_LOOKS_AT_ONCE)
    try:
        for card, found in zip((card for card in cards if card.id in known), pool.map(look, known), strict=True):
            if card.id in changed or found.pull_request != card.pull_request:
                is_heeded = heed(project, card, found).pull_request == found.pull_request
                if is_heeded and card.id in stamps and not found.pull_request.problem:
                    journal.remember(_STAMPS, heeded := heeded | {card.id: stamps[card.id]})
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return changed


def _look_at_one(forge: Forge, known: PullRequest) -> PullLook:
    try:
        return look_at(forge, known)
    except Declined as error:
        return PullLook(replace(known, problem=error.message))  # One that was deleted keeps no other stale.


def _act(project: Project, forge: Forge, card: Card, trunk: Callable[[], str | None], *, is_fresh: bool) -> None:
    # A landing that is under way comes first, and the next poll tries again.
    if refreshed(project, card).state != "proposed" or not (lock := try_hold(project.lock("landing"))):
        return
    with lock:
        card, table = refreshed(project, card), project.config.forge
        if card.state == "proposed" and not is_submitted(card):
            card, _ = submit(project, forge, card)
        if card.pull_request and card.pull_request.obstacle == "undecided" and (tip := trunk()):
            card = note_conflict(project, card, tip)
        is_refused = card.pull_request and card.pull_request.refusal and not is_fresh
        if table and table.merge and not is_refused and is_due_a_merge(project, card):
            card = merge(project, forge, card, table.merge)
        if card.state == "proposed" and card.pull_request and card.pull_request.state == "merged":
            read_back(project, forge, card)
