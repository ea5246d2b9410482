"""What the person sets off with a key. Each errand has a thread, and is finished even if the desk closes."""

import contextlib
import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

from agentdesk.failure import as_desk_error
from agentdesk.project import Project
from agentdesk.status.overview import Problem
from agentdesk.text import say

Work = Callable[[Project], str]
"""Does the errand, and says what came of it."""


class JobStatus(Struct, frozen=True):
    errand: int
    state: Literal["working", "done", "failed"]
    text: str


class JobRunner:
    def __init__(self, project: Project, tell: Callable[[JobStatus], bool]) -> None:
        """`tell` is called on any thread, and returns False once the desk has closed."""
        self.project, self._tell = project, tell
        self._numbers = itertools.count()
        self._untold: list[JobStatus] = []
        self._in_hand: dict[threading.Thread, str] = {}

    def start(self, what: str, work: Work, *, outlives_desk: bool = False) -> None:
        """`what` follows "could not": "drop recipes"."""
        number = next(self._numbers)
        thread = threading.Thread(target=self._run, args=(number, what, work), name=what, daemon=True)
        if not outlives_desk:
            self._in_hand[thread] = what
        self._tell(JobStatus(number, "working", what))
        thread.start()

    def say(self, text: str) -> None:
        self._tell(JobStatus(next(self._numbers), "done", text))

    @contextlib.contextmanager
    def at_once(self, what: str) -> Iterator[None]:
        """For what has to be done on the interface thread. Only a failure is reported."""
        try:
            yield
        except Exception as error:
            self._tell(_failure(next(self._numbers), what, error))

    def finish(self) -> None:
        """Once the desk has closed: wait for what is left, and report on the terminal."""
        for thread, what in self._in_hand.copy().items():
            say(f"agentdesk: one moment, still to {what}")
            thread.join()
        say(*(f"agentdesk: {report.text}" for report in self._untold))

    def _run(self, number: int, what: str, work: Work) -> None:
        try:
            report = JobStatus(number, "done", work(self.project.fresh()))
        except Exception as error:
            report = _failure(number, what, error)
        if not self._tell(report):
            self._untold.append(report)
        self._in_hand.pop(threading.current_thread(), None)


def _failure(number: int, what: str, error: Exception) -> JobStatus:
    cause = as_desk_error(error)
    return JobStatus(number, "failed", f"Could not {what}: {cause.message}. {cause.hint}")


RETRY_SECONDS = 5.0
_MOST_PUT_OFF_SECONDS = 1.5
_LAST_WAIT_SECONDS = 2.0


class RepeatingJob:
    """However often it is woken while it works, it works just once more. No failure ends it."""

    def __init__(self, name: str, job: Callable[[], None], tell: Callable[[], object], every: float = math.inf) -> None:
        """`tell` is called when `problem` changes. `every` is its longest rest, in seconds."""
        self.problem: Problem | None = None
        self._name, self._job, self._tell, self._every = name, job, tell, every
        self._failure: str | None = None
        self._due = self._put_off_since = math.inf
        self._stopped = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self, after: float = 0) -> None:
        """Work within this many seconds."""
        with self._changed:
            self._due = min(self._due, time.monotonic() + after)
            self._changed.notify()

    def put_off(self, seconds: float) -> None:
        """Work once these calls have paused for this long, or have gone on for too long."""
        with self._changed:
            self._put_off_since = min(self._put_off_since, now := time.monotonic())
            self._due = min(now + seconds, self._put_off_since + _MOST_PUT_OFF_SECONDS)
            self._changed.notify()

    def stop(self) -> None:
        """Lets the job in hand finish, unless it hangs."""
        with self._changed:
            self._stopped = True
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join(_LAST_WAIT_SECONDS)

    def _run(self) -> None:
        while self._wait_until_due():
            try:
                self._job()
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
        if (failure := repr(error) if error else None) == self._failure:
            return
        cause = as_desk_error(error) if error else None
        self._failure = failure
        self.problem = Problem(f"could not {self._name}: {cause.message}", cause.hint) if cause else None
        self._tell()
