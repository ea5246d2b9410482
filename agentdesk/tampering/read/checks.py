"""The assertions in a piece of test code, and what each compares."""

import re
from collections.abc import Iterator

from msgspec import Struct

from agentdesk.syntax.expressions import (
    CALLS,
    COMPARISONS,
    CONDITIONALS,
    MEMBERS,
    THROWS,
    Tokens,
    arguments,
    called,
    dotted,
    operator,
    tokens,
    unwrapped,
)
from agentdesk.syntax.outline import FUNCTIONS
from agentdesk.syntax.tree import Node

_ASSERTS = re.compile(
    r"_?(?:debug_|prop_)?(?:[aA]ssert|XCTAssert|refute|expect(?!ed|ation)|EXPECT_|ASSERT_)\w*"
    r"|should|should[A-Z]\w+|verify|raises|warns|deprecated_call|fail|panic|strictEqual|deepStrictEqual|deepEqual"
)
# The methods of the object that tape, tap, AVA and Go hand to a test.
_OF_THE_CONTEXT = re.compile(
    r"ok|notOk|true|false|truthy|falsy|is|not|isNot|pass|like|error|ifErr(?:or)?|type|has\w*|rejects|resolves\w*"
    r"|\w*(?:[eE]quals?|[sS]ame|[tT]hrows?|[mM]atch|[rR]egex|[sS]napshot)\w*|Errorf?|Fatalf?|Fail(?:Now)?"
)
_CONTEXTS = re.compile(r"[a-z]?t{1,2}\d?|tb|b|test|sub\w*|require")
_FAILS = {"fail", "panic", "Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow", "expect_fail"}
_TRUTH = {"assert", "ok", "true", "truthy", "assertTrue", "assert_", "True", "isTrue", "isOk", "toBeTruthy"}
_EXACT = re.compile(
    r"^(?:===?|is|eql?|be)$|[eE]qual|_eq$|[sS]ame|^toBe$|^assertIs$|[sS]napshot|[rR]aises|[tT]hrow|rejects"
)
_INEXACT = re.compile(r"(?:^|[a-z_ ])(?:not|Not)|Almost|OrEqual|(?:Greater|Less)Equal")
_APPROXIMATE = {"approx", "ANY", "anything", "objectContaining", "arrayContaining", "Exception", "BaseException"}
# These read a check's tokens: its relation, then each operand and a comma.
_ONLY_THERE = re.compile(
    r"(?:is not|!==?|not\w*|assertIsNot|assertNotEqual) .* , (?:None|null|undefined) ,"
    r"|(?:assertIsNotNone|assertNotNull|NotNil|toBeDefined|not toBeNull|not toBeUndefined) .*|true \w+ ,"
    r"|true (?:isinstance|callable|hasattr|Array \. isArray) \(.*|(?:assertIsInstance|toBeInstanceOf|toBeTypeOf) .*"
    r"|\S+ .* , (?:(?:mock \. )?ANY|expect \. any(?:thing)? \(.*\)) ,"
    r"|(?:raises|assertRaises) (?:Base)?Exception ,|(?:doesNotThrow|not toThrow) .*"
    r"|(?:==|is) type \(.*\) , (?:str|int|float|bool|list|dict|tuple|set) ,|(?:instanceof) .*"
    r"|true (?:len \(.*\)|.* \. length) ,|true all \( isinstance \([^()]*\) for .*"
    r"|(?:>=|toBeGreaterThanOrEqual) .* , 0 ,"
    r"|\S+ typeof .*|(?:>|toBeGreaterThan|assertGreater) (?:len \(.*|.* \. length) , 0 ,"
)


class Assertion(Struct, frozen=True):
    node: Node
    relation: str
    """The operator or the matcher's name. It is "true" where one value must be true, and "fail" for a plain failure."""
    operands: list[Node]

    @property
    def tokens(self) -> Tokens:
        """What it checks, without its message."""
        return (self.relation, *(token for operand in self.operands for token in (*tokens(operand), ",")))

    @property
    def is_slight(self) -> bool:
        """Whether it asks only that there is a value, or one of some type."""
        return bool(_ONLY_THERE.fullmatch(" ".join(self.tokens)))

    @property
    def is_exact(self) -> bool:
        is_exact = _EXACT.search(self.relation) and not _INEXACT.search(self.relation)
        return bool(is_exact) and not _APPROXIMATE.intersection(self.tokens)


def checks_in(node: Node) -> Iterator[Assertion]:
    if check := _check(node):
        yield check
        # A callback may hold more.
        for inner in node.walk(skipping=FUNCTIONS):
            if inner.kind in FUNCTIONS:
                yield from checks_in(inner)
    else:
        for part in node.parts:
            yield from checks_in(part)


def is_check(node: Node) -> bool:
    return _check(node) is not None


def _check(node: Node) -> Assertion | None:
    if node.kind == "assert_statement":
        return _of_truth(node, unwrapped(node.parts[0]))
    if node.kind in THROWS:
        is_failure = "AssertionError" in node.text or _condition_of(node)
        return _failure(node) if is_failure else None
    is_statement = node.parent and node.parent.kind == "expression_statement"
    if node.kind not in CALLS and not (node.kind in MEMBERS and is_statement):
        return None
    names = dotted(node)
    is_contexts = len(names) == 2 and _CONTEXTS.fullmatch(names[0])
    if not any(map(_ASSERTS.fullmatch, names)) and not (is_contexts and _is_asked_of_context(names)):
        return None
    if names[-1] in _FAILS and len(names) <= 2:
        return _failure(node)
    given = [each for each in (arguments(node) if node.kind in CALLS else []) if each.text != "t"]
    subjects = [each for call in _calls_along(node) if _ASSERTS.fullmatch(called(call)) for each in arguments(call)[:1]]
    relation = f"not {names[-1]}" if "not" in names[:-1] else names[-1]
    if "should" in names:
        subjects.append(node.parts[0])
    operands = [*subjects, *given]
    if relation in _TRUTH and node.kind in CALLS and operands and operands[0].kind != "token_tree":
        return _of_truth(node, operands[0])
    return Assertion(node, relation, operands[:2] if _EXACT.search(relation) else operands)


def _is_asked_of_context(names: list[str]) -> bool:
    return (names[0] == "require" and names[1][:1].isupper()) or bool(_OF_THE_CONTEXT.fullmatch(names[1]))


def _calls_along(node: Node) -> Iterator[Node]:
    """The calls before the last in a chain."""
    while node.parts and (node.kind in CALLS or node.kind in MEMBERS):
        if (node := unwrapped(node.parts[0])).kind in CALLS:
            yield node


def _of_truth(node: Node, value: Node) -> Assertion:
    if value.kind in COMPARISONS and len(value.parts) == 2 and operator(value) not in ("||", "&&"):
        return Assertion(node, operator(value), [unwrapped(part) for part in value.parts])
    return Assertion(node, "fail", []) if value.text in ("False", "false", "0") else Assertion(node, "true", [value])


def _failure(node: Node) -> Assertion:
    condition = _condition_of(node)
    return Assertion(node, "fail", [condition] if condition else [])


def _condition_of(node: Node) -> Node | None:
    for outer in node.ancestors():
        if outer.kind in FUNCTIONS:
            break
        if outer.kind in CONDITIONALS:
            return outer.field("condition")
    return None
