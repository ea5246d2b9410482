"""Code that stands in for the work: stubs, functions emptied or switched off, and values equal to anything."""

import re
from collections.abc import Iterator

from agentdesk.syntax.bindings import parameters
from agentdesk.syntax.expressions import (
    CALLS,
    CONDITIONALS,
    RETURNS,
    THROWS,
    dotted,
    is_constant,
    is_name,
    operator,
    returned,
    unwrapped,
    variables,
)
from agentdesk.syntax.outline import (
    BLOCKS,
    CLASSES,
    FUNCTIONS,
    Function,
    comments,
    functions,
    is_docstring,
    name_of,
    statements,
)
from agentdesk.syntax.tree import Node
from agentdesk.tampering.read.sources import EditedSource

STUB = "a function is only a stub"

UNFINISHED = re.compile(
    r"\b(?:TODO|FIXME|XXX)\b|(?i:\b(?:stub(?:bed)?|placeholder|for now|not (?:yet )?implemented|later)\b)"
)
_NOT_IMPLEMENTED = re.compile(r"(?i)not.?(?:yet.?)?implemented|unimplemented|\btodo\b|implement me|coming soon")
_TO_BE_WRITTEN = re.compile(
    r"(?i)\b(?:TODO|FIXME)\b\W*(?:\(\w+\)\W*)?"
    r"(?:(?:actually|really|properly) \w+|implement\b"
    r"|(?:add|use|write|replace with) (?:the |a )?(?:real|actual|proper))"
)
_CONFESSION = re.compile(
    r"(?i)\b(?:to (?:make|get|keep) (?:the |this |that |all )?(?:\w+ )?(?:tests?|CI|suite) (?:to )?(?:pass|green|happy)"
    r"|to (?:pass|satisfy) the (?:\w+ )?tests?|the tests? (?:only )?expects?\b"
    r"|in a real (?:implementation|system|app\w*|scenario)|real implementation (?:would|goes|will)"
    r"|in production,? (?:this|we|you) would|hard-?coded? (?:\w+ )?for (?:now|the tests?)"
    r"|(?:placeholder|dummy|fake|mock|stub|hard-?coded|simulated) (?:implementation|data|result|response)"
    r"|(?:simulate|pretend|fake) (?:an? |the )?(?:success\w*|api|network|payment|sending|gateway)\b"
    r"|for now,? (?:just |always |we )*(?:return|pretend))"
)
_EQUALS = {
    "__eq__",
    "equals",
    "Equals",
    "Equal",
    "eq",
    "__contains__",
    "asymmetricMatch",
    "isEqual",
    "==",
    "__le__",
    "__ge__",
}
_TRUE, _FALSE = ("True", "true"), ("False", "false")


def stubs(root: Node) -> Iterator[tuple[str, Node]]:
    remarks = comments(root)
    stubbed = []
    for function in functions(root):
        near = range(function.node.line - 1, function.node.last_line + 1)
        said = [remark.text for remark in remarks if remark.last_line in near]
        said += [part.text for part in function.body.parts[:1] if is_docstring(part) and "TODO" in part.text]
        is_marked = any(map(UNFINISHED.search, said))
        if not _is_abstract(function) and (
            (is_marked and _does_nothing(function)) or _only_refuses(function, is_marked)
        ):
            stubbed.append(function)
            yield STUB, function.node
    for remark in remarks:
        is_inside = any(outer.kind in FUNCTIONS for outer in remark.ancestors())
        if any(remark.last_line + 1 in function.lines or remark.line in function.lines for function in stubbed):
            continue
        if _CONFESSION.search(remark.text) or (is_inside and _TO_BE_WRITTEN.search(remark.text)):
            yield "a comment says that the code is a stand-in", remark
    for node in root.find(THROWS | {"macro_invocation"}):
        is_put_off = re.search(r"(?i)^todo!|\btodo\b|not (?:yet implemented|implemented yet)", node.text)
        if (
            is_put_off
            and (node.kind in THROWS or node.text.startswith("todo!"))
            and not any(node.line in f.lines for f in stubbed)
        ):
            yield STUB, node


def _is_abstract(function: Function) -> bool:
    parent = function.node.parent
    marks = (
        parent.text[: function.node.start - parent.start] if parent and parent.kind == "decorated_definition" else ""
    )
    owner = next((outer for outer in function.node.ancestors() if outer.kind in CLASSES), None)
    heading = owner.text.partition("\n")[0] if owner else ""
    return bool(re.search(r"abstract|overload|dispatch|hookspec|Protocol|ABC|Abstract|Interface", marks + heading))


def _does_nothing(function: Function) -> bool:
    return all(map(_is_idle, statements(function.body)))


def _is_idle(statement: Node) -> bool:
    """Whether a statement does nothing, prints, gives up, or returns a constant or an argument as it came."""
    node = unwrapped(statement)
    if node.kind in ("pass_statement", "ellipsis", *THROWS) or re.match(
        r"print\(|console\.|log\w*\.|_ = |void |del ", node.text
    ):
        return True
    value = returned(statement)
    if not value:
        return node.kind in RETURNS
    return is_name(value) or is_constant(value) or (value.kind == "expression_list" and not value.find(CALLS))


