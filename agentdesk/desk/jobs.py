"""The desk's background work, of two kinds: a job that is done once, and one that repeats. Each has a thread."""

import contextlib
import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, Literal, TypeVarTuple

from msgspec import Struct

from agentdesk.failure import as_desk_error
from agentdesk.project import Project
from agentdesk.status.overview import Problem
from agentdesk.text import say

Args = TypeVarTuple("Args")
RETRY_SECONDS = 5.0
_MOST_PUT_OFF_SECONDS = 1.5
_LAST_WAIT_SECONDS = 2.0


def explain_failure(what: str, error: Exception) -> Problem:
    """Word the failure of a job of either kind. `what` follows "could not", as in "drop recipes"."""
    cause = as_desk_error(error)
    return Problem(f"Could not {what}: {cause.message}", cause.hint)


class JobStatus(Struct, frozen=True):
    job: int
    state: Literal["working", "done", "failed"]
    text: str


Show = Callable[[JobStatus], bool]
"""Shows a status, from any thread. It returns False once its screen has closed."""

StepAside = Callable[[Callable[[], Any]], Any]
"""Makes a call with the terminal handed over, and waits for its result. That is None if it cannot be handed over."""
STEP_ASIDE: ContextVar[StepAside | None] = ContextVar("step aside", default=None)
"""Set on the thread of each job that the person starts."""


class JobRunner:
    """Runs the jobs that the person starts with a key. They are no Textual workers, since quitting waits for those."""

    def __init__(self, project: Project, show: Show, step_aside: StepAside | None = None) -> None:
        self.project, self._show, self._step_aside = project, show, step_aside
        self._numbers = itertools.count()
        self._unshown: list[str] = []
        self._to_finish: dict[threading.Thread, str] = {}

    def start(
        self,
        what: str,
        work: Callable[[Project, *Args], str],
        *args: *Args,
        outlives_desk: bool = False,
        show: Show | None = None,
    ) -> None:
        """Start `work(project, *args)`, which returns what came of it. `show` takes the desk's place while it can."""
        number = next(self._numbers)

        def report(status: JobStatus) -> None:
            if not (show and show(status)) and not self._show(status) and status.text:
                self._unshown.append(status.text)

        def run() -> None:
            STEP_ASIDE.set(self._step_aside)
            try:
                status = JobStatus(number, "done", work(self.project.fresh(), *args))
            except Exception as error:
                status = JobStatus(number, "failed", str(explain_failure(what, error)))
            report(status)
            self._to_finish.pop(thread, None)

        thread = threading.Thread(target=run, name=what, daemon=True)
        if not outlives_desk:
            self._to_finish[thread] = what
        (show or self._show)(JobStatus(number, "working", what))
        thread.start()

    def say(self, text: str) -> None:
        self._show(JobStatus(next(self._numbers), "done", text))

    @contextlib.contextmanager
    def at_once(self, what: str) -> Iterator[None]:
        """Report the failure of something that has to be done on the interface thread."""
        try:
            yield
        except Exception as error:
            self._show(JobStatus(next(self._numbers), "failed", str(explain_failure(what, error))))

    def finish(self) -> None:
        """Wait for the jobs that are left once the desk has closed, and report on the terminal."""
        for thread, what in self._to_finish.copy().items():
            say(f"agentdesk: one moment, still to {what}")
            thread.join()
        say(*(f"agentdesk: {text}" for text in self._unshown))


class RepeatingJob:
    """A job that runs whenever it is woken. Any number of wakes during a run make one more, and no failure ends it."""

    def __init__(
        self, what: str, work: Callable[[], None], on_problem: Callable[[], object], every: float = math.inf
    ) -> None:
        """`on_problem` is called when `problem` changes. `every` is its longest rest, in seconds."""
        self.problem: Problem | None = None
        self._what, self._work, self._on_problem, self._every = what, work, on_problem, every
        self._failure: str | None = None
        self._due = self._put_off_since = math.inf
        self._stopped = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name=what, daemon=True)

    def wake(self, after: float = 0) -> None:
        """Run within this many seconds."""
        with self._changed:
            self._set_due(min(self._due, time.monotonic() + after))

    def put_off(self, seconds: float) -> None:
        """Run once these calls have paused for this long, or have gone on for too long."""
        with self._changed:
            self._put_off_since = min(self._put_off_since, now := time.monotonic())
            self._set_due(min(now + seconds, self._put_off_since + _MOST_PUT_OFF_SECONDS))

    def stop(self) -> None:
        """Run no more. It waits for the run in hand, unless that hangs."""
        with self._changed:
            self._stopped = True
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join(_LAST_WAIT_SECONDS)

    def _set_due(self, due: float) -> None:
        self._due = due
        self._changed.notify()
        if not (self._thread.ident or self._stopped):
            self._thread.start()

    def _run(self) -> None:
        while self._wait_until_due():
            try:
                self._work()
            except Exception as error:
                self._note(error)
                self.wake(RETRY_SECONDS)
            else:
                self._note(None)
            self.wake(self._every)

    def _wait_until_due(self) -> bool:
        with self._changed:
            while not self._stopped and (left := self._due - time.monotonic()) > 0:
                self._changed.wait(None if left == math.inf else left)
            self._due = self._put_off_since = math.inf
            return not self._stopped

    def _note(self, error: Exception | None) -> None:
        # A bug is explained once, since each explanation writes a file with its traceback.
        if (failure := repr(error) if error else None) != self._failure:
            self._failure, self.problem = failure, explain_failure(self._what, error) if error else None
            self._on_problem()
