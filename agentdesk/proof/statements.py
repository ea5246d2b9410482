"""A source file's statements that can run, and its functions, in the terms that line coverage needs."""

from msgspec import Struct

from agentdesk.gates.collect.tracing import WatchedPoint
from agentdesk.syntax.outline import BLOCKS, CLASSES, FUNCTIONS, can_run, functions
from agentdesk.syntax.tree import Node

_ENDS_OWNERSHIP = FUNCTIONS | CLASSES | BLOCKS | {"decorated_definition"}


class Statement(Struct, frozen=True):
    line: int
    column: int
    own_lines: frozenset[int]
    """Those with its own words on them, rather than brackets, comments or the statements inside it."""
    parent: int | None
    """The place in the file's list of the statement that holds it, within one function."""
    is_in_function: bool

    @property
    def point(self) -> WatchedPoint:
        return self.line, self.column, max(self.own_lines)


class Definition(Struct, frozen=True):
    """A named function with something in it to run."""

    name: str
    full_name: str
    line: int
    last_line: int
    entry: int
    """The place of its first statement, which runs whenever it is called."""
    is_plain: bool
    """It is defined whenever its file is loaded: neither inside a function, nor on a condition."""
    is_abstract: bool
    """It is a method that only raises an error."""


def read_statements(root: Node) -> tuple[list[Statement], list[Definition]]:
    places: dict[Node, int] = {}
    found: list[tuple[Node, set[int], int | None, bool]] = []
    waiting: list[tuple[Node, int | None, int | None, bool]] = [(root, None, None, False)]
    while waiting:
        node, owner, parent, is_in_function = waiting.pop()
        if node.is_comment:
            continue
        if can_run(node):
            found.append((node, {node.line}, parent, is_in_function))
            owner = parent = places[node] = len(found) - 1
        if node.kind in _ENDS_OWNERSHIP and node.is_named:
            owner = None
        if node.kind in FUNCTIONS and node.is_named:
            parent, is_in_function = None, True
        if owner is not None and node.is_named and not node.parts:
            found[owner][1].update(node.lines)
        waiting += [(child, owner, parent, is_in_function) for child in reversed(node.children)]
    statements = [Statement(node.line, node.column, frozenset(own), *rest) for node, own, *rest in found]  # type: ignore[arg-type]
    return statements, _definitions(root, places)


def _definitions(root: Node, places: dict[Node, int]) -> list[Definition]:
    definitions = []
    for function in functions(root):
        if not (body := [node for node in function.node.walk(skipping=FUNCTIONS) if node in places]):
            continue
        around = list(function.node.ancestors())
        is_plain = not any(node.kind in FUNCTIONS or _is_conditional(node) for node in around)
        only_raises = body[-1].kind in ("raise_statement", "throw_statement") and len(body) <= 2
        is_abstract = only_raises and any(node.kind in CLASSES for node in around)
        name, node = function.name, function.node
        definitions.append(
            Definition(name, function.full_name, node.line, node.last_line, places[body[0]], is_plain, is_abstract)
        )
    return definitions


def _is_conditional(node: Node) -> bool:
    return node.kind in ("if_statement", "try_statement", "ternary_expression", "arguments")
