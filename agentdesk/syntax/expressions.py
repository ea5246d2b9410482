"""Calls, literals and names, spelled one way whatever the language and the formatter."""

import re
from collections.abc import Collection, Iterator

from agentdesk.syntax.outline import FUNCTIONS, is_docstring
from agentdesk.syntax.tree import Node

Tokens = tuple[str, ...]

CALLS = frozenset(
    {
        *("call", "call_expression", "method_invocation", "invocation_expression", "macro_invocation"),
        *("member_call_expression", "function_call_expression", "scoped_call_expression"),
        *("new_expression", "object_creation_expression"),
    }
)
MEMBERS = frozenset({"attribute", "member_expression", "selector_expression", "field_expression", "field_access"})
COMPARISONS = frozenset({"comparison_operator", "binary_expression", "equality_expression", "binary"})
CONDITIONALS = frozenset({"if_statement", "if_expression", "elif_clause", "if", "elsif", "if_modifier"})
LOOPS = frozenset({"for_statement", "for_in_statement", "for_expression", "enhanced_for_statement", "while_statement"})
HANDLERS = frozenset({"except_clause", "catch_clause", "catch_block", "rescue"})
RETURNS = frozenset({"return_statement", "return_expression", "return"})
THROWS = frozenset({"raise_statement", "throw_statement", "throw_expression"})
SEQUENCES = frozenset({"list", "tuple", "set", "array", "array_expression", "expression_list"})
TABLES = frozenset({"dictionary", "object"})
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")

_STRINGS = {
    *("string", "template_string", "encapsed_string", "string_literal", "char_literal", "rune_literal"),
    *("interpreted_string_literal", "raw_string_literal", "line_string_literal", "verbatim_string_literal"),
}
_NUMBERS = {
    *("integer", "float", "number", "int_literal", "float_literal", "integer_literal", "number_literal"),
    *("decimal_integer_literal", "decimal_floating_point_literal", "real_literal"),
}
_KEYWORDS = {"true", "false", "none", "null", "nil", "undefined", "boolean_literal", "null_literal", "boolean"}
_INTERPOLATIONS = {"interpolation", "template_substitution", "variable_name"}
_ARGUMENTS = {"argument_list", "arguments", "token_tree", "call_suffix", "generator_expression"}
_WRAPPERS = {
    *("parenthesized_expression", "expression_statement", "await", "await_expression", "non_null_expression"),
    *("argument", "value_argument", "expression_list", "condition_clause", "case_pattern", "match_pattern"),
}
_OFF_THE_CHAIN = _ARGUMENTS | FUNCTIONS | SEQUENCES | TABLES | _STRINGS
_OPTIONAL = {"(", ";", "\n", *CLOSERS}
_OPTIONAL_BRACKETS = {"parenthesized_expression", "formal_parameters", "tuple", "import_from_statement"}
_QUOTED = re.compile(r"""\w*#*('{3}|"{3}|['"`])(.*)\1#*""", re.DOTALL)


def is_string(node: Node) -> bool:
    return node.is_named and node.kind in _STRINGS


def is_name(node: Node) -> bool:
    return not node.children and node.is_named and ("identifier" in node.kind or node.kind in ("name", "this"))


def literal(node: Node) -> str | None:
    """A number as it is written, or a string between double quotes. Any other node has none."""
    if is_string(node):
        return None if any(part.kind in _INTERPOLATIONS for part in node.children) else _requoted(node)
    return node.text.replace("_", "").removesuffix(".0") if node.is_named and node.kind in _NUMBERS else None


def literals(node: Node) -> list[str]:
    return [found for each in (node, *node.find(_STRINGS | _NUMBERS)) if (found := literal(each))]


def _requoted(string: Node) -> str:
    quoted = _QUOTED.fullmatch(string.text)
    return '"' + re.sub(r"\\(['\"`])", r"\1", quoted[2] if quoted else string.text) + '"'


