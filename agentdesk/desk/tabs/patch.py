"""A diff as a document. Only the stretch that is looked at is ever coloured, so its length costs next to nothing."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from pygments.lexer import Lexer

from agentdesk.desk.external import Location
from agentdesk.desk.keys import key_for
from agentdesk.desk.render.lines import BLANK, Lazy, Line, Tone, toned
from agentdesk.desk.render.styles import Background
from agentdesk.desk.render.syntax import lexer_for, paint
from agentdesk.desk.widgets.document_view import Document
from agentdesk.errors import Refused
from agentdesk.git.diff import FileDiff, hunk_start
from agentdesk.proof.marks import LineMark

_STRETCH_LINES = 100
_STRETCHES_KEPT = 32
_FILES_LISTED = 12
_FIRST_PAGE_LINES = 70
_SIGN_TONES: dict[str, Tone] = {"+": "good", "-": "bad"}
_MARK_SYMBOLS = {"unrun": "○", "survived": "!"}
_BACKGROUNDS: dict[str, Background] = {"+": "added", "-": "removed"}


class _Stretch(Struct, frozen=True):
    """Lines of one hunk; or one line that is ready to show."""

    path: str | None
    number: int = 1
    """Of its first line, in the file as it is now."""
    code: Sequence[str] = ()
    lexer: Lexer | None = None
    ready: Line = BLANK


class Patch:
    def __init__(
        self,
        worktree: Path,
        files: Sequence[FileDiff],
        last_words: Line = BLANK,
        marks: Mapping[str, Mapping[int, LineMark]] | None = None,
    ) -> None:
        self._worktree, self._marks = worktree, marks or {}
        self._stretches: list[_Stretch] = []
        self._starts = [0]
        self._stops: dict[int, Line] = {}
        self._painted = lru_cache(_STRETCHES_KEPT)(self._paint)
        names = [_name(file) for file in files]
        if len(files) > 1:
            self._add(
                *(_Stretch(file.path, ready=name) for file, name in zip(files, names[:_FILES_LISTED], strict=False))
            )
        if (more := len(files) - _FILES_LISTED) > 0:
            self._add(_Stretch(None, ready=toned(f"and {more} more: press {key_for('browse')} for all", "quiet")))
        for file, name in zip(files, names, strict=True):
            self._add(*[_Stretch(None)] * bool(self._stretches))
            self._stops[self._starts[-1]] = name
            self._add(_Stretch(file.path, ready=(("▍", "key"), (file.path, "strong"), *name[1:])), *_hunks(file))
        if last_words:
            self._add(_Stretch(None), _Stretch(None, ready=last_words))

    def document(self) -> Document:
        lines = Lazy(self._starts[-1], self._line)
        # Coloured here, off the interface thread.
        for number in range(min(len(lines), _FIRST_PAGE_LINES)):
            self._line(number)
        return Document(lines, self._stops, self._find, self._background)

    def _add(self, *stretches: _Stretch) -> None:
        for stretch in stretches:
            self._stretches.append(stretch)
            self._starts.append(self._starts[-1] + (len(stretch.code) or 1))

    def _place(self, line: int) -> tuple[int, int]:
        index = bisect_right(self._starts, line) - 1
        return index, line - self._starts[index]

    def _line(self, line: int) -> Line:
        index, offset = self._place(line)
        return self._painted(index)[offset] if self._stretches[index].code else self._stretches[index].ready

    def _background(self, line: int) -> Background | None:
        index, offset = self._place(line)
        code = self._stretches[index].code
        return _BACKGROUNDS.get(code[offset][:1]) if code else None

    def _find(self, line: int) -> Location:
        index, offset = self._place(line)
        stretch = self._stretches[index]
        if not stretch.path or not (path := self._worktree / stretch.path).is_file():
            raise Refused("this line is in no file that the worktree has", "Go to a line of a changed file.")
        return Location(path, max(stretch.number + _still_there(stretch.code[:offset]), 1))

    def _paint(self, index: int) -> list[Line]:
        stretch = self._stretches[index]
        lines, number, marks = [], stretch.number, self._marks.get(stretch.path or "", {})
        for code, painted in zip(stretch.code, paint(stretch.code, stretch.lexer), strict=True):
            is_there = _still_there([code])
            margin: Line = ((f"{number if is_there else '':5} ", "quiet"),)
            if is_there and (mark := marks.get(number)):
                margin = ((f"{number:5}{_MARK_SYMBOLS[mark.kind]}", "warning"),)
                painted = (*painted, (f"  ← {mark.text}", "warning"))
            lines.append((*margin, (code[:1], _SIGN_TONES.get(code[:1], "quiet")), *painted))
            number += is_there
        return lines


def _name(file: FileDiff) -> Line:
    figures: Line = ((f"  +{file.count('+')}", "good"), (f" −{file.count('-')}", "bad")) if file.lines else BLANK
    return ((file.path, "plain"), *figures, (f"  {', '.join(file.remarks)}", "quiet"))


def _hunks(file: FileDiff) -> Iterator[_Stretch]:
    heads = [at for at, line in enumerate(file.lines) if line.startswith("@@")]
    lexer = lexer_for(file.path) if heads else None
    for head, end in zip(heads, [*heads[1:], len(file.lines)], strict=False):
        number = hunk_start(file.lines[head]) or 0
        yield _Stretch(file.path, number, ready=(("    ⋯ ", "faint"), (file.lines[head], "quiet")))
        for start in range(head + 1, end, _STRETCH_LINES):
            code = file.lines[start : min(start + _STRETCH_LINES, end)]
            yield _Stretch(file.path, number, code, lexer)
            number += _still_there(code)


def _still_there(code: Sequence[str]) -> int:
    return sum(line[:1] in "+ " for line in code)
