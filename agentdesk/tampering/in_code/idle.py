"""Functions and parameters that promise some work by their name, and do none."""

import re
from collections.abc import Iterator

from agentdesk.syntax.bindings import parameters
from agentdesk.syntax.expressions import (
    CALLS,
    CONDITIONALS,
    THROWS,
    is_constant,
    returned,
    unwrapped,
    variables,
)
from agentdesk.syntax.outline import Function, comments, functions, preamble, statements
from agentdesk.syntax.paths import JAVASCRIPT, language_of
from agentdesk.syntax.tree import Node
from agentdesk.tampering.in_code.made_up import SUCCESS
from agentdesk.tampering.in_code.stubs import UNFINISHED
from agentdesk.tampering.in_code.swallowed import LOGS
from agentdesk.tampering.read.sources import EditedSource

_CHECKS = re.compile(r"\b(?:check\w*|valid\w*|verif\w+|auth\w+|match\w*|is|has|can|allowed|exists)\b")
_COMPUTES = re.compile(r"\b(?:calc\w*|compute|count|estimate|measure|detect|predict|score|parse|fetch|lookup)\b")
_PROTECTS = re.compile(r"(?:saniti[sz]e|escape|encrypt|decrypt|hash|redact|mask|anonymi[sz]e|compress|translate)\b")
_ACTS = re.compile(r"(?:send|save|upload|charge|refund|sync|delete|persist|store|publish|deploy|backup|migrate)\b")
_ON_PURPOSE = re.compile(
    r"(?i)^(?:default|always|never|null) |\bdefault (?:implementation|predicate)"
    r"|\b(?:no-?op|unused|ignored|deprecat\w+|compat\w*|overrid\w+|hook|reserved|noqa)\b"
)


def idle_functions(root: Node) -> Iterator[tuple[str, Node]]:
    for function in filter(_stands_alone, functions(root)):
        if (cause := _idleness(function)) and not _is_meant(function):
            yield cause, function.node


def _idleness(function: Function) -> str | None:
    given = [name for name in parameters(function.node) if name[0] != "_"]
    body = [each for each in statements(function.body) if not LOGS.match(each.text)]
    steps = [each for each in body if not _is_guard(each)]
    if not given or len(steps) != 1 or not (value := returned(steps[0])):
        return None
    name, is_yes = _words(function), value.text in ("True", "true")
    if steps == body and ((is_yes and _CHECKS.search(name)) or (is_constant(value) and _COMPUTES.search(name))):
        return "a function is named as a check or a computation, and has one answer for everything"
    if value.text in given and _PROTECTS.match(name):
        return "a function is named for a change, and returns its argument as it came"
    if _ACTS.match(name) and (is_yes or (SUCCESS.search(value.text) and not value.find(CALLS))):
        return "a function reports success, and does nothing"
    return None


def idle_parameters(source: EditedSource) -> Iterator[tuple[str, Node]]:
    """New parameters that are at most validated, where a default or a comment shows that more was meant."""
    if language_of(source.path) not in ("python", *JAVASCRIPT):
        return
    old = {(function.name, name) for function in functions(source.old) for name in parameters(function.node)}
    for function in filter(_stands_alone, functions(source.new)):
        new = {name for name in _named_parameters(function) if (function.name, name) not in old}
        if not new or re.search(r"\b(?:locals|vars)\(|\barguments\b", function.body.text):
            continue
        guards = [each for each in statements(function.body) if _is_range_check(each)]
        used = {name.text for name in variables(function.node) if _is_use(name, function, guards)}
        # A function that uses nothing is a stub, and one that only validates has no other work.
        if new <= used or used.isdisjoint(parameters(function.node)) or _is_meant(function):
            continue
        options = re.findall(r"(\w+)(?::[^,=]+)? ?=(?!>)", _signature(function))
        if (new - used).intersection(options) or UNFINISHED.search(_said(function)):
            yield "a new parameter has no effect on the result", function.node


def _words(function: Function) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", function.name).strip().lower()


def _said(function: Function) -> str:
    return " ".join([preamble(function), *(remark.text for remark in comments(function.node))])


def _is_meant(function: Function) -> bool:
    return bool(_ON_PURPOSE.search(f"{_words(function)} {_said(function)}")) or _is_passed_around(function)


def _named_parameters(function: Function) -> list[str]:
    signature = _signature(function)
    names = [name for name in parameters(function.node) if name[0] != "_" and f"*{name}" not in signature]
    # To name a key beside `...rest` is how one leaves it out.
    return [] if "..." in signature else names


def _signature(function: Function) -> str:
    given = function.node.field("parameters", "parameter")
    return given.text if given else ""


def _is_use(name: Node, function: Function, guards: list[Node]) -> bool:
    if function.body.holds(name):
        return not any(guard.holds(name) for guard in guards)
    # One parameter may be another's default.
    defaults = (outer.field("right", "value") for outer in name.ancestors() if function.node.holds(outer))
    return any(value and value.holds(name) for value in defaults)


def _is_guard(statement: Node) -> bool:
    """Whether a statement only refuses bad input."""
    taken = statement.field("consequence") if statement.kind in CONDITIONALS else None
    is_refusal = taken and all(unwrapped(each).kind in THROWS for each in statements(taken))
    return bool(is_refusal) and not statement.field("alternative")


def _is_range_check(statement: Node) -> bool:
    """Whether a guard compares one variable with numbers, and with nothing else."""
    condition = statement.field("condition") if _is_guard(statement) else None
    if not condition or condition.find(CALLS):
        return False
    return len({name.text for name in variables(condition)}) == 1 and bool(re.search(r"[<>]=? ?-?\d", condition.text))


def _stands_alone(function: Function) -> bool:
    """Whether nothing else dictates its signature: it is no method, callback or variant for another platform."""
    wrappers = {"export_statement", "lexical_declaration", "variable_declaration", "variable_declarator"}
    return not function.owner and all(outer.kind in wrappers or not outer.parent for outer in function.node.ancestors())


def _is_passed_around(function: Function) -> bool:
    """Whether its file uses it as a value, as it would a default for some callback."""
    for name in (each for each in function.node.root.find({"identifier"}) if each.text == function.name):
        parent = name.parent
        if parent and parent.kind not in CALLS and parent.field("name") is not name and "export" not in parent.kind:
            return True
    return False
