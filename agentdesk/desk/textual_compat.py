"""The desk's only uses of Textual's private API. Where a release has moved them, the desk does without."""

import contextlib
import math
import os
import selectors
import time
from types import SimpleNamespace

from textual.app import App

# Textual draws on standard error.
_TERMINAL = 2
_ALERT_SECONDS, _REST_SECONDS = 2.0, 0.5


class _RestingSelector(selectors.SelectSelector):
    """Waits longer than it is asked to, once the input has been silent for a while. Input ends a wait at once."""

    _heard_at = -math.inf

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        is_resting = self.get_map() and time.monotonic() - self._heard_at > _ALERT_SECONDS
        if ready := super().select(_REST_SECONDS if is_resting else timeout):
            self._heard_at = time.monotonic()
        return ready


def rest_between_keys() -> None:
    """Have Textual's input thread wake less often while no key comes.

    It wakes ten times a second, to end an escape sequence or itself, and that is a third of what an idle desk costs.
    """
    with contextlib.suppress(ImportError):
        from textual.drivers import linux_driver

        vars(linux_driver)["selectors"] = SimpleNamespace(**vars(selectors) | {"SelectSelector": _RestingSelector})


def forget_closed_screens() -> None:
    """Clear a cache that is keyed by instance, and so keeps every closed dialog's drawing alive."""
    with contextlib.suppress(ImportError, AttributeError):
        from textual._styles_cache import StylesCache

        StylesCache.get_inner_outer.cache_clear()


def write_to_terminal(app: App[None], sequence: str, *, is_drawing: bool) -> None:
    """Send a sequence from any thread. While Textual is drawing, its writer keeps it out of the middle of a frame."""
    if is_drawing and (write := getattr(getattr(app, "_driver", None), "write", None)):
        write(sequence)
    elif not app.is_headless:
        with contextlib.suppress(OSError):
            os.write(_TERMINAL, sequence.encode())
