"""A change laid out for one width. Every row is measured, but only those that are looked at are drawn."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from msgspec import Struct

from agentdesk.desk.reading.bookmarks import Spot
from agentdesk.desk.reading.files import CodeRow, ShownFile, fold
from agentdesk.desk.reading.reader import MarginNote
from agentdesk.desk.render.lines import BLANK, Line, Tone, fit, printable, toned, width_of, wrap
from agentdesk.desk.render.styles import Background
from agentdesk.desk.tabs.painter import Painter
from agentdesk.desk.tabs.patch import BACKGROUNDS, MARK_SYMBOLS, SIGN_TONES
from agentdesk.text import count

LinePart = tuple[Line, Background | None]

_LEAST_DIGITS = 3
_SIGN_CELLS = 3
_LEAST_CODE_CELLS = 8
_MOST_NOTE_LINES = 10
_NOTE_LOOKS: dict[str, tuple[str, Tone, Tone]] = {
    "draft": ("draft", "warning", "plain"),
    "unsent": ("you", "accent", "plain"),
    "sent": ("sent", "quiet", "quiet"),
}


class _Aside(Struct, frozen=True):
    """Words under a line or a heading: the person's, or the proof's."""

    spot: Spot
    lines: Sequence[Line]
    note: MarginNote | None = None


class Sheet:
    """Its items are what a cursor rests on: a file's heading, a row of code, or words under either."""

    def __init__(self, files: Sequence[ShownFile], notes: Sequence[MarginNote], width: int, is_split: bool) -> None:
        self.files, self.width, self.is_split = files, width, is_split
        self.starts: list[int] = []
        """The item that heads each file."""
        self.asides: list[int] = []
        self._digits = max([_LEAST_DIGITS, *(file.digits for file in files)])
        self._items: list[CodeRow | _Aside | None] = []
        self._aside_rows: list[list[int]] = []
        self._notes: dict[str, list[MarginNote]] = defaultdict(list)
        for note in notes:
            self._notes[note.spot.path].append(note)
        heights: list[int] = []
        for file in files:
            heights += self._add(file)
        self.tops = [0, *accumulate(heights)]

    def file_at(self, item: int) -> int:
        return bisect_right(self.starts, item) - 1

    def note_at(self, item: int) -> MarginNote | None:
        return aside.note if isinstance(aside := self._items[item], _Aside) else None

    def spot_at(self, item: int, *, on_left: bool = False) -> Spot:
        file, row = self.files[self.file_at(item)], self._items[item]
        if isinstance(row, _Aside):
            return row.spot
        return file.spot_at(_chosen(row, on_left)) if row else Spot(file.path)

    def item_of(self, spot: Spot) -> int | None:
        """The item that shows a spot, or else its file's heading."""
        for number, file in enumerate(self.files):
            if file.path == spot.path:
                if (row := file.row_of(spot, self._splits(file))) is None:
                    return self.starts[number]
                return self.starts[number] + 1 + row + bisect_right(self._aside_rows[number], row - 1)
        return None

    def marked(self) -> Iterator[int]:
        """The first item of each run of lines that the proof has marked."""
        for file in self.files:
            for line in file.marks.keys() - {line + 1 for line in file.marks}:
                if (item := self.item_of(Spot(file.path, line))) is not None:
                    yield item

    def draw(
        self, line: int, cursor: int, read: frozenset[str], painter: Painter | None = None, *, on_left: bool = False
    ) -> list[LinePart]:
        """One line of the screen, in parts that fill its width."""
        item = bisect_right(self.tops, line) - 1
        if item >= len(self._items):
            return []
        file, row, offset = self.files[self.file_at(item)], self._items[item], line - self.tops[item]
        selected: Background | None = "selected" if item == cursor else None
        if row is None:
            is_gap = line + 1 < self.tops[item + 1]
            return [] if is_gap else [(self._heading(file, file.path in read), selected)]
        if isinstance(row, _Aside):
            return [(fit(row.lines[offset], self.width), selected)]
        at = _chosen(row, on_left)
        if file.code.lines[at][0] == "@":
            return [(self._rule(file.code.lines[at]), selected)]
        if not self._splits(file):
            code, background = self._side(file, at, offset, self.width, painter, is_old=not file.code.new[at])
            return [(code, selected or background)]
        half, is_left_chosen = self._half, row[1] is None or (on_left and row[0] is not None)
        old, removed = self._side(file, row[0], offset, half, painter, is_old=True)
        new, added = self._side(file, row[1], offset, half, painter, is_old=False)
        return [
            (old, (selected if is_left_chosen else None) or removed),
            (toned("│", "faint"), None),
            (new, (None if is_left_chosen else selected) or added),
        ]

    @property
    def _half(self) -> int:
        return (self.width - 1) // 2

    def _splits(self, file: ShownFile) -> bool:
        # Beside a new or a deleted file there would be nothing.
        return self.is_split and not file.is_one_sided

    def _room(self, width: int) -> int:
        return max(width - self._digits - _SIGN_CELLS, _LEAST_CODE_CELLS)

    def _add(self, file: ShownFile) -> list[int]:
        """Add a file's items, and return their heights."""
        is_split = self._splits(file)
        rows, tall = file.rows(is_split), file.heights(is_split, self._room(self._half if is_split else self.width))
        asides = sorted(self._asides(file, is_split), key=lambda placed: placed[0])
        heights, taken = [2 if self._items else 1], 0
        self.starts.append(len(self._items))
        self._aside_rows.append([row for row, _ in asides])
        self._items.append(None)
        for row, aside in asides:
            self._items += [*rows[taken : row + 1], aside]
            heights += [*tall[taken : row + 1], len(aside.lines)]
            self.asides.append(len(self._items) - 1)
            taken = row + 1
        self._items += rows[taken:]
        return heights + tall[taken:]

    def _asides(self, file: ShownFile, is_split: bool) -> Iterator[tuple[int, _Aside]]:
        """Each with the row that it follows, or -1 for the heading."""
        indent = " " * (self._digits + 1)
        for line, mark in file.marks.items():
            if mark.kind == "survived" and (row := file.row_of(spot := Spot(file.path, line), is_split)) is not None:
                yield row, _Aside(spot, wrap(mark.text, self.width, "warning", after=toned(f"{indent}↑ ", "warning")))
        for note in self._notes.get(file.path, ()):
            row, (label, edge, tone) = file.row_of(note.spot, is_split), _NOTE_LOOKS[note.state]
            room = max(self.width - len(indent) - 2, _LEAST_CODE_CELLS)
            lines = wrap(note.text.rstrip(), room, tone, after=toned(f"{label}  ", edge))
            if (more := len(lines) - _MOST_NOTE_LINES) > 1:
                lines[_MOST_NOTE_LINES:] = [toned(f"and {more} more lines", "quiet")]
            if row is None and note.quoted is not None:
                where = f"line {note.spot.line}" if note.spot.line else "a line that is not here now"
                lines.insert(0, toned(f"on {where}: {note.quoted.strip()}", "quiet"))
            barred = [((f"{indent}┃ ", edge), *each) for each in lines]
            yield -1 if row is None else row, _Aside(note.spot, barred, note)

    def _heading(self, file: ShownFile, is_read: bool) -> Line:
        about = [span for span in file.about if span[0].strip()]
        if unrun := sum(mark.kind == "unrun" for mark in file.marks.values()):
            about.append((f"  {MARK_SYMBOLS['unrun']} {count(unrun, 'line')} never run", "warning"))
        if is_read:
            about.append(("  ✓ read", "good"))
        path = end_of(file.path, max(self.width - width_of(tuple(about)) - 1, self.width // 2))
        return fit((("▍", "key"), (path, "strong"), *about), self.width)

    def _rule(self, head: str) -> Line:
        """A rule for the lines left out above a hunk, with what git takes to be its function."""
        within = head.split("@@", 2)[-1].rstrip()
        rule: Line = (("─" * (self._digits + 2), "faint"), (within and f"{within} ", "quiet"))
        return fit((*rule, ("─" * (self.width - width_of(rule)), "faint")), self.width)

    def _side(
        self, file: ShownFile, at: int | None, offset: int, width: int, painter: Painter | None, *, is_old: bool
    ) -> LinePart:
        if at is None:
            return fit(BLANK, width), None
        sign, number = file.code.lines[at][0], (file.code.old if is_old else file.code.new)[at]
        mark = None if is_old else file.marks.get(number)
        gutter: Line = (
            (f"{number if number and not offset else '':>{self._digits}}", "warning" if mark else "quiet"),
            (MARK_SYMBOLS[mark.kind] if mark and not offset else " ", "warning"),
            ("↪ ", "quiet") if offset else (f"{sign} ", SIGN_TONES.get(sign, "quiet")),
        )
        parts = fold(file.code.painted(at, painter), self._room(width))
        return fit((*gutter, *parts[offset]) if offset < len(parts) else BLANK, width), BACKGROUNDS.get(sign)


def end_of(path: str, width: int) -> str:
    """A path cut to a width from its beginning, since its end says the most."""
    kept = path = printable(path)
    while kept and width_of(toned(kept)) + (kept != path) > width:
        kept = kept[1:]
    return kept if kept == path else f"…{kept}"


def _chosen(row: CodeRow, on_left: bool) -> int:
    return next(at for at in (row if on_left else row[::-1]) if at is not None)
