"""A failure's fingerprint: the part of it that stays the same when it happens again. Pure rules."""

import hashlib
import re
from collections.abc import Sequence

from msgspec import Struct

_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?"
_TEMPORARY = r"(?:/private)?(?:/tmp|/var/tmp|/var/folders|/dev/shm|/run/user)"
_NOISE = [
    (re.compile(pattern), stand_in)
    for pattern, stand_in in [
        (r"\x1b\[[\d;]*m", ""),
        (rf"\b\d{{4}}[-/]\d\d[-/]\d\d(?:[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?)?", "<time>"),
        (r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:\w{3} +\d{1,2}|\d{1,2} \w{3})\b", "<time>"),
        (rf"(?<![\w:]){_CLOCK}\b", "<time>"),
        (r"\b1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b", "<time>"),
        (r"\b(?:\d+[hm] ?)*\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|seconds?|min)\b", "<time>"),
        (r"\bduration(?:_ms)?[:= ]+[\d.]+", "<time>"),
        # Which bench a gate ran on is chance. What lies within it is the project's.
        (r"""(?<![^\s"'(])/[^\n"':]*?/benches/\d+/""", ""),
        (r"\b\d{8}-\d{6}-[0-9a-f]{8}\b", "<run>"),
        (rf"""(?<![\w/.]){_TEMPORARY}/[^\s"':,)]*""", "<path>"),
        (r"\btmp[\w.]{6,}", "<path>"),
        (r"\b0x[0-9a-fA-F]{5,}\b", "<address>"),
        (r"(\blocalhost|\b\d{1,3}(?:\.\d{1,3}){3}|\[::1?\]):\d+", "<address>"),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{40,64}\b", "<id>"),
        (r"(?i)\b(pid|process|port|thread|goroutine|seed)[ =:#]+\d+", r"\1 <id>"),
        # A traceback's line numbers move with any edit above them.
        (r"(\.[A-Za-z]\w{0,4})(?::\d+){1,2}\b|(?<=, line) \d+", r"\1"),
        (r"[ \t]+", " "),
    ]
]


class Symptom(Struct, frozen=True, order=True):
    """One thing that went wrong."""

    source: str
    """A gate's name, or the kind of a finding."""
    test: str
    message: str


def steady(message: str) -> str:
    """The message without its times, addresses and temporary paths. Other numbers stay: 3 != 4 is not 2 != 4."""
    for pattern, stand_in in _NOISE:
        message = pattern.sub(stand_in, message)
    return message.strip()


def fingerprint(symptoms: Sequence[Symptom]) -> str:
    # Sorted, since tests that run side by side fail in any order.
    steadied = sorted((each.source, steady(each.test), steady(each.message)) for each in symptoms)
    return hashlib.sha256(ascii(steadied).encode()).hexdigest()[:12]
