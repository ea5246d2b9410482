"""Keys that work wherever the focus is. A pane lists its own in `KEYS`, beside their actions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from textual.binding import Binding, BindingType
from textual.keys import format_key

# One person sits at a process, and advice that names a key is worded on many threads.
_IN_FORCE: dict[str, str] = {}


def key(keys: str, action: str, word: str, help_: str, *, show: bool = True, shown_as: str | None = None) -> Binding:
    """Declare a key. `word` is for the footer and the palette, and `help_` for the help, if it is not empty.

    With dashes for spaces, `word` is also its name in the person's settings, so it may not change.
    A row of keys that is `shown_as` one has no name, and stays where it is.
    """
    name = word.replace(" ", "-") if word and not shown_as else None
    # With priority each key has its whole effect before the next is read, however fast they come.
    return Binding(keys, action, word, show=show, key_display=shown_as, priority=True, tooltip=help_, id=name)


def keys_of(screen: str, *bindings: Binding) -> list[BindingType]:
    """A screen's keys, with names that begin with its own."""
    return [replace(binding, id=binding.id and f"{screen}-{binding.id}") for binding in bindings]


def spell(keys: str) -> str:
    """The first of these keys, as a person would write it."""
    first = keys.partition(",")[0]
    return short if (short := format_key(first)).isascii() else first


def put_in_force(defaults: Iterable[Binding], rebound: Mapping[str, str]) -> None:
    global _IN_FORCE
    _IN_FORCE = {binding.id: binding.key for binding in defaults if binding.id} | dict(rebound)


def key_for(name: str) -> str:
    """The key that has this name now, for advice such as "press g"."""
    return spell(_IN_FORCE[name])


def shown_key(binding: Binding) -> str:
    return binding.key_display or spell(_IN_FORCE.get(binding.id or "", binding.key))
