"""The command that runs a Python project's tests, whichever environment it runs in."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec import Struct

from agentdesk.setup.detect import shell
from agentdesk.setup.detect.project import Stated, TrackedFiles
from agentdesk.setup.detect.python.tasks import test_tasks
from agentdesk.setup.detect.reach import ecosystems_reached, is_safe, reach

TEST_FILE = r"(?:.*/)?(?:test_[^/]*|[^/]*_test|tests?)\.py|(?:.*/)?tests?/test[^/]*\.py"

_FILES_READ = 200
_FOR_PYTEST = re.compile(
    r"^\s*(?:import|from) pytest\b|^(?:async )?def test|^class Test\w*(?:\(object\))?:", re.MULTILINE
)
_FOR_UNITTEST = re.compile("unittest")
_FOR_DJANGO = re.compile(r"^from django\b", re.MULTILINE)
# A reusable app has these in place of a manage.py.
_SETTINGS_FOR_TESTS = r"(?:(?!src/)\w+/)?(?:tests?/(?:test_)?settings|test_?settings)\.py"
_PYTEST_SETTINGS = re.compile(r"^\[(?:tool[.:])?pytest", re.MULTILINE)
_EXPORTED = re.compile(r"""^\s*export (PYTHONPATH|DJANGO_SETTINGS_MODULE) *:?= *["']?([^\s"']+)""", re.MULTILINE)
_ROOT_BY_NAME = re.compile(r"\$\$?(?:PWD\b|[({](?:PWD|CURDIR|(?:shell )?pwd)[)}])|`pwd`")
_INSTALLS = re.compile(r"\b(?:install|develop|sync)\b")
_PROGRAM = re.compile(r"(?:.*/)?(pytest|py\.test|unittest|nose2|manage\.py|django|django-admin|run_?tests\.py)")
# Options that need a plugin, write a report, or stop at the first failure.
_NEEDLESS = re.compile(
    r"--(?:cov|no-cov|junit|basetemp|color|durations|maxfail|numprocesses|dist|report|html).*|-n\w*|-x"
)
_TAKES_NO_VALUE = re.compile(r".*=.*|--(?:cov-(?:branch|append)|no-cov.*)|-n\w+|-x")


class Runner(Struct, frozen=True):
    """Commands to run in turn. One that starts with `python` means the environment's."""

    commands: tuple[str, ...]
    module: str | None
    """What the environment must have."""
    why: str


def runners(project: TrackedFiles, folder: PurePosixPath, stated: list[Stated]) -> list[Runner]:
    """The project's own comes first. Where it names several, each runs a part, and a plain run takes in all."""
    tasks = (each for task in test_tasks(project, folder) for each in task.stated())
    reached = [inner for each in (*stated, *tasks) for inner in reach(project, each)]
    own = [runner for each in reached if each.folder == folder and (runner := _as_stated(project, each))]
    own = [runner for runner in own if runner.module == own[0].module]
    plain = list(_by_layout(project, folder))
    is_whole = len({runner.commands for runner in own if runner.why == own[0].why}) == 1
    wrappers = (
        Runner((each.command,), plain[0].module, f"from {each.source}")
        for each in stated
        if re.match(r"make|just|(?:ba)?sh|\./", each.command)
        and each.folder == folder
        and "python" in ecosystems_reached(project, each)
        and is_safe(project, each)
        # In a borrowed environment, that would point the person's own install at a bench.
        and not any(_INSTALLS.search(inner.command) for inner in reach(project, each))
    )
    unique: dict[tuple[str, ...], Runner] = {}
    for runner in (*own[:is_whole], *plain[:1], *own[:1], *plain[1:], *wrappers):
        unique.setdefault(runner.commands, runner)
    return list(unique.values())[:3]


def _as_stated(project: TrackedFiles, stated: Stated) -> Runner | None:
    """The runner and its arguments, without the coverage tool or the environment's manager in front."""
    command = _ROOT_BY_NAME.sub(".", shell.alone(stated.command))
    words = shell.words(re.sub(r"--(?:with|group|extra) \S+", "", command))
    starts = (at for at, word in enumerate(words) if _PROGRAM.fullmatch(word))
    start = next(
        (at for at in starts if "django" not in words[at].split("/")[-1] or words[at + 1 : at + 2] == ["test"]), None
    )
    if shell.ecosystem_of(command) != "python" or start is None:
        return None
    program, arguments, skips = words[start], list[str](), False
    for word in words[start + 1 :]:
        if needless := _NEEDLESS.fullmatch(word):
            skips = not _TAKES_NO_VALUE.fullmatch(word)
        elif not re.fullmatch(r"-(?:v+|q+|r\w+)|--verbose|--tb=\w+", word) and (not skips or word.startswith("-")):
            arguments.append(word)
        skips = skips and bool(needless)
    if any(re.search(r"[${]", word) for word in arguments):
        return None
    variables = _variables(project.text(PurePosixPath(stated.source)), command)
    name = PurePosixPath(program).name.replace("py.test", "pytest").removesuffix("-admin")
    start_with = [program] if name.endswith(".py") else ["-m", name]
    module = {"pytest": "pytest", "nose2": "nose2", "manage.py": "django", "django": "django"}.get(name)
    line = f"{variables}python {shlex.join([*start_with, *arguments])}"
    return Runner((line,), module, f"from {stated.source}")


def _variables(source: str, command: str) -> str:
    """The command's own, and those that its script or Makefile exports to say where the code is."""
    exported = (f"{name}={value}" for name, value in _EXPORTED.findall(_ROOT_BY_NAME.sub(".", source)))
    own = shell.split(shell.variables_and_rest(command)[0])
    variables = {name: value for name, _, value in (each.partition("=") for each in (*exported, *own))}
    folders = [
        folder for folder in variables.pop("PYTHONPATH", "").split(":") if re.fullmatch(r"[\w.][\w./-]*", folder)
    ]
    plain = {name: value for name, value in variables.items() if not re.search("[$`]", value)}
    return shell.assignments(plain) + search_first(folders)


def search_first(folders: list[str]) -> str:
    """An assignment that adds to PYTHONPATH and keeps the rest, through which results are collected."""
    paths = "".join(f"{PurePosixPath('$PWD', folder)}:" for folder in folders)
    return paths and f'PYTHONPATH="{paths}$PYTHONPATH" '


def needs_pytest(project: TrackedFiles, folder: PurePosixPath) -> bool:
    """Whether the tests are written or configured for it."""
    settings = map(project.text, project.under(folder, r"pyproject\.toml|setup\.cfg|tox\.ini"))
    return bool(
        project.under(folder, r"(?:.*/)?conftest\.py|\.?pytest\.(?:ini|toml)")
        or any(map(_PYTEST_SETTINGS.search, settings))
        or _tests_hold(project, folder, _FOR_PYTEST)
    )


def _tests_hold(project: TrackedFiles, folder: PurePosixPath, pattern: re.Pattern[str]) -> bool:
    return any(pattern.search(project.text(path)) for path in project.under(folder, TEST_FILE)[:_FILES_READ])


def _by_layout(project: TrackedFiles, folder: PurePosixPath) -> Iterator[Runner]:
    pytest = Runner(("python -m pytest",), "pytest", "pytest")
    if is_for_pytest := needs_pytest(project, folder):
        yield pytest
    for script in project.under(folder, r"(?:tests/)?run_?tests\.py"):
        yield Runner((f"python {script.relative_to(folder)}",), None, f"from {script}")
    if manage := project.under(folder, r"(?:[^/]*/)?manage\.py"):
        yield from _django(project, folder, manage[0])
        return
    settings = project.under(folder, _SETTINGS_FOR_TESTS)
    if settings and _tests_hold(project, folder, _FOR_DJANGO):
        module = ".".join(settings[0].relative_to(folder).with_suffix("").parts)
        yield Runner((f"python -m django test --noinput --settings={module}",), "django", f"from {settings[0]}")
    elif not is_for_pytest and _tests_hold(project, folder, _FOR_UNITTEST):
        yield _unittest(project, folder, project.under(folder, TEST_FILE))
    yield pytest


def _django(project: TrackedFiles, folder: PurePosixPath, manage: PurePosixPath) -> Iterator[Runner]:
    script = manage.relative_to(folder)
    # It looks for tests from the folder that it is run in, unless it is given another.
    test = shlex.join(["python", str(script), "test", "--noinput", *script.parent.parts])
    yield Runner((test,), "django", f"from {manage}")
    settings = "".join(map(project.text, project.under(folder, r".*settings.*\.py")))
    # With django-storages, collecting is an upload.
    if "ManifestStaticFilesStorage" in settings and "storages.backends" not in settings:
        collect = shlex.join(["python", str(script), "collectstatic", "--noinput"])
        yield Runner((collect, test), "django", f"from {manage}, with the static files collected")


def _unittest(project: TrackedFiles, folder: PurePosixPath, tests: list[PurePosixPath]) -> Runner:
    """Discovery enters only packages, so it is told of a folder that is none."""
    words = ["python", "-m", "unittest", "discover"]
    top = PurePosixPath(os.path.commonpath([path.parent for path in tests]))
    if top != folder and any(
        p / "__init__.py" not in project.files for p in (top, *top.parents) if folder in p.parents
    ):
        words += ["-s", str(top.relative_to(folder))]
    else:
        top = folder
    # It would pass over these in silence, and pytest does not.
    if any(path.parent != top and path.parent / "__init__.py" not in project.files for path in tests):
        return Runner(("python -m pytest",), "pytest", "pytest")
    if not all(path.name.startswith("test") for path in tests):
        words += ["-p", "*test*.py"]
    return Runner((shlex.join(words),), None, "unittest")
