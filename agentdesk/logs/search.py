"""Finding text or a failure in a log, a little at a time, so that a search can be watched and dropped."""

import re
from collections.abc import Iterator

import msgspec

from agentdesk.logs.file import LogFile, Piece
from agentdesk.logs.rows import Place, shown
from agentdesk.logs.terminal import plain, without_escapes

MAX_QUERY_CHARACTERS = 200
_STEP_BYTES = 256 * 1024
_OVERLAP_BYTES = 2048


class Query(msgspec.Struct, frozen=True):
    pattern: re.Pattern[str]
    # Text with none of these in it, case folded, has no match. That is far quicker to learn.
    clues: tuple[str, ...]
    nothing_found: str


FAILURE = Query(
    re.compile(
        r"""^(?:
          (?:\[gw\d+\]\ (?:\[\ *\d+%\]\ )?)? (?:FAILED|ERROR)\ \S+(?:::|\.py\b)   # pytest: summary, xdist
        | [^\s:]+::[^\n]{1,500}?\ (?:FAILED|ERROR) (?=\ *(?:\[|$))                 # pytest -v
        | (?:\S+\.py\ )? [.sxX]*[FE][.sxXFE]* (?=\ +\[\ *\d+%\])                  # pytest's dots
        | =+\ (?:FAILURES|ERRORS)\ =+
        | \ *(?:Exception\ Group\ )?Traceback\ \(most\ recent\ call\ last\)
        | (?:FAIL|ERROR):\ \w+\ \(                                                # unittest
        | \ *(?:---\ )?FAIL\b(?!:?\ +0\b)                                         # jest, vitest, go, nextest
        | \ *(?:[✕×✗✖]\ |●\ (?!Console))                                          # jest, vitest, node
        | (?:test\ [^\n]{1,500}?|\w+\ \([\w.]+\))\ \.\.\.\ (?:FAILED|FAIL|ERROR)\b  # cargo, unittest -v
        | thread\ '[^'\n]*'\ (?:\(\d+\)\ )?panicked | panic:\                     # Rust, Go
        | error(?:\[E\d+\])?:\ | \S+:\d+:\ (?:fatal\ )?error:\                    # compilers
        | \ *not\ ok\b(?![^\n]*\#\ *(?i:todo|skip)) | Bail\ out!                  # TAP
        | g?make(?:\[\d+\])?:\ \*\*\*
        )""",
        re.VERBOSE | re.MULTILINE,
    ),
    clues=("fail", "error", "%]", "traceback", "panic", "not ok", "bail out", "***", *"✕×✗✖●"),
    nothing_found="no failure found",
)


def containing(text: str) -> Query:
    return Query(re.compile(re.escape(text), re.IGNORECASE), (text.casefold(),), "no match")


def matches_in(log: LogFile, piece: Piece, query: Query) -> list[range]:
    """The columns of each match that starts in this piece, even if it ends in the next."""
    text = shown(log, piece)
    rest = log.text(piece.end, piece.end + _OVERLAP_BYTES).partition("\n")[0] if piece.unfinished else ""
    found = query.pattern.finditer(text + plain(rest))
    return [range(*match.span()) for match in found if match.start() < len(text)]


def search(log: LogFile, query: Query, origin: Place, *, backwards: bool = False) -> Iterator[Place | int]:
    """Go once round the log from just beyond `origin`, yielding the percentage done, and last the match."""
    size = log.size
    if not size:
        return
    home = log.piece_at(min(origin.offset, size - 1))
    above, below = (0, home.end), (home.start, size)
    done = 0
    for wrapped, (start, end) in enumerate((above, below) if backwards else (below, above)):
        for low, high in _steps(log, start, end, backwards):
            places = list(_places(log, query, low, high))
            for place in reversed(places) if backwards else places:
                if wrapped or (place < origin if backwards else place > origin):
                    yield place
                    return
            done += high - low
            yield min(100 * done // size, 99)


def _steps(log: LogFile, start: int, end: int, backwards: bool) -> Iterator[tuple[int, int]]:
    """Cut a stretch of the log into runs of whole pieces to search.

    They start short, because the next match is often near.
    """
    length = _STEP_BYTES // 64
    while start < end:
        if backwards:
            middle = log.piece_at(max(end - length, start)).start
            yield middle, end
            end = middle
        else:
            middle = log.piece_at(min(start + length, end - 1)).end
            yield start, middle
            start = middle
        length = min(2 * length, _STEP_BYTES)


def _places(log: LogFile, query: Query, start: int, end: int) -> Iterator[Place]:
    text = without_escapes(log.text(start, end + _OVERLAP_BYTES))
    folded = text.casefold()
    if not any(clue in folded for clue in query.clues) or not query.pattern.search(text.replace("\r", "\n")):
        return
    while start < end:
        piece = log.piece_at(start)
        yield from (Place(piece.start, match.start) for match in matches_in(log, piece, query))
        start = piece.end
