"""Where names get their values: imports, assignments and parameters. Scopes are not told apart."""

from collections import defaultdict

from agentdesk.syntax.expressions import CALLS, arguments, dotted, is_name, literal, unwrapped
from agentdesk.syntax.outline import CLASSES, FUNCTIONS, name_of
from agentdesk.syntax.tree import Node

Bindings = dict[str, list[Node]]
"""For each name, the nodes that bind it."""

ASSIGNMENTS = frozenset(
    {
        *("assignment", "assignment_expression", "assignment_statement", "variable_declarator", "named_expression"),
        *("short_var_declaration", "var_spec", "const_spec", "let_declaration", "const_item", "static_item"),
    }
)
_REBINDINGS = {
    *("augmented_assignment", "augmented_assignment_expression", "update_expression", "as_pattern", "catch_clause"),
    *("for_statement", "for_in_statement", "for_in_clause"),
}
_IMPORTS = {"import_statement", "import_from_statement", "import_declaration", "use_declaration"}
_PATTERNS = {"pattern_list", "tuple_pattern", "list_pattern", "array_pattern", "object_pattern", "expression_list"}


def target_of(node: Node) -> Node | None:
    """What an assignment assigns to."""
    target = node.field("left", "name", "pattern", "alias", "argument", "parameter")
    return target.parts[0] if target and target.kind == "as_pattern_target" and target.parts else target


def value_of(node: Node) -> Node | None:
    """What an assignment assigns."""
    value = node.field("right", "value") if node.kind in ASSIGNMENTS else None
    return unwrapped(value) if value else None


def bindings(scope: Node) -> Bindings:
    found = defaultdict(list)
    for node in (scope, *scope.find(ASSIGNMENTS | _REBINDINGS | FUNCTIONS | CLASSES)):
        if node.kind in ASSIGNMENTS or node.kind in _REBINDINGS:
            target = target_of(node)
            is_pattern = target and target.kind in (*_PATTERNS, "tuple")
            for name in filter(is_name, target.walk() if target and is_pattern else [target] if target else []):
                found[name.text].append(node)
        elif (node.kind in FUNCTIONS or node.kind in CLASSES) and node.field("name"):
            found[name_of(node)].append(node)
    return dict(found)


def resolved(node: Node, known: Bindings) -> Node:
    """A variable's value, if it is assigned only once. Any other node is itself."""
    for _ in range(5):
        binders = known.get(node.text, []) if is_name(node) else []
        target = target_of(binders[0]) if len(binders) == 1 else None
        if not target or not is_name(unwrapped(target)) or not (value := value_of(binders[0])):
            break
        node = value
    return node


def parameters(function: Node) -> list[str]:
    """The names of a function's parameters, without `self`."""
    given = function.field("parameters", "parameter")
    names = []
    for part in [given] if given and is_name(given) else given.parts if given else []:
        named = part.field("name", "pattern", "left") or (part.parts[0] if part.kind == "typed_parameter" else part)
        names += [each.text for each in (named, *named.walk()) if is_name(each)]
    return [name for name in names if name not in ("self", "cls", "this")]


def imports(root: Node) -> dict[Node, dict[str, str]]:
    """Each import statement, with the module from which it takes each name. One that takes none has the name ""."""
    found = {}
    for node in root.find({*_IMPORTS, "variable_declarator"}) + root.parts:
        if node.kind in _IMPORTS:
            found[node] = _imported(node)
        elif node.kind == "variable_declarator" and (module := _required(node)) and (target := target_of(node)):
            names = [each.text for each in (target, *target.walk()) if is_name(each)]
            found[node.parent if node.parent and len(node.parent.parts) == 1 else node] = dict.fromkeys(names, module)
        elif node.kind == "expression_statement" and node.parent is root and (module := _required(node)):
            found[node] = {"": module}
    return found


def _required(node: Node) -> str:
    value = value_of(node) or unwrapped(node)
    while value.kind == "member_expression":
        value = value.parts[0]
    given = arguments(value) if value.kind in CALLS and value.parts[0].text == "require" else []
    return (literal(given[0]) or "").strip('"') if given else ""


def _imported(node: Node) -> dict[str, str]:
    if source := node.field("source"):
        names = [each.text for each in node.walk() if is_name(each)]
        return dict.fromkeys(names or [""], source.text.strip("'\""))
    if module := node.field("module_name"):
        return {(dotted(part) or ["*"])[-1]: module.text for part in node.parts if part is not module}
    if node.kind == "import_statement":
        names_of = [(part, dotted(part) or [""]) for part in node.parts]
        return {names[-1 if part.kind == "aliased_import" else 0]: part.text.split()[0] for part, names in names_of}
    return {}
