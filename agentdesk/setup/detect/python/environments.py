"""Where a Python project's tests can run: in its locked environment, in one that is there already, or in a new one."""

import re
import shlex
import shutil
from collections.abc import Iterable
from functools import cache, partial
from pathlib import PurePosixPath

from msgspec import Struct

from agentdesk.setup.detect import shell
from agentdesk.setup.detect.project import Stated, TrackedFiles
from agentdesk.setup.detect.python.interpreters import find_interpreter, is_installed_editable
from agentdesk.setup.detect.python.pyproject import TEST_NAMES, Pyproject, holding_pytest, names_pytest
from agentdesk.setup.detect.python.runners import needs_pytest, search_first
from agentdesk.setup.detect.python.tasks import requirements_in, test_tasks

_FOR_RUNNING = r"requirements(?:[-_/]base)?\.txt"
_FOR_TESTS = r"requirements[-_/.](?:tests?|testing|ci)\.txt|tests?[-_/]requirements\.txt"
_FOR_DEVELOPING = r"requirements[-_/.](?:dev|development|local)\.txt|dev[-_/]requirements\.txt"
_BUILDS = re.compile(
    r"ext[-_]modules|cffi_modules|rust_extensions|cythonize|mypyc|build_(?:ext|py)\b|maturin|mesonpy|scikit[-_]build"
    r"|hooks\.custom|tool\.poetry\.build|^build *= *.build\.py",
    re.MULTILINE,
)
# Poetry installs into whichever environment is active, and would point the person's own at the bench.
_POETRY = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true poetry"
_IN_ITS_OWN = 'PATH="$PWD/.venv/bin:$PATH" '
# What CI installs in order to install, build or report.
_NOT_FOR_TESTS = re.compile(
    r"(?:pip|tox(?:-[\w-]+)?|nox|uv|poetry|hatch|pdm|build|twine|virtualenv|pre-commit|coveralls|codecov)(?![\w-])"
)
_SOURCE_FIRST = search_first(["src"])


class PythonEnvironment(Struct, frozen=True):
    why: str
    prefix: str
    """What goes before a command, to run it there."""
    setup: str | None = None
    programs: tuple[str, ...] = ()
    python: str | None = None
    """Takes the place of a command's `python`, where no prefix leads to it."""


