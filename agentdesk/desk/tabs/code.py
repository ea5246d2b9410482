"""One file's diff, with the numbers and the colours of its lines."""

from collections.abc import Callable
from itertools import islice

from agentdesk.desk.render.lines import BLANK, Line
from agentdesk.desk.render.syntax import lexer_for, paint
from agentdesk.desk.tabs.painter import Painter
from agentdesk.git.diff import FileDiff, hunk_start

_STRETCH_LINES = 50
_STRETCHES_KEPT = 16
_MOST_LINES_IN_CONTEXT = 5000
# A lexer may know a comment only by its end.
_LINES_AFTER = 200


class Code:
    """A line is first coloured with its neighbours alone, which is quick.

    That is wrong where they begin inside a string or a comment, so it is done again from the top of the file.
    """

    def __init__(self, file: FileDiff, read_text: Callable[[], str]) -> None:
        """`read_text` gives the file as it is after the change. Neither is for the interface thread."""
        self.lines, self._read_text = file.lines, read_text
        self.old, self.new = file.numbers()
        self._lexer = lexer_for(file.path) if file.lines else None
        self._stretches: dict[int, list[Line]] = {}
        self._in_context: dict[int, Line] = {}
        self._is_final = not self._lexer or max(len(self.lines), *self.new) > _MOST_LINES_IN_CONTEXT

    def painted(self, at: int, painter: Painter | None = None) -> Line:
        """The line at this index, less git's first character."""
        if self._in_context:
            return self._in_context.get(at, BLANK)
        if painter and not self._is_final:
            painter.ask(self.paint_in_context)
        start = at - at % _STRETCH_LINES
        if not (stretch := self._stretches.get(start)):
            if len(self._stretches) >= _STRETCHES_KEPT:
                self._stretches.clear()
            stretch = self._stretches[start] = paint(self.lines[start : start + _STRETCH_LINES], self._lexer)
        return stretch[at - start]

    def paint_in_context(self) -> None:
        """Colour the hunks with the unchanged lines put back around them. It is slow."""
        if self._is_final:
            return
        self._is_final = True
        unchanged = [f" {line}".removesuffix("\r") for line in self._read_text().split("\n")]
        whole: list[str] = []
        places, taken = {}, 0
        for at, line in enumerate(self.lines):
            if (start := hunk_start(line)) is not None:
                whole += unchanged[taken : max(start - 1, 0)]
            else:
                places[at], taken = len(whole), self.new[at] or taken
                whole.append(line)
        painted = paint([*whole, *unchanged[taken : taken + _LINES_AFTER]], self._lexer)
        self._in_context = {at: painted[place] for at, place in places.items()}

    def number_near(self, at: int) -> int:
        """The number after the change of the line at this index, or else of the nearest that is still there."""
        return next(filter(None, islice(self.new, at, None)), None) or max([1, *self.new])
