"""Source code as tokens, without the layout, comments and quoting that a formatter changes."""

import re
from collections.abc import Sequence

Tokens = tuple[str, ...]

_TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z)
      | "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.){0,2000}+' | `(?:[^`\\]|\\.)*+`?
      | (?<=[(=,:\ ])/(?:[^/\\\s]|\\.){1,200}+/
      | [\w$]+ | [=!<>]=+ | => | \\. | \S""",
    re.VERBOSE | re.DOTALL,
)
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")


def tokenize(code: str) -> Tokens:
    tokens: list[str] = []
    for token in _TOKEN.findall(code):
        if token in CLOSERS and tokens[-1:] == [","]:
            tokens.pop()
        if len(token) > 1 and token[0] in "'\"`":
            tokens.append('"' + re.sub(r"\\(['\"`])", r"\1", token[1:-1]) + '"')
        elif token != ";" and not token.startswith(("//", "/*")):
            tokens.append(token)
    return tuple(tokens)


def group_end(tokens: Sequence[str], start: int) -> int:
    """The index after the bracket that closes the one at `start`."""
    depth = 0
    for index in range(start, len(tokens)):
        depth += (tokens[index] in OPENERS) - (tokens[index] in CLOSERS)
        if depth <= 0:
            return index + 1
    return len(tokens)


def is_literal(token: str) -> bool:
    return token[0] == '"' or token[0].isdigit()


def outline(tokens: Sequence[str]) -> str:
    """Text to search for a construct in. What strings hold is left out, since it is not code."""
    return " ".join('""' if token[0] == '"' else token for token in tokens)
