"""Laying a prompt out as lines. Nothing in it is cut short, since the person answers for all of it."""

import asyncio
import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from agentdesk.desk.jobs import RepeatingJob
from agentdesk.desk.render.lines import BLANK, Line, marked, toned, wrap
from agentdesk.desk.widgets.line_view import LineView
from agentdesk.prompts import Prompt

# A longer prompt takes so long to wrap that keys would wait.
_WRAPPED_AT_ONCE = 4000


class QuestionView(LineView):
    def __init__(self, laid_out: Callable[[], None]) -> None:
        """`laid_out` is called when a long prompt has come on show."""
        super().__init__(id="question")
        self.is_laid_out = True
        self._laid_out = laid_out
        self._wanted: tuple[Prompt, int] | None = None
        self._wrapped: Sequence[Line] = ()
        self._wrapping = RepeatingJob("lay the prompt out", self._wrap, lambda: None)

    async def on_unmount(self) -> None:
        await asyncio.to_thread(self._wrapping.stop)

    def show(self, prompt: Prompt | None) -> None:
        self._wanted, self._wrapped = None, [toned("laying out a long question…", "quiet")]
        self.is_laid_out = not prompt or len(prompt.question) <= _WRAPPED_AT_ONCE
        if not prompt:
            self.draw(lambda _: ())
        else:
            self.draw(partial(question_lines if self.is_laid_out else self._when_wrapped, prompt))
        self.scroll_to(y=0, animate=False, immediate=True)

    def _when_wrapped(self, prompt: Prompt, width: int) -> Sequence[Line]:
        if not self._wanted or self._wanted[1] != width:
            self._wanted = prompt, width
            self._wrapping.wake()
        return self._wrapped

    def _wrap(self) -> None:
        if wanted := self._wanted:
            self.call_later(self._show_wrapped, wanted, question_lines(*wanted))

    def _show_wrapped(self, wanted: tuple[Prompt, int], lines: Sequence[Line]) -> None:
        if wanted is self._wanted:
            was_on_show, self._wrapped, self.is_laid_out = self.is_laid_out, lines, True
            self.redraw()
            if not was_on_show:
                self._laid_out()


def question_lines(prompt: Prompt, width: int) -> list[Line]:
    if prompt.asks_at("land"):
        lines = list(_landing_lines(prompt.message, width))
    else:
        lines = wrap(prompt.step, width, "accent") if prompt.step else []
        lines += wrap(prompt.message.strip(), width, "strong")
        if prompt.payload is not None:
            lines += [toned("│ ", "faint") + line for line in _outline(prompt.payload, "", 0, width - 2)]
    if prompt.choices:
        lines.append(BLANK)
    for number, choice in enumerate(prompt.choices, 1):
        lines += wrap(choice, width, after=toned(f"{number} ", "key"))
    return lines


def _landing_lines(message: str, width: int) -> Iterator[Line]:
    """Lay out "Land it?" and its summary. Its payload only names the tree, for scripts."""
    for row in message.split("\n"):
        mark, _, text = row.lstrip().partition(" ")
        if mark in ("✓", "✗", "?", "·", "•"):
            yield from marked("?" if mark == "•" else mark, text, width)
        elif row.startswith(" "):
            yield from wrap(row.strip(), width, "quiet", after=toned("    "))
        else:
            yield from wrap(row, width, "strong")


def _outline(value: Any, label: str, depth: int, width: int) -> Iterator[Line]:
    """Lay a value out like YAML, so that a command or a patch reads as itself, without JSON's escapes."""
    indent = " " * min(2 * depth, width // 3)
    spans_lines = "\n" in value if isinstance(value, str) else isinstance(value, dict | list) and value
    if label and spans_lines:
        yield from wrap(label, width, "quiet", after=toned(indent))
        yield from _outline(value, "", depth + 1, width)
    elif isinstance(value, dict) and value:
        for name, child in value.items():
            yield from _outline(child, f"{name}: ", depth, width)
    elif isinstance(value, list) and value:
        for child in value:
            yield from _outline(child, "- ", depth, width)
    else:
        text = value if isinstance(value, str) and value else json.dumps(value)
        yield from wrap(
            text, width, "plain" if isinstance(value, str) else "busy", after=toned(indent + label, "quiet")
        )
