"""A changed file, as rows of code: one line to a row, or the old and the new side by side."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import groupby, pairwise, zip_longest
from pathlib import Path

from rich.cells import chop_cells

from agentdesk.cards.change import ChangeSpan
from agentdesk.desk.reading.bookmarks import Spot
from agentdesk.desk.render.lines import BLANK, Line, printable, toned
from agentdesk.desk.tabs.code import Code
from agentdesk.desk.tabs.patch import name_of
from agentdesk.git.changes import ChangedFile, changed_files
from agentdesk.git.diff import FileDiff, read_diff_between
from agentdesk.git.run import try_git
from agentdesk.proof.marks import LineMark

_BREAK_AFTER = "([{,./=_"
# Git labels the sides of a conflict with their hashes.
_MARKER = re.compile(r"^(-<{7}|->{7}) [0-9a-f]{40,}")
_SIDES = {"<": "this card", ">": "what it took in"}

CodeRow = tuple[int | None, int | None]
"""The indexes in a diff's lines of what is on the left and on the right. Unless side by side, they are the same."""


class ShownFile:
    def __init__(self, root: Path, diff: FileDiff, change: ChangedFile | None = None) -> None:
        """With no `change`, the file is shown only for its comments."""
        self.path, self.change = diff.path, change
        self.code = Code(diff, partial(_read_blob, root, change))
        self.about: Line = name_of(diff)[1:]
        self.marks: Mapping[int, LineMark] = {}
        self.is_one_sided = not (any(self.code.old) and any(self.code.new))
        self.digits = len(str(max([0, *self.code.old, *self.code.new])))
        self._texts = [printable(line[1:]) for line in diff.lines]
        self._heights: dict[bool, tuple[int, list[int]]] = {}

    def rows(self, is_split: bool) -> Sequence[CodeRow]:
        return self._side_by_side if is_split else self._one_to_a_row

    def heights(self, is_split: bool, room: int) -> list[int]:
        """How many lines of the screen each row takes, where its code has this many cells."""
        if is_split not in self._heights or self._heights[is_split][0] != room:
            each = [
                1 if (len(text) <= room and text.isascii()) or line[0] == "@" else len(breaks(text, room)) - 1
                for line, text in zip(self.code.lines, self._texts, strict=True)
            ]
            tall = [
                max(1 if left is None else each[left], 1 if right is None else each[right])
                for left, right in self.rows(is_split)
            ]
            self._heights[is_split] = room, tall
        return self._heights[is_split][1]

    def spot_at(self, at: int) -> Spot:
        """The spot of the line at this index. Git's own lines stand for the line of code next to them."""
        at += {"@": 1, "\\": -1}.get(self.code.lines[at][0], 0)
        if at >= len(self.code.lines):
            return Spot(self.path)
        return Spot(self.path, self.code.new[at] or self.code.old[at] or None, not self.code.new[at])

    def row_of(self, spot: Spot, is_split: bool) -> int | None:
        """The row that shows a spot, if any does."""
        numbers = self.code.old if spot.on_removed else self.code.new
        if not spot.line or spot.line not in numbers:
            return None
        return (self._split_rows if is_split else self._single_rows)[numbers.index(spot.line)]

    @cached_property
    def _one_to_a_row(self) -> list[CodeRow]:
        # A hunk's head stands for the lines that are left out, and above the first line there are none.
        is_at_top = len(self.code.lines) > 1 and 1 in (self.code.old[1], self.code.new[1])
        return [(at, at) for at in range(is_at_top, len(self.code.lines))]

    @cached_property
    def _side_by_side(self) -> list[CodeRow]:
        rows: list[CodeRow] = []
        sides: dict[str, list[int]] = {"-": [], "+": []}
        sign = " "
        for at in range(len(self.code.lines) - len(self._one_to_a_row), len(self.code.lines)):
            # "No newline at end of file" goes with the line before it.
            sign = sign if self.code.lines[at][0] == "\\" else self.code.lines[at][0]
            if sign in sides:
                sides[sign].append(at)
            else:
                rows += [*zip_longest(sides["-"], sides["+"]), (at, at)]
                sides = {"-": [], "+": []}
        return [*rows, *zip_longest(sides["-"], sides["+"])]

    @cached_property
    def _single_rows(self) -> dict[int | None, int]:
        return {at: row for row, (at, _) in enumerate(self._one_to_a_row)}

    @cached_property
    def _split_rows(self) -> dict[int | None, int]:
        return {at: row for row, pair in enumerate(self._side_by_side) for at in pair}


def files_of(root: Path, span: ChangeSpan, *, is_resolution: bool = False) -> Iterator[ShownFile]:
    """Every file that differs. Those past the limit of a diff are named, with none of their lines."""
    diff = read_diff_between(root, span.before, span.after)
    # A patch quotes odd names, and has two parts for a file that changed its type. Its order is the listing's.
    parts = [list(same) for _, same in groupby(diff.files, lambda file: file.path)]
    for number, change in enumerate(changed_files(root, span.before, span.after)):
        own = parts[number] if number < len(parts) else []
        remarks = [remark for part in own for remark in part.remarks]
        if diff.is_cut_short and number >= len(parts) - 1:
            remarks.append("cut short: the diff is too long" if own else "not shown: the diff is too long")
        lines = [line for part in own for line in part.lines]
        if is_resolution:
            lines = [_MARKER.sub(lambda marker: f"{marker[1]} {_SIDES[marker[1][1]]}", line) for line in lines]
        yield ShownFile(root, FileDiff(change.path, remarks, lines), change)


def breaks(text: str, room: int) -> list[int]:
    """Where each part of a wrapped line begins, and then its end. It breaks between words, if it can."""
    found, later_room = [0], room - _indent(text, room)
    while True:
        start = found[-1]
        part = text[start : start + room]
        if not part.isascii():
            part = chop_cells(part, room)[0] or part[0]
        if start + len(part) >= len(text):
            return [*found, len(text)]
        least = len(part) // 2
        end = part.rfind(" ", least) + 1 or max(part.rfind(sign, least) for sign in _BREAK_AFTER) + 1
        found.append(start + (end or len(part)))
        room = later_room


def fold(line: Line, room: int) -> list[Line]:
    """Wrap a line of code, with its tones. Its later parts are indented as its first is."""
    spans, start = [], 0
    for text, tone in line:
        spans.append((start, shown := printable(text), tone))
        start += len(shown)
    whole = "".join(text for _, text, _ in spans)
    indent = toned(" " * _indent(whole, room))
    return [
        (indent if first else BLANK)
        + tuple(
            (text[max(first - at, 0) : last - at], tone) for at, text, tone in spans if first - len(text) < at < last
        )
        for first, last in pairwise(breaks(whole, room))
    ]


def _indent(text: str, room: int) -> int:
    return min(len(text) - len(text.lstrip(" ")), room // 3)


def _read_blob(root: Path, change: ChangedFile | None) -> str:
    return (try_git(root, "cat-file", "blob", change.new_blob) if change else None) or ""
