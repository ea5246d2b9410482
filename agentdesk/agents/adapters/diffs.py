"""Showing an edit that is yet to be made as a diff."""

import difflib
import re
from pathlib import Path

_MAX_BYTES = 1 << 20


def text_of(path: Path) -> str:
    """The file's text, or nothing if it is not there."""
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(_MAX_BYTES)


def unified(before: str, after: str) -> str:
    """A unified diff, without the header that names the files."""
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), n=2, lineterm="")
    return "\n".join(list(lines)[2:])


def patched_paths(patch: str) -> tuple[str, ...]:
    """What a call of `apply_patch`, the editing tool of OpenAI's models, would change."""
    return tuple(re.findall(r"(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):[ \t]*(.*\S)", patch))
