"""A diff as a document. Only the stretch that is looked at is ever coloured, so its length costs next to nothing."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from agentdesk.desk.external import Location
from agentdesk.desk.keys import key_for
from agentdesk.desk.render.lines import BLANK, Lazy, Line, Tone, toned
from agentdesk.desk.render.styles import Background
from agentdesk.desk.tabs.code import Code
from agentdesk.desk.tabs.painter import Painter
from agentdesk.desk.widgets.document_view import Document
from agentdesk.errors import Refused
from agentdesk.git.diff import FileDiff
from agentdesk.proof.marks import LineMark

_FILES_LISTED = 12
_FIRST_PAGE_LINES = 70
SIGN_TONES: dict[str, Tone] = {"+": "good", "-": "bad"}
MARK_SYMBOLS = {"unrun": "○", "survived": "!"}
BACKGROUNDS: dict[str, Background] = {"+": "added", "-": "removed"}


class _Stretch(Struct, frozen=True):
    """The lines of one file's diff; or one line that is ready to show."""

    path: str | None
    code: Code | None = None
    ready: Line = BLANK


class Patch:
    def __init__(
        self,
        worktree: Path,
        files: Sequence[FileDiff],
        last_words: Line = BLANK,
        marks: Mapping[str, Mapping[int, LineMark]] | None = None,
        painter: Painter | None = None,
    ) -> None:
        self._worktree, self._marks, self._painter = worktree, marks or {}, painter
        self._stretches: list[_Stretch] = []
        self._starts = [0]
        self._stops: dict[int, Line] = {}
        names = [name_of(file) for file in files]
        if len(files) > 1:
            self._add(
                *(_Stretch(file.path, ready=name) for file, name in zip(files, names[:_FILES_LISTED], strict=False))
            )
        if (more := len(files) - _FILES_LISTED) > 0:
            self._add(_Stretch(None, ready=toned(f"and {more} more: press {key_for('browse')} for all", "quiet")))
        for file, name in zip(files, names, strict=True):
            self._add(*[_Stretch(None)] * bool(self._stretches))
            self._stops[self._starts[-1]] = name
            self._add(_Stretch(file.path, ready=(("▍", "key"), (file.path, "strong"), *name[1:])))
            if file.lines:
                self._add(_Stretch(file.path, Code(file, partial(_text_of, worktree / file.path))))
        if last_words:
            self._add(_Stretch(None), _Stretch(None, ready=last_words))

    def document(self) -> Document:
        # Not kept, since a line's colours change once its whole file has been read.
        lines = Lazy(self._starts[-1], self._line, kept=0)
        # Coloured here, off the interface thread.
        for number in range(min(len(lines), _FIRST_PAGE_LINES)):
            self._line(number)
        return Document(lines, self._stops, self._find, self._background)

    def _add(self, *stretches: _Stretch) -> None:
        for stretch in stretches:
            self._stretches.append(stretch)
            self._starts.append(self._starts[-1] + (len(stretch.code.lines) if stretch.code else 1))

    def _place(self, line: int) -> tuple[_Stretch, int]:
        index = bisect_right(self._starts, line) - 1
        return self._stretches[index], line - self._starts[index]

    def _line(self, line: int) -> Line:
        stretch, at = self._place(line)
        if not (code := stretch.code):
            return stretch.ready
        if (sign := code.lines[at][:1]) == "@":
            return (("    ⋯ ", "faint"), (code.lines[at], "quiet"))
        number, painted = code.new[at], code.painted(at, self._painter)
        margin: Line = ((f"{number or '':5} ", "quiet"),)
        if mark := self._marks.get(stretch.path or "", {}).get(number):
            margin = ((f"{number:5}{MARK_SYMBOLS[mark.kind]}", "warning"),)
            painted = (*painted, (f"  ← {mark.text}", "warning"))
        return (*margin, (sign, SIGN_TONES.get(sign, "quiet")), *painted)

    def _background(self, line: int) -> Background | None:
        stretch, at = self._place(line)
        return BACKGROUNDS.get(stretch.code.lines[at][:1]) if stretch.code else None

    def _find(self, line: int) -> Location:
        stretch, at = self._place(line)
        if not stretch.path or not (path := self._worktree / stretch.path).is_file():
            raise Refused("this line is in no file that the worktree has", "Go to a line of a changed file.")
        return Location(path, stretch.code.number_near(at) if stretch.code else 1)


def name_of(file: FileDiff) -> Line:
    figures: Line = ((f"  +{file.count('+')}", "good"), (f" −{file.count('-')}", "bad")) if file.lines else BLANK
    return ((file.path, "plain"), *figures, (f"  {', '.join(file.remarks)}", "quiet"))


def _text_of(file: Path) -> str:
    return file.read_bytes().decode(errors="replace") if file.is_file() and not file.is_symlink() else ""
