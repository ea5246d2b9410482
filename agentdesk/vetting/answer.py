"""Finding the JSON in what a model printed."""

import json
from typing import TypeVar

import msgspec

from agentdesk.agents.consult import Consultation
from agentdesk.errors import Blocked

T = TypeVar("T")

_CHARACTERS_READ = 1 << 20
_OBJECTS_TRIED = 2000


class NoAnswer(Blocked):
    def __init__(self, message: str, heard: Consultation) -> None:
        super().__init__(message, f"Read {heard.transcript}, then try again." if heard.transcript else "Try again.")
        self.is_blameless = heard.is_blameless


def read_answer(heard: Consultation, who: str, key: str, shape: type[T]) -> T:
    if heard.failure:
        raise NoAnswer(f"{who} gave no answer: {heard.failure}", heard)
    if heard.changed:
        raise NoAnswer(f"{who} changed its copy of the repository, so its answer is void", heard)
    if (found := last_object(heard.text, key)) is None:
        raise NoAnswer(f'{who} printed no JSON object with "{key}"', heard)
    try:
        return msgspec.convert(found, shape, strict=False)
    except msgspec.ValidationError as error:
        raise NoAnswer(f"{who} gave an answer that cannot be read: {error}", heard) from None


def last_object(text: str, key: str) -> dict[str, object] | None:
    """Find the last JSON object that has `key`.

    The last counts, since a model may quote its instructions or think aloud first.
    """
    text, decoder = text[-_CHARACTERS_READ:], json.JSONDecoder()
    start = text.rfind(f'"{key}"')
    for _ in range(_OBJECTS_TRIED):
        if start < 0 or (start := text.rfind("{", 0, start)) < 0:
            break
        try:
            found, _ = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        if key in found:
            return dict(found)
    return None
