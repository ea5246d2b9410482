"""The prompts pane: one question at a time, never of a card that is not selected, and the keys that answer it."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget

from agentdesk.desk import actions
from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key, key_for
from agentdesk.desk.model.state import WorktreeEntry
from agentdesk.desk.panes.question import QuestionView
from agentdesk.desk.render.lines import Line, fit, flow, hint, wrap
from agentdesk.desk.widgets.dialogs import WRITING_HINTS
from agentdesk.desk.widgets.drafts import Draft, Drafts
from agentdesk.desk.widgets.key_delay import KeyDelay
from agentdesk.desk.widgets.line_view import LineView
from agentdesk.journal.events import now
from agentdesk.prompts import MAX_CHOICES, Prompt
from agentdesk.status.overview import Waiting
from agentdesk.text import count, duration, one_line

if TYPE_CHECKING:
    from agentdesk.desk.widgets.text_box import TextBox

_ANSWERS = ("approve", "reject", "feedback")


def _offers_the_like(prompt: Prompt) -> bool:
    from agentdesk.agents.permissions import offers_the_like  # Slow to import, and the first paint needs none.

    return offers_the_like(prompt)


class PromptsPane(Vertical):
    KEYS: ClassVar[list[Binding]] = [
        key("y", "answer(True)", "approve", "approve the prompt on show"),
        key(
            "Y",
            "allow_the_like",
            "allow the like",
            "approve it, and the like of it for the rest of this card",
            show=False,
        ),
        key("n", "answer(False)", "reject", "reject the prompt on show"),
        key("1", "choose(1)", "choose", "approve with that choice", show=False, shown_as="1-9"),
        *(key(str(number), f"choose({number})", "", "", show=False) for number in range(2, MAX_CHOICES + 1)),
        key("f", "write", "feedback", "type feedback, to go with a rejection, an approval or a choice", show=False),
        key("p", "step(1)", "next prompt", "the next prompt", show=False),
        key("P", "step(-1)", "previous prompt", "the one before", show=False),
    ]
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", show=False, priority=True),
        Binding("ctrl+y", "send(True)", show=False, priority=True),
        Binding("escape", "stop_writing", show=False, priority=True),
        Binding("down", "pick(1)", show=False, priority=True),
        Binding("up", "pick(-1)", show=False, priority=True),
    ]

    def __init__(self, jobs: JobRunner, drafts: Drafts, go_to: Callable[[str], None]) -> None:
        """`go_to` selects the row of the prompt with that id, and turns to it."""
        super().__init__(classes="-empty")
        self.delay = KeyDelay(self)
        self._jobs, self._drafts, self._go_to = jobs, drafts, go_to
        self._pending: Sequence[Waiting] = ()
        self._here: Sequence[Waiting] = ()
        """Those that may be on show while this row is selected."""
        self._entry: WorktreeEntry | None = None
        self._prompt: Prompt | None = None
        self._place = 0
        self._choice: str | None = None
        self._focus_before: Widget | None = None
        self._body, self._foot = QuestionView(self._begin_showing), LineView(id="answers")
        self._draft: Draft | None = None
        """The feedback, while its box is open."""

    @cached_property
    def _box(self) -> "TextBox":
        from agentdesk.desk.widgets.text_box import TextBox

        return TextBox(self._foot.redraw, "your feedback")

    @property
    def shown(self) -> str | None:
        """The id of the prompt on show."""
        return self._prompt.id if self._prompt else None

    @property
    def _waiting(self) -> Waiting | None:
        """The prompt on show, unless it has been answered elsewhere."""
        return next((waiting for waiting in self._here if waiting.prompt.id == self.shown), None)

    @property
    def _is_seen(self) -> bool:
        return self._body.is_laid_out and self.delay.is_over

    def compose(self) -> ComposeResult:
        yield self._body
        yield self._foot

    def on_mount(self) -> None:
        self._body.show(None)
        self._foot.draw(self._draw_foot)
        self._clock = self.set_interval(1, self._label)
        self._label()
        self.watch(self._body, "scroll_y", self._label)

    def show(self, pending: Sequence[Waiting], entry: WorktreeEntry | None) -> None:
        """Show one of the selected row's prompts, or else one that is about no card."""
        own = [waiting for waiting in pending if entry and waiting.prompt.id in entry.prompts]
        has_moved = bool(entry and self._entry and entry.path != self._entry.path)
        if not (pending or self._pending):
            self._entry = entry
            return
        self._pending, self._entry = pending, entry
        self._here = [*own, *(waiting for waiting in pending if not waiting.prompt.card and waiting not in own)]
        if has_moved and own and not self._draft:
            self._turn_to(0)
        self._catch_up()

    def turn_to(self, id_: str) -> None:
        self._turn_to([waiting.prompt.id for waiting in self._here].index(id_))
        self._catch_up()

    def _catch_up(self) -> None:
        if waiting := self._waiting:
            self._place = self._here.index(waiting)
        elif not self._draft:  # Feedback stays with the question that it was begun for.
            self._turn_to(min(self._place, len(self._here) - 1))
        self._foot.redraw()
        self._label()

    def _turn_to(self, place: int) -> None:
        prompt = self._here[place].prompt if self._here else None
        self._place = max(place, 0)
        if (prompt.id if prompt else None) == self.shown:
            return
        self._prompt = prompt
        self.set_class(prompt is None, "-empty")
        self._body.can_focus = prompt is not None
        if not prompt and self.screen.focused is self._body:
            self.screen.focus_next()
        self._body.show(prompt)
        self._begin_showing()

    def _begin_showing(self) -> None:
        self.call_after_refresh(self._label)
        self.delay.restart()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("submit", "send", "stop_writing"):
            return self._draft is not None
        if action == "pick":
            return bool(self._draft and self._prompt and self._prompt.choices)
        if action == "step":
            return len(self._pending) > bool(self._waiting)
        if not (waiting := self._waiting):
            return False
        if action == "allow_the_like":
            return _offers_the_like(waiting.prompt)
        if action == "choose":
            return parameters[0] in range(1, len(waiting.prompt.choices) + 1)
        return True

    def action_answer(self, approved: bool) -> None:
        if self._is_seen:
            self._answer(approved)

    def action_allow_the_like(self) -> None:
        if (prompt := self._prompt) and self._is_seen:
            self.delay.restart()
            self._jobs.start(f"answer {prompt.id}", actions.allow_the_like, prompt.id)

    def action_choose(self, number: int) -> None:
        if self._prompt and self._is_seen:
            self._answer(True, choice=self._prompt.choices[number - 1])

    def action_step(self, places: int) -> None:
        place = self._pending.index(self._waiting) + places if self._waiting else min(places, 0)
        self._go_to(self._pending[place % len(self._pending)].prompt.id)

    async def action_write(self) -> None:
        # Even within the first moments: were the box to stay shut, the words meant for it would act as keys.
        self._focus_before = self.screen.focused
        self._draft, self._choice = await self._drafts.open("feedback"), None
        if not self._box.is_attached:
            await self.mount(self._box, before=self._foot)
        self._box.take_up(self._draft)
        self._box.display = True
        self.screen.set_focus(self._box)
        self._foot.redraw()

    def action_pick(self, places: int) -> None:
        """Pick the choice that the feedback goes with, if any."""
        choices = [None, *(self._prompt.choices if self._prompt else ())]
        self._choice = choices[(choices.index(self._choice) + places) % len(choices)]
        self._foot.redraw()

    def action_submit(self) -> None:
        self.action_send(self._choice is not None)

    def action_send(self, approved: bool) -> None:
        self._box.note_change()
        if not self._waiting:
            self.action_stop_writing()
        elif self._is_seen and not self._box.is_too_long:
            self._answer(approved, choice=self._choice, feedback=self._box.text.strip() or None)
            self.action_stop_writing()

    def action_stop_writing(self) -> None:
        self._box.note_change()
        if self.screen.focused is self._box:
            self.screen.set_focus(self._focus_before)
        self._box.display, self._draft = False, None
        self._catch_up()

    def on_descendant_blur(self, event: events.DescendantBlur) -> None:
        # The box stays open while it is the terminal's window that has lost the focus.
        if self._draft and event.widget is self._box and self.app.app_focus and self.screen.focused is not self._box:
            self.action_stop_writing()

    def _answer(self, approved: bool, *, choice: str | None = None, feedback: str | None = None) -> None:
        if not (prompt := self._prompt):
            return
        send = partial(actions.answer, id_=prompt.id, approved=approved, choice=choice, feedback=feedback)
        what = f"land {prompt.card}" if approved and prompt.asks_at("land") else f"answer {prompt.id}"
        self.delay.restart()
        self._jobs.start(what, self._draft.sent_by(send) if self._draft else send)

    def _label(self) -> None:
        title = "Prompts"
        if (prompt := self._prompt) and (waiting := self._waiting):
            about = [prompt.card, duration((now() - prompt.asked_at).total_seconds())]
            title = (
                f"Prompts {self._pending.index(waiting) + 1}/{len(self._pending)} ── {' · '.join(filter(None, about))}"
            )
        if (label := Content(one_line(title))).markup != self.border_title:
            self.border_title = label
        below = self._body.max_scroll_y - self._body.scroll_offset.y if self._body.size else 0
        way = "↓" if self.screen.focused is self._body else "shift+tab, ↓"
        if (more := f"{count(below, 'more line')}: {way}" if below > 0 else None) != (self.border_subtitle or None):
            self.border_subtitle = more
        (self._clock.resume if prompt or more else self._clock.pause)()

    def _draw_foot(self, width: int) -> list[Line]:
        if not self._prompt:
            return []
        if not (waiting := self._waiting):
            gone = f"This was answered elsewhere. Your text is kept for the next {key_for('feedback')}."
            return [*wrap(gone, width, "warning"), hint("esc", "go on")]
        if self._draft:
            sending = [hint("enter", "reject"), hint("ctrl+y", "approve")]
            if self._choice:
                sending = [fit(hint("enter", f"choose {self._choice}"), width)]
            choosing = [hint("↑ ↓", "with a choice")] if self._prompt.choices else []
            problem = wrap(self._box.problem, width, "bad") if self._box.problem else []
            return [*problem, *flow([*sending, *choosing, *WRITING_HINTS, hint("esc", "back")], width)]
        words = ("land", "send back") if self._prompt.asks_at("land") else ("approve", "reject")
        keys = [hint(key_for(name), word) for name, word in zip(_ANSWERS, (*words, "feedback"), strict=True)]
        if choices := len(self._prompt.choices):
            choosing = [hint(f"1-{choices}" if choices > 1 else "1", "choose")]
            # A landing's choices are extras: its usual answer is a plain yes.
            keys = [*keys, *choosing] if self._prompt.asks_at("land") else [*choosing, *keys[1:]]
        keys += [hint(key_for("allow-the-like"), "allow the like")] if _offers_the_like(waiting.prompt) else []
        keys += [hint(key_for("next-prompt"), "next")] if len(self._pending) > 1 else []
        is_heard = waiting.awaited or self._prompt.asks_at("land")
        absent = [] if is_heard else wrap("nobody is waiting; the answer is kept", width, "warning")
        return [*absent, *flow(keys, width)]
