"""The desk's only uses of Textual's private API. Where a release has moved them, the desk does without."""

import contextlib
import os

from textual.app import App

# Textual draws on standard error.
_TERMINAL = 2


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
