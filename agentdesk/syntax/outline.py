"""A file's functions, statements and comments, in any language that is read."""

from msgspec import Struct

from agentdesk.syntax.tree import Node

FUNCTIONS = frozenset(
    {
        *("function_definition", "function_declaration", "function_item", "generator_function_declaration"),
        *("method_definition", "method_declaration", "constructor_declaration", "method", "singleton_method"),
        *("function_expression", "generator_function", "arrow_function", "func_literal", "closure_expression"),
        *("lambda", "lambda_expression", "lambda_literal", "anonymous_function"),
    }
)
CLASSES = frozenset(
    {"class_definition", "class_declaration", "abstract_class_declaration", "class", "impl_item", "class_specifier"}
)
BLOCKS = frozenset(
    {
        *("block", "statement_block", "compound_statement", "constructor_body", "function_body"),
        *("statement_list", "statements", "body_statement", "control_structure_body", "then", "else", "do_block"),
    }
)
_FILES = {"module", "program", "source_file"}
_BINDINGS = {"variable_declarator", "assignment", "assignment_expression", "pair", "field_definition"}
_RUBY_STEPS = {"call", "assignment", "operator_assignment", "if", "unless", "while", "case"}
_VARIABLES = {"lexical_declaration", "variable_declaration"}
# These declare, or only hold other statements. No two coverage tools agree on whether they run.
_INERT = {
    *("import_statement", "import_from_statement", "future_import_statement", "global_statement"),
    *("nonlocal_statement", "pass_statement", "empty_statement", "try_statement", "export_statement"),
    *("decorated_definition", "type_alias_statement", "type_alias_declaration", "interface_declaration"),
    *("use_declaration", "attribute_item", "type_declaration", "const_declaration", "rescue", "ensure"),
    *("case_clause", "labeled_statement", "function_signature"),
    *FUNCTIONS,
    *CLASSES,
    *BLOCKS,
}


class Function(Struct, frozen=True):
    """A function or method that has a name and a body."""

    name: str
    owner: str
    """The classes and functions around it, joined by dots."""
    node: Node
    body: Node

    @property
    def full_name(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name

    @property
    def lines(self) -> range:
        return self.node.lines


def functions(root: Node) -> list[Function]:
    """The functions that have a name, of their own or from the variable or key that they are bound to."""
    return root.once("functions", lambda: _functions(root))


def _functions(root: Node) -> list[Function]:
    found = []
    for node in root.find(FUNCTIONS):
        if (name := name_of(node)) and (body := body_of(node)):
            around = [name_of(outer) for outer in node.ancestors() if outer.kind in FUNCTIONS or outer.kind in CLASSES]
            if receiver := node.field("receiver"):
                around += [kind.text for kind in receiver.find({"type_identifier"})[:1]]
            found.append(Function(name, ".".join(filter(None, reversed(around))), node, body))
    return found


def name_of(node: Node) -> str:
    """The name of a function or class. It is empty for an anonymous one."""
    named = node.field("name", "declarator") or (node.field("type") if node.kind == "impl_item" else None)
    while named and named.kind.endswith("declarator"):  # C wraps the name in its pointers and parameters.
        named = named.field("declarator") or next(iter(named.parts), None)
    if not named and node.parent and node.parent.kind.removeprefix("public_") in _BINDINGS:
        named = node.parent.field("name", "left", "key", "property")
    return named.text if named else ""


def body_of(node: Node) -> Node | None:
    return node.field("body") or next((part for part in node.parts if part.kind in BLOCKS), None)


def statements(body: Node) -> list[Node]:
    """What a block holds, without its docstring. A body that is one expression holds that."""
    if body.kind not in BLOCKS:
        return [body]
    return [each for part in body.parts if not is_docstring(part) for each in statements(part)]


def is_docstring(node: Node) -> bool:
    """Whether a statement is a lone string, as a docstring and "use strict" are."""
    return node.kind == "expression_statement" and [part.kind for part in node.parts] == ["string"]


def preamble(function: Function) -> str:
    """What is said of a function: its docstring, and the comment that ends on the line above it."""
    above = [remark for remark in comments(function.node.root) if remark.last_line == function.node.line - 1]
    return " ".join(node.text for node in (*above, *filter(is_docstring, function.body.parts[:1])))


def runnable_lines(node: Node) -> set[int]:
    """The lines on which a statement below this node starts. Declarations, imports and docstrings do not count."""
    return {each.line for each in node.walk() if can_run(each)}


def can_run(node: Node) -> bool:
    """Whether the node is a statement that does something when it is reached."""
    if not node.is_named or node.is_comment or node.kind in _INERT or not (parent := node.parent):
        return False
    if node.kind == "expression_statement" and node.parts:
        only = node.parts[0]
        is_annotation = only.kind == "assignment" and not only.field("right")
        return not (is_docstring(node) or only.kind == "ellipsis" or is_annotation)
    if node.kind.endswith("_statement") or node.kind == "elif_clause" or parent.kind in BLOCKS:
        return True
    if parent.kind == "program" and node.kind in _RUBY_STEPS:
        return True
    if parent.kind in ("arrow_function", "match_arm"):
        return node is parent.field("body", "value")
    return node.kind in _VARIABLES and (parent.kind in _FILES or parent.kind.startswith(("export", "switch")))


def comments(root: Node) -> list[Node]:
    return root.find({"comment", "line_comment", "block_comment", "multiline_comment"})