class Environments:
    """Each method gives one kind, for a runner that needs `module`, or None if the project has no such kind."""

    def __init__(self, project: TrackedFiles, folder: PurePosixPath, ci: list[Stated]) -> None:
        self._project, self._folder = project, folder
        self._pyproject = project.manifest(folder / "pyproject.toml", Pyproject)
        self._find_interpreter = cache(partial(find_interpreter, project.main_tree, folder))
        self._ci = [each for each in ci if each.folder == folder]
        self._recipe = "\n".join(map(project.text, project.under(folder, r"setup\.(?:py|cfg)|pyproject\.toml")))
        self._builds = bool(_BUILDS.search(self._recipe) or project.under(folder, r"pdm_build\.py"))

    def locked(self, module: str | None) -> PythonEnvironment | None:
        return self._uv(module) if self._has("uv.lock") else self._poetry(module)

    def borrowed(self, module: str | None) -> PythonEnvironment | None:
        """Never for a project that builds at install: on a bench the built part is missing, and may go untested."""
        main_tree = self._project.main_tree
        if self._builds or not (interpreter := self._find_interpreter(module)):
            return None
        # An editable install is redirected to the bench when the gate runs. Any other is missing or stale.
        is_stale = self._has_src_layout() and not is_installed_editable(interpreter, main_tree / self._folder)
        return PythonEnvironment(f"with {interpreter.where}", _SOURCE_FIRST * is_stale, python=interpreter.python)

    def bare(self, module: str | None) -> PythonEnvironment | None:
        """Only what the project needs to run. unittest and Django ask no more, unless it says that its tests do."""
        declares_more = self._files(_FOR_TESTS) or self._extra(TEST_NAMES[:-1])
        return None if module == "pytest" or declares_more else self._new([])

    def for_tests(self, module: str | None) -> PythonEnvironment:
        tasks = test_tasks(self._project, self._folder)
        needs = [need for task in tasks for need in task.needs] + self._files(_FOR_TESTS)
        for_developing = self._project.under(self._folder, _FOR_DEVELOPING)
        has_pytest = any(names_pytest(self._project.text(path).splitlines()) for path in for_developing)
        if not needs and module == "pytest" and has_pytest and needs_pytest(self._project, self._folder):
            needs += self._files(_FOR_DEVELOPING)
        groups = [group for task in tasks for group in task.groups] or list(filter(None, [self._group()]))
        is_declared = groups or needs
        extra = holding_pytest(self._pyproject.extras) or self._extra(TEST_NAMES[:-1] if is_declared else TEST_NAMES)
        extras = [extra, *(name for task in tasks for name in task.extras if "{" not in name)]
        return self._new([*needs, *self._runner(module)], extras, groups)

    def for_developing(self, module: str | None) -> PythonEnvironment:
        installs = (re.search(r"\bpip3? install (.*)", each.command) for each in self._ci)
        needs = [need for found in installs if found for need in requirements_in(shell.words(found[1]))]
        needs = [need for need in needs if not _NOT_FOR_TESTS.match(need)]
        needs += self._files(_FOR_TESTS) + self._files(_FOR_DEVELOPING)
        extras = [self._extra((name,)) for name in (*TEST_NAMES, "all")]
        group = "dev" if "dev" in self._pyproject.dependency_groups else self._group()
        return self._new([*needs, *self._runner(module)], extras, [group])

    def with_runner_alone(self, module: str | None) -> PythonEnvironment:
        """For when what the project lists no longer installs."""
        return self._new(self._runner(module))

    def _uv(self, module: str | None) -> PythonEnvironment:
        pyproject, options = self._pyproject, ["--frozen"]
        if pyproject.tool.uv.workspace is not None:
            options.append("--all-packages")
        if group := self._group():
            options += ["--group", group]
        if extra := holding_pytest(pyproject.extras):
            options += ["--extra", extra]
        is_locked = module != "pytest" or group or extra or pyproject.always_installs_pytest
        # uv keys its cache of a project's build by the manifests, and would not compile a changed source.
        rebuilt = ["--reinstall-package", pyproject.project.name] if self._builds and pyproject.project else []
        prefix = f"uv run {shlex.join(options)} {'' if is_locked else '--with pytest '}"
        return PythonEnvironment("through uv", prefix, f"uv sync {shlex.join(options + rebuilt)}", ("uv",))

    def _poetry(self, module: str | None) -> PythonEnvironment | None:
        pyproject, options = self._pyproject, ["--no-interaction"]
        group, extra = holding_pytest(pyproject.groups), holding_pytest(pyproject.extras)
        has_runner = module != "pytest" or group or extra or pyproject.always_installs_pytest
        if not (self._has("poetry.lock") or pyproject.tool.poetry) or not has_runner:
            return None
        options += [*(["--with", group] if group else []), *(["--extras", extra] if extra else [])]
        # Syncing also removes what is no longer declared. Poetry 2 gave it a command of its own.
        is_current = re.search(r"@generated by Poetry (?!1\.)\d", self._project.text(self._folder / "poetry.lock"))
        setup = f"{_POETRY} {'sync' if is_current else 'install --sync'} {shlex.join(options)}"
        return PythonEnvironment("through poetry", _IN_ITS_OWN, setup, ("poetry",))

    def _new(
        self, needs: list[str], extras: Iterable[str | None] = (), groups: Iterable[str | None] = ()
    ) -> PythonEnvironment:
        pyproject, prefix, wanted = self._pyproject, _IN_ITS_OWN, []
        extra = ",".join(dict.fromkeys(filter(None, extras)))
        if pyproject.project or pyproject.build_system or self._has("setup.py"):
            # meson-python's editable install builds on import, with tools that are gone by then.
            wanted += [*([] if "mesonpy" in self._recipe else ["-e"]), f".[{extra}]" if extra else "."]
        elif self._has_src_layout():
            prefix += _SOURCE_FIRST
        for group in dict.fromkeys(groups):
            wanted += ["--group", str(group)] if group in pyproject.dependency_groups else []
        for need in dict.fromkeys(re.sub(r"^-r *(?:\./)?", "-r", need) for need in self._files(_FOR_RUNNING) + needs):
            wanted += ["-r", need[2:]] if need.startswith("-r") else [need] * need[:1].isalpha()
        if shutil.which("uv"):
            program, steps, pip = "uv", ["uv venv --allow-existing .venv"], "uv pip install --python .venv"
        else:
            program, steps = "python3", ["python3 -m venv .venv", "echo '*' > .venv/.gitignore"]
            pip = ".venv/bin/python -m pip install"
            steps += [f"{pip} 'pip>=25.1'"] if "--group" in wanted else []  # The first to know of groups.
        steps += [f"{pip} {shlex.join(wanted)}"] if wanted else []
        return PythonEnvironment("in a .venv that the setup makes", prefix, " && ".join(steps), (program,))

    def _runner(self, module: str | None) -> list[str]:
        """With what Poetry would install for it, which pip does not read."""
        settings = self._recipe + "".join(
            map(self._project.text, self._project.under(self._folder, r"(?:tox|pytest)\.ini"))
        )
        poetry = self._pyproject.tool.poetry
        group = poetry and poetry.group.get(holding_pytest(self._pyproject.groups) or "")
        plugins = [name for name in (group.dependencies if group else ()) if names_pytest([name])]
        plugins += ["pytest-cov"] if "--cov" in settings else []
        return ["pytest", *plugins] if module == "pytest" else [module] if module else []

    def _group(self) -> str | None:
        groups = self._pyproject.dependency_groups
        return holding_pytest(groups) or next((name for name in TEST_NAMES[:-1] if name in groups), None)

    def _extra(self, names: tuple[str, ...]) -> str | None:
        """Going by its name, since setup.py cannot be asked without running it."""
        script = self._project.text(self._folder / "setup.py").partition("extras_require")[2]
        section = self._recipe.partition("[options.extras_require]")[2].partition("\n[")[0]
        declared = {
            *self._pyproject.extras,
            *re.findall(r"""["'](\w+)["']\s*:""", script),
            *re.findall(r"^(\w+) *=", section, re.MULTILINE),
        }
        return next((name for name in names if name in declared), None)

    def _files(self, pattern: str) -> list[str]:
        return [f"-r{path.relative_to(self._folder)}" for path in self._project.under(self._folder, pattern)]

    def _has(self, name: str) -> bool:
        return self._folder / name in self._project.files

    def _has_src_layout(self) -> bool:
        return bool(self._project.under(self._folder, r"src/.*\.py")) and not self._has("src/__init__.py")
