"""A task as the person types it, read as a card's title, brief and id."""

import re
from collections.abc import Collection
from itertools import count

from msgspec import Struct

from agentdesk.cards.brief import Brief, parse_brief
from agentdesk.cards.make import slug
from agentdesk.text import one_line

_TITLE_CHARACTERS = 120
_ID_WORDS = 3
_FILLERS = frozenset(["an", "a", "and", "at", "by", "for", "from", "in", "of", "on", "please", "the", "to", "with"])


class TypedTask(Struct, frozen=True):
    title: str
    brief: Brief | None
    """All that was typed, where the title does not hold it."""
    id: str | None
    """None unless the person chose one."""


def read_task(text: str, id_: str | None) -> TypedTask:
    title = _title_of(text)
    return TypedTask(title, None if title == text else parse_brief(f"{text}\n", "the task"), id_)


def short_id(text: str, taken: Collection[str] = ()) -> str:
    """The first few words of a task's title that say something, with a number if those are taken."""
    words = slug(re.sub(r"(?<=\w)['’](s\b)?", "", _title_of(text))).split("-")
    stem = "-".join(([word for word in words if word not in _FILLERS] or words)[:_ID_WORDS])
    return next(id_ for n in count(1) if (id_ := f"{stem}-{n}" if n > 1 else stem) not in taken)


def _title_of(text: str) -> str:
    first = Brief(text).prose.strip().partition("\n")[0]
    return one_line(first.lstrip("#") if first.lstrip("#").startswith(" ") else first, _TITLE_CHARACTERS) or "Task"
