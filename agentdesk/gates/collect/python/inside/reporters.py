"""Reporters for pytest and unittest, each attached when the project imports its runner, and not before.

They only watch. If one cannot write, its file has no end, and the run proves nothing.
"""

from __future__ import annotations

import os
import sys
from os import close, getpid, write  # Bound now, since tests mock them.
from os import open as open_file

TYPE_CHECKING = False  # Importing `typing` would slow every start.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

HERE: str = globals()["HERE"]  # Given by `sitecustomize`.
_VARIABLE = "AGENTDESK_RESULTS"
_MESSAGE_CHARACTERS = 4000
_PYTEST_BROKE_OFF = (2, 3, 4)  # Interrupted, an internal error, a usage error.
# Set by CTest, bats and prove, for which this whole program is one test, and may be meant to fail.
_INSIDE_A_TEST = ("CTEST_INTERACTIVE_DEBUG_MODE", "BATS_TEST_NAME", "HARNESS_ACTIVE")
_RANK = {"": 0, "skipped": 1, "passed": 2, "failed": 3}


class _Results:
    """One runner's file. While it is open, no runner that the tests start can report."""

    @classmethod
    def claim(cls, runner: str) -> _Results | None:
        folder = os.environ.get(_VARIABLE)
        # A test module may have copied the environment before the variable was taken out of it.
        if not folder or os.path.exists(f"{folder}/{os.getppid()}.running"):
            return None
        if any(name in os.environ for name in _INSIDE_A_TEST):
            return None
        try:
            return cls(folder, runner)
        except OSError:
            return None

    def __init__(self, folder: str, runner: str) -> None:
        from json import dumps

        self.complete = True
        self._dumps = dumps
        self._folder = folder
        self._pid = getpid()
        self._path = f"{folder}/{runner}-{self._pid}-{len(os.listdir(folder))}.jsonl"
        self._running = f"{folder}/{self._pid}.running"
        self._open: dict[str, tuple[str, str]] = {}
        self._lost = False
        close(open_file(self._running, os.O_CREAT | os.O_WRONLY, 0o600))
        del os.environ[_VARIABLE]
        _drop_spare_option()
        self._write(runner=runner)

    def start(self, test: str) -> None:
        self._open.setdefault(test, ("", ""))
        self._write(running=test)

    def note(self, test: str, outcome: str, message: str = "") -> None:
        """Record a test's outcome. A test is one case, however many phases and subtests it has."""
        before, messages = self._open.get(test, ("", ""))
        if len(message) > _MESSAGE_CHARACTERS:
            message = f"{message[: _MESSAGE_CHARACTERS // 2]}\n[…]\n{message[-_MESSAGE_CHARACTERS // 2 :]}"
        if len(messages) < _MESSAGE_CHARACTERS:
            messages = f"{messages}\n\n{message}".strip()
        was_running = test in self._open
        self._open[test] = (max(before, outcome, key=_RANK.__getitem__), messages)
        if not was_running:
            self.finish(test)

    def finish(self, test: str) -> None:
        outcome, message = self._open.pop(test, ("", ""))
        if outcome:
            self._write(id=test, outcome=outcome, message=message)

    def end(self) -> None:
        for test in list(self._open):
            self.finish(test)
        if getpid() == self._pid:
            self._write(end=True, complete=self.complete and not self._lost)
            os.environ[_VARIABLE] = self._folder
            if os.path.exists(self._running):
                os.unlink(self._running)

    def _write(self, **fields: object) -> None:
        if getpid() != self._pid:  # A test forked.
            return
        line = self._dumps(fields, ensure_ascii=False).encode(errors="replace") + b"\n"
        try:
            # Opened each time, since a test may close every descriptor.
            file = open_file(self._path, os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o600)
            try:
                self._lost |= write(file, line) < len(line)
            finally:
                close(file)
        except OSError:
            self._lost = True


def _drop_spare_option() -> None:
    spare = os.environ.get("AGENTDESK_SPARE_OPTION")
    if spare and spare in os.environ.get("PYTEST_ADDOPTS", ""):
        others = os.environ.pop("PYTEST_ADDOPTS").replace(spare, "").strip()
        if others:
            os.environ["PYTEST_ADDOPTS"] = others


class _PytestPlugin:
    """Reports pytest's results, from the process that was started.

    Workers of xdist find the results claimed, and report through this one.
    """

    def pytest_load_initial_conftests(self, early_config: Any) -> None:
        results = _Results.claim("pytest")
        if results:
            early_config.pluginmanager.register(_PytestReporter(results), "agentdesk-reporter")
            early_config.add_cleanup(results.end)


