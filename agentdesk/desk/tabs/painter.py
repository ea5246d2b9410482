"""Colouring that is too slow for the interface thread."""

from collections import deque
from collections.abc import Callable

from textual.widget import Widget

from agentdesk.desk.jobs import RepeatingJob

_PAUSE_SECONDS = 0.15
_MOST_WAITING = 16


class Painter:
    """Does the colouring that was asked for last, once the keys pause, and then repaints a view."""

    def __init__(self, view: Widget, repaint: Callable[[], object]) -> None:
        self._view, self._repaint = view, repaint
        self._wanted: deque[Callable[[], None]] = deque(maxlen=_MOST_WAITING)
        # After a failure the lines keep the colours that they had, which needs no report.
        self._job = RepeatingJob("colour the diff", self._paint, lambda: None)

    def ask(self, paint: Callable[[], None]) -> None:
        if paint not in self._wanted.copy():
            self._wanted.append(paint)
        self._job.put_off(_PAUSE_SECONDS)

    def stop(self) -> None:
        self._wanted.clear()
        self._job.stop()

    def _paint(self) -> None:
        if self._wanted:
            self._wanted.pop()()
            self._view.call_later(self._repaint)
            self._job.wake()
