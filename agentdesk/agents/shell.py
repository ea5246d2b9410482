"""Reading somebody else's shell command, well enough to catch a mistake. Every tool call's hook imports this."""

import re
import shlex

MAX_CHARACTERS = 100_000
_HERE_DOCUMENT = re.compile(r"""<<-?[ \t]*['"\\]?(\w+)['"]?([^\n]*)\n(?:.*?\n)??[ \t]*\1(?!\w)""", re.DOTALL)
_FED_TO_A_SHELL = re.compile(r"""(?<![\w.-])((?:ba|z|da)?sh(?: -\w+)*) *<<-? *['"]?\w+['"]?$""", re.MULTILINE)
"""Such a here-document is a script, and is read as if its lines were the command's own."""
_TOKEN = re.compile(
    r"""([<>]?\(|[0-9&]?[<>]+[&|]?|\|[|&]|[);|&\n])|#[^\n]*|((?:\\.|'[^']*'|"(?:\\.|[^"\\])*+"|[^\s();<>|&'"\\])++)""",
    re.DOTALL,
)
"""An operator, a comment or a word."""
_WRITERS = {
    **dict.fromkeys(("tee", "rm", "rmdir", "rsync"), ()),
    **dict.fromkeys(("cp", "mv", "ln"), ("-t",)),
    **dict.fromkeys(("sed", "gsed", "perl"), ("-e", "-f", "--expression", "--file")),
    "install": ("-t", "-m", "-o", "-g"),
    "mkdir": ("-m",),
    "touch": ("-d", "-r", "-t"),
    "truncate": ("-s", "-r"),
}
"""The programs that write the files they are given, each with its options that take a value."""
_IN_PLACE = re.compile(r"-[nErsuzpla0-9w]*i|--i")
_BACKUP_SUFFIX = re.compile(r"|\.(?:bak|orig)")
"""BSD's `sed -i` takes it as a word of its own."""


class Operator(str):
    """A token that was not quoted, and so is no word: the `>` of `a > b`, but not of `grep '>' b`."""


def tokens(command: str) -> list[str]:
    """Operators, and words with their quotes taken off. Comments and here-documents are left out."""
    if len(command) > MAX_CHARACTERS:
        return []
    text = _HERE_DOCUMENT.sub(r"\2", _FED_TO_A_SHELL.sub(r"\1", command))
    found = _TOKEN.findall(text.replace("\\\n", " "))
    return [Operator(sign) if sign else "".join(shlex.split(word)) for sign, word in found if sign or word]


def written_by(program: str, arguments: list[str]) -> list[str]:
    """The files that a well-known program would change."""
    if program == "dd":
        return [word[3:] for word in arguments if word.startswith("of=")]
    if program not in _WRITERS:
        return []
    options, operands, rest = {}, list[str](), iter(arguments)
    for word in rest:
        if word == "--":
            operands += rest
        elif len(word) > 2 and word[:2] in _WRITERS[program]:
            options[word[:2]] = word[2:]
        elif word.startswith("-"):
            name, has_value, value = word.partition("=")
            options[name] = next(rest, "") if name in _WRITERS[program] and not has_value else value
        elif operands or "-i" not in options or not _BACKUP_SUFFIX.fullmatch(word):
            operands.append(word)
    if program in ("sed", "gsed", "perl"):
        has_script = any(name in options for name in _WRITERS[program])
        return operands[not has_script :] if any(map(_IN_PLACE.match, options)) else []
    if program not in ("cp", "mv", "ln", "install", "rsync"):
        return operands
    folder = options.get("-t") or options.get("--target-directory")
    target = [folder] if folder else operands[1:][-1:] or ["."]
    return operands + target if program == "mv" else target
