"""A package.json, and what its scripts come down to."""

import fnmatch
import re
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

    def steps(self, name: str, depth: int = 0) -> list[str]:
        """The commands that a script runs in turn, with its hooks and the scripts that it calls spelt out."""
        steps = []
        for command in (c for each in (f"pre{name}", name, f"post{name}") for c in shell.commands(self.script(each))):
            called = self._called(command) if depth < _DEEPEST else []
            steps += [step for each in called for step in self.steps(each, depth + 1)] or [command]
        return steps

    def _called(self, command: str) -> list[str]:
        if call := _CALL.fullmatch(command):
            return [call[1]] if self.script(call[1]) else []
        patterns = shell.words(several[1]) if (several := _SEVERAL.fullmatch(command)) else []
        return [name for pattern in patterns for name in self.scripts if fnmatch.fnmatchcase(name, pattern)]


def package_in(project: TrackedFiles, folder: PurePosixPath) -> Package:
    return project.manifest(folder / "package.json", Package)


def without_watch(command: str) -> str:
    if nodemon := re.fullmatch(r"""nodemon .*?(?:--exec|-x) (["']?)(.+)\1""", command):
        command = nodemon[2]
    command = _SHORT_WATCH.sub(r"\1", _WATCH.sub("", command))
    return " ".join([command, *(once for runner, once in _WATCHES_UNASKED.items() if re.search(runner, command))])
