"""Telling the provider's failures from the agent's own, by the words of an error."""

import re
from collections.abc import Sequence

from agentdesk.agents.adapters.api import TurnFailed
from agentdesk.agents.session import Ending
from agentdesk.text import one_line

_STATUS = r"\b(?:error|status|http(?:/[\d.]+)?|code|rejected)\W{1,4}"
_HIT_A_LIMIT = (
    r"you(?:['’]ve| have)? (?:hit|reached|exceeded|exhausted) your (?:[\w-]+ ){0,3}(?:limits?|quota|capacity)\b"
    r"|you(?:['’]re| are|r org is) out of (?:\w+ )?(?:usage|credits)\b"
)
_LIMIT_REACHED = (
    r"(?:rate|usage|session|spending|daily|weekly|monthly|\d+-hour)[ _-](?:limit|cap)[ _](?:reached|exceeded|hit)"
)
_SIGNS: dict[Ending, str] = {
    "rate-limited": rf"{_STATUS}429\b|{_HIT_A_LIMIT}|{_LIMIT_REACHED}|too many requests|\blimit reached\W+resets\b"
    r"|\b(?:rate|usage)[ -]limits?\b|\brate[ _-]?limit(?:ed|_?error)|\bthrottlingexception\b"
    r"|\bquota (?:exceeded|exhausted)|\b(?:out of|no|insufficient)[ _]quota\b|\bresource(?:_| has been )exhausted\b",
    "unavailable": rf"{_STATUS}40[12]\b|\b401 unauthorized\b|\bnot logged in\b|\bauthentication_?error\b"
    r"|\b(?:invalid|incorrect) (?:x-)?api[ _-]key\b|\boauth token (?:has expired|revoked)|\bplease run /login\b"
    r"|\bcredit balance is too low\b|\binsufficient (?:balance|credits)\b",
    "outage": rf"{_STATUS}(?:50[0234]|529)\b|\boverloaded(?:_error)?\b|\bservice ?(?:temporarily )?unavailable"
    r"|\bbad gateway\b|\bgateway time-?out\b|\binternal ?server ?error\b|\bserver had an error\b|\boutage\b"
    r"|\bunable to connect to api\b|\bapi error:.*(?:connection|fetch failed)|\bapi(?:connection|timeout)error\b"
    r"|\bupstream connect error\b|\brequest timed out|\bis at capacity\b|\bexperiencing high (?:demand|load)\b"
    r"|\bstream disconnected before completion\b(?!: incomplete response)",
}
_LABEL = r"\W*(?:(?:api |claude ai |claude )?(?:error:? )?)"
# These begin a line of a CLI's own, and hardly one of an agent's report or of a test's output.
_NOTICE = re.compile(
    rf"{_LABEL}(?:{_HIT_A_LIMIT}|(?:{_LIMIT_REACHED}|429 too many requests)(?! +\w))|\W*api error: *(?:429|5\d\d)\b",
    re.IGNORECASE,
)
_ERROR = re.compile(
    r"[\W\dTZ]*(?:(?:api )?error|fatal|[\w.]*(?:api|ratelimit|quota)\w*error)\b"  # A log's time may come first.
    r'|\s*"(?:code|status|type|message)":',
    re.IGNORECASE,
)
_TRAILER = re.compile(
    r"\s|\W*$|[\d,]+$|.*https?://|\W*(?:tokens?|total|see|visit|please|try|retr(?:y|ying|ies)|upgrade|resets?"
    r"|your (?:\w+ )?(?:limit|work)|request.id|exit\w*|giving up|stopping|abort\w*|done(?=\W*$)"
    r"|(?:good)?bye|node\.js)\b",
    re.IGNORECASE,
)
_FAILED_TEST = re.compile(r"^\W*(?:(?:FAIL(?:ED)?|not ok|AssertionError|assert)\b|E {3})|\bFAILED$|^\s*✕|^\s*● .* › ")
# A line with one of these speaks of the code or its tests, which may well deal in limits and statuses of their own.
_OF_THE_WORK = re.compile(
    r"\b(?:tests?|expected|assert\w*|implement\w*|added|fix|handling|ambiguous|disk quota)\b|\btest_|\d (?:lines|files)"
    r"|\b(?:name|import|attribute|reference)error\b|\w\.(?:py|[jt]sx?|go|rs|rb|java|md)\b",
    re.IGNORECASE,
)


def failure_in(error: str) -> TurnFailed:
    """Classify an error message. Give it that alone, since an agent's own output may speak of any of these."""
    signs = (ending for ending, sign in _SIGNS.items() if re.search(sign, error, re.IGNORECASE))
    return TurnFailed(next(signs, "failed"), one_line(error, 500))


def notice_in(line: str) -> TurnFailed | None:
    """The failure, where the line is nothing but a provider's notice. A wrapper may exit 0 after one."""
    return _providers(line) if _NOTICE.match(line) else None


def failure_of_exit(status: int, last_lines: Sequence[str]) -> TurnFailed:
    detail = f": {last_lines[-1]}" if last_lines else ""
    # A shell reports its command's death by a signal as 128 and the signal's number.
    if status < 0 or 128 < status < 160:
        return TurnFailed("crashed", one_line(f"it was killed by signal {abs(status) % 128}{detail}", 500))
    if status in (126, 127):
        return TurnFailed("unavailable", one_line(f"its command could not be run{detail}", 500))
    failed = _providers_among(last_lines) or TurnFailed("failed", "".join(last_lines[-1:]))
    how = f"it exited with status {status}" if status else "it exited before its turn was over"
    reason = ": ".join(filter(None, [how, failed.reason]))
    return TurnFailed(failed.ending, one_line(reason, 500))


def failure_of_status(status: object, error: str) -> TurnFailed | None:
    """Classify a failure by the provider's HTTP status. None where that is unknown, or decides nothing."""
    if not isinstance(status, int):
        return None
    endings: dict[int, Ending] = {401: "unavailable", 402: "unavailable", 403: "unavailable", 429: "rate-limited"}
    ending = "outage" if status >= 500 else endings.get(status)
    return TurnFailed(ending, one_line(error, 500)) if ending else None


def _providers_among(last_lines: Sequence[str]) -> TurnFailed | None:
    """The provider's failure in an agent's last line, or in an error that only advice or a stack trace follows."""
    for distance, line in enumerate(reversed(last_lines)):
        if _FAILED_TEST.search(line):
            return None
        counts = _NOTICE.match(line) or ((not distance or _ERROR.match(line)) and not _OF_THE_WORK.search(line))
        if counts and (failed := _providers(line)):
            return failed
        if not _TRAILER.match(line):
            return None
    return None


def _providers(line: str) -> TurnFailed | None:
    failed = failure_in(line)
    return None if failed.ending == "failed" else failed
