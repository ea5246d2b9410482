"""Changing a JSON text in place, so that its comments, its layout and its line ends stay."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

# Strings are matched too, and kept, since a // inside one begins no comment.
_COMMENT = re.compile(r'("(?:\\.|[^"\\])*+")|//[^\r\n]*|/\*.*?\*/|\A\ufeff', re.DOTALL)
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | None
    """None in a list."""
    value: Any
    start: int
    value_start: int
    end: int


def without_comments(text: str) -> str:
    """The text with spaces for its comments and its byte order mark, so that every place in it stays where it is."""
    return _COMMENT.sub(lambda found: found[1] or re.sub(r"\S", " ", found[0]), text)


def rewritten(text: str, document: Any) -> str:
    """The text, changed as little as it takes to hold the document. What is new goes last in its object or list."""
    if not without_comments(text).strip():
        text += "{}\n" if not text or text.endswith("\n") else "\n{}\n"
    return _Text(text).holding(document)


class _Text:
    def __init__(self, text: str) -> None:
        self._text, self._bare = text, without_comments(text)
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
        self._indent = indented[0] if indented else "  "

    def holding(self, document: Any) -> str:
        start, end = self._next(0), len(self._bare.rstrip())
        return self._text[:start] + self._value(start, document, 0) + self._text[end:]

    def _value(self, start: int, new: Any, depth: int) -> str:
        old, end = _DECODER.raw_decode(self._bare, start)
        if old == new:
            return self._text[start:end]
        if type(old) is not type(new) or not isinstance(new, dict | list):
            return self._dumped(new, depth)
        return self._text[start] + self._inside(start, end - 1, new, depth + 1) + self._text[end - 1]

    def _inside(self, opening: int, closing: int, new: dict[str, Any] | list[Any], depth: int) -> str:
        waiting: list[tuple[str | None, Any]] = [*new.items()] if isinstance(new, dict) else [(None, it) for it in new]
        members, gap, at = [], "", opening + 1
        for member in self._members(at, closing):
            gap, at = gap + self._without_comma(at, member.start), member.end
            if isinstance(new, dict) and member.key in new:
                waiting = [pair for pair in waiting if pair[0] != member.key]
                value = self._value(member.value_start, new[member.key], depth)
            elif waiting and waiting[0] == (None, member.value):
                del waiting[0]
                value = self._text[member.value_start : member.end]
            else:
                # The line end before it goes too, unless a comment would then take in what follows.
                is_needed = "//" in gap and self._text[at:].lstrip(", \t")[0] not in "\r\n"
                gap = gap if is_needed else gap.rstrip()
                continue
            members.append(gap + self._text[member.start : member.value_start] + value)
            gap = ""
        tail = gap + self._text[at:closing]
        if not waiting:
            return ",".join(members) + (tail if members or tail.strip() else "")
        comments = tail.rstrip()
        before_closing = tail.removeprefix(comments) or ("" if members else self._new_line(depth - 1))
        added = [
            self._new_line(depth) + ("" if key is None else f"{self._dumped(key, 0)}: ") + self._dumped(value, depth)
            for key, value in waiting
        ]
        return ",".join([*members, comments + ",".join(added)]) + before_closing

    def _members(self, at: int, closing: int) -> Iterator[_Member]:
        while (start := self._next(at)) < closing:
            key, at = _DECODER.raw_decode(self._bare, start) if self._bare[closing] == "}" else (None, start)
            value, end = _DECODER.raw_decode(self._bare, value_start := self._next(at))
            yield _Member(key, value, start, value_start, at := end)

    def _next(self, at: int) -> int:
        found = _BETWEEN.match(self._bare, at)
        return found.end() if found else at

    def _without_comma(self, start: int, end: int) -> str:
        comma = self._bare.find(",", start, end)
        return self._text[start:end] if comma < 0 else self._text[start:comma] + self._text[comma + 1 : end]

    def _new_line(self, depth: int) -> str:
        return self._line_end + self._indent * depth

    def _dumped(self, value: Any, depth: int) -> str:
        return json.dumps(value, indent=self._indent, ensure_ascii=False).replace("\n", self._new_line(depth))
