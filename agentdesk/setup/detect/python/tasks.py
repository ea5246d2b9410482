"""What tox, nox, hatch, pdm and poe are told to run, and to install for it."""

import ast
import configparser
import re
import shlex
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct

from agentdesk.setup.detect import shell
from agentdesk.setup.detect.project import Stated, TrackedFiles, joined

_TOOLS = ("tox", "nox", "hatch", "pdm", "poe")
_NAMES = ("test", "tests", "unit", "pytest", "default")
_ARGUMENTS = re.compile(r"\{(?:posargs|args)(?::([^{}]*))?\}|\[\]")
_TOX_PATHS = {"{toxinidir}": ".", "{tox_root}": ".", "{envpython}": "python", "{env_python}": "python"}
_TOX_STEPS = ("commands_pre", "commands", "commands_post")
# Any other option may take a value, which must not be installed as if it named a package.
_PIP_SWITCHES = re.compile(r"-[Uqv]+|--(?:upgrade|user|pre|quiet|system|force-reinstall|no-(?!binary).*)|.*=.*|-r.+")


class Task(Struct, frozen=True):
    tool: str
    name: str
    source: PurePosixPath
    commands: list[str]
    needs: list[str] = []
    """Requirements, as pip takes them."""
    extras: list[str] = []
    groups: list[str] = []
    variables: dict[str, str] = {}
    runs_in: str = "."

    def stated(self) -> list[Stated]:
        variables = shell.portable_variables({name: _filled_in(value) for name, value in self.variables.items()})
        folder = joined(self.source.parent, _filled_in(self.runs_in))
        commands = (shell.assignments(variables) + _filled_in(command) for command in self.commands)
        return [Stated(command, folder, str(self.source)) for command in commands]


class _Pyproject(Struct, frozen=True):
    tool: dict[str, Any] = {}


class _ToxToml(Struct, frozen=True):
    env_run_base: dict[str, Any] = {}
    env: dict[str, Any] = {}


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
    yield from _tox_ini(project, folder / "tox.ini", project.text(folder / "tox.ini"))
    own = project.manifest(folder / "tox.toml", _ToxToml)
    yield from _tox_toml(folder / "tox.toml", own.env_run_base, own.env)
    yield from _nox(project, folder / "noxfile.py")
    source = folder / "pyproject.toml"
    tools = project.manifest(source, _Pyproject).tool
    yield from _tox_ini(project, source, "".join(_texts(_at(tools, "tox").get("legacy_tox_ini"))))
    yield from _tox_toml(source, _at(tools, "tox", "env_run_base"), _at(tools, "tox", "env"))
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


def _tox_toml(source: PurePosixPath, base: dict[str, Any], named: dict[str, Any]) -> Iterator[Task]:
    for name, env in {"default": base, **named}.items():
        steps = (step for key in _TOX_STEPS if isinstance(listed := _get(env, key), list) for step in listed)
        yield Task(
            "tox",
            name,
            source,
            [shlex.join(_texts(step)) for step in steps if isinstance(step, list)],
            needs=[need for need in map(_filled_in, _texts(_get(env, "deps"))) if "{" not in need],
            extras=_texts(_get(env, "extras")),
            groups=_texts(_get(env, "dependency_groups")),
            variables={key: value for key, value in _at(env, "set_env").items() if isinstance(value, str)},
            runs_in="".join(_texts(_get(env, "change_dir"))),
        )


def _tox_ini(project: TrackedFiles, source: PurePosixPath, text: str) -> Iterator[Task]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text.replace("\\\n", " "), str(source))
    except configparser.Error as error:
        project.notes.append(f"{source} was left out: {error}.")
        return
    for title in (title for title in parser.sections() if title.startswith("testenv")):
        lines = partial(_unconditional_lines, parser[title])
        settings = (line.partition("=") for line in lines("setenv", "set_env"))
        yield Task(
            "tox",
            title.partition(":")[2] or "default",
            source,
            lines(*_TOX_STEPS),
            needs=[need for need in map(_filled_in, lines("deps")) if "{" not in need],
            extras=" ".join(lines("extras")).replace(",", " ").split(),
            groups=" ".join(lines("dependency_groups")).replace(",", " ").split(),
            variables={name.strip(): value for name, _, value in settings},
            runs_in="".join(lines("changedir", "change_dir")),
        )


def _unconditional_lines(section: configparser.SectionProxy, *keys: str) -> list[str]:
    """Those that hold for an environment with no factors: `!py38: mock` does, and `py38: mock` does not."""
    found = (line.strip() for key in keys for line in section.get(key, "").splitlines())
    found = (re.sub(r"^![\w.]+(?:-![\w.]+)*: +|\s+#.*", "", line) for line in found)
    return [line for line in found if line and not re.match(r"[\w{},!.-]+: ", line)]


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
    found = []
    for before, word in pairwise(["", *arguments]):
        if before in ("-r", "--requirement"):
            found.append(f"-r{word}")
        elif not before.startswith("-") or _PIP_SWITCHES.fullmatch(before):
            found.append(word)
    return [each for each in found if re.fullmatch(r"-r[^\s$]+|[A-Za-z][\w.-]*(?:\[.*\])?(?:[<>=!~][^$]*)?", each)]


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
