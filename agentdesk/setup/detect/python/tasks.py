"""What tox, nox, hatch, pdm and poe are told to run, and to install for it."""

import ast
import configparser
import re
import shlex
import warnings
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct

from agentdesk.setup.detect.project import Stated, TrackedFiles

_TOOLS = ("tox", "nox", "hatch", "pdm", "poe")
_NAMES = ("test", "tests", "unit", "pytest", "default")
_ARGUMENTS = re.compile(r"\{(?:posargs|args)(?::([^{}]*))?\}|\[\]")
_TOX_PATHS = {"{toxinidir}": ".", "{tox_root}": ".", "{envpython}": "python", "{env_python}": "python"}


class Task(Struct, frozen=True):
    tool: str
    name: str
    source: PurePosixPath
    commands: list[str]
    needs: list[str] = []
    """Requirements, as pip takes them."""

    def stated(self) -> list[Stated]:
        return [Stated(_filled_in(command), self.source.parent, str(self.source)) for command in self.commands]


class _Pyproject(Struct, frozen=True):
    tool: dict[str, Any] = {}


def test_tasks(project: TrackedFiles, folder: PurePosixPath) -> list[Task]:
    return [task for task in _tasks(project, folder) if task.name in _NAMES]


def tasks_named(project: TrackedFiles, folder: PurePosixPath, words: list[str]) -> Iterator[Stated]:
    """What a command such as `poe check` runs. Of tox and nox, whose choice is hard to foresee, the tests too."""
    if tool := next((word for word in words if word in _TOOLS), None):
        asked = {name for word in words for name in re.split("[,:]", word)}
        asked |= {f"{when}_{name}" for name in asked for when in ("pre", "post")}
        takes_default = tool in ("tox", "nox") and (len(words) < 3 or any(name.startswith("py") for name in asked))
        for task in _tasks(project, folder):
            if task.tool == tool and (task.name in asked or (takes_default and task.name in _NAMES)):
                yield from task.stated()


def _tasks(project: TrackedFiles, folder: PurePosixPath) -> Iterator[Task]:
    yield from _tox_ini(project, folder / "tox.ini")
    yield from _nox(project, folder / "noxfile.py")
    source = folder / "pyproject.toml"
    tools = project.manifest(source, _Pyproject).tool
    for name, env in {"default": _at(tools, "tox", "env_run_base"), **_at(tools, "tox", "env")}.items():
        lists = [each for each in _get(env, "commands") or [] if isinstance(each, list)]
        yield Task("tox", name, source, [shlex.join(_texts(each)) for each in lists], _texts(_get(env, "deps")))
    for env in _at(tools, "hatch", "envs").values():
        needs = _texts(_get(env, "dependencies")) + _texts(_get(env, "extra-dependencies"))
        yield from (Task("hatch", name, source, _texts(run), needs) for name, run in _at(env, "scripts").items())
    needs = [need for name in _NAMES for need in _texts(_at(tools, "pdm", "dev-dependencies").get(name))]
    for tool, table in (("pdm", "scripts"), ("poe", "tasks")):
        for name, task in _at(tools, tool, table).items():
            run = _get(task, "cmd") or _get(task, "shell") or task
            steps = _texts(
                _get(task, "composite") or _get(task, "sequence") or (task if isinstance(task, list) else [])
            )
            commands = [step if " " in step else f"{tool} {step}" for step in steps]
            yield Task(
                tool, name, source, commands or [shlex.join(_texts(run))] * isinstance(run, list) or _texts(run), needs
            )


def _tox_ini(project: TrackedFiles, source: PurePosixPath) -> Iterator[Task]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(project.text(source).replace("\\\n", " "), str(source))
    except configparser.Error as error:
        project.notes.append(f"{source} was left out: {error}.")
        return
    for title in (title for title in parser.sections() if title.startswith("testenv")):
        section = parser[title]

        def lines(*keys: str) -> list[str]:
            """Those that hold for every environment, and not only as in `py38: mock`."""
            found = (line.strip() for key in keys for line in section.get(key, "").splitlines())  # noqa: B023
            return [line for line in found if line and not re.match(r"[\w{},!.-]+: ", line)]

        needs = [re.sub(r"\s+#.*", "", _filled_in(line)) for line in lines("deps")]
        commands = [] if "changedir" in section else lines("commands_pre", "commands", "commands_post")
        yield Task("tox", title.partition(":")[2] or "default", source, commands, [n for n in needs if "{" not in n])


def _nox(project: TrackedFiles, source: PurePosixPath) -> Iterator[Task]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(project.text(source))
    except (SyntaxError, ValueError, RecursionError) as error:
        project.notes.append(f"{source} was left out: {error}.")
        return
    for session in (node for node in module.body if isinstance(node, ast.FunctionDef)):
        calls: dict[str, list[list[str]]] = {"run": [], "install": []}
        for node in ast.walk(session):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in calls:
                calls[node.func.attr].append(_texts([arg.value for arg in node.args if isinstance(arg, ast.Constant)]))
        needs = [need for words in calls["install"] for need in requirements_in(words)]
        yield Task("nox", session.name, source, list(map(shlex.join, calls["run"])), needs)


def requirements_in(arguments: list[str]) -> list[str]:
    """Of what `pip install` is given, the packages and the files of them."""
    found = re.sub(r"(?<![^\0])-r\0", "-r", "\0".join(arguments)).split("\0")
    return [each for each in found if re.fullmatch(r"-r\S+|[A-Za-z][\w.-]*(?:\[.*\])?(?:[<>=!~][^$]*)?", each)]


def _filled_in(command: str) -> str:
    command = _ARGUMENTS.sub(lambda match: match[1] or "", command)
    for name, value in _TOX_PATHS.items():
        command = command.replace(name, value)
    return command.strip()


def _get(table: object, key: str) -> Any:
    return table.get(key) if isinstance(table, dict) else None


def _at(table: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        table = _get(table, key)
    return table if isinstance(table, dict) else {}


def _texts(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