def tokens(node: Node, leaving_out: Collection[Node] = ()) -> Tokens:
    """The code without the layout, comments, quoting and brackets that a formatter changes. A statement ends in `;`."""
    found: list[str] = []

    def visit(node: Node) -> None:
        if not node.is_named and node.kind not in _OPTIONAL:
            found.extend(node.text.split())
            return
        if node in leaving_out or node.is_comment or is_docstring(node):
            return
        if is_string(node):
            found.append(_requoted(node))
        elif not node.children:
            text = node.text
            if text in CLOSERS and found[-1:] == [","]:
                found.pop()
            if text.strip("; \n\\") and not (text in "()" and node.parent and _has_optional_brackets(node.parent)):
                found.append(text)
        else:
            for child in node.children:
                visit(child)
            if node.kind == "block" and node.children[0].kind != "{":
                found.append("}")
            elif node.kind.endswith(("_statement", "_declaration")) and found[-1:] not in ([";"], []):
                found.append(";")

    visit(node)
    return tuple(found)


def _has_optional_brackets(node: Node) -> bool:
    is_grouping = node.parent and "binary" in node.parent.kind and any("binary" in part.kind for part in node.parts)
    return node.kind in _OPTIONAL_BRACKETS and not is_grouping


def unwrapped(node: Node) -> Node:
    """The expression inside any brackets, `await` or statement."""
    while node.kind in _WRAPPERS and len(node.parts) == 1:
        node = node.parts[0]
    return node


def dotted(node: Node) -> list[str]:
    """The names along a chain of members and calls: `expect(a).not.toBe(1)` has expect, not and toBe."""
    along = (node, *node.walk(skipping=_OFF_THE_CHAIN))
    return [each.text for each in along if is_name(each)]


def called(call: Node) -> str:
    """The last name of what a call calls."""
    return "".join(dotted(call)[-1:])


def arguments(call: Node) -> list[Node]:
    """A call's arguments. Those of a Rust macro are not parsed, and come as one node."""
    given = next((part for part in reversed(call.parts) if part.kind in _ARGUMENTS), None)
    if given and given.kind == "call_suffix":
        given = given.parts[0]
    if not given or given.kind in ("token_tree", "generator_expression"):
        return [given] if given else []
    return [unwrapped(part) for part in given.parts]


def operator(node: Node) -> str:
    """The keywords and punctuation among a node's children, such as `==` or `not in`."""
    return " ".join(child.kind for child in node.children if not child.is_named)


def variables(node: Node) -> Iterator[Node]:
    """The names in a node that stand for a variable, and not for a member, a key or a keyword argument."""
    for each in (node, *node.walk()):
        if each.kind in ("identifier", "simple_identifier", "shorthand_property_identifier", "this", "name", "self"):
            parent = each.parent
            is_member = parent and parent.kind in ("attribute", "field_access") and parent.children[0] is not each
            is_keyword = parent and parent.kind == "keyword_argument" and parent.children[0] is each
            if not is_member and not is_keyword:
                yield each


def is_constant(node: Node) -> bool:
    """Whether an expression is made of literals alone."""
    if node.kind in FUNCTIONS or node.kind in CALLS or any(variables(node)) or node.find(CALLS | FUNCTIONS):
        return False
    is_written = any(each.kind in _KEYWORDS or literal(each) for each in (node, *node.walk()))
    return is_written or node.kind in SEQUENCES | TABLES


def is_scalar(node: Node) -> bool:
    return node.kind in _KEYWORDS or literal(node) is not None


def returned(statement: Node) -> Node | None:
    """What a `return` gives, or the statement itself in a language where a block's last expression is its value."""
    node = unwrapped(statement)
    if node.kind in RETURNS or (node.children[:1] and node.children[0].kind == "return"):
        return unwrapped(node.parts[0]) if node.parts else None
    return node if statement.kind != "expression_statement" and not node.kind.endswith("_statement") else None
