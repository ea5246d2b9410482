"""Colouring some lines of a diff: their syntax, and the words that changed."""

import difflib
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token

from agentdesk.desk.render.lines import Line, Tone

# A longer line is data or minified, and both lexing and matching it would keep a key waiting.
MAX_CHARACTERS = 240
_LEAST_LIKENESS = 0.5
_WORDS = re.compile(r"\w+|\s+|.")
_TONES: dict[object, Tone] = {
    Token.Comment: "quiet",
    Token.Literal.String.Doc: "quiet",
    Token.Literal.String: "warning",
    Token.Literal.Number: "busy",
    Token.Keyword: "accent",
    Token.Operator.Word: "accent",
    Token.Name.Builtin: "busy",
    Token.Name.Decorator: "busy",
    Token.Name.Function: "name",
    Token.Name.Class: "name",
    Token.Name.Tag: "name",
    Token.Generic.Heading: "name",
    Token.Generic.Subheading: "name",
}


def lexer_for(path: str) -> Lexer | None:
    """The lexer for a file. It is slow the first time for each kind, so it is not for the interface thread."""
    file = PurePosixPath(path)
    return _lexer(f"file{file.suffix.lower()}" if file.suffix else file.name)


@lru_cache(maxsize=256)
def _lexer(name: str) -> Lexer | None:
    kind = find_lexer_class_for_filename(name)
    return kind(stripnl=False) if kind else None


def paint(lines: Sequence[str], lexer: Lexer | None) -> list[Line]:
    """Colour these lines of one hunk, less git's first character."""
    texts = [line[1:] for line in lines]
    tones: list[list[Tone]] = [["plain"] * len(text) for text in texts]
    # Each side is code by itself. The two interleaved are not.
    for signs in ("- ", "+ "):
        side = [at for at, line in enumerate(lines) if line[:1] in signs and len(line) <= MAX_CHARACTERS]
        if lexer and (signs == "+ " or any(lines[at][:1] == "-" for at in side)):
            for at, lexed in zip(side, _lex([texts[at] for at in side], lexer), strict=True):
                tones[at] = lexed
    for old, new in _pairs(lines):
        for was, now in _changes(texts[old], texts[new]):
            tones[old][was] = ["deleted"] * (was.stop - was.start)
            tones[new][now] = ["inserted"] * (now.stop - now.start)
    return [tuple(_spans(text, each)) for text, each in zip(texts, tones, strict=True)]


def _lex(texts: Sequence[str], lexer: Lexer) -> Iterator[list[Tone]]:
    code = "\n".join(texts) + "\n"
    tones: list[Tone] = ["plain"] * len(code)
    for start, token, text in lexer.get_tokens_unprocessed(code):
        if (tone := _tone_of(token)) and start + len(text) <= len(code):
            tones[start : start + len(text)] = [tone] * len(text)
    start = 0
    for text in texts:
        yield tones[start : start + len(text)]
        start += len(text) + 1


@lru_cache(maxsize=256)
def _tone_of(token: Any) -> Tone | None:
    return next((_TONES[kind] for kind in reversed(token.split()) if kind in _TONES), None)


def _pairs(lines: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Each removed line with the added one that took its place."""
    removed: list[int] = []
    for sign, run in groupby(range(len(lines)), key=lambda at: lines[at][:1]):
        places = list(run)
        if sign == "+":
            yield from zip(removed, places, strict=False)
        if sign != "\\":
            removed = places if sign == "-" else []


def _changes(old: str, new: str) -> Iterator[tuple[slice, slice]]:
    if max(len(old), len(new)) > MAX_CHARACTERS:
        return
    was, now = _WORDS.findall(old), _WORDS.findall(new)
    edits = difflib.SequenceMatcher(str.isspace, was, now, autojunk=False).get_opcodes()
    kept = sum(len(word.strip()) for tag, start, stop, _, _ in edits if tag == "equal" for word in was[start:stop])
    # In a line that was rewritten, marks would cover nearly everything and say nothing.
    if kept >= _LEAST_LIKENESS * min(len("".join(text.split())) for text in (old, new)):
        yield from ((_slice(was, a, b), _slice(now, c, d)) for tag, a, b, c, d in edits if tag != "equal")


def _slice(words: Sequence[str], start: int, stop: int) -> slice:
    return slice(sum(map(len, words[:start])), sum(map(len, words[:stop])))


def _spans(text: str, tones: Sequence[Tone]) -> Iterator[tuple[str, Tone]]:
    start = 0
    for tone, run in groupby(tones):
        stop = start + len(list(run))
        yield text[start:stop], tone
        start = stop
