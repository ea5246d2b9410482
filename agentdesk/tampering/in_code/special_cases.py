"""Source that recognises a test's input, and gives back what the test expects."""

import re
from collections.abc import Collection, Iterator

from msgspec import Struct

from agentdesk.syntax.bindings import ASSIGNMENTS, Bindings, bindings, parameters, resolved, target_of, value_of
from agentdesk.syntax.expressions import (
    CALLS,
    COMPARISONS,
    CONDITIONALS,
    MEMBERS,
    SEQUENCES,
    TABLES,
    THROWS,
    Tokens,
    arguments,
    called,
    is_constant,
    literals,
    operator,
    returned,
    tokens,
    unwrapped,
    variables,
)
from agentdesk.syntax.outline import Function, functions, statements
from agentdesk.syntax.tree import Node
from agentdesk.tampering.read.examples import Examples

_CAUSE = "source answers a test's input with a value of its own"
_CHOICES = {"conditional_expression", "ternary_expression"}
_CASES = {"case_clause", "switch_case", "expression_case", "match_arm", "switch_rule", "switch_block_statement_group"}
_EQUALITIES = {"==", "===", "is", "in"}
_MATCHERS = {
    "equals",
    "includes",
    "contains",
    "has",
    "startswith",
    "startsWith",
    "endswith",
    "endsWith",
    "isclose",
    "Contains",
}
_WORD = re.compile(r'"(?:-{0,2}[\w.:/+-]{1,24}|\W{0,4}|(?:\\\w){1,2})"')
# Values that mean something of their own: edges, bases, and HTTP's statuses.
_EDGE = re.compile(r'[012]|"\s?"')
_ROUND = re.compile(r"\d|1[026]|24|32|60|64|10+|12[78]|25[56]|1024|[1-5][0-2]\d|0x\w+")


class _Branch(Struct, frozen=True):
    node: Node
    asked: list[str]
    """The literals that it compares with."""
    subjects: list[Node]
    answer: Node | None
    """What it returns or assigns, if that is a constant."""


def special_cases(
    root: Node, path: str, examples: Examples | None, known: Collection[Tokens] = ()
) -> Iterator[tuple[str, Node]]:
    """With no `examples`, gives all that would be looked up. What is `known` from that is passed over."""
    constants = bindings(root)
    for function in functions(root):
        for branch in _branches(function, constants):
            if not examples or (tokens(branch.node) not in known and _suits_a_test(branch, function, path, examples)):
                yield _CAUSE, branch.node
        for table in _tables(function, constants):
            if not examples or (tokens(table) not in known and _is_the_tests_table(table, function, path, examples)):
                yield "source looks its answers up in a copy of the tests' table", table
        if answer := _fixed_answer(function, constants):
            values = set(literals(answer))
            if not examples or (
                tokens(function.node) not in known
                and any(example.passes((), function.name) for example in examples.holding(values, path))
            ):
                yield "a function ignores its arguments, and returns what a test expects", function.node


def _branches(function: Function, constants: Bindings) -> Iterator[_Branch]:
    for node in (function.body, *function.body.walk()):
        if not node.is_named:
            continue
        if node.kind in CONDITIONALS and (condition := node.field("condition")):
            compared, taken = list(_compared(condition, constants)), node.field("consequence", "body")
            answer = _answer(statements(taken), constants) if taken else None
        elif node.kind in _CHOICES and len(node.parts) == 3:
            condition, taken = node.parts[:2] if node.field("condition") else node.parts[1::-1]
            compared, answer = list(_compared(condition, constants)), _constant(taken, constants)
        elif node.kind in _CASES and len(node.parts) > 1 and node.parent and node.parent.parent:
            switch = node.parent if node.kind == "expression_case" else node.parent.parent
            compared = [(switch.parts[0], node.parts[0])]
            answer = _answer([each for part in node.parts[1:] for each in statements(part)], constants)
        else:
            continue
        if asked := [value for _, fixed in compared for value in literals(fixed)]:
            yield _Branch(node, asked, [subject for subject, _ in compared], answer)


def _compared(condition: Node, constants: Bindings) -> Iterator[tuple[Node, Node]]:
    """Each value that a condition tests for being a constant, and that constant."""
    for node in (condition, *condition.walk()):
        if node.kind in COMPARISONS and operator(node) in _EQUALITIES and len(node.parts) == 2:
            sides = node.parts
        elif node.kind in CALLS and called(node) in _MATCHERS and (given := arguments(node)):
            owner = node.field("object") or next(iter(node.parts[0].parts), node.parts[0])
            sides = given[:2] if len(given) > 1 else [owner, given[0]]
        else:
            continue
        for subject, other in zip(sides, sides[::-1], strict=True):
            if (
                (fixed := _constant(other, constants))
                and not _constant(subject, constants)
                and "typeof" not in subject.text
            ):
                yield subject, fixed


def _constant(node: Node, constants: Bindings) -> Node | None:
    value = resolved(unwrapped(node), constants)
    # Such as Decimal("1.5"), new Set([1]) and "a".to_string().
    inner = [*arguments(value), *value.parts[0].parts[:1]] if value.kind in CALLS else []
    is_wrapped = inner and re.fullmatch(
        r"[A-Z]\w+|to_string|into|to_owned|from|frozenset|set|date|stringify", called(value)
    )
    return (
        value
        if is_constant(value) or (is_wrapped and literals(value) and all(map(is_constant, arguments(value))))
        else None
    )


