"""Reading somebody else's shell command, well enough to catch a mistake. Every tool call's hook imports this."""

import re
import shlex

MAX_CHARACTERS = 100_000
_OPERATORS = "();<>|&\n"
_HERE_DOCUMENT = re.compile(r"""<<-?[ \t]*['"\\]?(\w+)['"]?([^\n]*)\n(?:.*?\n)??[ \t]*\1(?!\w)""", re.DOTALL)
# Quotes are matched too, and kept, since a # inside them begins no comment.
_COMMENT = re.compile(r"""(\\.|'[^']*'|"(?:\\.|[^"\\])*+")|(?<![^\s;&|(])#[^\n]*""", re.DOTALL)
_WRITERS = {
    **dict.fromkeys(("tee", "rm", "rmdir"), ()),
    **dict.fromkeys(("cp", "mv", "ln"), ("-t",)),
    **dict.fromkeys(("sed", "gsed", "perl"), ("-e", "-f", "--expression", "--file")),
    "install": ("-t", "-m", "-o", "-g"),
    "mkdir": ("-m",),
    "touch": ("-d", "-r", "-t"),
    "truncate": ("-s", "-r"),
}
"""The programs that write the files they are given, each with its options that take a value."""
_IN_PLACE = re.compile(r"-[nErsuzpla0-9w]*i|--in-place")
_OPERATOR = re.compile(r"[0-9&]?[<>]+[&|]?|.", re.DOTALL)


def tokens(command: str) -> list[str]:
    """Words and operators, without here-documents. Empty where it cannot be read."""
    if len(command) > MAX_CHARACTERS:
        return []
    text = _COMMENT.sub(r"\1", _HERE_DOCUMENT.sub(r"\2", command)).replace("\\\n", " ")
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return [part for token in lexer for part in (_OPERATOR.findall(token) if is_operator(token) else [token])]
    except ValueError:
        return []


def is_operator(token: str) -> bool:
    return bool(token) and not token.strip(_OPERATORS)


def written_by(program: str, arguments: list[str]) -> list[str]:
    """The files that a well-known program would change."""
    if program not in _WRITERS:
        return []
    options, operands, rest = {}, list[str](), iter(arguments)
    for word in rest:
        if word == "--":
            operands += rest
        elif word.startswith("-"):
            name, has_value, value = word.partition("=")
            options[name] = next(rest, "") if name in _WRITERS[program] and not has_value else value
        elif word:  # BSD's `sed -i ''` has an empty one.
            operands.append(word)
    if program in ("sed", "gsed", "perl"):
        has_script = any(name in options for name in _WRITERS[program])
        return operands[not has_script :] if any(map(_IN_PLACE.match, options)) else []
    if program not in ("cp", "mv", "ln", "install"):
        return operands
    folder = options.get("-t") or options.get("--target-directory")
    target = [folder] if folder else operands[1:][-1:] or ["."]
    return operands + target if program == "mv" else target
