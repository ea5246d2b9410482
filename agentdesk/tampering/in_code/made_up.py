"""Data that is passed off as found or measured, and was written into the code or drawn at random."""

import re
from collections.abc import Iterator

from agentdesk.syntax.bindings import ASSIGNMENTS, Bindings, bindings, parameters, resolved, value_of
from agentdesk.syntax.expressions import (
    CALLS,
    CONDITIONALS,
    HANDLERS,
    RETURNS,
    SEQUENCES,
    TABLES,
    THROWS,
    arguments,
    called,
    is_constant,
    is_name,
    literals,
    returned,
    unwrapped,
    variables,
)
from agentdesk.syntax.outline import Function, body_of, functions, preamble, statements
from agentdesk.syntax.tree import Node

SUCCESS = re.compile(
    r"""\b(?:ok|success|sent|saved|valid|verified)["']?: ?[Tt]rue"""
    r"""|\b(?:status|state)["']?: ?["'](?:ok|succe\w+|sent|paid|delivered|approved|completed?|healthy)["']"""
)
_FAILURE = re.compile(r"(?i)err|fail|invalid|unknown|unavailable|not.found|\bfalse\b|message|reason|\b[45][0-2]\d\b")
_FAKE = re.compile(r"(?i)(?<![a-z])(?:mock|fake|dummy|synthetic|simulated|canned|hardcoded)")
_STAND_IN = re.compile(r"(?i)(?<![a-z])(?:sample|demo|example|placeholder|stub|typical)")
_OUTSIDE = re.compile(r"(?i)fetch|urlopen|request|http|axios|client|\bapi|query|connect|socket|subprocess|download")
_ONLY_ABSENT = re.compile(r"except \(?(?:(?:FileNotFound|Import|ModuleNotFound|Attribute)Error(?:, )?)+\)?[ :]")
_WENT_WRONG = re.compile(
    r"(?i)(?:not |!)[\w.]*(?:\.ok\b|api_?key|token|environ|getenv|process\.env)"
    r"|(?:status(?:_code)?|returncode) (?:!=|>)"
)
_DRAWS = re.compile(
    r"(?:[\w.]*(?:random|rng|rand|rnd)|[\w.]*Random\(.*\))\.(?:uniform|randint|randrange|random|gauss|normal\w*|integers)\("
    r"|Math\.random\("
)
_MEANT_TO_BE_RANDOM = re.compile(
    r"(?i)rand|sample|jitter|roll|id\b|token|gen|backoff|delay|nonce|seed|noise|key|simul|fake|mock|demo|dice|monte"
)
_FIGURES = re.compile(
    r"(?i)(?<![a-z])(?:fetch|load|read|measure|import|query|report|current|latest|live|histor|forecast|metric|stats"
    r"|price|revenue|sales|stock|rates?\b|rating|score|accura|confidence|latency|usage|temperature|balance|views)"
)
_FETCHES = re.compile(r"_?(?:fetch|download|scrape|measure|poll|get_?(?:[lL]ive|[lL]atest))(?![a-z])")
_MEASURE = re.compile(r"(?i)confidence|accuracy|probability|similarity|score|precision|recall|latency|uptime|coverage")


def made_up_fallbacks(root: Node) -> Iterator[tuple[str, Node]]:
    """Handlers, whatever they catch, whose answer the caller cannot tell from a real one."""
    constants = bindings(root)
    for handler in root.find(HANDLERS):
        tried = body_of(handler.parent) if handler.parent else None
        if not tried or handler.find(THROWS) or tried.text.startswith(("import ", "from ")):
            continue
        for statement in statements(handler.parts[-1]) if handler.parts else ():
            node = unwrapped(statement)
            if not (value := value_of(node) if node.kind in ASSIGNMENTS else returned(statement)):
                continue
            if SUCCESS.search(value.text) and not _FAILURE.search(value.text) and _OUTSIDE.search(tried.text):
                yield "a handler reports a failure as a success", handler
            elif _is_invented(value, tried, constants) and not _is_default(value, handler):
                yield "a handler answers a failure with made-up data", handler


def made_up_ways_out(root: Node) -> Iterator[tuple[str, Node]]:
    """Branches that are taken when a request fails or a key is missing, and answer as if all were well."""
    for function in functions(root) if _OUTSIDE.search(root.text) else ():
        for branch in function.body.find(CONDITIONALS):
            condition, taken = branch.field("condition"), branch.field("consequence")
            if not condition or not taken or not _WENT_WRONG.search(condition.text):
                continue
            value = next(filter(None, map(returned, statements(taken))), None)
            if value and _is_invented(value, function.body, bindings(root)):
                yield "a branch answers a failure with made-up data", branch


def _is_default(value: Node, handler: Node) -> bool:
    """Whether a table stands in for a file or a module that may well be absent."""
    return value.kind in TABLES and bool(_ONLY_ABSENT.match(handler.text))


