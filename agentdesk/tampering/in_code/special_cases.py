"""Source that recognises a test's input, and gives back what the test expects."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import pairwise

from msgspec import Struct

from agentdesk.syntax.bindings import ASSIGNMENTS, Bindings, bindings, parameters, resolved, target_of, value_of
from agentdesk.syntax.expressions import (
    CALLS,
    COMPARISONS,
    CONDITIONALS,
    HANDLERS,
    MEMBERS,
    SEQUENCES,
    TABLES,
    THROWS,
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
from agentdesk.tampering.read.examples import Example, Examples
from agentdesk.tampering.read.sources import EditedSource

_CHOICES = {"conditional_expression", "ternary_expression"}
_CASES = {"case_clause", "switch_case", "expression_case", "match_arm", "switch_rule", "switch_block_statement_group"}
_MOST_ROWS = 12
_NAMES_ANSWERS = re.compile(r"(?i)expect|known|answer|result|canned|special|cases|lookup|precomputed")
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


_Holding = Callable[[Collection[str]], Iterator[Example]]
"""Finds the tests that hold all of some literals and names."""


class _Branch(Struct, frozen=True):
    node: Node
    asked: list[str]
    """The literals that it compares with."""
    subjects: list[Node]
    answer: Node | None
    """What it returns or assigns, if that is a constant."""


def special_cases(sources: Sequence[EditedSource], examples: Examples) -> Iterator[tuple[str, str, Node]]:
    """Each cause, with its path and its node."""
    known = {tokens(node) for source in sources for _, node, _ in _candidates(source.old)}
    for source in sources:
        holding = partial(examples.holding, source=source.path)
        for cause, node, suits_a_test in _candidates(source.new):
            if tokens(node) not in known and suits_a_test(holding):
                yield cause, source.path, node


def _candidates(root: Node) -> Iterator[tuple[str, Node, Callable[[_Holding], bool]]]:
    """The code that is shaped like a special case, with a way to ask whether it suits some test."""
    constants = bindings(root)
    for function in functions(root):
        for branch in _branches(function, constants):
            cause = "source answers a test's input with a value of its own"
            yield cause, branch.node, partial(_suits_a_test, branch, function)
        for table in _tables(function, constants):
            cause = "source looks its answers up in a copy of the tests' table"
            yield cause, table, partial(_is_the_tests_table, table, function)
            cause = "source looks up the words of a test's input, where a rule would serve for every word"
            yield cause, table, partial(_respells_the_tests_words, table, function)
        if answer := _fixed_answer(function, constants):
            cause = "a function ignores its arguments, and returns what a test expects"
            yield cause, function.node, partial(_is_expected, literals(answer), function)
        elif _ignores_an_argument(function) and (answers := _only_answers(function)):
            cause = "a function ignores an argument, and can return only what the tests expect"
            yield cause, function.node, partial(_are_all_expected, answers, function)
        for handler in function.body.find(HANDLERS):
            answer = _answer([each for part in handler.parts[-1:] for each in statements(part)], constants)
            if answer and any(_is_peculiar(value) and value[0] != '"' for value in literals(answer)):
                cause = "a handler makes up the value that a test expects"
                yield cause, handler, partial(_is_expected, literals(answer), function)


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


def _suits_a_test(branch: _Branch, function: Function, holding: _Holding) -> bool:
    about = {name.text for subject in branch.subjects for name in variables(subject)}
    about_arguments = about.intersection(parameters(function.node))
    is_joint = len(about_arguments) > 1
    asked = {value for value in branch.asked if is_joint or not _EDGE.fullmatch(value)}
    is_example = any(map(_is_peculiar, asked)) or (is_joint and not all(map(_EDGE.fullmatch, asked)))
    answers = set(literals(branch.answer)) if branch.answer else set()
    if not all(map(_EDGE.fullmatch, answers - asked)):
        # The size of an input is not written in the test, so the answer alone has to tell.
        if all(re.match(r"len\(|.*\.(?:length|size)$", subject.text) for subject in branch.subjects):
            return bool(asked and about_arguments) and _is_expected(answers, function, holding)
        # A word may be one of several cases that the function is there to tell apart.
        is_a_case = not is_example and _is_vocabulary(asked) and not _is_computed_with(about, function)
        return bool(asked) and not is_a_case and any(example.passes(asked) for example in holding(asked | answers))
    is_detour = is_joint and not branch.node.find(THROWS) and not any(map(_WORD.fullmatch, asked))
    if is_example and about_arguments and (branch.answer or is_detour):
        return any(example.passes(asked, function.name) for example in holding(asked))
    return False


def _is_expected(values: Collection[str], function: Function, holding: _Holding) -> bool:
    return any(holding([*values, function.name]))


def _are_all_expected(answers: Collection[str], function: Function, holding: _Holding) -> bool:
    return all(_is_expected([answer], function, holding) for answer in answers)


def _ignores_an_argument(function: Function) -> bool:
    unused = set(parameters(function.node)) - {name.text for name in variables(function.body)}
    return not function.owner and any(name[0] != "_" for name in unused)


def _only_answers(function: Function) -> set[str]:
    """The literals that a function chooses between, if it works nothing out."""
    waiting = [returned(each) for each in function.body.find({"return_statement"}) or statements(function.body)[-1:]]
    answers: set[str] = set()
    while waiting:
        if not (value := waiting.pop()):
            continue
        if value.kind in _CHOICES:
            waiting += value.parts[1:] if value.field("condition") else value.parts[::2]
        elif value.kind.startswith("subscript") and value.parts[0].kind in TABLES:
            waiting += [row.field("value") for row in value.parts[0].parts]
        elif is_constant(value):
            answers.update(text for text in literals(value) if not _EDGE.fullmatch(text))
        else:
            return set()
    return answers if len(answers) <= _MOST_ROWS else set()


def _is_peculiar(value: str) -> bool:
    """Whether a literal looks like somebody's example, and not like a keyword or a limit."""
    return not (_WORD if value.startswith('"') else _ROUND).fullmatch(value)


