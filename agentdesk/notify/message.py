"""What the phone is shown of the news, and which buttons it gets. Only what is shown whole can be approved."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from agentdesk.errors import Blocked
from agentdesk.notify.news import BURST, Notification
from agentdesk.prompts import Prompt
from agentdesk.scan import secrets
from agentdesk.scan.windows import windows
from agentdesk.text import inert, one_line

MOST_BYTES, MOST_LINES = 1200, 20
"""About what a phone shows without scrolling."""
MOST_BUTTONS = 3
_LONGEST_LABEL = 24
_LISTED = 10


class Button(Struct, frozen=True):
    label: str
    approved: bool | None
    """None on the button of a burst, which asks for its prompts one by one."""
    choice: str | None = None


class PhoneMessage(Struct, frozen=True):
    title: str
    text: str
    buttons: Sequence[Button] = ()


_APPROVE, _REJECT, _SHOW_EACH = Button("Approve", True), Button("Reject", False), Button("Show each", None)


def into_messages(fresh: Sequence[Notification], *, answers: bool) -> list[Sequence[Notification]]:
    """The news that each message holds. A prompt or two keep their buttons, whatever else comes with them."""
    asking = [each for each in fresh if each.prompt and answers]
    rest = [each for each in fresh if each not in asking or len(asking) >= BURST]
    burst = rest if len(rest) >= BURST else []
    # The most pressing stays first, since only the first makes a sound.
    return [burst if each in burst else [each] for each in fresh if each not in burst[1:]]


def of_news(news: Notification, name: str, *, answers: bool, private: Sequence[str] = ()) -> PhoneMessage:
    """`name` is the project's. `private` are further words that must not be sent."""
    prompt = news.prompt
    choices = _choices(prompt) if prompt else ()
    whole = "\n".join(_lines(prompt, choices)) if prompt else news.message
    title = news.title if name in news.title else f"{name}: {news.title}"
    if why := _why_withheld(f"{title}\n{whole}", private):
        title, text = "agentdesk" if _why_withheld(title, private) else title, ""
    else:
        text = _cut(_plain(whole))
        why = _why_not_whole(whole, text) or ("It has more choices than buttons" * (len(choices) > MOST_BUTTONS))
    if why:
        text = f"{text}\n\n{why}: see the desk.".lstrip()
    buttons = [_REJECT] if why else _buttons(choices)
    return PhoneMessage(_plain(title), text, buttons if prompt and answers else ())


def of_burst(burst: Sequence[Notification], name: str, *, answers: bool, private: Sequence[str] = ()) -> PhoneMessage:
    lines = [
        one_line(_plain(f"{each.title}: {each.message}"), 80)
        if not _why_withheld(f"{each.title}\n{each.message}", private)
        else f"A {each.kind} that may hold a secret: see the desk."
        for each in burst[:_LISTED]
    ]
    lines += [f"and {len(burst) - _LISTED} more"] if len(burst) > _LISTED else []
    title = f"{len(burst)} need you" + ("" if _why_withheld(name, private) else f" in {name}")
    return PhoneMessage(title, "\n".join(lines), [_SHOW_EACH] if answers and any(each.prompt for each in burst) else ())


def _choices(prompt: Prompt) -> Sequence[str]:
    # A landing's choices are ways to stop being asked, which is a matter for the desk.
    return () if prompt.asks_at("land") else prompt.choices


def _buttons(choices: Sequence[str]) -> list[Button]:
    labels = [one_line(choice, _LONGEST_LABEL) for choice in choices]
    if len({label.casefold() for label in [*labels, _REJECT.label]}) <= len(labels):
        labels = [f"{number} {label}" for number, label in enumerate(labels, 1)]
    picks = [Button(label, True, choice) for label, choice in zip(labels, choices, strict=True)]
    return [*(picks or [_APPROVE]), _REJECT][:MOST_BUTTONS]


def _lines(prompt: Prompt, choices: Sequence[str]) -> Iterator[str]:
    payload = prompt.payload
    if prompt.session and not choices and isinstance(payload, dict):
        from agentdesk.agents.permissions import LIKE

        # No button allows the like.
        payload = {name: value for name, value in payload.items() if name != LIKE}
    # The payload of our own questions is a hash, for scripts.
    is_ours = prompt.asks_at("land", "start")
    yield f"[{prompt.step}] {prompt.message.strip()}" if prompt.step and not prompt.is_ours else prompt.message.strip()
    if payload is not None and not is_ours:
        yield from _outline(payload, "")
    yield from (f"{number} {choice}" for number, choice in enumerate(choices, 1))


def _outline(value: Any, label: str) -> Iterator[str]:
    """Each value after its path. Text stands without JSON's escapes, for the reader and for the scan."""
    if isinstance(value, dict | list) and value:
        for name, child in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _outline(child, f"{label}.{name}" if label else str(name))
    else:
        text = value if isinstance(value, str) and value else json.dumps(value)
        yield f"{label}:{chr(10) if chr(10) in text else ' '}{text}" if label else text


def _why_withheld(text: str, private: Sequence[str]) -> str | None:
    """All of the text is scanned before any is cut, since half a key is not known for one."""
    try:
        found = any(word in text for word in private) or any(secrets.find(windows([text.encode(errors="replace")])))
    except Blocked:
        return "It could not be scanned for secrets"
    return "It may hold a secret" if found else None


def _plain(text: str) -> str:
    return inert(text).encode(errors="replace").decode()


def _cut(text: str) -> str:
    shown = "\n".join(text.split("\n")[:MOST_LINES]).encode()[:MOST_BYTES].decode(errors="ignore")
    return text if shown == text else f"{shown}…"


def _why_not_whole(whole: str, shown: str) -> str | None:
    if shown != _plain(whole):
        return "It is too long to show whole"
    is_same = shown == whole.replace("\r\n", "\n").replace("\t", "    ")
    return None if is_same else "It has characters that cannot be shown"
