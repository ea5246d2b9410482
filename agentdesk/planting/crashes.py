"""The bluntest defect: a function that fails as soon as it is called. Any test that reaches it must notice.

Each is written to get past the language's compiler, since a build that fails shows nothing of the tests.
"""

import ast
import re
import warnings
from collections.abc import Iterator
from pathlib import PurePosixPath

from agentdesk.planting.defects import Defect, code_of

KIND = "a crash"
# In two halves in the source, so that it is in a log only if the line was run, and not if a linter quotes it.
MESSAGE = "planted defect"
_HALVES = '"planted " + "defect"'

_PARAMETERS = r"\((?:[^()]|\([^()]*\))*\)"
_NO_KEYWORD = r"(?!(?:if|for|while|switch|catch|with|await|synchronized|try)\b)"
_C = (
    rf"^(?!.*\bconste(?:xpr|val)\b)(?:\w[^\n(;]*?[ *&:])?{_NO_KEYWORD}\w+ ?{_PARAMETERS}(?: const)?\s*\{{",
    # A declaration, because C89 allows no statement before the function's own.
    "int planted __attribute__((unused)) = (__builtin_trap(), 0);",
)
_JAVASCRIPT = (
    rf"(?:\b{_NO_KEYWORD}\w+(?:<[^\n()]*>)? ?{_PARAMETERS}(?:: [^\n{{}};=]*[\w>\]])?|=>) ?\{{",
    # TypeScript cannot tell that the rest is unreachable.
    f"if (Date.now()) throw new Error({_HALVES});",
)
# By suffix: what opens a function's body, and what to put there.
_CRASHES = {
    **dict.fromkeys((".c", ".h", ".cc", ".cpp"), _C),
    **dict.fromkeys((".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"), _JAVASCRIPT),
    ".go": (r"^func .*\{(?=\r?$)|^func [^{\n]*\{(?= )", f"if true {{ panic({_HALVES}) }};"),
    ".rs": (
        r"(?<!const )(?<!const unsafe )\bfn \w+(?:[^{};]|; \w+\])*\{",
        'if true { panic!("planted {}", "defect") }',
    ),
    # Not a constructor, whose first statement may have to be `super`.
    ".java": (
        rf"(?<=[\w>\]] ){_NO_KEYWORD}[a-z]\w*{_PARAMETERS}(?: throws [\w, .]+)?\s*\{{",
        f"if (true) throw new IllegalStateException({_HALVES});",
    ),
    ".kt": (rf"\bfun [^\n(]+{_PARAMETERS}[^\n{{}}=]*\{{", f"if (System.nanoTime() != 0L) error({_HALVES});"),
    ".php": (rf"\bfunction \w+{_PARAMETERS}[^{{}};]*\{{", 'throw new \\Error("planted " . "defect");'),
    ".rb": (r"^ *def [^\n=;\0]*?(?=\r?$)", f"; raise {_HALVES}"),
}


def crashes(path: str, source: str) -> list[Defect]:
    """One for each function in the file."""
    suffix = PurePosixPath(path).suffix
    found = _in_python(source) if suffix == ".py" else _by_pattern(suffix, source)
    lines = source.split("\n")
    return [
        Defect(KIND, path, number, lines[number - 1], lines[number - 1][:column] + text + lines[number - 1][column:])
        for number, (column, text) in sorted(dict(found).items())
    ]


def _in_python(source: str) -> Iterator[tuple[int, tuple[int, str]]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError):
        return
    lines = source.split("\n")
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first = node.body[0]
            number = min(each.lineno for each in (first, *getattr(first, "decorator_list", ())))
            before = lines[number - 1].encode()[: first.col_offset].decode()
            end = f"\n{before}" if before.isspace() else "; "
            yield number, (len(before), f"raise RuntimeError({_HALVES}){end}")


def _by_pattern(suffix: str, source: str) -> Iterator[tuple[int, tuple[int, str]]]:
    if suffix not in _CRASHES:
        return
    opening, crash = _CRASHES[suffix]
    for match in re.finditer(opening, code_of(without_tests(source)), re.MULTILINE):
        end = match.end()
        yield source.count("\n", 0, end) + 1, (end - source.rfind("\n", 0, end) - 1, f" {crash}")


def without_tests(source: str) -> str:
    """Rust keeps a module's tests at the end of its own file."""
    return re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{|#\[(?:\w+::)*test\]", source, maxsplit=1)[0]
