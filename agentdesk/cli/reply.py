"""What a command returns. One place turns it into text or JSON, and an exit status."""

import json
import sys
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from agentdesk.errors import DeskError, Refused
from agentdesk.failure import as_desk_error
from agentdesk.text import inert, one_line, say
from agentdesk.verdict import Verdict


class Reply(msgspec.Struct, frozen=True):
    lines: Sequence[str] = ()
    fields: Mapping[str, Any] = {}
    verdict: Verdict = Verdict.PASS
    error: DeskError | None = None
    once_sent: Callable[[], None] | None = None

    @classmethod
    def of_error(cls, cause: BaseException, **fields: Any) -> "Reply":
        error = as_desk_error(cause)
        return cls((), fields, Verdict.FAIL if isinstance(error, Refused) else Verdict.BLOCKED, error)


def send(reply: Reply, as_json: bool) -> int:
    try:
        text = _as_json(reply) if as_json else inert("\n".join(reply.lines))
    except Exception as bug:
        return send(Reply.of_error(bug), as_json)
    try:
        if text:
            print(text, flush=True)
    except OSError as cause:
        if not isinstance(cause, BrokenPipeError):
            say(f"agentdesk: cannot write the result: {cause.strerror}")
        return Verdict.BLOCKED.exit_status
    if error := reply.error:
        say(f"agentdesk: {error.message}", f"  {error.hint}")
    if reply.once_sent:
        try:
            reply.once_sent()
        except Exception as cause:
            say(f"agentdesk: {as_desk_error(cause).message}")
    return error.exit_status if error else reply.verdict.exit_status


def _as_json(reply: Reply) -> str:
    document = {"verdict": reply.verdict, **reply.fields}
    if error := reply.error:
        document["error"] = {"message": error.message, "hint": error.hint}
    return json.dumps(msgspec.to_builtins(document, enc_hook=str))


def table(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(_columns, column)) for column in zip(*cells, strict=True)]
    padded = ([cell + " " * (width - _columns(cell)) for cell, width in zip(row, widths, strict=True)] for row in cells)
    return [indent + "  ".join(row).rstrip() for row in padded]


def _columns(text: str) -> int:
    """How wide a terminal draws the text."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())
