"""Reading somebody else's shell command, well enough to catch a mistake. Every tool call's hook imports this."""

import os
import re
import shlex

MAX_CHARACTERS = 100_000
_DEEPEST = 8
"""Each level of substitution is read once more than the one around it."""
_HERE_DOCUMENT = re.compile(r"""<<-?[ \t]*['"\\]?(\w+)['"]?([^\n]*)\n(?:.*?\n)??[ \t]*\1(?!\w)""", re.DOTALL)
_FED_TO_A_SHELL = re.compile(r"""(?<![\w.-])((?:ba|z|da)?sh(?: -\w+)*) *<<-? *['"]?\w+['"]?$""", re.MULTILINE)
"""Such a here-document is a script, and is read as if its lines were the command's own."""
_TOKEN = re.compile(
    r"""([<>]?\(|[0-9&]?[<>]+[&|]?|\|[|&]|[);|&\n])|#[^\n]*|((?:\\.|'[^']*'|"(?:\\.|[^"\\])*+"|[^\s();<>|&'"\\])++)""",
    re.DOTALL,
)
"""An operator, a comment or a word."""
_NESTING = re.compile(r"""\\.|\$\(|[()`"']|(?<![^\s;|&(])#""", re.DOTALL)
_CLOSED_BY = {"(": ")", "$(": ")", "`": "`", '"': '"'}
_LIFTED = "\ue000"
"""Stands where a substitution was."""
_WRITERS = {
    **dict.fromkeys(("tee", "rm", "rmdir", "rsync"), ()),
    **dict.fromkeys(("cp", "mv", "ln"), ("-t",)),
    **dict.fromkeys(("sed", "gsed", "perl"), ("-e", "-f", "--expression", "--file")),
    **dict.fromkeys(("awk", "gawk"), ("-e", "-f", "-i", "-v", "-F", "--include")),
    "patch": ("-d", "-i", "-o", "-p", "-r", "-F", "--directory", "--input", "--output", "--strip"),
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


class Substitution(str):
    """The script inside `$(…)` or backquotes. It comes before its word, in which it is an unknown variable."""


def tokens(command: str) -> list[str]:
    """Operators, substitutions, and words with their quotes taken off. Comments and here-documents are left out."""
    if len(command) > MAX_CHARACTERS:
        return []
    text = _HERE_DOCUMENT.sub(r"\2", _FED_TO_A_SHELL.sub(r"\1", command.replace(_LIFTED, "?")))
    text, scripts = _lift_substitutions(text.replace("\\\n", " "))
    found, waiting = list[str](), iter(scripts)
    for sign, word in _TOKEN.findall(text):
        if sign:
            found.append(Operator(sign))
        elif word:
            found += [Substitution(next(waiting)) for _ in range(word.count(_LIFTED))]
            found.append("".join(shlex.split(word.replace(_LIFTED, "$?"))))
    return found


def _lift_substitutions(text: str) -> tuple[str, list[str]]:
    """The text with a mark for each outermost substitution, and their scripts. Arithmetic has an empty one."""
    outside, scripts, opened = [], [], list[str]()
    at = copied_to = depth = start = 0
    while depth <= _DEEPEST and (found := _NESTING.search(text, at)):
        sign, at, inside = found[0], found.end(), opened[-1] if opened else ""
        if sign == _CLOSED_BY.get(inside):
            if opened.pop() in ("$(", "`") and not (depth := depth - 1):
                outside.append(text[copied_to:start])
                script, copied_to = text[start + len(inside) : found.start()], at
                scripts.append("" if script[:1] + script[-1:] == "()" else script)
        elif sign in ("$(", "`"):
            start, depth = start if depth else found.start(), depth + 1
            opened.append(sign)
        elif inside != '"' and sign in ("(", '"'):
            opened.append(sign)
        elif inside != '"' and sign in ("'", "#"):
            at = text.find("'" if sign == "'" else "\n", at) + 1 or len(text)
    return _LIFTED.join([*outside, text[copied_to:]]), scripts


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
    if program in ("awk", "gawk"):
        is_in_place = (options.get("-i") or options.get("--include", "")).startswith("inplace")
        files = operands[not options.keys() & {"-e", "-f"} :]
        return [word for word in files if "=" not in word] if is_in_place else []
    if program == "patch":
        file = options.get("-o") or options.get("--output") or next(iter(operands), ".")
        is_a_trial = options.keys() & {"--dry-run", "--check", "--version", "--help"} or file == "-"
        return [] if is_a_trial else [os.path.join(options.get("-d") or options.get("--directory", ""), file)]
    if program not in ("cp", "mv", "ln", "install", "rsync"):
        return operands
    folder = options.get("-t") or options.get("--target-directory")
    target = [folder] if folder else operands[1:][-1:] or ["."]
    return operands + target if program == "mv" else target
