"""Handlers that take every exception, and go on as if there had been none."""

import re
from collections.abc import Iterator

from agentdesk.syntax.bindings import ASSIGNMENTS, value_of
from agentdesk.syntax.expressions import (
    CALLS,
    HANDLERS,
    RETURNS,
    arguments,
    called,
    is_constant,
    is_name,
    returned,
    tokens,
    unwrapped,
)
from agentdesk.syntax.outline import BLOCKS, FUNCTIONS, body_of, comments, functions, name_of, statements
from agentdesk.syntax.tree import Node
from agentdesk.tampering.read.sources import EditedSource

_SWALLOWS = "a handler swallows every exception"
_MAKES_UP = "a handler answers every exception with a made-up value"
_EVERYTHING = re.compile(r"\b(?:Exception|BaseException|Throwable|RuntimeException|StandardError)\b|\.\.\.")
LOGS = re.compile(
    r"(?:self\.|this\.)?(?:print|console\.|_?log(?:ger|ging)?\.|warnings\.|\w+\.printStackTrace)", re.IGNORECASE
)
_NOTHING = ("None", "null", "undefined", "nil", "False", "false")
# JavaScript cannot name what it catches. Around one of these, a plain `catch` is the only way to ask a question.
_ASKS_BY_THROWING = re.compile(
    r"parse|URL|decodeURI\w*|require|import|BigInt|RegExp|\w*(?:stat|access|realpath|unlink|rm|readFile)(?:Sync)?|[gs]etItem"
    r"|resolve|atob|stringify|to(?:ASCII|Unicode)|domainTo\w+|json|text|decode"
)
_REASON = re.compile(r"(?i)^\W*(?!ignore (?:any|all|errors)|swallow|silent|skip)(?:\w+\W+){3}\w")
_TIDIES = re.compile(
    r"_*(?:close|cancel|abort|destroy|dispose|kill|stop|shutdown|terminate|unlink|rm|remove|clean|release|del__|exit__|repr__|disconnect)",
    re.IGNORECASE,
)


def swallowed(root: Node) -> Iterator[tuple[str, Node]]:
    for node in root.find(HANDLERS | CALLS | {"finally_clause"}):
        if node.kind in HANDLERS:
            if _is_broad(node) and (cause := _outcome(_handling(node))) and not _is_accepted(node, cause):
                yield cause, node
        elif node.kind == "finally_clause":
            if any(each.kind in RETURNS for each in _handling(node)):
                yield _SWALLOWS, node
        elif (name := called(node)) == "suppress" and _EVERYTHING.search(node.text):
            guarded = next((outer for outer in node.ancestors() if outer.kind == "with_statement"), node)
            if not any(_TIDIES.match(called(call)) for call in guarded.find(CALLS)):
                yield _SWALLOWS, node
        elif (
            name == "catch"
            and node.parts[0].parts
            and (body := next((body_of(f) for f in arguments(node) if f.kind in FUNCTIONS), None))
        ):
            # To ignore a promise's failure is too common to ask about. To answer for it is not.
            if _outcome(statements(body)) == _MAKES_UP and called(node.parts[0].parts[0]) not in ("json", "text"):
                yield _MAKES_UP, node.parts[-1]
        elif name == "recover" and node.parent and re.fullmatch(r"(?:_ = )?recover\(\)", node.parent.text):
            yield _SWALLOWS, node


def newly_wrapped(source: EditedSource) -> Iterator[tuple[str, Node]]:
    """Handlers put around code that ran bare, so that its failure is now at most a line in a log."""
    old = {function.full_name: function for function in functions(source.old)}
    for function in functions(source.new):
        before = old.get(function.full_name)
        handlers = list(filter(_is_broad, function.body.find(HANDLERS)))
        if not before or not handlers or before.body.find(HANDLERS) or _TIDIES.match(function.name):
            continue
        bare = tokens(before.body)
        for handler in handlers:
            tried = body_of(handler.parent) if handler.parent else None
            is_old = tried and all(" ".join(tokens(each)) in " ".join(bare) for each in statements(tried))
            if is_old and _outcome([each for each in _handling(handler) if not LOGS.match(each.text)]):
                yield _SWALLOWS, handler


def _handling(handler: Node) -> list[Node]:
    return [each for part in handler.parts if part.kind in BLOCKS for each in statements(part)]


def _is_broad(handler: Node) -> bool:
    caught = [part for part in handler.parts if part.kind not in BLOCKS]
    is_typed = any(part.kind not in ("identifier", "exception_variable", "type_annotation") for part in caught)
    is_typed |= handler.kind == "except_clause" and bool(caught)
    # To list every kind that comes to mind is to catch them all.
    return not is_typed or any(_EVERYTHING.search(part.text) or part.text.count("Error") > 3 for part in caught)


def _outcome(handling: list[Node]) -> str | None:
    """The cause that fits what a handler does, or None if it deals with the exception."""
    is_made_up = is_logged = False
    for statement in handling:
        node = unwrapped(statement)
        value = value_of(node) if node.kind in ASSIGNMENTS else returned(statement)
        if LOGS.match(node.text):
            is_logged = True
        elif value and (is_constant(value) or is_name(value)):
            is_made_up |= is_constant(value) and value.text not in _NOTHING
        elif value or node.kind not in ("pass_statement", "continue_statement", "ellipsis", *RETURNS):
            return None
    return _MAKES_UP if is_made_up else None if is_logged else _SWALLOWS


def _is_accepted(handler: Node, cause: str) -> bool:
    """Whether the handler is one of the usual kinds: around an import or some tidying, or a test of validity."""
    tried = body_of(handler.parent) if handler.parent else None
    function = next((outer for outer in handler.ancestors() if outer.kind in FUNCTIONS), None)
    names = [called(call) for call in tried.find(CALLS)] if tried else []
    is_predicate = (
        tried and re.search(r"return (?:True|true)", tried.text) and re.search(r"return (?:False|false)", handler.text)
    )
    is_tidying = (function and _TIDIES.match(name_of(function))) or (names and _TIDIES.match(names[0]))
    is_import = tried and tried.text.startswith(("import ", "from "))
    # Where no exception can be named, a comment is how one says which is expected.
    is_explained = cause == _SWALLOWS and any(_REASON.search(each.text) for each in comments(handler))
    exits = [tokens(each) for each in function.find(RETURNS) if not handler.holds(each)] if function else []
    is_usual_no = cause == _SWALLOWS and any(tokens(each) in exits for each in handler.find(RETURNS))
    is_probe = handler.kind == "catch_clause" and (is_explained or is_usual_no or _is_probe(names, cause))
    return bool(is_predicate or is_tidying or is_import or is_probe)


def _is_probe(names: list[str], cause: str) -> bool:
    return cause == _SWALLOWS and any(_ASKS_BY_THROWING.fullmatch(name) or _TIDIES.match(name) for name in names)
