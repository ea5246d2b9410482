"""Keeping Python's full collections out of the way of keys. With a long diff open, one takes longer than a key may."""

import gc

from textual.app import App
from textual.timer import Timer

_PAUSE_SECONDS = 1.0
# Closed screens are freed only by a full collection, so keys that never pause must not put it off for ever.
_TIMES_RARER = 3


class CollectionDelay:
    """Makes full collections rarer while keys come, and makes up for them in the next pause."""

    def __init__(self, app: App[None]) -> None:
        self._app, self._usual = app, gc.get_threshold()
        self._timer: Timer | None = None

    def put_off(self) -> None:
        gc.set_threshold(*self._usual[:2], _TIMES_RARER * self._usual[2])
        if self._timer:
            self._timer.stop()
        self._timer = self._app.set_timer(_PAUSE_SECONDS, self._catch_up)

    def end(self) -> None:
        gc.set_threshold(*self._usual)

    def _catch_up(self) -> None:
        self.end()
        if gc.get_count()[2] > self._usual[2]:
            gc.collect()
