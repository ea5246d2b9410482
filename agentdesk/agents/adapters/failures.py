"""Telling the provider's failures from the agent's own, by the words of an error."""

import re

from agentdesk.agents.adapters.api import TurnFailed
from agentdesk.agents.session import Ending
from agentdesk.text import one_line

_STATUS = r"\b(?:error|status|http|code)\W{1,4}"
_SIGNS: dict[Ending, str] = {
    "rate-limited": rf"{_STATUS}429\b|\brate[ _-]limit(?:ed|_error| exceeded| reached)|too many requests"
    r"|\b(?:usage limit|quota exceeded|resource_exhausted)\b",
    "unavailable": rf"{_STATUS}401\b|\bnot logged in\b|\binvalid (?:x-)?api[ _-]key\b|\bauthentication_error\b",
    "outage": rf"{_STATUS}(?:50[0234]|529)\b|\boverloaded(?:_error)?\b|\bservice unavailable\b"
    r"|\bunable to connect to api\b|\bapi error: (?:connection|request timed out)",
}


def failure_in(error: str) -> TurnFailed:
    """Classify an error message. Give it that alone, since an agent's own output may speak of any of these."""
    signs = (ending for ending, sign in _SIGNS.items() if re.search(sign, error, re.IGNORECASE))
    return TurnFailed(next(signs, "failed"), one_line(error, 500))


def failure_of_exit(status: int, last_line: str) -> TurnFailed:
    detail = f": {last_line}" if last_line else ""
    # A shell reports its command's death by a signal as 128 and the signal's number.
    if status < 0 or 128 < status < 160:
        return TurnFailed("crashed", f"it was killed by signal {abs(status) % 128}")
    if status in (126, 127):
        return TurnFailed("unavailable", one_line(f"its command could not be run{detail}", 500))
    return failure_in(f"it exited with status {status}{detail}")


def failure_of_status(status: object, error: str) -> TurnFailed | None:
    """Classify a failure by the provider's HTTP status. None where that is unknown, or decides nothing."""
    if not isinstance(status, int):
        return None
    endings: dict[int, Ending] = {401: "unavailable", 402: "unavailable", 403: "unavailable", 429: "rate-limited"}
    ending = "outage" if status >= 500 else endings.get(status)
    return TurnFailed(ending, one_line(error, 500)) if ending else None
