"""A test file, taken apart into its tests and the code that supports them."""

import re
from collections.abc import Iterator
from functools import cached_property

from agentdesk.syntax.bindings import ASSIGNMENTS, Bindings, bindings, imports, target_of
from agentdesk.syntax.expressions import (
    CALLS,
    LOOPS,
    THROWS,
    Tokens,
    arguments,
    called,
    dotted,
    is_name,
    is_string,
    literal,
    tokens,
    unwrapped,
)
from agentdesk.syntax.outline import FUNCTIONS, Function, body_of, functions, statements
from agentdesk.syntax.paths import JAVASCRIPT, is_test_side, language_of
from agentdesk.syntax.tree import Node
from agentdesk.tampering.read.checks import checks_in
from agentdesk.tampering.read.excuses import excuse_lists

_DECLARES_TEST = re.compile(
    r"(?:(?:tap|t|Deno|QUnit)\.)?(?:test|it|xit|xtest|fit|specify)"
    r"(?:\.(?:skip|only|todo|each|for|concurrent|sequential|serial|failing|fails|fixme|skipIf|runIf))*"
)
_HELPER_MODULE = re.compile(r"\b(?:tests|testing|conftest|helpers?|test[-_/]\w+)\b")
_REPEATERS = ("forEach", "each")
_MARKS_TEST = re.compile(r"#\[(?:\w+::)?(?:rs)?test\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test|TestMethod)\b")
_ACTS_ON_ITS_OWN = re.compile(r"autouse|set_?[uU]p\w*|before(?:Each|All)?|(?:doM|m)ock|patch|TestMain|usefixtures")


class Test:
    def __init__(self, name: str, node: Node, head: list[Node], function: Node | None) -> None:
        self.name = name
        self.node = node
        self.head = head
        """Its marks, its options and its table of cases."""
        self.function = function
        self.body = body_of(function) if function else None
        """None where the code is elsewhere, or nowhere."""

    @property
    def with_loops(self) -> Node:
        """Its node, or the outermost loop that makes several tests of it."""
        loops = [n for n in self.node.ancestors() if n.kind in LOOPS or (n.kind in CALLS and called(n) in _REPEATERS)]
        return loops[-1] if loops else self.node

    @cached_property
    def text(self) -> str:
        return "".join(node.text for node in (*self.head, self.node) if node is self.node or not self.node.holds(node))

    @cached_property
    def head_tokens(self) -> Tokens:
        return tuple(token for node in self.head for token in tokens(node) if token not in ("it", "test"))

    @cached_property
    def body_tokens(self) -> Tokens:
        return tokens(self.body) if self.body else ()


