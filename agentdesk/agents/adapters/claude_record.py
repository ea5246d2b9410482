"""Claude Code's own record of a conversation. What cannot be read there stays unknown."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from agentdesk.agents.adapters.api import Withdrawn
from agentdesk.agents.adapters.stream import Json, entries_of

_TOKEN_COUNTS = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def model_messages(record: Path, since: datetime | None = None) -> list[Json]:
    entries = (entry for entry in _entries(record) if entry["type"] == "assistant" and is_models(entry["message"]))
    return [entry["message"] for entry in entries if not since or datetime.fromisoformat(entry["timestamp"]) >= since]


def answered_there(record: Path, tool: str, arguments: Json) -> Withdrawn:
    """Tell whether Claude Code's own dialog was answered.

    That does not end the hook that waits, so the call's result is the only sign.
    """

    def results() -> int:
        contents = (entry["message"].get("content") for entry in _entries(record))
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        calls = {
            block["id"]
            for block in blocks
            if block.get("name") == tool
            and all(block["input"].get(name) == arguments.get(name) for name in ("command", "file_path"))
        }
        return sum(block.get("tool_use_id") in calls for block in blocks)

    size, before = _size(record), results()

    def is_answered() -> bool:
        nonlocal size
        return size != (size := _size(record)) and results() > before

    return is_answered


def is_models(message: Json) -> bool:
    """Whether a model wrote the message. Claude Code's own errors come from one called "<synthetic>"."""
    return not message["model"].startswith("<")


def tokens_of(message: Json) -> int:
    return sum(int(message["usage"].get(name) or 0) for name in _TOKEN_COUNTS)


def text_in(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if block["type"] == "text")
    return str(content or "")


def _size(record: Path) -> int:
    return record.stat().st_size if record.is_file() else 0


def _entries(record: Path) -> Iterator[Json]:
    for entry in entries_of(record):
        if isinstance(entry, dict) and "type" in entry and isinstance(entry.get("message"), dict):
            yield entry
