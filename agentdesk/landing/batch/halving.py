"""How far a batch can land, and what finding that out may cost. Pure rules."""

from collections.abc import Callable

_RUNS_ALLOWED = 7
"""What one clash may cost in a batch of up to 16. A small batch has some to spare, to find the other card."""


def sound_prefix(size: int, is_sound: Callable[[int], bool]) -> int:
    """How many of the first cards can land. `is_sound` gates that many together.

    Whatever it answers, as a flaky test may make it, the number is 0 or was seen to be sound, and one more was not.
    """
    return size if is_sound(size) else last_sound(size, is_sound)


def last_sound(unsound: int, is_sound: Callable[[int], bool]) -> int:
    """Halve between 0, which is taken to be sound, and a number that is known not to be."""
    sound = 0
    while unsound - sound > 1:
        middle = (sound + unsound) // 2
        sound, unsound = (middle, unsound) if is_sound(middle) else (sound, middle)
    return sound


def halvings(size: int) -> int:
    """The most runs that `last_sound` takes."""
    return (size - 1).bit_length()


def spare_runs(size: int, sound: int) -> int:
    """What is left after the whole batch, the halving, the second run that blames a card, and the cards behind it."""
    return max(_RUNS_ALLOWED - (1 + halvings(size) + 1 + (sound + 1 < size)), 0)


def next_size(waiting: int, stops: int, last_landed: int) -> int:
    """How many cards the next batch may take, after `stops` batches that did not land whole.

    Where many clash, halving them all again for each would cost more than landing them one by one.
    """
    return waiting if stops < 2 else max(2 * last_landed, 1)