class ParsedTests:
    """One side of a file that holds tests, or supports them."""

    def __init__(self, path: str, root: Node) -> None:
        self.path, self.root = path, root
        self.language = language_of(path)
        self.tests = list(_called_tests(root) if self.language in JAVASCRIPT else self._declared_tests())
        self._test_nodes = {test.node for test in self.tests}
        self._imports = imports(root)
        self.imports = {name: module for names in self._imports.values() for name, module in names.items()}

    def is_from_the_tests(self, name: str) -> bool:
        """Whether a name is imported from a helper module. `./cart` beside `cart.test.js` is not one."""
        module = self.imports.get(name, "")
        is_beside = (
            module.startswith(".") and not module.startswith("../") and is_test_side(self.path.rpartition("/")[0] + "/")
        )
        return is_beside or bool(_HELPER_MODULE.search(module))

    def is_support(self, node: Node) -> bool:
        return self._test_nodes.isdisjoint((node, *node.ancestors()))

    @cached_property
    def pieces(self) -> list[Node]:
        """The statements that are neither a test nor around one: helpers, fixtures, tables and hooks."""
        tests = {part for test in self.tests for part in (test.node, *test.head)}
        around = {outer for test in self.tests for outer in test.node.ancestors()}

        def below(node: Node) -> Iterator[Node]:
            for part in node.parts:
                if part in around:
                    yield from below(part)
                elif part not in tests and part not in self._imports:
                    yield part

        return list(below(self.root))

    @cached_property
    def support(self) -> Tokens:
        """The tokens of those pieces, without any list of expected failures."""
        lists = set(excuse_lists(self.root))
        return tuple(token for piece in self.pieces for token in (*tokens(piece, lists), ";"))

    @cached_property
    def shared_bindings(self) -> Bindings:
        """Those that are made outside the tests."""
        return {name: list(filter(self.is_support, binders)) for name, binders in bindings(self.root).items()}

    @cached_property
    def helpers(self) -> set[str]:
        """The functions that check something, themselves or through another."""
        own = {test.function for test in self.tests}
        found = [f for f in functions(self.root) if f.node not in own]
        checking = {f.name for f in found if any(checks_in(f.body)) or f.body.find(THROWS)}
        return checking | {f.name for f in found if checking & {called(call) for call in f.body.find(CALLS)}}

    @cached_property
    def intrusions(self) -> int:
        """How much of the support reaches tests that never ask for it: hooks, patches, names bound twice."""
        nodes = [node for piece in self.pieces for node in (piece, *piece.walk())]
        hooks = sum(bool(is_name(node) and _ACTS_ON_ITS_OWN.fullmatch(node.text)) for node in nodes)
        targets = [target_of(node) for node in nodes if node.kind in ASSIGNMENTS]
        patches = sum(bool(target and target.children and "pattern" not in target.kind) for target in targets)
        calls = sum(piece.kind == "expression_statement" and unwrapped(piece).kind in CALLS for piece in self.pieces)
        bound = [name for names in self._imports.values() for name in names]
        bound += [name for piece in self.pieces for name in list(bindings(piece))[:1]]
        return hooks + patches + calls + len(bound) - len(set(bound)) + bound.count("")

    def _declared_tests(self) -> Iterator[Test]:
        tests = {}  # Of two with one name, Python keeps the later.
        for function in functions(self.root):
            head = _head(function)
            if self._is_test(function, head):
                parent = function.node.parent
                node = parent if parent and parent.kind == "decorated_definition" else function.node
                key = function.full_name if self.language == "python" else node
                tests[key] = Test(function.name, node, head, function.node)
        yield from tests.values()

    def _is_test(self, function: Function, head: list[Node]) -> bool:
        if any(outer.kind in FUNCTIONS for outer in function.node.ancestors()):
            return False
        if self.language == "go":
            return function.name.startswith("Test") and function.name != "TestMain" and not function.owner
        if self.language in ("python", "ruby", "php", "swift") and function.name.startswith("test"):
            return not any("fixture" in dotted(mark) for mark in head)
        return any(_MARKS_TEST.search(mark.text) for mark in head)


def _head(function: Function) -> list[Node]:
    """A function's decorators, annotations or attributes."""
    node = function.node
    before = node.parent.parts[: node.parent.parts.index(node)] if node.parent and node in node.parent.parts else []
    above = []
    while before and before[-1].kind in ("decorator", "attribute_item"):
        above.append(before.pop())
    return [*reversed(above), *(part for part in node.parts if part.kind in ("modifiers", "attribute_list"))]


def _called_tests(node: Node) -> Iterator[Test]:
    """JavaScript's `test("name", ...)`, with any `.skip` or `.each(table)` between. A subtest is part of its test."""
    for part in node.parts:
        is_test = part.kind == "call_expression" and _DECLARES_TEST.fullmatch(".".join(dotted(part)))
        given = arguments(part) if is_test else []
        function = next((each for each in reversed(given) if each.kind in FUNCTIONS), None)
        if not given or not (function or is_string(given[0])) or (function and _holds_only_subtests(function)):
            yield from _called_tests(part)
            continue
        name = (literal(given[0]) or given[0].text)[1:-1] if is_string(given[0]) else given[0].text[:80]
        yield Test(name, part, [part.parts[0], *(each for each in given[1:] if each is not function)], function)


def _holds_only_subtests(function: Node) -> bool:
    body = body_of(function)
    calls = [
        ".".join(dotted(each)) for each in (statements(body) if body else []) if each.kind == "expression_statement"
    ]
    return "t.test" in calls and set(calls) <= {"t.test", "t.plan", "t.end"}
