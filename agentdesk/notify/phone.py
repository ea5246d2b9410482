"""Keeping the phone in step with the news, and taking the answers that its buttons send back.

A button sends a random secret of its own. Only a hash of it is kept here, taken together with the question, so nothing
on this machine is enough to forge a press, and none counts for another question or another answer.
"""

import contextlib
import hashlib
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from agentdesk import announce, prompts
from agentdesk.caller import PERSON, Caller
from agentdesk.cards.card import Card
from agentdesk.config.settings import Ntfy
from agentdesk.errors import Blocked, Refused
from agentdesk.journal.store import Journal
from agentdesk.notify import presence
from agentdesk.notify.errand import Errand
from agentdesk.notify.message import Button, into_messages, of_burst, of_news
from agentdesk.notify.news import Notification, Told, is_gathered, name_of
from agentdesk.notify.ntfy import NtfyClient
from agentdesk.processes.detach import spawn
from agentdesk.processes.locks import is_held
from agentdesk.project import Project

HOLD_SECONDS = 20
"""How long someone at the desk has to answer before the phone is told."""
_TRIES_ALONE = 3
"""With nobody waiting, the announcer leaves after this many failures. The next one tries again."""
_OVERDUE_SECONDS = 60
_RECONNECT_SECONDS = 2
_BUTTONS_KEPT = 30
_QUIET, _USUAL, _URGENT = 2, 3, 4


class _Sent(Struct, frozen=True):
    """One message. It is recorded before it is sent, since it may arrive although the sending is cut short."""

    about: tuple[str, ...]
    prompt: str | None
    """The one that its buttons answer."""
    asks: bool
    buttons: dict[str, Button]
    """By the hash of each one's secret."""
    arrived_at: float | None = None


class _Press(Struct, frozen=True):
    sequence: str
    button: Button
    prompt: prompts.Prompt | None
    """None for the button of a burst."""