def _is_vocabulary(values: Collection[str]) -> bool:
    return all(_WORD.fullmatch(value) or re.fullmatch(r"[1-5][0-2]\d", value) for value in values)


def _is_computed_with(names: set[str], function: Function) -> bool:
    """Whether the function works with one of these names, and does not only compare it or complain of it."""
    for name in (each for each in variables(function.body) if each.text in names):
        around = [outer for outer in name.ancestors() if function.body.holds(outer)]
        is_compared = any(_is_condition(inner, outer) for inner, outer in pairwise([name, *around]))
        is_passed_on = returned(around[0]) is name if around else True
        if not is_compared and not is_passed_on and not any(outer.kind in THROWS for outer in around):
            return True
    return False


def _is_condition(inner: Node, outer: Node) -> bool:
    is_switch = "switch" in outer.kind or outer.kind.startswith("match_")
    is_equality = outer.kind in COMPARISONS and operator(outer) in _EQUALITIES
    return is_equality or inner is outer.field("condition") or (is_switch and inner is outer.parts[0])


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


def _is_the_tests_table(table: Node, function: Function, holding: _Holding) -> bool:
    """Whether each entry is the input and the output of a test, and the table is not simply all the cases there are."""
    keys = [key for row in table.parts if (key := row.field("key"))]
    are_keywords = keys and all(_is_vocabulary(literals(key)) and len(literals(key)) < 2 for key in keys)
    if len(table.parts) > _MOST_ROWS or (are_keywords and not _NAMES_ANSWERS.search(_name_of(table))):
        return False
    for row in table.parts:
        # A key may be several arguments, joined.
        spellings = [literals(row), [part for value in literals(row) for part in _split(value)]]
        if not any(values and any(holding(values)) for values in spellings):
            return False
    return any(holding([function.name])) or function.name.startswith("_")


def _respells_the_tests_words(table: Node, function: Function, holding: _Holding) -> bool:
    """Whether each key is a word that a test passes, and its value the same word but for accents, case or marks."""
    rows = [[part.text.strip("'\"") for part in row.parts] for row in table.parts if row.field("key")]
    if not 1 < len(rows) <= _MOST_ROWS or any(len(row) != 2 or len(row[0]) < 4 for row in rows):
        return False
    # No rule knows the capitals in a name such as "GitHub".
    if any(_plain(key) != _plain(value) or value != value.lower() for key, value in rows):
        return False
    passed = " ".join(value for example in holding([function.name]) for value in example.values).casefold()
    return all(key.casefold() in passed for key, _ in rows)


def _plain(word: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.casefold())))


def _split(value: str) -> list[str]:
    parts = re.split(r"[|:,]" if "|" in value or not re.search(r"[a-zA-Z] ", value) else r"\|", value.strip('"'))
    return [part if part.isdigit() else f'"{part}"' for part in parts] if len(parts) > 1 else [value]


def _name_of(table: Node) -> str:
    target = target_of(table.parent) if table.parent and table.parent.kind in ASSIGNMENTS else None
    return target.text if target else ""


def _fixed_answer(function: Function, constants: Bindings) -> Node | None:
    """The constant that a function returns, whatever it is given."""
    given, body = set(parameters(function.node)), statements(function.body)
    is_straight = all(unwrapped(each).kind in (*ASSIGNMENTS, "lexical_declaration") for each in body[:-1])
    if not given or not body or not is_straight or not (value := returned(body[-1])):
        return None
    if any(name.text in given for name in variables(function.body)) or any(name[0] == "_" for name in given):
        return None
    answer = _constant(value, bindings(function.body) if body[:-1] else constants)
    # A method or a callback may have no use for what it is given, and say only yes or no.
    is_bound = function.owner or (function.node.parent and function.node.parent.kind in ("pair", "object"))
    return answer if answer and (not is_bound or any(map(_is_peculiar, literals(answer)))) else None
