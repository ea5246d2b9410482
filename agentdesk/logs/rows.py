"""A log as rows of a screen. A line is one row, unless it is too long to scroll along: then it is folded."""

from collections.abc import Iterator
from functools import lru_cache, reduce
from itertools import accumulate, pairwise

import msgspec
from rich.ansi import AnsiDecoder
from rich.cells import chop_cells
from rich.style import Style

from agentdesk.logs.file import PIECE_BYTES, LogFile, Piece
from agentdesk.logs.terminal import COLOUR, draw, plain


class Place(msgspec.Struct, frozen=True, order=True):
    """A character of the log: the offset of its piece, and its index in that piece as drawn."""

    offset: int
    column: int = 0


class LogRow(msgspec.Struct, frozen=True):
    place: Place
    text: str
    pens: list[Style]
    matches: tuple[range, ...] = ()

    def holds(self, place: Place) -> bool:
        return place.offset == self.place.offset and 0 <= place.column - self.place.column < len(self.text)


def rows_from(log: LogFile, top: Place, width: int) -> Iterator[LogRow]:
    """The row that holds this place, and those below it."""
    if top.offset >= log.size:
        return
    offset = log.piece_at(top.offset).start
    # A colour may have been chosen some lines above.
    pen = reduce(_recolour, COLOUR.findall(log.text(offset - PIECE_BYTES, offset)), Style.null())
    while offset < log.size:
        piece = log.piece_at(offset)
        if not piece.overdrawn:
            text, pens, pen = draw(_source(log, piece), pen, _recolour)
            for start, end in pairwise([*_folds(piece, text, width), len(text)]):
                if Place(piece.start, end) > top or end == len(text):
                    yield LogRow(Place(piece.start, start), text[start:end], pens[start:end])
        offset = piece.end


def places_above(log: LogFile, place: Place, width: int, floor: int = 0) -> Iterator[Place]:
    """Yield the start of each row above this place, nearest first, back to the offset `floor`."""
    offset = min(place.offset, log.size - 1)
    while offset >= max(floor, 0):
        piece = log.piece_at(offset)
        if not piece.overdrawn:
            folds = _folds(piece, shown(log, piece), width) if _is_folded(piece) else [0]
            starts = (Place(piece.start, column) for column in reversed(folds))
            yield from (start for start in starts if start < place)
        offset = piece.start - 1


def shown(log: LogFile, piece: Piece) -> str:
    return "" if piece.overdrawn else plain(_source(log, piece))


def _source(log: LogFile, piece: Piece) -> str:
    return log.text(piece.start, piece.end).removesuffix("\n")


def _is_folded(piece: Piece) -> bool:
    return piece.continues or piece.unfinished or piece.end - piece.start > PIECE_BYTES


def _folds(piece: Piece, text: str, width: int) -> list[int]:
    """The column at which each row of a piece starts."""
    rows = chop_cells(text, max(width, 2)) if _is_folded(piece) else []
    return [0, *accumulate(len(row) for row in rows[:-1])]


@lru_cache(maxsize=1024)
def _recolour(pen: Style, sequence: str) -> Style:
    decoder = AnsiDecoder()
    decoder.style = pen
    decoder.decode_line(sequence)
    # "Default colour" must mean the pane's colour, not that of the terminal behind it.
    colours = (decoder.style.color, decoder.style.bgcolor)
    chosen = (None if colour and colour.is_default else colour for colour in colours)
    return decoder.style.without_color + Style.from_color(*chosen)
