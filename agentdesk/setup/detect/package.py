"""A package.json, and what its scripts come down to."""

import fnmatch
import re
import shlex
from collections.abc import Mapping
from pathlib import PurePosixPath

from msgspec import Struct

from agentdesk.setup.detect import shell
from agentdesk.setup.detect.project import TrackedFiles

_DEEPEST = 6
_CALL = re.compile(
    r"(?:(?:npm|pnpm|yarn|bun) run(?:-script)?|pnpm|yarn|npm(?= test)|node --run)(?: -s| --silent)? (\S+)"
)
_SEVERAL = re.compile(r"(?:run-[sp]|npm-run-all2?) (.+)")
_WATCH = re.compile(r" +--watch(?:All)?(?:=true)?(?!\S)|(?<=\bvitest) +(?:watch|dev|--ui)(?!\S)")
_SHORT_WATCH = re.compile(r"(\b(?:mocha|vitest|ava)\b.*?) +-w(?!\S)")  # To jest, -w is workers.
_WATCHES_UNASKED = {
    r"\bng test\b(?!.*--(?:no-)?watch=?)": "--watch=false",
    r"\bkarma start\b(?!.*--single-run)": "--single-run",
}


class Package(Struct, frozen=True, rename="camel"):
    scripts: dict[str, object] = {}  # Some hold lists, as comments.
    dependencies: dict[str, object] = {}
    dev_dependencies: dict[str, object] = {}
    package_manager: str = ""
    workspaces: object = None

    def script(self, name: str) -> str:
        script = self.scripts.get(name)
        return script.strip() if isinstance(script, str) else ""

    def named(self, word: str) -> list[str]:
        """The scripts that a word calls: a name, a glob as npm-run-all takes, or a `/pattern/` as pnpm does."""
        if pattern := re.fullmatch(r"/(.+)/", word):
            try:
                return list(filter(re.compile(pattern[1]).search, self.scripts))
            except re.error:  # JavaScript's own syntax, so any of them may match.
                return list(self.scripts)
        return [name for name in self.scripts if fnmatch.fnmatchcase(name, word)]

    def steps(self, name: str, depth: int = 0) -> list[str]:
        """The commands that a script runs in turn, with its hooks and the scripts that it calls spelt out."""
        steps = []
        for command, called in self._commands(name, depth):
            steps += [step for each in called for step in self.steps(each, depth + 1)] or [command]
        return steps

    def rewritten(self, name: str, program: str, kept: Mapping[str, str], depth: int = 0) -> list[str]:
        """The commands that run a script with only the steps in `kept`, each as it is rewritten there.

        A script that needs no change is called by its name, so that the gate follows later edits to it.
        """
        if all(kept.get(step) == step for step in self.steps(name, depth)):
            return [f"{program} run {shlex.quote(name)}"]
        commands: list[str] = []
        for command, called in self._commands(name, depth):
            inner = [step for each in called for step in self.rewritten(each, program, kept, depth + 1)]
            commands += inner if called else filter(None, [kept.get(command)])
        return commands

    def _commands(self, name: str, depth: int) -> list[tuple[str, list[str]]]:
        """Each command of a script and its hooks, with the scripts that it does nothing but call."""
        commands = (c for each in (f"pre{name}", name, f"post{name}") for c in shell.commands(self.script(each)))
        return [(command, self._called(command, name) if depth < _DEEPEST else []) for command in commands]

    def _called(self, command: str, caller: str) -> list[str]:
        call = _CALL.fullmatch(command) or _SEVERAL.fullmatch(command)
        names = (name for word in (shell.words(call[1]) if call else ()) for name in self.named(word))
        return [name for name in names if name != caller and self.script(name)]


def package_in(project: TrackedFiles, folder: PurePosixPath) -> Package:
    return project.manifest(folder / "package.json", Package)


def without_watch(command: str) -> str:
    if nodemon := re.fullmatch(r"""nodemon .*?(?:--exec|-x) (["']?)(.+)\1""", command):
        command = nodemon[2]
    command = _SHORT_WATCH.sub(r"\1", _WATCH.sub("", command))
    return " ".join([command, *(once for runner, once in _WATCHES_UNASKED.items() if re.search(runner, command))])
