"""What a gate's command runs: scripts, make targets and package scripts, and what those run in turn."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from itertools import dropwhile

from agentdesk.syntax.paths import is_test_file
from agentdesk.tampering.read.makefile import Makefile

MAX_DEPTH = 20
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|source|\.|python[\d.]*|node|tsx|ruby|perl")
# These run the rest of their line.
_PREFIX = re.compile(
    r"\w+=.*|-.*|\d+[sm]?|if|then|else|elif|do|while|!|\{|exec|env|time|timeout|nice|xvfb-run"
    r"|uv|poetry|pdm|pipenv|hatch|run|npx|cross-env|c8|nyc"
)
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_RECIPE_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile", ".justfile")}
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")


class CommandFollower:
    """Follows commands through the files of one commit."""

    def __init__(self, read: Callable[[str], str]) -> None:
        self.pieces: dict[str, str] = {}
        """The text of each thing that is run, by a name for it."""
        self.words: set[str] = set()
        self._read = read

    def follow(self, shell: str, folder: str = "", depth: int = 0) -> None:
        if depth > MAX_DEPTH:
            return
        for words in _commands(shell):
            self.words.update(map(posixpath.basename, words))
            program, *arguments = list(dropwhile(_PREFIX.fullmatch, words)) or [""]
            name = posixpath.basename(program)
            if name == "cd" and arguments and "$" not in arguments[0]:
                folder = posixpath.join(folder, arguments[0])
            elif name in _RECIPE_FILES:
                self._recipes(name, arguments, folder, depth + 1)
            elif name in _PACKAGE_MANAGERS:
                self._package_script(arguments, folder, depth + 1)
            elif name.endswith("sh") and arguments[:1] == ["-c"]:
                self.follow(" ".join(arguments[1:2]), folder, depth + 1)
            elif _INTERPRETER.fullmatch(name):
                for script in _scripts(arguments):
                    self._script(script, folder, depth + 1)
            elif "/" in program:
                self._script(program, folder, depth + 1)

    def _file(self, folder: str, name: str) -> tuple[str, str]:
        path = posixpath.normpath(posixpath.join(folder, name))
        is_inside = not path.startswith(("/", "..")) and path != "." and path.isprintable()
        return path, self._read(path) if is_inside else ""

    def _is_new(self, name: str, text: str) -> bool:
        is_new = bool(text) and name not in self.pieces
        if is_new:
            self.pieces[name] = text
        return is_new

    def _script(self, name: str, folder: str, depth: int) -> None:
        # In "$here/lint.sh" the folder is unknown, so try those of the scripts that are already in reach.
        known = re.sub(r"^.*[$)}][\w]*/", "", name)
        homes = [folder] if known == name else [folder, *map(posixpath.dirname, self.pieces)]
        for home in dict.fromkeys(homes):
            path, text = self._file(home, known)
            if is_test_file(path) and not path.endswith(".sh"):
                continue
            code = "\n".join(line for line in text.split("\n") if line.strip() and not re.match(r"\s*#(?!!)", line))
            if self._is_new(path, code) and (path.endswith("sh") or "." not in posixpath.basename(path)):
                self.follow(code, folder, depth)

    def _recipes(self, tool: str, arguments: list[str], folder: str, depth: int) -> None:
        folder = posixpath.join(folder, _take(arguments, _FOLDER_OPTIONS))
        chosen = _take(arguments, ("-f", "--file", "--justfile"))
        files = (self._file(folder, name) for name in ([chosen] if chosen else _RECIPE_FILES[tool]))
        path, text = next((file for file in files if file[1]), ("", ""))
        makefile = Makefile(text, lambda name: self._file(folder, name)[1])
        goals = [word for word in arguments if not re.fullmatch(r"-.*|\w+=.*|\d+", word)]
        for name, definition, shell in makefile.needed_for(goals):
            if self._is_new(f"{name} in {path}", definition):
                self.follow(shell, folder, depth)

    def _package_script(self, arguments: list[str], folder: str, depth: int) -> None:
        folder = posixpath.join(folder, _take(arguments, _FOLDER_OPTIONS))
        words = [word for word in arguments if not word.startswith("-") and word not in ("run", "run-script")]
        path, text = self._file(folder, "package.json")
        try:
            scripts = dict(json.loads(text)["scripts"])
        except (ValueError, LookupError, TypeError, RecursionError):
            return
        for name in [{"t": "test", "ci": "install"}.get(word, word) for word in words[:1]]:
            for stage in (f"pre{name}", name, f"post{name}"):
                if self._is_new(f"script {stage} in {path}", script := str(scripts.get(stage, ""))):
                    self.follow(script, folder, depth)


def _commands(shell: str) -> Iterator[list[str]]:
    for line in shell.replace("\\\n", " ").split("\n"):
        lexer = shlex.shlex(line[:10_000], posix=True, punctuation_chars=";&|()")
        lexer.whitespace_split = True
        words: list[str] = []
        try:
            for word in lexer:
                if word.strip(";&|()"):
                    words.append(word)
                else:
                    yield words
                    words = []
        except ValueError:  # A quotation that runs on to the next line.
            pass
        yield words


def _scripts(arguments: list[str]) -> Iterator[str]:
    """The files that an interpreter's arguments make it run."""
    if preloaded := _take(arguments, ("-r", "--require", "--import")):
        yield preloaded
    first = next((word for word in arguments if not word.startswith("-")), "")
    if first and arguments[arguments.index(first) - 1] == "-m":
        module = first.replace(".", "/")
        yield from (f"{module}.py", f"{module}/__main__.py")
    elif first and "--test" not in arguments:
        yield first


def _take(arguments: list[str], options: tuple[str, ...]) -> str:
    """Removes one of these options, and returns its value."""
    for index, word in enumerate(arguments):
        option, _, value = word.partition("=")
        if option in options:
            del arguments[index]
            return value or (arguments.pop(index) if index < len(arguments) else "")
    return ""
