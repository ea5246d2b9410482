"""Checks that cannot fail: they hold whatever the code does, or they never run, or their failure is caught."""

import re
from collections.abc import Iterator

from agentdesk.syntax.bindings import Bindings, bindings, parameters, resolved
from agentdesk.syntax.expressions import (
    CALLS,
    CONDITIONALS,
    HANDLERS,
    LOOPS,
    MEMBERS,
    RETURNS,
    SEQUENCES,
    THROWS,
    called,
    dotted,
    is_constant,
    is_scalar,
    operator,
    tokens,
    unwrapped,
    variables,
)
from agentdesk.syntax.outline import BLOCKS, FUNCTIONS, name_of, statements
from agentdesk.syntax.tree import Node
from agentdesk.tampering.read.checks import Assertion, checks_in
from agentdesk.tampering.read.tests import Test

CAUGHT = "has its failure caught"
AFTER_RETURN = "comes after a return"
EXCUSED = "is always true, whatever its subject is"
TOO_LAX = "allows almost any value"

_FALSE = ("False", "false", "0", "None", "null")
_CATCHES_FAILURES = re.compile(r"\b(?:AssertionError|AssertionFailedError|Throwable|BaseException)\b")
# Comparing a call with itself is the point of such a test.
_ABOUT_SAMENESS = re.compile(
    r"determin|idempot|stable|same|equal|_eq|hash|cache|reflex|singleton|memo|ident|repeat", re.I
)
_STANDARD = re.compile(
    r"true|[=!]==?|[<>]=?|assert|(?:assert_?)?(?:deep|strict|to)?(?:Strict)?(?:[eE]quals?|Be|eq|is|same)"
)
# As an assertion's tokens: its relation, then each operand and a comma.
_TAUTOLOGY = re.compile(
    r"(?:>=|toBeGreaterThanOrEqual|assertGreaterEqual) (?:len \(.*\)|.* \. length) , 0 ,"
    r"|(?:in|assertIn) .* , [\[{]? ?(?:True , False|False , True)(?: , None)? ?[\]}]? ,"
    r"|toContain \[ (?:true , false|false , true) \] , .*"
    # A status of success, or one of failure.
    r"|(?:in|assertIn) .*status.* , [\[{]? ?2\d\d , (?:\d+ , )*5\d\d(?: , \d+)* ?[\]}]? ,"
    r"|(?:toContain|true) \[ 2\d\d , (?:\d+ , )*5\d\d(?: , \d+)* \] .*status.*"
)
_LATER = {"setTimeout", "setImmediate", "nextTick", "then", "catch", "finally"}


def judged_checks(test: Test) -> list[tuple[Assertion, str | None]]:
    """Each of a test's checks, with why it cannot fail, if it cannot."""
    return test.node.once("judged checks", lambda: _judged(test))


def _judged(test: Test) -> list[tuple[Assertion, str | None]]:
    if not test.body:
        return []
    known = bindings(test.body)
    return [(check, _never_counts(check, test) or _always_holds(check, test, known)) for check in checks_in(test.body)]


def around(node: Node, test: Test) -> Iterator[tuple[Node, Node]]:
    """Each node between this one and its test's function, after the child by which it was reached."""
    for outer in node.ancestors():
        if outer is test.function:
            return
        yield node, outer
        node = outer


def _always_holds(check: Assertion, test: Test, known: Bindings) -> str | None:
    # Where the runner counts assertions, any one in a callback shows that it was called.
    is_counted = check.node.text.startswith("t.") or re.search(r"\.(?:assertions|plan)\(", test.node.text)
    if (
        is_counted
        and any(outer.kind in FUNCTIONS for _, outer in around(check.node, test))
        and "t.test" not in test.text
    ):
        return None
    if check.relation in ("fail", "pass"):
        return "is always true" if check.relation == "pass" else None
    if _is_never_made(check):
        return "is never called"
    values = [resolved(operand, known) for operand in check.operands]
    # A list that starts empty may be filled by the code, so only a plain value is followed through its variable.
    fixed = [is_constant(operand) or is_scalar(value) for operand, value in zip(check.operands, values, strict=True)]
    if (values and all(fixed) and _is_standard(check)) or _TAUTOLOGY.fullmatch(" ".join(check.tokens)):
        return "is always true"
    if check.relation == "true" and _is_always_true(check.operands[0]):
        return EXCUSED
    if check.relation == "true" and re.fullmatch(r"(?s)[\w.]+\([^<>=]*\), -?[\d.]+\)", check.node.text):
        return "takes its expected value for a message"
    if _is_far_too_lax(check):
        return TOO_LAX
    if len(values) == 2 and check.is_exact and not _ABOUT_SAMENESS.search(test.name) and _are_one(values, check, test):
        return "compares a value with itself"
    return None


def _is_standard(check: Assertion) -> bool:
    """False for a helper such as `self.assertRenders("a", "b")`, whose subject is not among its arguments."""
    return check.node.kind == "assert_statement" or bool(
        _STANDARD.fullmatch(check.relation) and len(dotted(check.node)) <= 4
    )


def _is_far_too_lax(check: Assertion) -> bool:
    """Whether a tolerance is half of the expected value, or more."""
    text = check.node.text
    relative = re.search(r"\brel(?:_tol)?=(\d+\.?\d*)[,)]", text)
    absolute = re.search(r"[(,] ?(\d+\.?\d*), (?:abs(?:_tol)?|delta)=(\d+\.?\d*)[,)]", text)
    is_wide = absolute and 0 < float(absolute[1]) <= 2 * float(absolute[2]) and float(absolute[2]) > 2
    return bool((relative and float(relative[1]) >= 0.5) or is_wide or re.search(r"toBeCloseTo\(.*, -[2-9]\)", text))


