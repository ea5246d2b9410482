"""Durable questions to the person, and their answers."""

import contextlib
import json
import time
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any, BinaryIO, ClassVar, Literal

from agentdesk import announce
from agentdesk.errors import Refused, WrongUsage
from agentdesk.journal.events import Event, Record, now
from agentdesk.processes.locks import hold, try_hold
from agentdesk.project import Project
from agentdesk.text import say

MAX_BYTES = 256 * 1024
MAX_CHOICES = 9
_MAX_DEPTH = 100
_POLL_SECONDS = 0.03
_LISTEN_SECONDS = 1

PromptStep = Literal["start", "land", "review", "queue", "bug"]
"""The steps at which agentdesk itself asks."""


class Prompt(Record, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = "prompt"

    state: Literal["pending", "answered", "delivered", "withdrawn"]
    card: str | None
    step: str | None
    message: str
    payload: Any
    choices: tuple[str, ...]
    asked_at: datetime
    approved: bool | None = None
    feedback: str | None = None
    data: Any = None
    answered_by: str | None = None
    answered_via: Literal["phone"] | None = None
    session: str | None = None
    """The agent's session that waits on it, and with whose end it is withdrawn."""
    is_ours: bool = True
    """Whether agentdesk itself asks. A prompt from before this field is known by its step alone."""

    def asks_at(self, *steps: PromptStep) -> bool:
        """Whether it is our own question at one of these steps. `ask --step` may use the same words."""
        return self.is_ours and self.step in steps

    @property
    def question(self) -> str:
        """The text by which two askings count as the same. It is JSON, since to Python 1 and true are equal."""
        return json.dumps([self.card, self.step, self.message, self.payload, self.choices], sort_keys=True)


def post(
    project: Project,
    message: str,
    *,
    card: str | None = None,
    step: str | None = None,
    payload: Any = None,
    choices: Sequence[str] = (),
    session: str | None = None,
    rejoin: bool = True,
    is_ours: bool = False,
) -> Prompt:
    """Put a question on the desk. With `rejoin`, the same one is returned if its answer was never delivered."""
    if not message.strip():
        raise WrongUsage("the question is empty", "Say what you want the person to decide.")
    if len(choices) > MAX_CHOICES or len(set(choices)) < len(choices) or not all(map(str.strip, choices)):
        raise WrongUsage(f"a question takes up to {MAX_CHOICES} distinct choices", "Each is answered by a digit.")
    _check_size("question", [message, step, payload, choices])
    journal = project.journal
    with journal.transaction():
        prompt = Prompt(
            id=f"p{journal.next_number(Prompt)}",
            state="pending",
            card=card,
            step=step,
            message=message,
            payload=payload,
            choices=tuple(choices),
            asked_at=now(),
            session=session,
            is_ours=is_ours,
        )
        undelivered = journal.find(Prompt, "pending", "answered") if rejoin else []
        earlier = (each for each in undelivered if each.question == prompt.question and (each.is_ours or not is_ours))
        return next(earlier, None) or journal.add(Event.PROMPT_ASKED, prompt)


def ask_once(
    project: Project,
    step: PromptStep,
    message: str,
    *,
    card: str | None = None,
    payload: Any = None,
    choices: Sequence[str] = (),
    keep_yes: bool = False,
) -> Prompt:
    """Put one of our own questions without waiting, or collect its answer if it was put before.

    Call it in the transaction that acts on the answer. With `keep_yes`, the caller marks a yes delivered.
    """
    with project.journal.transaction():
        prompt = post(project, message, card=card, step=step, payload=payload, choices=choices, is_ours=True)
        return prompt if keep_yes and prompt.approved else collect(project, prompt.id)


def collect(project: Project, id_: str) -> Prompt:
    """Return the prompt as it stands, and mark its answer delivered if it has one."""
    with project.journal.transaction():
        if (prompt := find_prompt(project, id_)).state == "answered":
            mark_delivered(project, prompt)
    return prompt


def wait(project: Project, prompt: Prompt, give_up: Callable[[], bool]) -> Prompt:
    """Wait for the answer, and return the prompt. It is still pending if `give_up` ended the wait."""
    listening = Listening(lambda line: say(f"agentdesk: {line}"))
    with await_lock(project, prompt):
        while (prompt := find_prompt(project, prompt.id)).state == "pending" and not give_up():
            listening.keep_up(project)
            time.sleep(_POLL_SECONDS)
    return prompt


def wait_for_any(project: Project, questions: Sequence[Prompt]) -> list[Prompt]:
    """Wait until one of the prompts is no longer pending, and return them all as they then stand."""
    first, *others = questions
    with contextlib.ExitStack() as locks:
        for prompt in others:
            locks.enter_context(await_lock(project, prompt))
        wait(project, first, lambda: any(find_prompt(project, each.id).state != "pending" for each in others))
    return [find_prompt(project, prompt.id) for prompt in questions]


class Listening:
    """Keeps the announcer running for whoever waits on prompts, since it is what hears the phone."""

    def __init__(self, tell: Callable[[str], None] = lambda _: None) -> None:
        """`tell` gets each failure to reach the person, once."""
        self._tell, self._told, self._due = tell, set[str](), 0.0

    def keep_up(self, project: Project) -> None:
        """Call it as often as is handy."""
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _LISTEN_SECONDS
        if _has_failed(project) or project.journal.find(Prompt, "pending"):
            announce.wake(project.folder, project.main_tree, only_for="phone")
        failures = {f"{each.message}. {each.hint}" for each in announce.failures(project.journal)}
        for line in failures - self._told:
            self._tell(line)
        self._told = failures


def collect_from_phone(project: Project, *, sparingly: bool = False, landing: Collection[str] = ()) -> None:
    """Take in what was answered on the phone while nobody listened. `sparingly` skips it if it was often done of late.

    The caller itself acts on the answers about `landing` these cards.
    """
    pending = project.journal.find(Prompt, "pending")
    if not _has_failed(project) and all(is_awaited(project, prompt) for prompt in pending):
        return
    with contextlib.ExitStack() as locks:
        for prompt in pending:
            if prompt.asks_at("land") and prompt.card in landing:
                locks.enter_context(await_lock(project, prompt))
        announce.collect_answers(project.journal, project.main_tree, sparingly=sparingly)


def _has_failed(project: Project) -> bool:
    """Whether something has yet to reach the phone, or to come back from it."""
    return any(each.id in ("phone", "answers") for each in project.journal.find(announce.Delivery, "failing"))


def await_lock(project: Project, prompt: Prompt) -> BinaryIO:
    """Say, until the lock is closed, that somebody is there to act on the prompt's answer."""
    return hold(project.lock(f"prompts/{prompt.id}"), shared=True)


def is_awaited(project: Project, prompt: Prompt) -> bool:
    # One probe at a time, or two desks would take each other for the asker.
    with hold(project.lock("prompts/probe")):
        if probe := try_hold(project.lock(f"prompts/{prompt.id}")):
            probe.close()
    # An asker takes its lock just after it posts.
    return probe is None or (now() - prompt.asked_at).total_seconds() < 0.05


def mark_delivered(project: Project, prompt: Prompt) -> None:
    """Record that the asker has the answer, which is then never given out again."""
    project.journal.change(Event.ANSWER_DELIVERED, prompt, state="delivered")


def withdraw(project: Project, id_: str) -> None:
    """Take a question off the desk, since no answer to it would count any more."""
    with project.journal.transaction():
        if (prompt := find_prompt(project, id_)).state in ("pending", "answered"):
            project.journal.change(Event.PROMPT_WITHDRAWN, prompt, state="withdrawn")


def withdraw_questions(project: Project, card: str) -> None:
    for prompt in project.journal.find(Prompt, "pending"):
        if prompt.card == card:
            withdraw(project, prompt.id)


def answer(
    project: Project,
    id_: str,
    *,
    approved: bool,
    choice: str | None = None,
    feedback: str | None = None,
    data: Any = None,
    via: Literal["phone"] | None = None,
) -> Prompt:
    project.caller.must_be_person("answer a prompt")
    _check_size("answer", [feedback, data])
    with project.journal.transaction():
        prompt = find_prompt(project, id_)
        if prompt.state != "pending":
            was = {True: "approved", False: "rejected", None: "withdrawn"}[prompt.approved]
            raise Refused(f"{prompt.id} was already {was}", "The first answer stands.")
        if choice is not None:
            if not isinstance(data, dict | None):
                raise WrongUsage("with a choice, the data must be a JSON object", "The choice is added to it.")
            data = {**(data or {}), "choice": _match_choice(prompt, choice)}
        return project.journal.change(
            Event.PROMPT_ANSWERED,
            prompt,
            state="answered",
            approved=approved,
            feedback=feedback,
            data=data,
            answered_by=project.caller.actor,
            answered_via=via,
        )


def find_prompt(project: Project, id_: str) -> Prompt:
    if prompt := project.journal.get(Prompt, id_.lower()):
        return prompt
    raise WrongUsage(f"there is no prompt '{id_}'", "List the pending ones with: agentdesk status")


def _match_choice(prompt: Prompt, typed: str) -> str:
    numbered = {str(number): choice for number, choice in enumerate(prompt.choices, 1)}
    spellings = numbered | {choice.casefold(): choice for choice in prompt.choices}
    if typed in prompt.choices:
        return typed
    if choice := spellings.get(typed.casefold()):
        return choice
    hint = f"Choose one of: {', '.join(prompt.choices)}" if prompt.choices else "Use --approve or --reject."
    raise WrongUsage(f"'{typed}' is not a choice of {prompt.id}", hint)


def _check_size(what: str, parts: list[Any]) -> None:
    level = parts
    for _ in range(_MAX_DEPTH):
        containers = (
            part.values() if isinstance(part, dict) else part for part in level if isinstance(part, dict | list)
        )
        level = [child for container in containers for child in container]
    if level or len(json.dumps(parts, ensure_ascii=False).encode(errors="replace")) > MAX_BYTES:
        raise WrongUsage(
            f"the {what} is past the limit of {MAX_BYTES // 1024} KB and {_MAX_DEPTH} levels of nesting",
            "Put the bulk in a file, and send its path.",
        )
