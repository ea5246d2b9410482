"""A file's syntax tree. The kinds of its nodes are those of the language's tree-sitter grammar."""

import importlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeVar, cast

from agentdesk.syntax.paths import language_of

if TYPE_CHECKING:
    import tree_sitter

MAX_CHARACTERS = 1_000_000
MAX_LINES = 20_000
MAX_DEPTH = 200

# A grammar is `language()` of the package `tree_sitter_LANGUAGE`, but for these.
_GRAMMARS = {
    "csharp": ("c_sharp", "language"),
    "php": ("php", "language_php_only"),
    "tsx": ("typescript", "language_tsx"),
    "typescript": ("typescript", "language_typescript"),
}

T = TypeVar("T")


class NotRead(Exception):
    """A file has no tree. The message says why, in words that follow its path."""


class _File:
    """What the nodes of one tree share. The nodes below any one are a slice of `nodes`, which makes searches quick."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.data = text.encode(errors="replace")
        self.offsets = list(accumulate((byte & 0xC0 != 0x80 for byte in self.data), initial=0))
        """For each offset in bytes, which is what the parser gives, the offset in characters."""
        self.nodes: list[Node] = []
        self.places: defaultdict[str, list[int]] = defaultdict(list)
        """Where in `nodes` the named ones of each kind are."""
        self.results: dict[tuple[Node, str], Any] = {}


class Node:
    """One node. Unlike the parser's own, it can be a key, and be told from another by `is`."""

    __slots__ = (
        *("_file", "_first", "_past", "_raw"),
        *(
            "children",
            "column",
            "end",
            "is_comment",
            "is_named",
            "kind",
            "last_line",
            "line",
            "parent",
            "parts",
            "start",
        ),
    )

    def __init__(self, raw: "tree_sitter.Node", parent: "Node | None", file: _File, depth: int) -> None:
        (row, column), (last_row, last_column) = raw.start_point, raw.end_point
        self._raw, self._file = raw, file
        self.parent = parent
        self.kind = raw.type
        self.is_named = raw.is_named
        """False for keywords and punctuation, whose kind is their text."""
        self.is_comment = self.kind.endswith("comment")
        self.start, self.end = file.offsets[raw.start_byte], file.offsets[raw.end_byte]
        """Offsets in the text, in characters."""
        self.line, self.column = row + 1, self.start - file.offsets[raw.start_byte - column]
        self.last_line = max(self.line, last_row + bool(last_column))
        # The parser mends an error by making up the token that is missing, which then has no text.
        is_made_up = self.start == self.end and parent and (not self.is_named or self.kind.endswith("identifier"))
        if self.kind == "ERROR" or is_made_up:
            raise NotRead(f"does not parse, at line {self.line}")
        if depth > MAX_DEPTH:
            raise NotRead(f"nests more than {MAX_DEPTH} deep")
        if self.is_named:
            file.places[self.kind].append(len(file.nodes))
        file.nodes.append(self)
        self._first = len(file.nodes)
        self.children: list[Node] = [Node(child, self, file, depth + 1) for child in raw.children]
        self.parts: list[Node] = [child for child in self.children if child.is_named and not child.is_comment]
        """The children, without keywords, punctuation and comments."""
        self._past = len(file.nodes)

    @property
    def text(self) -> str:
        return self._file.text[self.start : self.end]

    @property
    def root(self) -> "Node":
        return self._file.nodes[0]

    @property
    def lines(self) -> range:
        return range(self.line, self.last_line + 1)

    def once(self, name: str, work: Callable[[], T]) -> T:
        """The result of some work on this node, kept for as long as its tree is."""
        if (self, name) not in self._file.results:
            self._file.results[self, name] = work()
        return cast(T, self._file.results[self, name])

    def holds(self, other: "Node") -> bool:
        """Whether a node is this one, or is below it."""
        return self._file is other._file and self._first <= other._first <= self._past

    def field(self, *names: str) -> "Node | None":
        """The child that the grammar knows by the first of these names."""
        for name in names:
            if raw := self._raw.child_by_field_name(name):
                start, kind = self._file.offsets[raw.start_byte], raw.type
                inside = (each for child in self.children if child.end >= start for each in (child, *child.children))
                return next((node for node in inside if node.start == start and node.kind == kind), None)
        return None

    def walk(self, *, skipping: Collection[str] = ()) -> list["Node"]:
        """Every node below this one, in the order of the text. Nodes of the `skipping` kinds are not entered."""
        nodes = self._file.nodes
        if not skipping:
            return nodes[self._first : self._past]
        found, place = [], self._first
        while place < self._past:
            found.append(node := nodes[place])
            place = node._past if node.kind in skipping else place + 1
        return found

    def find(self, kinds: Collection[str]) -> list["Node"]:
        """The named nodes of these kinds below this one, in the order of the text."""
        found = []
        for places in filter(None, map(self._file.places.get, kinds)):
            found += places[bisect_left(places, self._first) : bisect_left(places, self._past)]
        return [self._file.nodes[place] for place in sorted(found)]

    def ancestors(self) -> Iterator["Node"]:
        """The nodes around this one, nearest first."""
        node = self
        while node.parent:
            yield (node := node.parent)


def parse(path: str, text: str) -> Node:
    """The root of a file's tree. Raises `NotRead` for an unknown language, a syntax error or a file past a limit."""
    from tree_sitter import Language, Parser  # Only a landing needs it.

    if not (language := language_of(path)):
        raise NotRead("is in a language that is not read")
    if len(text) > MAX_CHARACTERS or text.count("\n") > MAX_LINES:
        raise NotRead(f"has more than {MAX_LINES:,} lines or {MAX_CHARACTERS:,} characters")
    text += "" if text.endswith("\n") else "\n"  # Without it, the last statement in Go has no end.
    package, function = _GRAMMARS.get(language, (language, "language"))
    grammar = Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())
    file = _File(text)
    # The parser takes a NUL for the end of the file, though a string may hold one.
    return Node(Parser(grammar).parse(file.data.replace(b"\0", b" ")).root_node, None, file, 0)