def _is_never_made(check: Assertion) -> bool:
    """Whether it only names an assertion, as `expect(a)` and `mock.assert_called` do."""
    if check.node.kind in MEMBERS:
        return bool(re.match(r"to[A-Z]|assert", check.relation))
    is_statement = check.node.parent and check.node.parent.kind == "expression_statement"
    return bool(is_statement) and check.node.kind in CALLS and dotted(check.node) == ["expect"]


def _is_always_true(value: Node) -> bool:
    if value.kind in ("tuple", "generator_expression", *FUNCTIONS) or re.fullmatch(
        r"isinstance \( .* , object \)", " ".join(tokens(value))
    ):
        return True
    if operator(value) not in ("or", "||"):
        return False
    sides = [unwrapped(part) for part in value.parts]
    plain = [[{"!=": "==", "!==": "==="}.get(t, t) for t in tokens(side) if t not in ("not", "!")] for side in sides]
    is_either_way = plain[0] == plain[1] and tokens(sides[0]) != tokens(sides[1])
    return is_either_way or any((is_scalar(s) and s.text not in _FALSE) or _is_always_true(s) for s in sides)


def _are_one(values: list[Node], check: Assertion, test: Test) -> bool:
    if tokens(values[0]) != tokens(values[1]):
        return False
    # Between the two, something may have been done that should have left the value alone.
    start = min(value.end for value in values)
    between = [call for call in test.node.find(CALLS) if start <= call.start < check.node.start]
    return all(any(value.start <= call.start < value.end for value in values) for call in between)


def _never_counts(check: Assertion, test: Test) -> str | None:
    if check.node.text.startswith("console.assert"):
        return "only prints when it fails"
    for inner, outer in around(check.node, test):
        if outer.kind in BLOCKS and any(each.kind in RETURNS for each in statements(outer) if each.end <= inner.start):
            return AFTER_RETURN
        if outer.kind in CONDITIONALS and inner is outer.field("consequence"):
            condition = outer.field("condition")
            if condition and unwrapped(condition).text in _FALSE:
                return "is under a condition that is never true"
        if _loops_over_nothing(outer, test):
            return "is in a loop over nothing"
        if _catches_failure(inner, outer, check):
            return CAUGHT
        if outer.kind in FUNCTIONS and _is_never_called(outer, test):
            return "is in a function that is never called"
        if outer.kind in FUNCTIONS and _runs_too_late(outer, test):
            return "runs after the test has ended"
    if {"rejects", "resolves"} & set(dotted(check.node)) and _is_left_running(check.node, test):
        return "is not awaited"
    return None


def _loops_over_nothing(loop: Node, test: Test) -> bool:
    items = loop.field("right") if loop.kind in LOOPS else None
    if loop.kind in CALLS and called(loop) == "forEach" and loop.parts[0].parts:
        items = loop.parts[0].parts[0]
    if not items:
        return False
    if items.kind == "identifier" and sum(name.text == items.text for name in variables(test.node)) == 2:
        items = resolved(items, bindings(test.node))
    return (items.kind in SEQUENCES and not items.parts) or items.text == "range(0)"


def _catches_failure(inner: Node, outer: Node, check: Assertion) -> bool:
    is_python = outer.kind == "with_statement" or any(part.kind == "except_clause" for part in outer.parts)
    if outer.kind == "with_statement":
        clause = outer.parts[0].text
        is_expected = "aises(" in clause and check.node.kind == "assert_statement"
        return ("suppress" in clause or is_expected) and bool(
            _CATCHES_FAILURES.search(clause) or re.search(r"\bException\b", clause)
        )
    # `pytest.fail` raises no Exception, and tape's assertions raise nothing.
    if (
        outer.kind != "try_statement"
        or inner is not outer.field("body")
        or dotted(check.node)[:1] in (["pytest"], ["t"])
    ):
        return False
    for handler in (part for part in outer.parts if part.kind in HANDLERS):
        caught = handler.text[: handler.parts[-1].start - handler.start]
        is_typed = bool(handler.find({"catch_type"})) or (is_python and len(handler.parts) > 1)
        is_broad = (
            not is_typed or _CATCHES_FAILURES.search(caught) or (is_python and re.search(r"\bException\b", caught))
        )
        passes_it_on = handler.find(THROWS) or any(checks_in(handler))
        calls = [
            call for call in handler.find(CALLS) if not re.match(r"print|console|log|warn|pytest\.skip", call.text)
        ]
        if is_broad and not passes_it_on and not calls:
            return True
    return False


def _is_never_called(function: Node, test: Test) -> bool:
    parent = function.parent
    if not parent or not (parent.kind == "variable_declarator" or parent is test.body):
        return False
    name = name_of(function)
    return bool(name) and tokens(test.node).count(name) == 1


def _runs_too_late(callback: Node, test: Test) -> bool:
    call = callback.parent.parent if callback.parent else None
    if not call or call.kind not in CALLS or called(call) not in _LATER:
        return False
    is_ours = all(outer.kind not in FUNCTIONS for _, outer in around(call, test))
    return is_ours and _is_left_running(call, test) and "await" not in test.body_tokens


def _is_left_running(call: Node, test: Test) -> bool:
    """Whether a test that has no way to wait drops this promise or timer."""
    is_dropped = call.parent and call.parent.kind == "expression_statement" and call.kind == "call_expression"
    has_clock = any(re.search(r"Timers|tick|clock", token) for token in test.body_tokens)
    return bool(is_dropped and test.function and not parameters(test.function) and not has_clock)