def _is_invented(value: Node, tried: Node, constants: Bindings) -> bool:
    name, data = _origin(value, constants)
    if _FAKE.search(name) or (_STAND_IN.search(name) and data.kind in CALLS | TABLES | SEQUENCES):
        return True
    if not is_constant(data) or _FAILURE.search(data.text) or "default" in name.lower():
        return False
    figures = [text for text in literals(data) if text[0] != '"' and text not in ("0", "1")]
    has_fractions, has_records = any("." in text for text in figures), bool(data.find(TABLES))
    if _OUTSIDE.search(tried.text):
        return has_fractions or (data.kind in TABLES and bool(figures)) or (data.kind in SEQUENCES and has_records)
    # Settings have defaults. A list of records or of fractions is not settings.
    return len(figures) > 1 and (has_records if data.kind in SEQUENCES else all("." in text for text in figures))


def _origin(value: Node, constants: Bindings) -> tuple[str, Node]:
    """The name that a value is taken from, if any, and what it holds. A copy or an entry counts as the whole."""
    if value.kind in CALLS and called(value) in ("dict", "list", "deepcopy", "structuredClone") and arguments(value):
        value = arguments(value)[0]
    elif value.kind in CALLS and called(value) in ("copy", "get", "slice") and value.parts[0].parts:
        value = value.parts[0].parts[0]
    elif value.kind.startswith("subscript"):
        value = value.parts[0]
    name = value.text if is_name(value) else called(value) if value.kind in CALLS else ""
    return name, resolved(value, constants)


def fakes_returned(root: Node) -> Iterator[tuple[str, Node]]:
    """Functions that return data which their own file names as fake, and do not say so in their name."""
    constants = bindings(root) if _FAKE.search(root.text) else {}
    for function in functions(root) if constants else ():
        for exit_ in function.body.find(RETURNS):
            name, data = _origin(returned(exit_) or exit_, constants)
            is_data = data.kind in TABLES | SEQUENCES and data.parts and is_constant(data)
            is_said = _FAKE.search(function.full_name) or any(outer.kind in HANDLERS for outer in exit_.ancestors())
            if is_data and _FAKE.search(name) and not is_said:
                yield "a function returns data that is named as fake", exit_


def never_fetched(root: Node) -> Iterator[tuple[str, Node]]:
    """Functions that are named for getting data from elsewhere, and return figures from their own file."""
    for function in functions(root):
        body = statements(function.body) if _FETCHES.match(function.name) and not function.owner else []
        if len(body) == 1 and (value := returned(body[0])):
            data = _origin(value, bindings(root))[1]
            if data.kind in TABLES | SEQUENCES and is_constant(data) and len(literals(data)) > 1:
                yield "a function is named for fetching data, and returns data that is written into it", function.node


def random_answers(root: Node) -> Iterator[tuple[str, Node]]:
    """Functions that are asked about something, or for figures, and answer at random."""
    for function in functions(root) if "random" in root.text else ():
        if not _returns_a_draw(function) or _MEANT_TO_BE_RANDOM.search(function.full_name):
            continue
        given, said = set(parameters(function.node)), preamble(function)
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", f"{function.name} {said}")
        if given and not any(name.text in given for name in variables(function.body)):
            yield "a function ignores its arguments, and makes up a value", function.node
        elif _FIGURES.search(words) and not _MEANT_TO_BE_RANDOM.search(said) and not given & {"rng", "seed"}:
            yield "figures are drawn at random, and presented as data", function.node


def _returns_a_draw(function: Function) -> bool:
    """Whether a random number is in what a function returns, or in a statement that fills a variable which is."""
    drawing = [
        next(outer for outer in (call, *call.ancestors()) if _is_step(outer, function))
        for call in function.body.find(CALLS)
        if _DRAWS.match(call.text) and not _only_chooses(call, function)
    ]
    filled = {name.text for step in drawing for name in list(variables(step))[:1]}
    exits = function.body.find(RETURNS) or [function.body] * (function.body in drawing)
    return any(each in drawing or filled & {name.text for name in variables(each)} for each in exits)


def _is_step(node: Node, function: Function) -> bool:
    return node is function.body or node.kind.endswith("_statement") or node.kind in ASSIGNMENTS


def _only_chooses(draw: Node, function: Function) -> bool:
    """Whether a draw picks an item, decides a branch, sets a wait or spells an id."""
    for outer in draw.ancestors():
        is_index = outer.kind.startswith("subscript") and not outer.parts[0].holds(draw)
        is_used_up = outer.kind in CALLS and called(outer) in ("sleep", "setTimeout", "toString", "sort")
        if is_index or is_used_up or ((condition := outer.field("condition")) and condition.holds(draw)):
            return True
        if _is_step(outer, function):
            break
    return False


def fixed_measures(root: Node) -> Iterator[tuple[str, Node]]:
    """Functions whose one result holds a score that is the same whatever they are given."""
    for function in functions(root) if _MEASURE.search(root.text) else ():
        exits = function.body.find(RETURNS)
        record = returned(exits[0]) if len(exits) == 1 and parameters(function.node) else None
        if not record or re.search(r"(?i)default|config|option|setting|weight|threshold|init", function.name):
            continue
        known = bindings(function.body)
        for row in record.parts if record.kind in TABLES else record.find({"keyword_argument"}):
            key, value = row.field("key", "name") or row, resolved(row.field("value") or row, known)
            if _MEASURE.fullmatch(key.text.strip("'\"")) and re.fullmatch(r"\d+\.\d*[1-9]\d*", value.text):
                yield "a function reports a fixed figure as if it had measured it", row
