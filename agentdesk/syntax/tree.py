"""A file's syntax tree. The kinds of its nodes are those of the language's tree-sitter grammar."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from agentdesk.syntax.paths import language_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_CHARACTERS = 1_000_000
MAX_LINES = 20_000
MAX_DEPTH = 200


class NotRead(Exception):
    """A file has no tree. The message says why, in words that follow its path."""


class Node:
    """One node. Unlike the parser's own, it can be a key, and be told from another by `is`."""

    __slots__ = ("_raw", "children", "column", "end", "is_named", "kind", "last_line", "line", "parent", "start")

    def __init__(self, raw: "SgNode", parent: "Node | None") -> None:
        span = raw.range()
        start, end = span.start, span.end
        self._raw = raw
        self.parent = parent
        self.kind = raw.kind()
        self.is_named = raw.is_named()
        """False for keywords and punctuation, whose kind is their text."""
        self.start, self.end = start.index, end.index
        """Offsets in the text, in characters."""
        self.line, self.column = start.line + 1, start.column
        self.last_line = max(self.line, end.line + bool(end.column))
        self.children: list[Node] = []

    @property
    def text(self) -> str:
        return self._raw.text()

    @property
    def lines(self) -> range:
        return range(self.line, self.last_line + 1)

    @property
    def is_comment(self) -> bool:
        return self.kind.endswith("comment")

    @property
    def parts(self) -> list["Node"]:
        """The children, without keywords, punctuation and comments."""
        return [child for child in self.children if child.is_named and not child.is_comment]

    def field(self, *names: str) -> "Node | None":
        """The child that the grammar knows by the first of these names."""
        for name in names:
            if raw := self._raw.field(name):
                start, kind = raw.range().start.index, raw.kind()
                return next((node for node in self.walk() if node.start == start and node.kind == kind), None)
        return None

    def walk(self, *, skipping: Collection[str] = ()) -> Iterator["Node"]:
        """Every node below this one, in the order of the text. Nodes of the `skipping` kinds are not entered."""
        waiting = self.children[::-1]
        while waiting:
            node = waiting.pop()
            yield node
            if node.children and node.kind not in skipping:
                waiting += node.children[::-1]

    def find(self, kinds: Collection[str]) -> list["Node"]:
        return [node for node in self.walk() if node.kind in kinds and node.is_named]

    def ancestors(self) -> Iterator["Node"]:
        """The nodes around this one, nearest first."""
        node = self
        while node.parent:
            yield (node := node.parent)


def parse(path: str, text: str) -> Node:
    """The root of a file's tree. Raises `NotRead` for an unknown language, a syntax error or a file past a limit."""
    from ast_grep_py import SgRoot  # 45 MB of grammars, which only a landing needs.

    if not (language := language_of(path)):
        raise NotRead("is in a language that is not read")
    if len(text) > MAX_CHARACTERS or text.count("\n") > MAX_LINES:
        raise NotRead(f"has more than {MAX_LINES:,} lines or {MAX_CHARACTERS:,} characters")
    root = Node(SgRoot(text, language).root(), None)
    waiting = [(root, 0)]
    while waiting:
        node, depth = waiting.pop()
        # The parser mends an error by making up the token that is missing, which then has no text.
        if node.kind == "ERROR" or (node.start == node.end and node.parent and _is_token(node)):
            raise NotRead(f"does not parse, at line {node.line}")
        if depth > MAX_DEPTH:
            raise NotRead(f"nests more than {MAX_DEPTH} deep")
        node.children = [Node(child, node) for child in node._raw.children()]
        waiting += [(child, depth + 1) for child in reversed(node.children)]
    return root


def _is_token(node: Node) -> bool:
    return not node.is_named or node.kind.endswith("identifier")
