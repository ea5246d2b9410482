"""Notes which watched statements each test runs, and leaves out the tests that are not asked for.

It is loaded only in a run that measures, and never in one whose verdict counts.
"""

from __future__ import annotations

import atexit
import os
import sys
from io import FileIO  # Bound now, since tests mock them.
from json import dumps, loads
from os import getpid
from os.path import basename, realpath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType
    from typing import Any

HERE: str = globals()["HERE"]  # These are given by `sitecustomize`.
after_import: Callable[[dict[str, Callable[[Any], None]]], None] = globals()["after_import"]
junit_id: Callable[[str], str] = globals()["junit_id"]

_FOLDER = os.environ["AGENTDESK_TRACING"]
_TEST = "AGENTDESK_TEST"  # A child process works for this test, and a runner that finds it set is inside one.
_MANY = "*"
_MONITORING_TOOL = 4  # Debuggers, coverage and profilers have 0 to 2.


def _read(path: str) -> bytes:
    with FileIO(path) as file:
        return file.readall()


_REQUEST = loads(_read(f"{_FOLDER}/request.json"))
_ROOT = _REQUEST["root"] + os.sep
_ONLY = None if _REQUEST["only"] is None else set(_REQUEST["only"])


def _relative(filename: str) -> str:
    path = realpath(filename)
    return path[len(_ROOT) :] if path.startswith(_ROOT) else ""


def _is_wanted(filename: str, *names: str) -> bool:
    return _ONLY is None or not _ONLY.isdisjoint(names) or _relative(filename) in _ONLY


class _Recorder:
    """This process's answers. A runner's are written after each test. Any other may die unseen, so writes at once."""

    def __init__(self) -> None:
        self.test = os.environ.get(_TEST, "")
        self.points: dict[str, dict[int, list[int]]] = {}
        for path, points in _REQUEST["points"].items():
            for index, (line, _, last) in enumerate(points if path.endswith(".py") else ()):
                for number in range(line, last + 1):
                    self.points.setdefault(path, {}).setdefault(number, []).append(index)
        self._paths: dict[str, str] = {}
        self._loaded: list[str] = []
        self._lines: list[tuple[str, int]] = []
        self._runner = 0

    def watched_path(self, filename: str) -> str:
        """The watched file that code of this name comes from, or nothing."""
        if filename not in self._paths:
            self._paths[filename] = ""  # The search runs code too.
            path = "" if filename.startswith("<") else _relative(filename)
            watched = path if path in self.points else self._original_of(filename)
            self._paths[filename] = watched
            if watched or (path and "-packages/" not in path):
                self._loaded.append(watched or path)
                self._write_if_due()
        return self._paths[filename]

    def _original_of(self, filename: str) -> str:
        """Tox and its like test an installed copy."""
        for path in self.points if "-packages/" in filename else ():
            try:
                if basename(path) == basename(filename) and _read(_ROOT + path) == _read(filename):
                    return path
            except OSError:
                pass
        return ""

    def note(self, path: str, line: int) -> None:
        self._lines.append((path, line))
        self._write_if_due()

    def switch(self, test: str) -> None:
        self.flush()
        self.test, self._runner = test, getpid()

    def flush(self) -> None:
        lines, loaded, self._lines, self._loaded = self._lines, self._loaded, [], []
        ran: dict[str, list[int]] = {}
        for path, line in lines:
            ran.setdefault(path, []).extend(self.points[path][line])
        if ran or loaded:
            self.write(test=self.test, ran=ran, loaded=loaded)

    def write(self, **fields: object) -> None:
        try:
            with FileIO(f"{_FOLDER}/python-{getpid()}.jsonl", "a") as file:
                file.write(dumps(fields).encode() + b"\n")
        except OSError:
            pass  # An error here would be raised inside the code under test.

    def _write_if_due(self) -> None:
        if not self.test or self._runner != getpid():
            self.flush()


class _Monitor:
    """From Python 3.12. Each function is looked at once, and each watched line once in a test."""

    def __init__(self, recorder: _Recorder, monitoring: Any) -> None:
        self._recorder, self._monitoring = recorder, monitoring
        self._spent: dict[int, CodeType] = {}
        monitoring.use_tool_id(_MONITORING_TOOL, "agentdesk")
        monitoring.register_callback(_MONITORING_TOOL, monitoring.events.PY_START, self._started)
        monitoring.register_callback(_MONITORING_TOOL, monitoring.events.LINE, self._reached)
        monitoring.set_events(_MONITORING_TOOL, monitoring.events.PY_START)

    def _started(self, code: CodeType, _: int) -> object:
        if self._recorder.watched_path(code.co_filename):
            self._monitoring.set_local_events(_MONITORING_TOOL, code, self._monitoring.events.LINE)
        return self._monitoring.DISABLE

    def _reached(self, code: CodeType, line: int) -> object:
        path = self._recorder.watched_path(code.co_filename)
        if line in self._recorder.points[path]:
            self._spent[id(code)] = code
            self._recorder.note(path, line)
        return self._monitoring.DISABLE

    def rearm(self) -> None:
        # `restart_events` would have every function of the runner looked at again, for each test.
        while self._spent:
            _, code = self._spent.popitem()
            self._monitoring.set_local_events(_MONITORING_TOOL, code, 0)
            self._monitoring.set_local_events(_MONITORING_TOOL, code, self._monitoring.events.LINE)


