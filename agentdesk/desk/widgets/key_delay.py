"""The rule that a key never answers what the person has not seen."""

import math
import time

from textual.widget import Widget

DELAY_SECONDS = 0.3


class KeyDelay:
    """The time for which keys are ignored. It counts from the paint, which on a busy machine comes late."""

    def __init__(self, widget: Widget, *, is_over: bool = False) -> None:
        self._widget = widget
        self._painted_at = -math.inf if is_over else math.inf
        self._restarts = 0

    @property
    def is_over(self) -> bool:
        return time.monotonic() - self._painted_at >= DELAY_SECONDS

    def restart(self) -> None:
        self._painted_at = math.inf
        self._restarts += 1
        self._widget.call_after_refresh(self._painted, self._restarts)

    def resume(self) -> None:
        """Start the delay again, if the thing that it guards appeared while it was hidden."""
        if not self.is_over:
            self.restart()

    def _painted(self, restart: int) -> None:
        # Under a dialog nothing is seen.
        if restart == self._restarts and self._widget.is_attached and self._widget.screen.is_active:
            self._painted_at = time.monotonic()
