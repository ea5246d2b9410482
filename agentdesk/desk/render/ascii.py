"""The desk for a terminal that has only ASCII. Each cell stays one cell, so nothing shifts."""

import locale
import os
import sys
import unicodedata
from functools import lru_cache

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

_STAND_INS = {
    "+": "✓╭╮╰╯┏┓┗┛",
    "x": "✗×",
    "*": "●◆•▪",
    "o": "○",
    "^": "↑",
    "v": "↓",
    "<": "←‹",
    ">": "▸›→⇒↪",
    "-": "−–—─·",
    "=": "━╸",
    "|": "│┃▍",
    "~": "…⋯",
    '"': "“”",
    "'": "‘’",
    "#": "▁▂▃▄▅▆▇█",
}
_SIGNS = {sign: stand_in for stand_in, signs in _STAND_INS.items() for sign in signs}


def is_ascii_terminal() -> bool:
    # Python answers LANG=C by turning UTF-8 on for itself, which tells nothing of the terminal.
    is_coerced = os.environ.get("LANG") in ("C", "POSIX") and bool(sys.flags.utf8_mode)
    return is_coerced or locale.getencoding().upper() not in ("UTF-8", "UTF8")


def to_ascii(text: str) -> str:
    return text if text.isascii() else "".join(map(_stand_in, text))


@lru_cache(maxsize=1024)
def _stand_in(character: str) -> str:
    bare = _SIGNS.get(character) or unicodedata.normalize("NFKD", character)[0]
    # Not "?", which on the desk is a verdict.
    return (bare if bare.isascii() else "_") * cell_len(character)


class AsciiOnly(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(to_ascii(text), style, control) for text, style, control in segments]
