"""A session as a log that a person can read."""

import os
from pathlib import Path

from agentdesk.agents.adapters.api import Request
from agentdesk.logs.tail import last_lines
from agentdesk.text import count, inert

_BOLD, _FAINT, _RED, _GREEN, _YELLOW, _CYAN = 1, 2, 31, 32, 33, 36
_WIDTH = 2000
_RESULT_LINES = 8
_CALL_LINES = 60
_MESSAGE_LINES = 1000
_LAST_LINES = 20
"""Enough for an error and the stack trace that follows it."""


class Transcript:
    """Writes a transcript. Each entry is one append, so the supervisor, the hooks and the CLI can share the file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def prompted(self, message: str) -> None:
        self._write(["", *(_paint(f"> {line}", _CYAN) for line in _lines(message, _MESSAGE_LINES)), ""])

    def replied(self, text: str) -> None:
        self._write(["", *_lines(text, _MESSAGE_LINES), ""])

    def called(self, request: Request) -> None:
        lines = _lines(request.text, _CALL_LINES)
        if request.kind == "edit":
            subject = inert(", ".join(request.paths))
            lines = [_paint(line, {"+": _GREEN, "-": _RED}.get(line[:1], _FAINT)) for line in lines]
        else:
            subject = lines.pop(0) if lines else ""
        self._write([f"{_paint('● ' + inert(request.tool), _BOLD)} {subject}", *(f"  {line}" for line in lines)])

    def returned(self, text: str, *, failed: bool = False) -> None:
        self._write([_paint(f"  │ {line}", _RED if failed else _FAINT) for line in _lines(text, _RESULT_LINES)])

    def noted(self, text: str) -> None:
        lines = _lines(text, _CALL_LINES)
        self._write([_paint(f"{'  ' if number else '◆ '}{line}", _YELLOW) for number, line in enumerate(lines)])

    def printed(self, text: str) -> None:
        with self.path.open("ab") as log:
            log.write(text.encode(errors="replace"))

    @property
    def screen(self) -> Path:
        """Where an interactive session's window is saved, which would otherwise be gone with it."""
        return self.path.with_name("screen")

    def keep_screen(self) -> list[str]:
        """Move the saved window into the transcript, and return its lines."""
        if lines := last_lines(self.screen, _CALL_LINES):
            self.noted("Its window last showed")
            self._write([inert(line) for line in lines])
            self.screen.unlink(missing_ok=True)
        return lines

    def last_output(self) -> list[str]:
        return last_lines(self.path, _LAST_LINES)

    def _write(self, lines: list[str]) -> None:
        with self.path.open("a+b") as log:
            # An agent may have died in the middle of a line.
            last = os.pread(log.fileno(), 1, max(log.tell() - 1, 0))
            start = [""] if lines and last not in (b"", b"\n") else []
            log.write("".join(f"{line}\n" for line in start + lines).encode(errors="replace"))


def _lines(text: str, limit: int) -> list[str]:
    lines = text.strip("\n").splitlines()
    shown = [inert(line if len(line) <= _WIDTH else f"{line[:_WIDTH]}…") for line in lines[:limit]]
    return shown if len(lines) <= limit else [*shown, f"… and {count(len(lines) - limit, 'more line')}"]


def _paint(line: str, code: int) -> str:
    return f"\x1b[{code}m{line}\x1b[0m"