class PhoneChannel:
    def __init__(self, project: Project, settings: Ntfy) -> None:
        self._project, self._settings, self._client = project, settings, NtfyClient(settings)
        # Other settings start afresh, so that what is pending reaches a new topic and the old one's buttons are dead.
        self._memo = f"sent to {_hash(settings.url, str(settings.answers), settings.button_token or '')[:12]}"
        self._sent = project.journal.memo(self._memo, dict[str, _Sent]) or {}
        """By sequence id. Only the sender's thread replaces it."""
        self._sender, self._listener = Errand(project.journal, "phone"), Errand(project.journal, "answers")
        self._answering = threading.Lock()
        """Held from an answer until what follows it has been started."""
        self._opened: set[str] = set()
        """The bursts whose prompts the person has asked to see."""
        self._told = Told(project, f"news {self._memo}")
        self._request: float | None = None
        """When the missed answers were last asked for, as of the last time that they were fetched."""
        self._is_holding = False
        self._person = Project(project.repository, Journal(project.folder, PERSON), Caller(PERSON))

    def step(self, news: Sequence[Notification]) -> bool:
        """Begin what is due, and say whether there is reason to stay."""
        project, pending = self._project, [each.prompt for each in news if each.prompt]
        is_attended = is_held(project.lock("leader")) or presence.is_desk_open(project)
        is_attended = is_attended or any(prompts.is_awaited(project, prompt) for prompt in pending)
        is_collecting = self._listen(news, is_attended)
        is_collecting = is_collecting or self._answering.locked()
        return self._send(news, is_attended) or is_collecting or (is_attended and bool(pending))

    def _send(self, news: Sequence[Notification], is_attended: bool) -> bool:
        if self._sender.is_busy:
            _must_be_timely(self._sender, self._client.host)
            return True
        if self._sender.failures >= _TRIES_ALONE and not is_attended:
            return False
        if self._sender.is_resting:
            return True
        fresh = self._told.untold(news)
        if job := self._next_job(news, fresh):
            self._sender.start(job)
        elif not fresh:
            self._sender.succeed()
        return bool(job or fresh)

    def _next_job(self, news: Sequence[Notification], fresh: Sequence[Notification]) -> Callable[[], None] | None:
        live = {each.id for each in news}
        standing = {sequence: sent for sequence, sent in self._sent.items() if live & {*sent.about}}
        if fresh and self._is_due(fresh, max((sent.arrived_at or 0 for sent in standing.values()), default=0)):
            return partial(self._tell, fresh, news)
        for sequence in self._opened & standing.keys():
            return partial(self._show_each, sequence, [each for each in news if each.id in standing[sequence].about])
        for sequence in self._sent.keys() - standing.keys():
            return partial(self._withdraw, sequence)
        return None

    def _is_due(self, fresh: Sequence[Notification], last_told: float) -> bool:
        raised, moment = [each.at.timestamp() for each in fresh], time.time()
        is_held_back = 0 <= moment - min(raised) < HOLD_SECONDS and presence.is_at_desk(self._project)
        return not is_held_back and is_gathered(raised, last_told, moment)

    def _tell(self, fresh: Sequence[Notification], news: Sequence[Notification]) -> None:
        for number, about in enumerate(into_messages(fresh, answers=self._settings.answers)):
            self._publish(about, _QUIET if number else _URGENT if about[0].kind == "alarm" else _USUAL)
            self._told.add(about, news)

    def _show_each(self, sequence: str, burst: Sequence[Notification]) -> None:
        shown = {sent.about for sent in self._sent.values() if sent.arrived_at}
        for each in burst:
            if (each.id,) not in shown:
                self._publish([each], _QUIET)
        self._withdraw(sequence)

    def _publish(self, about: Sequence[Notification], priority: int) -> None:
        first, is_burst, settings = about[0], len(about) > 1, self._settings
        private = [token for token in (settings.token, settings.button_token) if token]
        compose = partial(of_burst, about) if is_burst else partial(of_news, first)
        message = compose(name_of(self._project), answers=settings.answers, private=private)
        prompt = None if is_burst else first.prompt
        sequence = _hash(str(self._project.folder), first.id, str(first.at), str(is_burst))[:24]
        drawn = {secrets.token_urlsafe(24): button for button in message.buttons}
        earlier = list(self._sent[sequence].buttons.items())[-_BUTTONS_KEPT:] if sequence in self._sent else []
        buttons = dict(earlier) | {_seal(secret, prompt): button for secret, button in drawn.items()}
        asks = any(each.prompt for each in about)
        sent = _Sent(tuple(each.id for each in about), prompt.id if prompt else None, asks, buttons)
        self._record(self._sent | {sequence: sent})
        actions = [self._client.button(button.label, f"{sequence} {secret}") for secret, button in drawn.items()]
        fields = {"sequence_id": sequence, "title": message.title, "message": message.text, "priority": priority}
        self._client.publish(fields | ({"actions": actions} if actions else {}))
        self._record(self._sent | {sequence: replace(sent, arrived_at=time.time())})

    def _withdraw(self, sequence: str) -> None:
        if self._sent[sequence].asks:
            self._client.withdraw(sequence)
        self._record({each: sent for each, sent in self._sent.items() if each != sequence})

    def _record(self, sent: dict[str, _Sent]) -> None:
        self._project.journal.remember(self._memo, sent)
        self._sent = sent

    def _listen(self, news: Sequence[Notification], is_attended: bool) -> bool:
        """Fetch what was missed, then hold a stream while somebody waits. Says whether it is still fetching."""
        pending = {each.id for each in news if each.prompt}
        may_be_pressed = any(sent.buttons and pending & {*sent.about} for sent in self._sent.values())
        listener, request = self._listener, self._project.journal.memo(announce.ASKED, float) or 0
        is_fetching = listener.is_busy and not self._is_holding
        if request != self._request and not is_fetching:
            self._request = request
            if may_be_pressed and not listener.is_busy and not listener.is_resting:
                self._is_holding = False
                listener.start(partial(self._collect, request))
            else:
                self._project.journal.remember(announce.COLLECTED, request)
        elif may_be_pressed and is_attended and not listener.is_busy and not listener.is_resting:
            self._is_holding = True
            listener.start(self._hold)
        if not may_be_pressed and not listener.is_busy:
            listener.succeed()
        if is_fetching := listener.is_busy and not self._is_holding:
            _must_be_timely(listener, self._client.host)
        return is_fetching

    def _collect(self, request: float) -> None:
        try:
            self._take_stored()
        finally:
            self._project.journal.remember(announce.COLLECTED, request)

    def _hold(self) -> None:
        # After a failure this comes first, or a server that lets only streams through would seem mended by each.
        read_to, is_checked = self._take_stored() if self._listener.failures else "", False
        for event in self._client.presses(hold=True):
            if event.event == "open":
                self._listener.succeed()
            elif event.event == "keepalive" and not is_checked:
                # The server hands a press on before it stores it, so a stream that opens in between never gets it.
                read_to, is_checked = self._take_stored(read_to), True
            elif press := self._read(event.message):
                if press.prompt:  # A stream can bring a later press first. What the server has stored is in order.
                    read_to = self._take_stored(read_to)
                self._take(press)
        self._listener.rest(_RECONNECT_SECONDS)

    def _take_stored(self, read_to: str = "") -> str:
        """Act on the presses that were stored after the one with this id, and return the id of the last."""
        for event in self._client.presses(hold=False, after=read_to):
            if press := self._read(event.message):
                self._take(press)
            read_to = event.id
        return read_to

    def _read(self, body: str) -> _Press | None:
        """The press that a body stands for, if it is of a button that can still do something."""
        sequence, _, secret = body.strip().partition(" ")
        if not (sent := self._sent.get(sequence)):
            return None
        prompt = self._project.journal.get(prompts.Prompt, sent.prompt) if sent.prompt else None
        button = sent.buttons.get(_seal(secret, prompt))
        return _Press(sequence, button, prompt) if button and (not prompt or prompt.state == "pending") else None

    def _take(self, press: _Press) -> None:
        if not press.prompt:
            self._opened = self._opened | {press.sequence}
            return
        with self._answering, contextlib.suppress(Refused):  # The first answer stands.
            self._answer(press.prompt, press.button)

    def _answer(self, prompt: prompts.Prompt, button: Button) -> None:
        project = self._person
        # Asked first, since whoever waits stops as soon as there is an answer.
        is_ours_to_follow = prompt.asks_at("land", "bug") and not _is_in_hand(project, prompt)
        prompts.answer(project, prompt.id, approved=bool(button.approved), choice=button.choice, via="phone")
        if is_ours_to_follow:
            env, log = announce.own_environment() | {"AGENTDESK_ACTOR": PERSON}, project.folder / announce.LOG
            with prompts.await_lock(project, prompt) as lock:
                spawn("agentdesk.answer_main", [project.main_tree, prompt.id], lock, env, log)


def _is_in_hand(project: Project, prompt: prompts.Prompt) -> bool:
    """Whether somebody else will act on the answer: whoever waits for it, or the queue that is to land its card."""
    card = project.journal.get(Card, prompt.card or "") if prompt.asks_at("land") else None
    is_queued = card is not None and card.state == "claimed" and is_held(project.lock("leader"))
    return is_queued or prompts.is_awaited(project, prompt)


def _must_be_timely(errand: Errand, host: str) -> None:
    """A server that sends a byte now and then never times out. Only the announcer's end stops the thread."""
    if errand.busy_seconds > _OVERDUE_SECONDS:
        errand.fail(error := Blocked(f"the ntfy server {host} is too slow", "What needs you stays on the desk."))
        raise error


def _seal(secret: str, prompt: prompts.Prompt | None) -> str:
    return _hash(secret, *([prompt.id, str(prompt.asked_at), prompt.question] if prompt else []))


def _hash(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
