"""Our part of a pull request's text, which shares it with whatever people write. Pure rules."""

import hashlib
import re

_MOST_CHARACTERS = 30_000
_OURS = re.compile(r"<!-- agentdesk (\w{12}) -->((?:(?!<!-- agentdesk ).)*?)<!-- /agentdesk -->", re.DOTALL)


def with_our_text(description: str, ours: str) -> str:
    """Put `ours` in place of our last text. If somebody has edited that, it is theirs now, and ours goes below."""
    if len(ours) > _MOST_CHARACTERS:
        ours = ours[:_MOST_CHARACTERS].rpartition("\n")[0] + "\n\nThe rest is left out."
    block = f"<!-- agentdesk {_digest(ours)} -->\n\n{ours}\n\n<!-- /agentdesk -->"
    if last := next((found for found in _OURS.finditer(description) if found[1] == _digest(found[2])), None):
        return description[: last.start()] + block + description[last.end() :]
    return f"{description}\n\n{block}" if description.strip() else block


def _digest(text: str) -> str:
    # A browser saves the text with CRLF.
    return hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:12]
