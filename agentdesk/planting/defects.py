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
