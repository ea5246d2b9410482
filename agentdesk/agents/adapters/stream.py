"""JSON objects, one to a line, to and from a CLI."""

import contextlib
import json
import subprocess
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from agentdesk.agents.adapters.api import Host, TurnFailed
from agentdesk.text import one_line

Json = Mapping[str, Any]

MAX_LINE_BYTES = 32 << 20
SURPRISES = (LookupError, TypeError, AttributeError, ValueError)
"""What reading a message raises when it has another shape than we know."""


def objects(output: IO[bytes], host: Host, prefix: bytes = b"") -> Iterator[dict[str, Any]]:
    """The JSON objects on the lines that start with `prefix`. Any other such line is noted, and passed over."""
    while line := output.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES:
            # It may have been a request, which would wait for ever.
            raise TurnFailed("failed", f"it printed a line of more than {MAX_LINE_BYTES >> 20} MB")
        if not line.startswith(prefix):
            continue
        if isinstance(message := _parsed(line.removeprefix(prefix)), dict):
            yield message
        elif line.strip():
            host.noted(f"Not understood: {one_line(line[:400].decode(errors='replace'))}")


def entries_of(record: str | Path | None) -> Iterator[Any]:
    """A CLI's own record of a conversation, if it keeps one. A line that cannot be read is None."""
    if record and Path(record).is_file():
        with open(record, "rb") as lines:
            yield from map(_parsed, lines)


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


class Stream:
    def __init__(self, child: subprocess.Popen[bytes], host: Host, heartbeat: str = "") -> None:
        """`heartbeat` is the type of a message that comes however stuck the agent is."""
        assert child.stdin
        assert child.stdout
        self._input, self._output, self._host = child.stdin, child.stdout, host
        self._heartbeat, self._sending = heartbeat, threading.Lock()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """The CLI's messages, until it closes its output."""
        for message in objects(self._output, self._host):
            if message.get("type") != self._heartbeat:
                self._host.heard()
            yield message

    def send(self, message: Mapping[str, Any]) -> None:
        """Send a message, from any thread. That the CLI has gone shows in its output."""
        with self._sending, contextlib.suppress(OSError, ValueError):
            self._input.write(json.dumps(message).encode() + b"\n")
            self._input.flush()

    def close(self) -> None:
        with self._sending, contextlib.suppress(OSError):
            self._input.close()
