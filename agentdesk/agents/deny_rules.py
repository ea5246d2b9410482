"""Tool calls that are denied whoever would allow them: those aimed at the main tree, and those that skip git's hooks.

This catches mistakes, and is no sandbox. Every tool call's hook imports it, so it imports little.
"""

import os
import re
from collections.abc import Iterable, Iterator

from agentdesk.agents.shell import Operator, Substitution, tokens, written_by
from agentdesk.git.command import subcommand

ON_MAIN = (
    "That is aimed at the main tree, where no agent works. Do it in your own worktree. "
    'If you have none, make one with: agentdesk new "TITLE"'
)
SKIPS_HOOKS = "That would skip git's hooks. Mend what they refuse, or put it to the person with: agentdesk ask"

_WRITING_GIT = (
    "add am apply bisect checkout cherry-pick clean commit merge mv pull push rebase reset restore revert rm stash "
    "read-tree switch update-index update-ref"
)
_ONLY_LOOKING = {
    "stash": ("list", "show"),
    "apply": ("--check", "--stat"),
    "clean": ("-n", "-nd", "--dry-run"),
}
"""A git command with the first arguments that keep it from writing."""
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{"})
_WRAPPERS = frozenset("env command exec time timeout nice nohup sudo stdbuf busybox xargs".split())  # noqa: SIM905
_WRAPPERS_OPTIONS_WITH_A_VALUE = ("-u", "-s", "-C", "-I")
_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_COMMIT_OPTIONS_WITH_A_VALUE = "mFCct"
_GIT_PLACES = {"--git-dir": "GIT_DIR", "--work-tree": "GIT_WORK_TREE"}
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")


def violations(command: str, paths: Iterable[str], cwd: str, main_tree: str) -> set[str]:
    found = {ON_MAIN for path in paths if is_in_main_tree(_located(path, cwd), main_tree)}
    try:
        found.update(_Shell(main_tree, cwd, {"AGENTDESK_MAIN_TREE": main_tree}, set()).read(command))
    except RecursionError:  # A script that evaluates itself.
        return found
    return found


def is_in_main_tree(path: str, main_tree: str) -> bool:
    """Whether the path is in the main tree, and not in a worktree that lies inside it."""
    folder = os.path.realpath(path)
    while folder != "/" and not os.path.lexists(os.path.join(folder, ".git")):
        folder = os.path.dirname(folder)
    return os.path.exists(main_tree) and os.path.samefile(folder, main_tree)


class _Shell:
    """Follows a script's folder and variables from one command to the next, and runs nothing."""

    def __init__(self, main_tree: str, cwd: str, variables: dict[str, str], exported: set[str]) -> None:
        self._main_tree, self._cwd, self._variables, self._exported = main_tree, cwd, variables, exported
        self._earlier: list[str] = []

    def read(self, script: str) -> Iterator[str]:
        shells = [self]
        words: list[str] = []
        piped: list[str] | None = None
        redirection = ""
        for token in [*tokens(script), Operator(";")]:
            if isinstance(token, Substitution):
                yield from shells[-1]._child({}).read(token)
                continue
            shell, sign, redirection = shells[-1], redirection, ""
            if not isinstance(token, Operator):
                word = shell._expanded(token)
                is_a_stream = sign.endswith("&") and word in ("1", "2", "-")
                if not sign:
                    words.append(word)
                elif ">" in sign and not is_a_stream and "[[" not in words and shell._reaches_main_tree(word):
                    yield ON_MAIN
            elif "(" not in token and ("<" in token or ">" in token):
                redirection = token
            else:
                yield from shell._run(words, piped or [])
                piped = (shell._listed_by(words) if piped is None else piped) if token in ("|", "|&") else None
                words = []
                if token.endswith("("):
                    shells.append(shell._child({}))
                elif token == ")" and len(shells) > 1:
                    shells.pop()

    def _run(self, whole: list[str], piped: list[str]) -> Iterator[str]:
        before, words = _unwrapped(whole)
        program, arguments = os.path.basename(words[0]) if words else "", words[1:]
        if not words:
            self._variables |= _assignments(before)
        elif program == "popd" or words[:2] == ["cd", "-"]:
            self._cwd = self._earlier.pop() if self._earlier else "/"
        elif program in ("cd", "pushd"):
            self._earlier.append(self._cwd)
            self._cwd = self._path(next((word for word in arguments if word[:1] != "-"), "~"))
        elif program in ("export", "declare", "local"):
            self._variables |= _assignments(arguments)
            if program == "export" or "-x" in arguments:
                self._exported |= {word.partition("=")[0] for word in arguments}
        elif program == "unset":
            self._variables |= dict.fromkeys(arguments, "")
        elif program == "for" and len(arguments) > 2:
            self._variables[arguments[0]] = next(filter(self._reaches_main_tree, arguments[2:]), arguments[2])
        else:
            child = self._child(_assignments(before))
            if "-C" in before[:-1]:
                child._cwd = self._path(before[before.index("-C") + 1])
            if "xargs" not in before:
                yield from child._execute(program, arguments)
            else:
                for path in piped or ["/"]:
                    yield from child._execute(program, _filled(arguments, path))

    def _execute(self, program: str, arguments: list[str]) -> Iterator[str]:
        if program == "git":
            yield from self._git(arguments)
        elif program == "eval":
            yield from self.read(" ".join(arguments))
        elif program in _SHELLS:
            for flag, script in zip(arguments, arguments[1:], strict=False):  # noqa: RUF007 (one import less)
                if flag[:1] == "-" and flag[1:2] != "-" and "c" in flag:
                    yield from self.read(script)
        elif program == "find":
            run = arguments[arguments.index("-exec") + 1 :] if "-exec" in arguments else []
            end = next((n for n, word in enumerate(run) if word in (";", "+")), None)
            if run := ["rm"] if "-delete" in arguments else run[:end]:
                yield from self._run(["xargs", *run], self._listed_by([program, *arguments]))
        else:
            # These act on a link, and not on what it leads to.
            follows = program not in ("rm", "ln")
            if any(self._reaches_main_tree(word, follows=follows) for word in written_by(program, arguments)):
                yield ON_MAIN

    def _git(self, words: list[str]) -> Iterator[str]:
        name, *arguments = subcommand(["git", *words])
        options = [part for word in words[: len(words) - len(arguments) - 1] for part in word.split("=", 1)]
        places = {each: self._variables.get(each, "") for each in self._exported & set(_GIT_PLACES.values())}
        for option, value in zip(options, options[1:], strict=False):  # noqa: RUF007 (one import less)
            if option == "-C":
                self._cwd = self._path(value)
            elif option in _GIT_PLACES:
                places[_GIT_PLACES[option]] = value
            elif option == "-c" and value.lower() == "core.hookspath":
                yield SKIPS_HOOKS
        # A linked worktree's own git folder lies inside the main tree's.
        if os.path.basename(os.path.normpath(places.get("GIT_DIR", ""))) != ".git":
            places.pop("GIT_DIR", None)
        if _writes(name, arguments):
            if any(map(self._reaches_main_tree, list(filter(None, places.values())) or ["."])):
                yield ON_MAIN
            if _skips_hooks(name, arguments):
                yield SKIPS_HOOKS

    def _listed_by(self, whole: list[str]) -> list[str]:
        """Where the files lie whose names this command prints."""
        program, *arguments = _unwrapped(whole)[1] or [""]
        if program == "find":
            end = next((n for n, word in enumerate(arguments) if word[:1] in "-!("), None)
            return arguments[:end] or ["."]
        if program in ("grep", "rg"):
            return [word for word in arguments if word[:1] != "-"][1:][-1:] or ["."]
        return ["."] if program in ("ls", "git") else []

    def _child(self, environment: dict[str, str]) -> "_Shell":
        return _Shell(self._main_tree, self._cwd, self._variables | environment, self._exported | set(environment))

    def _expanded(self, word: str) -> str:
        known = self._variables | {"PWD": self._cwd}
        # The limit is for a variable that doubles itself again and again.
        return _VARIABLE.sub(lambda found: known.get(found[1] or found[2], found[0])[:4096], word)

    def _path(self, word: str) -> str:
        """Where a word leads. With an unknown variable in it, that is the folder which it begins with, or nowhere."""
        known, *unknown = re.split(r"[$`]", os.path.expandvars(word.replace("\0", "")), maxsplit=1)
        return _located((os.path.dirname(known) if known else "/") if unknown else known, self._cwd)

    def _reaches_main_tree(self, word: str, *, follows: bool = True) -> bool:
        path = self._path(word)
        return is_in_main_tree(path if follows or not os.path.islink(path) else os.path.dirname(path), self._main_tree)


def _unwrapped(words: list[str]) -> tuple[list[str], list[str]]:
    """The keywords, assignments, and wrappers with their options; and the words from the program on."""
    start = 0
    while start < len(words):
        word = words[start]
        if not (word in _KEYWORDS or os.path.basename(word) in _WRAPPERS or "=" in word or word[:1] in "-0123456789"):
            break
        start += 2 if word in _WRAPPERS_OPTIONS_WITH_A_VALUE else 1
    return words[:start], words[start:]


def _assignments(words: list[str]) -> dict[str, str]:
    return {name: value for name, is_one, value in (word.partition("=") for word in words) if is_one}


def _filled(arguments: list[str], path: str) -> list[str]:
    """The arguments, as `xargs` or `find -exec` completes them."""
    return [word.replace("{}", path) for word in arguments] if "{}" in "".join(arguments) else [*arguments, path]


def _writes(name: str, arguments: list[str]) -> bool:
    if name == "symbolic-ref":
        return sum(word[:1] != "-" for word in arguments) > 1
    return name in _WRITING_GIT.split() and "".join(arguments[:1]) not in _ONLY_LOOKING.get(name, ())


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


def _located(path: str, cwd: str) -> str:
    return os.path.join(cwd, os.path.expanduser(path.replace("\0", "")))
