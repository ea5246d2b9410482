"""A test file, taken apart into its tests and the code that supports them."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from agentdesk.tampering.read.formats import Unparsable
from agentdesk.tampering.read.tokens import Tokens, group_end, outline, tokenize

_BRACED = re.compile(r"\.(?:[cm]?[jt]sx?|go|rs|java|kt)$")
_DECLARES_TEST = ("test", "it", "xit", "xtest", "fit")
_NOT_A_TEST = {"describe", "step", "extend", "use", "beforeEach", "afterEach", "beforeAll", "afterAll"}
_ACTS_ON_ITS_OWN = re.compile(
    r"\b(?:autouse|set_?[uU]p\w*|before(?:Each|All)?|mock|patch|TestMain|usefixtures)\b|\. \w+ = |\] = "
)


class Test(Struct, frozen=True):
    name: str
    head: Tokens
    """Its marks and its table of cases."""
    body: Tokens


class ParsedSource(Struct, frozen=True):
    tests: tuple[Test, ...] = ()
    support: Tokens = ()
    intrusions: int = 0
    """Pieces of support that reach tests which never ask for them: hooks, patches, names bound twice."""


def is_source(path: str) -> bool:
    return path.endswith(".py") or bool(_BRACED.search(path))


def read_source(path: str, code: str) -> ParsedSource:
    return _read_python(parse_python(code)) if path.endswith(".py") else _read_braced(tokenize(code))


def parse_python(code: str) -> ast.Module:
    """Parse Python source. Sound code may fail too, if it is written for a newer Python than ours."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise Unparsable("not Python") from None


def _read_python(module: ast.Module) -> ParsedSource:
    tests: dict[tuple[str, str], Test] = {}  # Of two with one name, Python keeps the later.
    support: list[ast.AST] = []
    for owner, node in _members("", module.body):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            body = [line for line in node.body if not _is_docstring(line)]
            tests[owner, node.name] = Test(node.name, _python_tokens(node.decorator_list), _python_tokens(body))
        elif not _is_docstring(node):
            support.append(node)
    tokens = _python_tokens(support)
    bound = Counter(name for node in module.body for name in _names_bound(node))
    calls = sum(isinstance(node, ast.Expr) for node in support)
    intrusions = len(_ACTS_ON_ITS_OWN.findall(outline(tokens))) + bound.total() - len(bound) + calls
    return ParsedSource(tuple(tests.values()), tokens, intrusions)


def _members(owner: str, body: list[ast.stmt]) -> Iterator[tuple[str, ast.AST]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from ((owner, part) for part in [*node.decorator_list, *node.bases])
            yield from _members(f"{owner}.{node.name}", node.body)
        else:
            yield owner, node


def _names_bound(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name for alias in node.names]
    if isinstance(node, ast.Assign):
        return [ast.unparse(target) for target in node.targets]
    return [node.name] if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) else []


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _python_tokens(nodes: Iterable[ast.AST]) -> Tokens:
    """The code's tokens, with one for each line's end. Floor division is respelled, or it would read as a comment."""
    lines = (line for node in nodes for line in ast.unparse(node).replace(" // ", " ÷ ").split("\n"))
    return tuple(token for line in lines for token in (*tokenize(line), "\n"))


def _read_braced(tokens: Tokens) -> ParsedSource:
    tests, support = [], []
    index = 0
    while index < len(tokens):
        if found := _call_at(tokens, index) or _function_at(tokens, index):
            test, index = found
            tests.append(test)
        else:
            support.append(tokens[index])
            index += 1
    return ParsedSource(tuple(tests), tuple(support), len(_ACTS_ON_ITS_OWN.findall(outline(support))))


def _call_at(tokens: Tokens, start: int) -> tuple[Test, int] | None:
    """JavaScript's `test("name", ...)`, with any `.skip` or `.each(table)` between."""
    if tokens[start] not in _DECLARES_TEST or tokens[start - 1 : start] == (".",):
        return None
    index = start + 1
    while tokens[index : index + 1] == (".",):
        index += 2
        if tokens[index - 1 : index] in (("each",), ("for",), ("skipIf",), ("runIf",)):
            index = group_end(tokens, index)
            if index == len(tokens):
                raise Unparsable("a table of cases is never closed")
    opening = tokens[index : index + 2]
    if len(opening) < 2 or opening[0] != "(" or opening[1][0] != '"' or _NOT_A_TEST & set(tokens[start:index]):
        return None
    end = group_end(tokens, index)
    body = group_end(tokens, index + 3) if tokens[index + 2 : index + 4] == (",", "{") else index + 2
    head = ("test" if tokens[start] == "it" else tokens[start], *tokens[start + 1 : index], *tokens[index + 2 : body])
    return Test(opening[1][1:-1], head, tokens[body : end - 1]), end


def _function_at(tokens: Tokens, start: int) -> tuple[Test, int] | None:
    """Go's `func TestName`, and a function under Rust's `#[test]` or Java's `@Test`."""
    if tokens[start] not in ("func", "#", "@"):
        return None
    ahead = tokens[start : start + 60]
    if not re.match(r"func Test|# \[ (?:\w+ : : )?test \]|@ Test\b", " ".join(ahead)):
        return None
    keyword = next((at for at, token in enumerate(ahead) if token in ("func", "fn", "void", "fun")), None)
    if keyword is None or "{" not in ahead[keyword:]:
        return None
    opening = start + ahead.index("{", keyword)
    end = group_end(tokens, opening)
    return Test(ahead[keyword + 1], ahead[:keyword], tokens[opening:end]), end
