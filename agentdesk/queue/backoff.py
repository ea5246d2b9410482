"""Waiting out the environment's failures. Kept in memory, so that a new `run` tries again at once."""

import math

from msgspec import Struct

from agentdesk.text import duration, one_line

LONGEST_SECONDS = 900
_CARDS_TO_HALT = 2
_SETBACKS_TO_HALT = 6


class Setback(Struct, frozen=True):
    """A failure that was neither the agent's nor the brief's."""

    reason: str
    wait_seconds: float = 0
    """The least wait, where a provider named one."""
    is_widespread: bool = True
    """False for what says nothing of other cards, such as one killed process."""
    is_a_limit: bool = False

    @property
    def most_in_a_row(self) -> int:
        """How many block a card. At the default pace that takes about three hours, or a day for a rate limit."""
        return 100 if self.is_a_limit else 20


class _Rest(Struct, frozen=True):
    reason: str
    setbacks: int
    until: float


class Backoff:
    """How long each card rests after a setback. Times are seconds on any one clock."""

    def __init__(self) -> None:
        self._rests: dict[str, _Rest] = {}
        self._streak: list[str] = []

    def fail(self, card: str, setback: Setback, now: float, first_seconds: float) -> int:
        """Record a setback, and return how many this card has had in a row."""
        setbacks = self._rests[card].setbacks + 1 if card in self._rests else 1
        wait = max(min(first_seconds * 2 ** (setbacks - 1), LONGEST_SECONDS), setback.wait_seconds)
        self._rests[card] = _Rest(one_line(setback.reason, 400), setbacks, now + wait)
        self._streak += [card] if setback.is_widespread else []
        return setbacks

    def succeed(self, card: str) -> None:
        """Forget the setbacks. The card's work was judged, well or ill, so the environment works."""
        self.forget(card)
        self._streak = []

    def forget(self, card: str) -> None:
        self._rests.pop(card, None)
        self._streak = [other for other in self._streak if other != card]

    def why_halt(self) -> str | None:
        cards = list(dict.fromkeys(self._streak))
        if len(cards) < _CARDS_TO_HALT or len(self._streak) < _SETBACKS_TO_HALT:
            return None
        reasons = "".join(f"\n• {card}: {self._rests[card].reason}" for card in cards[:10])
        return f"Something other than the agents' work failed {len(self._streak)} times in a row:{reasons}"

    def resting(self, now: float) -> dict[str, str]:
        rests = ((card, rest) for card, rest in self._rests.items() if rest.until > now)
        return {card: f"backs off for {duration(math.ceil(rest.until - now))}: {rest.reason}" for card, rest in rests}

    def shortest_wait(self, now: float) -> float | None:
        return min((rest.until - now for rest in self._rests.values() if rest.until > now), default=None)
