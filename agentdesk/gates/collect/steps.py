"""Whether a red command ran every test that it has.

In a chain, a Makefile or a script, the first red step hides the rest. So only a command that is plainly one runner
counts, perhaps after steps that plainly are none.
"""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path

_MAX_SCRIPT_DEPTH = 5
_SEPARATORS = {"&&", ";"}
# What stands before a program's name and only starts it.
_LAUNCHER = re.compile(
    r"""(?: \w+=\S* | env | exec | cross-env | npx | bunx | (?:npm|pnpm|yarn)\ exec | c8 | nyc
          | (?:uv|poetry|pdm|pipenv|coverage)\ run | python[\d.]*(?:\ -[WX]\ ?\S+|\ -[bBuIsE]+)*(?:\ -m)?
        )\ (?:(?:--(?:with|extra|group|python|source)|-p)\ \S+\ |--\S*\ )*(?:-m\ )?""",
    re.VERBOSE,
)
_RUNNER = re.compile(
    r"""(?: pytest | py\.test | unittest | (?:manage\.py|django-admin|django|go|cargo|meson)\ test
          | ctest | bats | prove
          | jest | vitest | _?mocha | ava | tape? | borp | bnt | jasmine | qunit
          | (?:node|tsx)\ (?:-\S+\ )*--test
          | (?:mvnw?|gradlew?)(?:\ -\S+|\ clean)*\ test(?:\ -\S+)*$
        )(?:\ |$)""",
    re.VERBOSE,
)
_PREPARATION = re.compile(r"(?:cd|export|mkdir|\.|source|cmake|ninja(?= -C \S+$)|meson (?:setup|compile)|tsc) |tsc$")
_CHECK_OR_BUILD = re.compile(
    r"""(?: eslint | xo | (?:semi|ts-)?standard | prettier | biome | oxlint | oxfmt | jshint | tsgo | tsd | ruff | mypy
          | rm | rimraf | babel | esbuild | rollup | tsup | tsdown | unbuild | webpack
        )(?:\ |$)""",
    re.VERBOSE,
)
_PACKAGE_SCRIPT = re.compile(r"(?:npm|pnpm|yarn) (?:(?:-s|--silent) )?(?:run(?:-script)? )?(\w[\w:.-]*)( .*)?")
_IN_A_SHELL = re.compile(r"(?:\w+=\S* )*(?:npm exec -c|pnpm exec sh -c|yarn exec(?: -- sh -c)?)")
_STARTS_TESTS = re.compile(r"\b(?:pytest\.main|unittest\.main|TextTestRunner|run_tests|execute_from_command_line)\(")
_STARTS_PROGRAMS = re.compile(r"\b(?:subprocess|system|spawn\w*)\b")
# Maven left modules out, or lost the process that ran the tests.
_STOPPED = re.compile(r"^\[INFO\] .* SKIPPED$|forked VM terminated")


class _StepKind(Enum):
    RUNNER = auto()
    NO_RUNNER = auto()
    UNKNOWN = auto()


def ran_everything(command: str, folder: Path, last_lines: list[str]) -> bool:
    kinds = list(_kinds(command, folder, _MAX_SCRIPT_DEPTH))
    is_one_runner = kinds[-1] is _StepKind.RUNNER and all(kind is _StepKind.NO_RUNNER for kind in kinds[:-1])
    return is_one_runner and not any(map(_STOPPED.search, last_lines))


def _kinds(command: str, folder: Path, depth: int) -> Iterator[_StepKind]:
    """What each step of a command is, with package scripts followed. There is at least one."""
    if not depth or not (steps := _steps(command)):
        yield _StepKind.UNKNOWN
        return
    for step in steps:
        if step[0] == "cd":
            folder /= step[-1]
        if _IN_A_SHELL.fullmatch(" ".join(step[:-1])):
            yield from _kinds(step[-1], folder, depth - 1)
        else:
            yield from _kinds_of_step(step, folder, depth)


def _kinds_of_step(step: list[str], folder: Path, depth: int) -> list[_StepKind]:
    program, text = _without_launchers(step)
    if _PREPARATION.match(" ".join(step)) or _PREPARATION.match(text) or _CHECK_OR_BUILD.match(text):
        return [_StepKind.NO_RUNNER]
    if _RUNNER.match(text):
        # Gradle goes on to a sibling project's tests only when told to.
        goes_on = not text.startswith("gradle") or "--continue" in step or not _includes_projects(folder)
        return [_StepKind.RUNNER if goes_on else _StepKind.UNKNOWN]
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        if call := _PACKAGE_SCRIPT.fullmatch(text):
            name, arguments = call[1], call[2] or ""
            scripts = json.loads((folder / "package.json").read_bytes())["scripts"]
            if name not in scripts:  # As in `pnpm vitest run`.
                return list(_kinds(name + arguments, folder, depth - 1))
            # An option such as --workspaces would run it more than once.
            if not arguments or arguments.startswith(" -- "):
                hooked = (scripts[each] for each in (f"pre{name}", name, f"post{name}") if each in scripts)
                return [kind for script in hooked for kind in _kinds(script, folder, depth - 1)]
        if program.endswith(".py"):
            source = (folder / program).read_text()
            if len(_STARTS_TESTS.findall(source)) == 1 and not _STARTS_PROGRAMS.search(source):
                return [_StepKind.RUNNER]
    return [_StepKind.UNKNOWN]


def _without_launchers(step: list[str]) -> tuple[str, str]:
    """The program as it is written, and the step from that program's own name on."""
    text = " ".join(word.replace(" ", "_") for word in step)
    while True:
        program, space, rest = text.partition(" ")
        text = (program if "=" in program else Path(program).name) + space + rest
        if not (launcher := _LAUNCHER.match(text)):
            return program, text
        text = text[launcher.end() :]


def _includes_projects(folder: Path) -> bool:
    return any(b"include" in settings.read_bytes() for settings in folder.glob("settings.gradle*"))


def _steps(command: str) -> list[list[str]]:
    """Split a command into the words of each step. There are none unless it is simple steps in a row."""
    words = shlex.shlex(command.strip().replace("\\\n", " ").replace("\n", " ; "), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    steps: list[list[str]] = [[]]
    try:
        for word in words:
            if word in _SEPARATORS:
                steps.append([])
            elif word in ("||", "&", "(", ")"):
                return []
            else:
                steps[-1].append(word)
    except ValueError:
        return []
    return [step for step in steps if step]
