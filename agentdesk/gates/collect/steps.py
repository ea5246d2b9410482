"""Whether a red command ran every test that it has.

In a chain, a Makefile or a script, the first red step hides the rest. So only a command that is plainly one runner
counts, perhaps after steps that plainly are none.
"""

import contextlib
import json
import re
import shlex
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
          | jest | vitest | _?mocha | ava | tape? | borp | jasmine | qunit | (?:node|tsx)\ (?:-\S+\ )*--test
          | (?:mvnw?|gradlew?)(?:\ -\S+|\ clean)*\ test(?:\ -\S+)*$
        )(?:\ |$)""",
    re.VERBOSE,
)
_PREPARATION = re.compile(r"(?:cd|export|mkdir|\.|source|cmake|ninja(?= -C \S+$)|meson (?:setup|compile)|tsc) |tsc$")
_PACKAGE_SCRIPT = re.compile(r"(?:npm|pnpm|yarn) (?:(?:-s|--silent) )?(?:run(?:-script)? )?(\w[\w:.-]*)(?: -- .*)?")
_STARTS_TESTS = re.compile(r"\b(?:pytest\.main|unittest\.main|TextTestRunner|run_tests|execute_from_command_line)\(")
_STARTS_PROGRAMS = re.compile(r"\b(?:subprocess|system|spawn\w*)\b")
# Maven left modules out, or lost the process that ran the tests.
_STOPPED = re.compile(r"^\[INFO\] .* SKIPPED$|forked VM terminated")


def ran_everything(command: str, folder: Path, last_lines: list[str]) -> bool:
    return _is_one_runner(command, folder, _MAX_SCRIPT_DEPTH) and not any(map(_STOPPED.search, last_lines))


def _is_one_runner(command: str, folder: Path, depth: int) -> bool:
    if not depth or not (steps := _steps(command)):
        return False
    *earlier, last = steps
    if not all(_PREPARATION.match(" ".join(step)) for step in earlier):
        return False
    folder = folder.joinpath(*(step[-1] for step in earlier if step[0] == "cd"))
    text = " ".join(word.replace(" ", "_") for word in last)
    while True:
        program, space, rest = text.partition(" ")
        text = (program if "=" in program else Path(program).name) + space + rest
        if not (launcher := _LAUNCHER.match(text)):
            break
        text = text[launcher.end() :]
    if _RUNNER.match(text):
        # Gradle goes on to a sibling project's tests only when told to.
        return not text.startswith("gradle") or "--continue" in last or not _includes_projects(folder)
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        if script := _PACKAGE_SCRIPT.fullmatch(text):
            scripts = json.loads((folder / "package.json").read_bytes())["scripts"]
            is_alone = not {f"pre{script[1]}", f"post{script[1]}"} & set(scripts)
            return is_alone and _is_one_runner(scripts[script[1]], folder, depth - 1)
        if program.endswith(".py"):
            source = (folder / program).read_text()
            return len(_STARTS_TESTS.findall(source)) == 1 and not _STARTS_PROGRAMS.search(source)
    return False


def _includes_projects(folder: Path) -> bool:
    return any(b"include" in settings.read_bytes() for settings in folder.glob("settings.gradle*"))


def _steps(command: str) -> list[list[str]]:
    """The words of each step. None at all, unless the command is simple steps in a row."""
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