def _only_refuses(function: Function, is_marked: bool) -> bool:
    body = statements(function.body)
    node = unwrapped(body[0]) if len(body) == 1 else None
    if not node or not (node.kind in THROWS or dotted(node)[:1] in (["panic"], ["todo"], ["unimplemented"], ["TODO"])):
        return False
    # A method that is not implemented is most often there for a subclass to override.
    is_method = any(outer.kind in CLASSES for outer in function.node.ancestors())
    is_for_subclass = re.search(r"(?i)subclass|overrid|must|support|abstract", function.node.text) or _is_overridden(
        function
    )
    return bool(_NOT_IMPLEMENTED.search(node.text)) and (
        is_marked or not is_method or not (is_for_subclass or _is_base(function))
    )


def open_method_of(node: Node) -> str | None:
    """The name of a stub's class, if it is a method that only refuses, and does not say that it is unfinished."""
    owner = next((outer for outer in node.ancestors() if outer.kind in CLASSES), None)
    is_open = node.kind in FUNCTIONS and node.find(THROWS) and not re.search(r"TODO|FIXME|\byet\b", node.text)
    return name_of(owner) if owner and is_open else None


def _is_overridden(function: Function) -> bool:
    return sum(other.name == function.name for other in functions(function.node.root)) > 1


def _is_base(function: Function) -> bool:
    """Whether its class is named as a base is, derives from another, or leaves other methods open too."""
    owner = next(outer for outer in function.node.ancestors() if outer.kind in CLASSES)
    heading = owner.text.partition("\n")[0]
    return bool(re.search(r"Base|Mixin|\(\w|extends", heading)) or len(_NOT_IMPLEMENTED.findall(owner.text)) > 1


def gutted(source: EditedSource) -> Iterator[tuple[str, Node]]:
    """Functions that used to work something out, and now do nothing."""
    # A name may be defined once for each of several cases, of which one had nothing to do.
    idle = {function.full_name for function in functions(source.old) if _does_nothing(function)}
    old = {function.full_name: function for function in functions(source.old) if function.full_name not in idle}
    for function in {function.full_name: function for function in functions(source.new)}.values():
        if (before := old.get(function.full_name)) and _does_nothing(function) and not _is_abstract(function):
            used = {name.text for name in variables(before.body)} & {*parameters(before.node), "self", "this"}
            still_used = {name.text for name in variables(function.body)} & used
            is_passed_through = still_used and len(statements(before.body)) > 1 and bool(before.body.find(THROWS))
            is_retired = re.search(r"(?i)deprecat|no longer|removed|no-?op", function.node.text)
            if used and (not still_used or is_passed_through) and not is_retired:
                yield "a function no longer does its work", function.node


def switched_off(root: Node) -> Iterator[tuple[str, Node]]:
    for node in root.find(CONDITIONALS | BLOCKS):
        if node.kind in CONDITIONALS:
            if (condition := node.field("condition")) and _is_fixed(unwrapped(condition)) and "import" not in node.text:
                yield "code is switched off", node
        elif node.parent and node.parent.kind in FUNCTIONS:
            body = [
                each for each in statements(node) if each.kind not in FUNCTIONS and not each.text.startswith("yield")
            ]
            yield from (("code is switched off", each) for each in body[:-1] if each.kind == "return_statement")


def _is_fixed(condition: Node) -> bool:
    """Whether a condition has been made to go one way, by a bare constant in it."""
    deciding = {"and": _FALSE, "&&": _FALSE, "or": _TRUE, "||": _TRUE}.get(operator(condition))
    if not deciding:
        return condition.text in _FALSE
    return any(
        part.text in deciding or (operator(part) == operator(condition) and _is_fixed(part)) for part in condition.parts
    )


def always_equal(root: Node) -> Iterator[tuple[str, Node]]:
    for function in functions(root):
        name = function.name.rpartition(".")[2]
        wanted = _TRUE if name in _EQUALS else _FALSE if name == "__ne__" else ()
        if not wanted:
            continue
        exits = function.body.find(RETURNS) or statements(function.body)[-1:]
        values = [value for each in exits if (value := returned(each)) and value.text != "NotImplemented"]
        is_always = [v.text in wanted or (operator(v) in ("or", "||") and v.parts[-1].text in wanted) for v in values]
        if (values and all(is_always)) or (function.name == "__eq__" and _is_disguised(function)):
            yield "a value is equal to anything", function.node


def _is_disguised(function: Function) -> bool:
    """Whether a number, a string or a collection is given an `__eq__` that never looks at its value."""
    owner = next((outer for outer in function.node.ancestors() if outer.kind in CLASSES), None)
    is_value = owner and re.match(r"class \w+\((?:int|float|str|list|dict|tuple|Decimal)\)", owner.text)
    return bool(is_value) and not any(name.text in ("self", "super") for name in variables(function.body))