class _PytestReporter:
    def __init__(self, results: _Results) -> None:
        self._results = results
        results.complete = False  # Until the conftests have loaded.

    def pytest_cmdline_main(self) -> None:
        self._results.complete = True

    def pytest_configure(self) -> None:
        self._results.complete = True

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._results.complete &= not report.failed
            self._results.note(_junit_id(report.nodeid), report.outcome, _pytest_message(report))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._results.start(_junit_id(nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        # A subtest's report has a context. Outcomes of other names, such as "rerun", are not the last word.
        is_test = not hasattr(report, "context")
        if report.failed or (is_test and (report.skipped or (report.passed and report.when == "call"))):
            self._results.note(_junit_id(report.nodeid), report.outcome, _pytest_message(report))
        # Any other phase is xdist telling of a worker that crashed.
        self._results.complete &= report.when in ("setup", "call", "teardown")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._results.finish(_junit_id(nodeid))

    def pytest_keyboard_interrupt(self) -> None:
        """Note that the run was cut short. Pytest also calls this for `pytest.exit`, which may give status 0."""
        self._results.complete = False

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if exitstatus in _PYTEST_BROKE_OFF or session.shouldstop or getattr(session, "shouldfail", False):
            self._results.complete = False


def _junit_id(nodeid: str) -> str:
    address, bracket, parameters = nodeid.partition("[")
    path, *names = (name for name in address.split("::") if name != "()")
    module = (path[:-3] if path.endswith(".py") else path).replace("/", ".")
    *classes, name = [module, *names]
    group = ".".join(classes)
    return (f"{group}::{name}" if group else name) + bracket + parameters


def _pytest_message(report: Any) -> str:
    if not report.failed:
        return ""
    crash = getattr(report.longrepr, "reprcrash", None)
    return f"{crash.message}\n\n{report.longrepr}" if crash else str(report.longrepr)


def _attach_to_pytest(config: Any) -> None:
    """Register our plugin with pytest.

    PYTEST_PLUGINS is not used, since it stops any pytest that cannot import the plugin.
    """
    create = config.PytestPluginManager.__init__

    def __init__(manager: Any, *args: Any, **options: Any) -> None:
        create(manager, *args, **options)
        _drop_spare_option()
        if _VARIABLE in os.environ:
            manager.register(_PytestPlugin(), "agentdesk")

    config.PytestPluginManager.__init__ = __init__


class _UnittestReporter:
    """Listens to whatever result object the runner brought, so a runner of the project's own works too."""

    def __init__(self, results: _Results, result: Any) -> None:
        self._results = results
        self._result = result
        self._listeners: dict[str, Callable[..., None]] = {
            "startTest": lambda test: results.start(_unittest_id(test)),
            "stopTest": lambda test: results.finish(_unittest_id(test)),
            "addSuccess": lambda test, *_: self._note(test, "passed"),
            "addSkip": lambda test, *_: self._note(test, "skipped"),
            "addExpectedFailure": lambda test, *_: self._note(test, "skipped"),
            "addUnexpectedSuccess": lambda test, *_: self._note(test, "failed", "passed, but is expected to fail"),
            "addFailure": self._fail,
            "addError": self._fail,
            "addSubTest": self._subtest,
        }

    def watch(self, run: Callable[[], Any]) -> Any:
        own = dict(vars(self._result))
        names = [name for name in self._listeners if hasattr(self._result, name)]
        for name in names:
            setattr(self._result, name, self._overheard(getattr(self._result, name), self._listeners[name]))
        stopped = True
        try:
            returned = run()
            stopped = getattr(self._result, "shouldStop", False)
            return returned
        finally:
            for name in names:
                vars(self._result).pop(name, None)
            vars(self._result).update({name: own[name] for name in names if name in own})
            self._results.complete &= not stopped
            self._results.end()

    def _overheard(self, method: Callable[..., Any], listener: Callable[..., None]) -> Callable[..., Any]:
        def call(*args: Any, **options: Any) -> Any:
            returned = method(*args, **options)
            try:
                listener(*args, *options.values())
            except Exception:
                self._results.complete = False
            return returned

        return call

    def _note(self, test: Any, outcome: str, message: str = "") -> None:
        self._results.note(_unittest_id(test), outcome, message)

    def _subtest(self, test: Any, subtest: Any, error: Any) -> None:
        if error:
            self._fail(test, error, f"{subtest}\n")
        else:
            self._note(test, "passed")

    def _fail(self, test: Any, error: Any, heading: str = "") -> None:
        from traceback import format_exception_only
        from unittest import TestResult

        # A module that does not load, or a class that is not set up, stands for tests that never ran.
        self._results.complete &= type(test).__name__ not in ("_FailedTest", "_ErrorHolder")
        message = str(error)
        try:
            summary = "".join(format_exception_only(*error[:2]))
            message = f"{summary}\n{heading}{TestResult()._exc_info_to_string(error, test)}"  # type: ignore[attr-defined]
        finally:
            self._note(test, "failed", message)


def _unittest_id(test: Any) -> str:
    if type(test).__name__ == "_SubTest":
        test = test.test_case
    whole: str = test.id()
    name: str = getattr(test, "_testMethodName", "")
    if type(test).__module__ == "unittest.loader":
        return name  # A module that failed to load, or skipped itself.
    if type(test).__name__ == "_ErrorHolder":
        name, _, group = whole.rstrip(")").partition(" (")
    elif name and whole.endswith(f".{name}"):
        group = whole[: -len(name) - 1]
    else:
        group, _, name = whole.rpartition(".")
    if group.partition(".")[0] == "__main__":
        script = os.path.basename(getattr(sys.modules["__main__"], "__file__", "__main__"))
        group = group.replace("__main__", os.path.splitext(script)[0], 1)
    return f"{group}::{name}" if group else name


def _attach_to_unittest(suites: Any) -> None:
    def reporting(run: Callable[..., Any]) -> Callable[..., Any]:
        def run_suite(suite: Any, result: Any, *args: Any, **options: Any) -> Any:
            results = _Results.claim("unittest") if hasattr(result, "__dict__") else None
            if not results:
                return run(suite, result, *args, **options)
            return _UnittestReporter(results, result).watch(lambda: run(suite, result, *args, **options))

        return run_suite

    suites.TestSuite.run = reporting(suites.TestSuite.run)
    # Django's parallel suite has a `run` of its own.
    suites.BaseTestSuite.__call__ = reporting(suites.BaseTestSuite.__call__)


def _attach_to_meson(mtest: Any) -> None:
    """Keep the runners that Meson starts from reporting.

    Meson writes its own report, in which each of them is one test.
    """
    run = mtest.run

    def run_tests(options: Any) -> Any:
        os.environ.pop(_VARIABLE, None)
        _drop_spare_option()
        return run(options)

    mtest.run = run_tests


def _attach_to_subprocess(subprocess: Any) -> None:
    """Pass our variables on to the children of a wrapper.

    Tox and its like start the runner with an environment of their own. What a test starts is left alone.
    """
    create = subprocess.Popen.__init__

    def __init__(process: Any, *args: Any, **options: Any) -> None:
        folder, given = os.environ.get(_VARIABLE), options.get("env")
        if folder and len(args) < 11:  # The eleventh is `env`.
            env = {os.fsdecode(name): value for name, value in (os.environ if given is None else given).items()}
            search = os.fsdecode(env.get("PYTHONPATH", ""))
            if HERE not in search.split(os.pathsep):
                options["env"] = {**env, "PYTHONPATH": os.pathsep.join(filter(None, [HERE, search])), _VARIABLE: folder}
            elif _VARIABLE not in env:
                options["env"] = {**env, _VARIABLE: folder}
        create(process, *args, **options)

    __init__.__wrapped__ = create  # type: ignore[attr-defined]  # For `inspect`, and so for `mock`'s autospec.
    subprocess.Popen.__init__ = __init__


class _AfterImport:
    """An import finder that finds nothing itself, and calls a function once its module has loaded."""

    def __init__(self, waiting: dict[str, Callable[[Any], None]]) -> None:
        self._waiting = waiting

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._waiting:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, specs), None)
        if spec and hasattr(spec.loader, "exec_module") and hasattr(spec.loader, "__dict__"):
            load = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                load(module)
                # A loader may serve many modules.
                if module.__name__ == name and name in self._waiting:
                    self._waiting.pop(name)(module)

            spec.loader.exec_module = exec_module
        return spec


def after_import(waiting: dict[str, Callable[[Any], None]]) -> None:
    for name in waiting.keys() & sys.modules.keys():
        waiting.pop(name)(sys.modules[name])
    sys.meta_path.insert(0, _AfterImport(waiting))


if os.environ.get(_VARIABLE):
    after_import(
        {
            "_pytest.config": _attach_to_pytest,
            "unittest.suite": _attach_to_unittest,
            "mesonbuild.mtest": _attach_to_meson,
            "subprocess": _attach_to_subprocess,
        }
    )
