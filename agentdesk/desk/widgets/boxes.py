"""Boxes that the person types in, in which each key has its whole effect before the next is read.

Textual queues keys at a box and acts on them later. So a key that follows `enter` would go to a dialog that is about to
close, and be lost, and a backspace could fall behind the letters that came after it.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.widgets import Input

from agentdesk.text import inert


def at_once(bindings: Iterable[BindingType]) -> list[BindingType]:
    return [replace(binding, priority=True) for binding in Binding.make_bindings(bindings)]


def as_typed(text: str) -> str:
    """Make pasted text safe to show, with its lines and tabs kept. A terminal ends a pasted line with CR."""
    return "\t".join(inert(part) for part in text.replace("\r\n", "\n").replace("\r", "\n").split("\t"))


class Box:
    """What the app hands text to directly, while it has the focus."""

    def put(self, text: str) -> None:
        """Put text at the cursor."""
        raise NotImplementedError

    def take(self, event: events.Event) -> bool:
        """Take the event if it is text, and say whether it was."""
        if isinstance(event, events.Paste):
            self.put(as_typed(event.text))
        elif isinstance(event, events.Key) and event.is_printable and event.character:
            self.put(event.character)
        else:
            return False
        return True


class LineBox(Input, Box):
    """A box of one line, to search or to name something. The lines of a paste are joined."""

    BINDINGS: ClassVar[list[BindingType]] = at_once(Input.BINDINGS)

    def __init__(self, placeholder: str, submit: Callable[[str], object], max_length: int = 200) -> None:
        super().__init__(placeholder=placeholder, compact=True, max_length=max_length, select_on_focus=False)
        self._submit = submit

    def put(self, text: str) -> None:
        self.replace(text.strip("\n").replace("\n", " ").replace("\t", " "), *self.selection)

    async def action_submit(self) -> None:
        self._submit(self.value)
