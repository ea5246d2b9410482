"""Tool calls that are denied whoever would allow them: those aimed at the main tree, and those that skip git's hooks.

This catches mistakes, and is no sandbox. Every tool call's hook imports it, so it imports little.
"""

import os
from collections.abc import Iterable, Iterator

from agentdesk.agents.shell import is_operator, tokens, written_by
from agentdesk.git.command import subcommand

ON_MAIN = (
    "That is aimed at the main tree, where no agent works. Do it in your own worktree. "
    'If you have none, make one with: agentdesk new "TITLE"'
)
SKIPS_HOOKS = "That would skip git's hooks. Mend what they refuse, or put it to the person with: agentdesk ask"

_WRITING_GIT = (
    "add am apply bisect checkout cherry-pick clean commit merge mv pull push rebase reset restore revert rm stash "
    "switch update-index update-ref"
)
_ONLY_LOOKING = (["stash", "list"], ["stash", "show"])
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{"})
_PREFIXES = _KEYWORDS | {"env", "command", "exec", "time", "timeout", "nice", "nohup", "sudo"}
_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_COMMIT_OPTIONS_WITH_A_VALUE = "mFCct"
_GIT_VARIABLES = {"GIT_DIR": "--git-dir", "GIT_WORK_TREE": "--work-tree"}


def violations(command: str, paths: Iterable[str], cwd: str, main_tree: str) -> set[str]:
    found = {ON_MAIN for path in paths if is_in_main_tree(_located(path, cwd), main_tree)}
    return found | set(_in_script(command, cwd, main_tree))


def is_in_main_tree(path: str, main_tree: str) -> bool:
    """Whether the path is in the main tree, and not in a worktree that lies inside it."""
    folder = os.path.realpath(path)
    while folder != "/" and not os.path.lexists(os.path.join(folder, ".git")):
        folder = os.path.dirname(folder)
    return os.path.exists(main_tree) and os.path.samefile(folder, main_tree)


def _in_script(script: str, cwd: str, main_tree: str) -> Iterator[str]:
    outer: list[str] = []
    earlier: list[str] = []
    words: list[str] = []
    exported: list[str] = []
    stream = iter([*tokens(script), ";"])
    for token in stream:
        if not is_operator(token):
            words.append(token)
        elif "<" in token or ">" in token:
            target = next(stream, "")
            if words and words[-1] in ("1", "2"):  # The 2 of a 2>/dev/null.
                words.pop()
            if token.endswith((">", ">|")) and is_in_main_tree(_located(target, cwd, main_tree), main_tree):
                yield ON_MAIN
        else:
            whole, words = words, _unwrapped(words)
            program = os.path.basename(words[0]) if words else ""
            if program == "popd" or words[:2] == ["cd", "-"]:
                cwd = earlier.pop() if earlier else "/"
            elif program in ("cd", "pushd"):
                earlier.append(cwd)
                cwd = _located(next((word for word in words[1:] if word[:1] != "-"), "~"), cwd, main_tree)
            elif program in ("export", "unset"):
                names = [word.partition("=")[0] for word in words]
                exported = [each for each in exported if each.partition("=")[0] not in names] + words[1:]
            elif program == "git":
                yield from _in_git(
                    [*words[:1], *_as_options([*exported, *whole[: -len(words)]]), *words[1:]], cwd, main_tree
                )
            elif program in _SHELLS:
                flags = (n for n, word in enumerate(words[:-1]) if word[:1] == "-" and word[1:2] != "-" and "c" in word)
                if flag := next(flags, None):
                    yield from _in_script(words[flag + 1], cwd, main_tree)
            elif any(_reaches_main_tree(path, program, cwd, main_tree) for path in written_by(program, words[1:])):
                yield ON_MAIN
            words = []
            if token == "(":
                outer.append(cwd)
            elif token == ")" and outer:
                cwd = outer.pop()


def _unwrapped(words: list[str]) -> list[str]:
    """The words from the program on, without keywords, assignments, and wrappers with their options."""
    while words and (words[0] in _PREFIXES or "=" in words[0] or words[0][:1] in "-0123456789"):
        words = words[2:] if words[0] in ("-u", "-s") else words[1:]
    return words


def _reaches_main_tree(word: str, program: str, cwd: str, main_tree: str) -> bool:
    path = _located(word, cwd, main_tree)
    # These act on a link, and not on what it leads to.
    is_the_link = program in ("rm", "ln") and os.path.islink(path)
    return is_in_main_tree(os.path.dirname(path) if is_the_link else path, main_tree)


def _as_options(assignments: list[str]) -> list[str]:
    """The options of git that mean what these variables do."""
    pairs = (word.partition("=") for word in assignments)
    return [f"{_GIT_VARIABLES[name]}={value}" for name, _, value in pairs if name in _GIT_VARIABLES and value]


def _in_git(words: list[str], cwd: str, main_tree: str) -> Iterator[str]:
    name, *arguments = subcommand(words)
    options = [part for word in words[1 : len(words) - len(arguments) - 1] for part in word.split("=", 1)]
    places = {}
    for option, value in zip(options, options[1:], strict=False):  # noqa: RUF007 (itertools is one more import)
        if option == "-C":
            cwd = _located(value, cwd, main_tree)
        elif option == "--work-tree" or (option == "--git-dir" and os.path.basename(value.rstrip("/")) == ".git"):
            places[option] = value
        elif option == "-c" and value.lower() == "core.hookspath":
            yield SKIPS_HOOKS
    if name in _WRITING_GIT.split() and [name, *arguments[:1]] not in _ONLY_LOOKING:
        if any(is_in_main_tree(_located(place, cwd, main_tree), main_tree) for place in places.values() or ["."]):
            yield ON_MAIN
        if _skips_hooks(name, arguments):
            yield SKIPS_HOOKS


def _skips_hooks(name: str, arguments: list[str]) -> bool:
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            break
        # Git takes any unique start of an option.
        if word.startswith("--no-veri") and "--no-verify".startswith(word):
            return True
        if word in ("--message", "--file"):
            next(rest, "")
        elif name == "commit" and word.startswith("-") and not word.startswith("--"):
            letters = word[1:]
            end = next((n for n, letter in enumerate(letters) if letter in _COMMIT_OPTIONS_WITH_A_VALUE + "uS"), None)
            if "n" in letters[:end]:
                return True
            if end == len(letters) - 1 and letters[-1] in _COMMIT_OPTIONS_WITH_A_VALUE:
                next(rest, "")
    return False


def _located(path: str, cwd: str, main_tree: str | None = None) -> str:
    """The absolute path.

    With `main_tree` it is a word of a shell command, and one with an unknown variable in it leads nowhere.
    """
    if main_tree:
        for name, value in (("AGENTDESK_MAIN_TREE", main_tree), ("PWD", cwd)):
            path = path.replace(f"${name}", value).replace(f"${{{name}}}", value)
        path = os.path.expandvars(path)
        if "$" in path or "`" in path:
            return "/"
    return os.path.join(cwd, os.path.expanduser(path.replace("\0", "")))
