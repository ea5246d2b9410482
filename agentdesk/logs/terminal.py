"""One line of output as a terminal would leave it: overdrawn in place, and with no control left in it."""

import re
from collections.abc import Callable
from typing import TypeVar

Pen = TypeVar("Pen")

TAB_COLUMNS = 8

# A sequence that is never finished ends with its line, so it cannot swallow the rest of the log.
_CONTROL = re.compile(
    r"""(
      (?:\x1b\[|\x9b) [0-?]* [ -/]* [@-~]?                                       # CSI
    | (?:\x1b[]PX^_]|[\x90\x98\x9d-\x9f]) [^\x07\x1b\x9c\n]* [\x07\x9c]?          # OSC, DCS and their kin
    | \x1b [ -/]* [0-~]?                                                         # any other escape
    | [\x00-\x09\x0b-\x1f\x7f-\x9f]                                              # C0 and C1
    | [\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]                       # direction marks, BOM
    )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[@-~]|][^\x07\x1b\n]*\x07?|\(B|\\)")
COLOUR = re.compile(r"\x1b\[[0-9;]{0,64}m")
# Node's progress bars go back with "cursor to the first column".
RETURNS = ("\r", "\x1b[G", "\x1b[0G", "\x1b[1G")


def draw(line: str, pen: Pen, recolour: Callable[[Pen, str], Pen]) -> tuple[str, list[Pen], Pen]:
    """Draw a line. Returns the visible text, the pen of each of its characters, and the pen in hand at the end."""
    blank = pen
    characters: list[str] = []
    pens: list[Pen] = []
    cursor = 0
    for index, part in enumerate(_CONTROL.split(line)):
        if index % 2 == 0:
            characters[cursor : cursor + len(part)] = part
            pens[cursor : cursor + len(part)] = [pen] * len(part)
            cursor += len(part)
        elif part in RETURNS:
            cursor = 0
        elif part == "\b":
            cursor = max(cursor - 1, 0)
        elif part == "\t":
            cursor += TAB_COLUMNS - cursor % TAB_COLUMNS
            pens += [pen] * (cursor - len(pens))
            characters += " " * (cursor - len(characters))
        elif part in ("\x1b[K", "\x1b[0K"):
            del characters[cursor:], pens[cursor:]
        elif part == "\x1b[1K":
            erased = min(cursor + 1, len(characters))
            characters[:erased], pens[:erased] = " " * erased, [blank] * erased
        elif part == "\x1b[2K":
            characters, pens = [" "] * cursor, [blank] * cursor
        elif COLOUR.fullmatch(part):
            pen = recolour(pen, part)
    return "".join(characters), pens, pen


def plain(line: str) -> str:
    """Return a line's visible text, without its styles."""
    return line if line.isprintable() else draw(line, None, lambda _pen, _sequence: None)[0]


def without_escapes(text: str) -> str:
    """Strip escape sequences from many lines at once, quickly. Nothing is overdrawn."""
    return _ESCAPE.sub("", text) if "\x1b" in text else text