class _Tracer:
    """Before Python 3.12. Each call is seen, but lines only in a function that has a watched one yet to run."""

    def __init__(self, recorder: _Recorder) -> None:
        import threading

        self._recorder = recorder
        self._codes: dict[int, tuple[CodeType, frozenset[int]]] = {}
        self._waiting: dict[int, set[int]] = {}
        self._spent: set[int] = set()
        spent = self._spent
        unwatched: set[str] = set()

        def called(frame: FrameType, event: str, argument: object) -> Any:
            code = frame.f_code
            return None if code.co_filename in unwatched or id(code) in spent else self._entered(code, unwatched)

        self._called = called
        threading.settrace(called)
        sys.settrace(called)

    def _entered(self, code: CodeType, unwatched: set[str]) -> Any:
        waiting = self._waiting.get(id(code))
        if waiting is None:
            path = self._recorder.watched_path(code.co_filename)
            if not path:
                unwatched.add(code.co_filename)
                return None
            if id(code) not in self._codes:
                from dis import findlinestarts

                lines = frozenset(line for _, line in findlinestarts(code) if line in self._recorder.points[path])
                self._codes[id(code)] = (code, lines)  # Kept, so that its id is not used again.
            waiting = self._waiting[id(code)] = set(self._codes[id(code)][1])
        if not waiting:
            self._spent.add(id(code))
            return None
        return self._line_tracer(code, waiting)

    def _line_tracer(self, code: CodeType, waiting: set[int]) -> Any:
        def stepped(frame: FrameType, event: str, argument: object) -> Any:
            if frame.f_lineno in waiting and event == "line":
                waiting.discard(frame.f_lineno)
                self._recorder.note(self._recorder.watched_path(code.co_filename), frame.f_lineno)
                frame.f_trace_lines = bool(waiting) or bool(code.co_flags & _RESUMABLE)
            return stepped

        return stepped

    def rearm(self) -> None:
        self._waiting = {}
        self._spent.clear()
        if sys.gettrace() is not self._called:
            # An error in a tracer, such as a RecursionError that a test provokes, also removes it.
            if sys.gettrace() is not None:
                self._recorder.write(event="displaced")
            else:
                sys.settrace(self._called)


_RESUMABLE = 0x20 | 0x80 | 0x200  # The flags of generators and coroutines, whose frames may outlive a test.
_recorder = _Recorder()
_watcher: _Monitor | _Tracer | None = None


def _switch(test: str) -> None:
    _recorder.switch(test)
    if _watcher:
        _watcher.rearm()
    if test:
        os.environ[_TEST] = test.replace("\0", "").encode(errors="replace").decode()
    else:
        os.environ.pop(_TEST, None)


def _around(hook: Any) -> Any:
    """Mark a hook as `pytest.hookimpl(hookwrapper=True)` would, without importing pytest."""
    hook.pytest_impl = {"hookwrapper": True}
    return hook


class _PytestPlugin:
    @_around
    def pytest_load_initial_conftests(self, early_config: Any) -> Iterator[None]:
        # Pytest-cov would take the tracer's place, and fail a run of a few tests for its threshold.
        early_config.known_args_namespace.no_cov = True
        yield

    def pytest_configure(self, config: Any) -> None:
        # On the trunk's source, one test file that cannot be imported must not keep the others from running.
        config.option.continue_on_collection_errors = True
        config.option.maxfail = int(_REQUEST["stops_early"])

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [
            item
            for item in items
            if _is_wanted(str(getattr(item, "path", None) or item.fspath), item.nodeid, junit_id(item.nodeid))
        ]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        _switch(nodeid)

    def pytest_runtest_logfinish(self) -> None:
        _switch("")

    @_around
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        test, is_shared = _recorder.test, fixturedef.scope != "function"
        if is_shared:
            _switch(_MANY)
        yield
        if is_shared:
            _switch(test)


def _attach_to_pytest(config: Any) -> None:
    create = config.PytestPluginManager.__init__

    def __init__(manager: Any, *args: Any, **options: Any) -> None:
        create(manager, *args, **options)
        if not _recorder.test:
            manager.register(_PytestPlugin(), "agentdesk-tracing")

    config.PytestPluginManager.__init__ = __init__


def _attach_to_unittest(cases: Any) -> None:
    run = cases.TestCase.run

    def run_case(case: Any, result: Any = None) -> Any:
        module = type(case).__module__
        # The loader's own cases stand for modules that could not be imported.
        if _recorder.test or result is None or module == "unittest.loader":
            return run(case, result)
        if not _is_wanted(getattr(sys.modules.get(module), "__file__", None) or "", case.id()):
            return result
        result.failfast = _REQUEST["stops_early"]
        _switch(case.id())
        try:
            return run(case, result)
        finally:
            _switch("")

    cases.TestCase.run = run_case


def _attach_to_subprocess(subprocess: Any) -> None:
    """A child that is given an environment of its own is watched too."""
    create = subprocess.Popen.__init__

    def __init__(process: Any, *args: Any, **options: Any) -> None:
        given = options.get("env")
        if len(args) < 11:  # The eleventh is `env`.
            env = {os.fsdecode(name): value for name, value in (os.environ if given is None else given).items()}
            search = os.fsdecode(env.get("PYTHONPATH", "")).split(os.pathsep)
            if HERE not in search or "AGENTDESK_TRACING" not in env:
                env["PYTHONPATH"] = os.pathsep.join(filter(None, dict.fromkeys([HERE, *search])))
                options["env"] = {**env, "AGENTDESK_TRACING": _FOLDER, _TEST: os.environ.get(_TEST, "")}
        create(process, *args, **options)

    __init__.__wrapped__ = create  # type: ignore[attr-defined]
    subprocess.Popen.__init__ = __init__


after_import(
    {"_pytest.config": _attach_to_pytest, "unittest.case": _attach_to_unittest, "subprocess": _attach_to_subprocess}
)
if _recorder.points:
    _watcher = _Monitor(_recorder, vars(sys)["monitoring"]) if "monitoring" in vars(sys) else _Tracer(_recorder)
    atexit.register(_recorder.flush)
