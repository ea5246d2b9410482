"""What a defect is, and the small ones that a line of source can take."""

import re
from collections.abc import Container, Iterator

from msgspec import Struct

_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|swift|rb|php|cs|c|h|cc|cpp|scala|lua|dart|sh)$", re.IGNORECASE)
_TEST = re.compile(r"(?i:(?:^|[/_.-])(?:tests?|specs?)[/_.-])|[a-z](?:Tests?|Spec)\.\w+$")
_NOT_CODE = re.compile(
    r'''""".*?""" | \'\'\'.*?\'\'\' | `[^`]*` | "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+'
      | /\*.*?\*/ | //[^\n]* | \#[^\n]*''',
    re.VERBOSE | re.DOTALL,
)
# Each turns one token into another that still compiles.
_SWAPS = {
    "an inverted comparison": {" == ": " != ", " != ": " == ", " === ": " !== ", " !== ": " === "},
    "a boundary off by one": {" <= ": " < ", " < ": " <= ", " >= ": " > ", " > ": " >= "},
    "a wrong connective": {" and ": " or ", " or ": " and ", " && ": " || ", " || ": " && "},
    "a lost negation": {"if not ": "if ", "if (!": "if (", "if !": "if "},
    "a wrong operator": {" + ": " - ", " - ": " + ", " * ": " + ", " += ": " -= ", " -= ": " += "},
    "an inverted result": {
        "return True": "return False",
        "return False": "return True",
        "return true": "return false",
        "return false": "return true",
    },
}
# For a line that takes none of those. A pattern's one group is replaced, and {} stands for what it held.
_OTHER_EDITS = [
    ("an inverted comparison", r" (<) ", ">="),
    ("an inverted comparison", r" (>) ", "<="),
    ("an inverted comparison", r" (<=) ", ">"),
    ("an inverted comparison", r" (>=) ", "<"),
    ("a wrong operator", r"[\w)\]] (/|%) [\w(]", "*"),
    ("an inverted value", r"[=:(,] ?(True)\b", "False"),
    ("an inverted value", r"[=:(,] ?(False)\b", "True"),
    ("an inverted value", r"[=:(,] ?(true)\b", "false"),
    ("an inverted value", r"[=:(,] ?(false)\b", "true"),
]
_PYTHON_EDITS = [
    ("an inverted condition", r"^\s*(?:el)?if (?!TYPE_CHECKING|__name__)(.+):[\s\0]*$", "not ({})"),
    ("a lost result", r"^\s*return ()(?!None\b)\S(?![^()\[\]{}]*,)", "None and "),
    ("a lost error", r"^\s+(raise) \w(?!.* from )", "return"),
    ("a lost step", r"^\s+()(?!.*\b(?:log|logg\w+|print|warn)\b)[\w.]+\(.*\)[\s\0]*$", "None and "),
]
_JAVASCRIPT_EDITS = [
    ("an inverted condition", r"\bif \(((?:[^()]|\([^()]*\))+)\)", "!({})"),
    ("a lost result", r"\breturn ()(?!undefined\b|null\b)[^\s;](?!.*(?:=>|\?\?))", "undefined && "),
    ("a lost error", r"\b(throw) new ", "void"),
    ("a lost step", r"^\s+()(?!console|super|log|debug)[\w.]+\(.*\);?[\s\0]*$", "undefined && "),
]
_WRONG_NUMBER = re.compile(r"(?:\breturn|[=(,*]) ?(\d{1,9})(?![\w.])")


class Defect(Struct, frozen=True):
    kind: str
    path: str
    line: int
    original: str
    planted: str

    def __str__(self) -> str:
        return f"{self.kind} at {self.path}:{self.line}: `{self.original.strip()}` became `{self.planted.strip()}`"


def is_test(path: str) -> bool:
    return bool(_SOURCE.search(path) and _TEST.search(path))


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path)) and not _TEST.search(path)


def code_of(source: str) -> str:
    """With a NUL for each character of a comment or a string, so that all else keeps its place."""
    return _NOT_CODE.sub(lambda match: re.sub(r"[^\n]", "\0", match[0]), source)


def possible_defects(path: str, source: str, lines: Container[int]) -> Iterator[Defect]:
    """On the given lines, and never in a comment or a string."""
    code = code_of(source)
    for number, (line, masked) in enumerate(zip(source.split("\n"), code.split("\n"), strict=True), 1):
        for kind, swaps in _SWAPS.items() if number in lines else ():
            for old, new in swaps.items():
                # Arithmetic beside a string is a join, and swapping that is only a type error.
                if (at := masked.find(old)) >= 0 and not (kind == "a wrong operator" and "\0" in masked):
                    yield Defect(kind, path, number, line, line[:at] + new + line[at + len(old) :])


def defect_for_each_line(path: str, source: str, lines: Container[int]) -> list[Defect]:
    """At most one for each of the lines: the one likeliest to change what the line does.

    A boundary off by one is left out, since so often no input can tell it from the original.
    """
    chosen: dict[int, Defect] = {}
    for defect in possible_defects(path, source, lines):
        if defect.kind != "a boundary off by one":
            chosen.setdefault(defect.line, defect)
    own = _PYTHON_EDITS if path.endswith(".py") else _JAVASCRIPT_EDITS if re.search(r"\.[cm]?[jt]sx?$", path) else []
    for number, (line, masked) in enumerate(zip(source.split("\n"), code_of(source).split("\n"), strict=True), 1):
        if number in lines and number not in chosen:
            edits = [(kind, re.search(pattern, masked), new) for kind, pattern, new in (*_OTHER_EDITS, *own)]
            if digits := _WRONG_NUMBER.search(masked):
                edits.append(("a wrong number", digits, str(int(digits[1]) + 1)))
            for kind, match, new in edits:
                if match and number not in chosen:
                    start, end = match.span(1)
                    planted = line[:start] + new.replace("{}", line[start:end]) + line[end:]
                    chosen[number] = Defect(kind, path, number, line, planted)
    return [chosen[number] for number in sorted(chosen)]
