"""Wording that the command line and the desk share."""

import sys
from collections.abc import Sequence

# C0 and C1 controls, bidirectional overrides, and the surrogates that stand for undecodable bytes.
_UNSAFE = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_VISIBLE = dict.fromkeys([*_UNSAFE, *range(0xDC80, 0xDD00)], "\ufffd") | {9: "    ", 10: "\n"}


def inert(text: str) -> str:
    """Make outside text unable to control a terminal. What was there stays visible as a mark."""
    return text.replace("\r\n", "\n").translate(_VISIBLE)


def one_line(text: str, width: int = 200) -> str:
    line = inert(" ".join(text.split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], limit: int = 5) -> str:
    shown = ", ".join(one_line(name, 120) for name in names[:limit])
    return f"{shown} and {len(names) - limit} more" if len(names) > limit else shown


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def say(*lines: str) -> None:
    """Print diagnostics or progress on standard error, which leaves standard output to results."""
    try:
        for line in lines:
            print(inert(line), file=sys.stderr, flush=True)
    except OSError:
        pass  # Nobody is reading, which is no reason to lose the result.
