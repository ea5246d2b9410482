"""The folders that hold a Python suite, and each of its runners in each of its environments."""

import re
import shutil
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import PurePosixPath

from agentdesk.setup.detect import shell
from agentdesk.setup.detect.project import (
    ROOT,
    Candidate,
    Stated,
    TrackedFiles,
    in_folder,
    nearest,
    outermost,
    setup_in,
)
from agentdesk.setup.detect.python.environments import Environments, PythonEnvironment
from agentdesk.setup.detect.python.pyproject import Pyproject
from agentdesk.setup.detect.python.runners import TEST_FILE, Runner, runners
from agentdesk.setup.detect.python.tasks import test_tasks
from agentdesk.setup.detect.stated import as_written

_MANIFESTS = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "pytest.ini",
    "tox.ini",
    "tox.toml",
    "Pipfile",
    "manage.py",
)
_TEST_FOLDERS = frozenset({"test", "tests", "testing"})


def candidates(project: TrackedFiles, stated: list[Stated], ci: list[Stated]) -> Iterator[Candidate]:
    """All the runners in one environment before the next, since making one is what takes time."""
    for folder in _tested_folders(project, stated):
        where, found = Environments(project, folder, ci), runners(project, folder, stated)
        declared = (where.locked, where.borrowed, where.bare, where.for_tests)
        yield from _in_each(folder, found, [kind for kind in declared if kind(found[0].module)])
        yield from _through_tox(project, folder)
        yield from _in_each(folder, found, [where.for_developing, where.with_runner_alone])
        # Where nothing can be installed, a runner that is there already is better than none.
        yield from _in_each(folder, found, [where.borrowed])


def _in_each(
    folder: PurePosixPath, found: list[Runner], kinds: list[Callable[[str | None], PythonEnvironment | None]]
) -> Iterator[Candidate]:
    for kind, runner in product(kinds, found):
        if environment := kind(runner.module):
            yield Candidate(
                ecosystem="python",
                folder=folder,
                run=in_folder(folder, " && ".join(_within(environment, each) for each in runner.commands)),
                why=f"{runner.why}, {environment.why}",
                setup=environment.setup and setup_in(folder, environment.setup),
                programs=environment.programs,
                is_opaque=bool(re.search(r"run_?tests\.py", runner.commands[0])),
            )


def _through_tox(project: TrackedFiles, folder: PurePosixPath) -> Iterator[Candidate]:
    """It installs everything anew for each run, but follows all of its config, of which we read only a part."""
    tasks = (task for task in test_tasks(project, folder) if (task.tool, task.name) == ("tox", "default"))
    task = next((task for task in tasks if task.commands), None)
    if task and shutil.which("tox"):
        yield from as_written(project, [Stated("tox -e py", folder, str(task.source))], "python")


def _within(environment: PythonEnvironment, command: str) -> str:
    variables, rest = shell.variables_and_rest(command)
    if environment.python and rest.startswith("python "):
        rest = environment.python + rest.removeprefix("python")
    elif environment.python and "/" in environment.python:
        variables += f'PATH="$(dirname {environment.python}):$PATH" '
    return variables + environment.prefix.replace(variables, "") + rest


def _tested_folders(project: TrackedFiles, stated: list[Stated]) -> list[PurePosixPath]:
    roots = {folder for folder in project.folders_with(*_MANIFESTS) if _TEST_FOLDERS.isdisjoint(folder.parts)}
    # A Django project in a subfolder is often installed from the one above.
    roots -= {f for f in roots if f != ROOT and f.parent in roots and not project.under(f, r"[^/]*\.(?:toml|txt)")}
    workspaces = {
        folder
        for folder in project.folders_with("uv.lock")
        if project.manifest(folder / "pyproject.toml", Pyproject).tool.uv.workspace is not None
    }
    tested = set()
    for path in project.under(ROOT, TEST_FILE):
        if path.stem in ("test", "tests") and "def test" not in project.text(path):
            continue
        if root := nearest(workspaces, path.parent) or nearest(roots, path.parent):
            tested.add(root)
        # With no manifest, only tests in the usual places make it a Python project.
        elif path.parent == ROOT or path.parts[0] in _TEST_FOLDERS:
            tested.add(ROOT)
    # Tests with names of their own are known only by the command that runs them.
    return outermost(tested or {each.folder for each in stated if shell.ecosystem_of(each.command) == "python"})