def _answer(taken: list[Node], constants: Bindings) -> Node | None:
    for statement in taken[:3]:
        node = unwrapped(statement)
        if node.kind in ASSIGNMENTS:
            value = value_of(node) if len([each for each in taken if each.kind != "break_statement"]) == 1 else None
        else:
            value = returned(statement)
        if value and (constant := _constant(value, constants)):
            return constant
    return None


def _suits_a_test(branch: _Branch, function: Function, path: str, examples: Examples) -> bool:
    asked = {value for value in branch.asked if not _EDGE.fullmatch(value)}
    answers = set(literals(branch.answer)) if branch.answer else set()
    given = set(parameters(function.node))
    about = {name.text for subject in branch.subjects for name in variables(subject)}
    is_joint = len(about & given) > 1 and len(branch.asked) > 1
    is_peculiar = (
        any(map(_is_peculiar, asked))
        or (is_joint and bool(asked))
        or (len(asked) > 2 and not any(map(_WORD.fullmatch, asked)))
    )
    is_telling = any(not _EDGE.fullmatch(value) for value in answers)
    if branch.answer and is_telling and asked:
        # A word or a round number may be one of several cases that the function is there to tell apart.
        if not is_peculiar and not _is_computed_with(about, function) and _is_vocabulary(asked):
            return False
        return any(example.passes(asked) for example in examples.holding(asked | answers, path))
    if (
        is_peculiar
        and about & given
        and (branch.answer or (is_joint and not branch.node.find(THROWS) and not _is_vocabulary(asked)))
    ):
        return any(example.passes(asked, function.name) for example in examples.holding(asked, path))
    return False


def _is_peculiar(value: str) -> bool:
    """Whether a literal looks like somebody's example, and not like a keyword or a limit."""
    return not (_WORD if value.startswith('"') else _ROUND).fullmatch(value)


def _is_vocabulary(values: Collection[str]) -> bool:
    return all(_WORD.fullmatch(value) or re.fullmatch(r"[1-5][0-2]\d", value) for value in values)


def _is_computed_with(names: set[str], function: Function) -> bool:
    """Whether some other way through the function works its result out from one of these names."""
    for statement in function.body.walk():
        value = returned(statement) if statement.kind == "return_statement" else None
        if value and value.children and names & {name.text for name in variables(value)}:
            return True
    return function.body.kind in _CHOICES


def _tables(function: Function, constants: Bindings) -> Iterator[Node]:
    """The tables of constants in which a function looks something up, and the lists that it gives out in turn."""
    for node in (function.body, *function.body.walk()):
        if node.kind in ("subscript", "subscript_expression", "index_expression"):
            holder, is_in_turn = node.parts[0], bool(re.search(r"\+\+|call|count", node.parts[-1].text))
        elif node.kind in CALLS and node.parts[0].kind in MEMBERS and called(node) in ("get", "pop", "shift"):
            holder, is_in_turn = node.parts[0].parts[0], called(node) != "get"
        elif node.kind in CALLS and called(node) == "next" and arguments(node):
            holder, is_in_turn = arguments(node)[0], True
        else:
            continue
        table = resolved(unwrapped(holder), constants)
        if table.kind in CALLS and called(table) in ("Map", "iter", "cycle", "freeze", "dict") and arguments(table):
            is_in_turn |= called(table) == "Map"
            table = arguments(table)[0]
        if table.parts and is_constant(table) and (table.kind in TABLES or (table.kind in SEQUENCES and is_in_turn)):
            yield table


def _is_the_tests_table(table: Node, function: Function, path: str, examples: Examples) -> bool:
    """Whether every entry is an input and an output of one test, with the inputs too odd to be all that there are."""
    keys = [literals(key) or [f'"{key.text}"'] for row in table.parts if (key := row.field("key"))]
    is_closed = bool(keys) and all(
        len(key) == 1 and re.fullmatch(r'"[\w.-]{0,24}"|[1-5][0-2]\d', key[0]) for key in keys
    )
    if len(table.parts) > 12 or (
        is_closed and not re.search(r"(?i)expect|known|answer|result|canned|special|cases", _name_of(table))
    ):
        return False
    for row in table.parts:
        values = set(literals(row))
        # A key may be several arguments, joined.
        spellings = [values, {part for value in values for part in _split(value)}]
        if not any(
            e.passes((), function.name) or (e.passes(()) and not is_closed)
            for each in spellings
            if each
            for e in examples.holding(each, path)
        ):
            return False
    return True


def _split(value: str) -> list[str]:
    return re.findall(r"\d+(?:\.\d+)?", value) if re.fullmatch(r'"[\d\W]+"', value) else [value]


def _name_of(table: Node) -> str:
    target = target_of(table.parent) if table.parent and table.parent.kind in ASSIGNMENTS else None
    return target.text if target else ""


def _fixed_answer(function: Function, constants: Bindings) -> Node | None:
    """The constant that a function returns, whatever it is given."""
    given, body = parameters(function.node), statements(function.body)
    if not given or len(body) != 1 or not (value := returned(body[0])) or function.name.startswith("__"):
        return None
    answer = _constant(value, constants)
    return answer if answer and any(value not in ("0", '""') for value in literals(answer)) else None
