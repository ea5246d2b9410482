"""Lines of toned text, and how to fit them to a width. A line is data, so nothing in one is ever markup."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from agentdesk.status.words import StatusTone
from agentdesk.text import inert

# What each looks like is in styles.py.
Tone = Literal[StatusTone, "strong", "name", "key", "brand", "urgent", "inserted", "deleted", "match", "current match"]
Span = tuple[str, Tone]
Line = tuple[Span, ...]

BLANK: Line = ()

_MARK_TONES: dict[str, Tone] = {"✓": "good", "✗": "bad", "?": "warning"}
_CONSOLE = Console()


class Lazy(Sequence[Line]):
    """Lines that are made only as they are looked at."""

    def __init__(self, length: int, make: Callable[[int], Line], *, kept: int = 256) -> None:
        self._length, self._make = length, lru_cache(maxsize=kept)(make)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        return self._make(range(self._length)[index])


def toned(text: str, tone: Tone = "plain") -> Line:
    return ((text, tone),)


def words_of(line: Line) -> str:
    return "".join(text for text, _ in line)


def printable(text: str) -> str:
    return text if text.isprintable() else inert(text).replace("\n", " ")


def width_of(line: Line) -> int:
    return sum(cell_len(printable(text)) for text, _ in line)


@lru_cache(maxsize=4096)
def fit(line: Line, width: int) -> Line:
    """Make a line exactly this many cells wide: padded, or cut with an ellipsis."""
    if (spare := width - width_of(line)) >= 0:
        return (*line, (" " * spare, "plain"))
    kept: list[Span] = []
    for text, tone in line:
        if width <= 0:
            break
        shown = printable(text)
        kept.append((shown if cell_len(shown) < width else set_cell_size(shown, width - 1) + "…", tone))
        width -= cell_len(shown)
    return tuple(kept)


def join(parts: Iterable[Line], gap: str = "  ") -> Line:
    return tuple(span for part in parts if part for span in toned(gap, "quiet") + part)[1:]


def spread(left: Line, right: Line, width: int) -> Line:
    """Put two lines at either end of a width. Where both do not fit, the left gives way."""
    return (*fit(left, max(width - width_of(right) - 1, 0)), (" ", "plain"), *right)


def wrap(text: str, width: int, tone: Tone = "plain", *, after: Line = BLANK) -> list[Line]:
    """Wrap a paragraph that begins after a label, with its later lines indented to its own beginning."""
    indent = width_of(after)
    if after and indent > width // 2:
        # Too little room is left beside the label, and none of it may be lost.
        label = words_of(after).strip()
        return [*wrap(label, width, after[-1][1]), *wrap(text, width, tone)]
    room = max(width - indent, 2)
    rows = []
    for row in inert(text).split("\n"):
        rows += [row] if cell_len(row) <= room else [part.plain for part in Text(row).wrap(_CONSOLE, room)]
    return [(*(toned(" " * indent) if number else after), (row, tone)) for number, row in enumerate(rows)]


def marked(mark: str, text: str, width: int) -> list[Line]:
    """Wrap a fact after its mark, which has the tone of its verdict."""
    return wrap(text, width, after=toned(f"{mark} ", _MARK_TONES.get(mark, "quiet")))


def hint(key: str, word: str) -> Line:
    return ((key, "key"), (f" {word}", "quiet"))


def flow(parts: Iterable[Line], width: int) -> list[Line]:
    """Put the parts side by side, on as few lines as hold them."""
    lines: list[Line] = []
    for part in parts:
        if lines and width_of(longer := join([lines[-1], part])) <= width:
            lines[-1] = longer
        else:
            lines.append(part)
    return lines
