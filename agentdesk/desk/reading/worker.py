"""The one thread on which the reading screen's work is done, in the order in which it was asked for."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from textual.widget import Widget

from agentdesk.desk.jobs import explain_failure

T = TypeVar("T")


class InOrder:
    """So a comment is saved after its last draft, and before it is sent."""

    def __init__(self, owner: Widget, on_failure: Callable[[str], None]) -> None:
        self._owner, self._on_failure = owner, on_failure
        self._thread = ThreadPoolExecutor(1, "read a change")

    def do(self, what: str, work: Callable[[], T], then: Callable[[T], object] | None = None) -> None:
        """Do `work`, and pass its result to `then` on the interface thread."""

        def run() -> None:
            try:
                result = work()
            except Exception as error:
                self._owner.call_later(self._on_failure, str(explain_failure(what, error)))
            else:
                if then:
                    self._owner.call_later(then, result)

        self._thread.submit(run)

    def finish(self) -> None:
        """Wait for all that is in hand."""
        self._thread.shutdown()
