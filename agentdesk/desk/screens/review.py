"""The review room: the person rules on each finding, adds their own, and sends the lot back."""

import itertools
from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType

from agentdesk.cards.card import Card
from agentdesk.desk import actions
from agentdesk.desk.keys import key, keys_of
from agentdesk.desk.render.lines import Line
from agentdesk.desk.render.styles import Background
from agentdesk.desk.screens.base import SubScreen
from agentdesk.desk.screens.review_items import ReviewItem, annotated
from agentdesk.desk.widgets.dialogs import Question
from agentdesk.desk.widgets.line_view import LineView
from agentdesk.errors import Blocked
from agentdesk.project import Project
from agentdesk.review import rulings
from agentdesk.review.round import Ruling, current_rounds

_CONTEXT_LINES = 3


class ReviewView(LineView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)", priority=True),
        Binding("down,j", "step(1)", priority=True),
        Binding("pageup", "turn(-1)", priority=True),
        Binding("pagedown", "turn(1)", priority=True),
        Binding("home", "turn(-1_000_000)", priority=True),
        Binding("end", "turn(1_000_000)", priority=True),
    ]

    def __init__(self) -> None:
        super().__init__(id="body")
        self.items: Sequence[ReviewItem] = ()
        self._index = 0
        self._tops = [0, 0]

    @property
    def selected(self) -> ReviewItem:
        return self.items[self._index] if self.items else ReviewItem()

    def show(self, items: Sequence[ReviewItem]) -> None:
        finding, self.items = self.selected.finding, items
        self._index = next((at for at, item in enumerate(items) if finding and item.finding == finding), self._index)
        self.draw(self._lay_out, widest=max(len(item.text) + 6 for item in items if item.is_code or item is items[0]))
        self.action_step(0)

    def go_to_finding(self, direction: int) -> None:
        places = [at for at, item in enumerate(self.items) if item.finding][::direction]
        if places:
            self.action_step(next((at for at in places if (at - self._index) * direction > 0), places[0]) - self._index)

    def action_step(self, items: int) -> None:
        self._index = max(min(self._index + items, len(self.items) - 1), 0)
        top, bottom = self._tops[self._index] - _CONTEXT_LINES, self._tops[self._index + 1] + _CONTEXT_LINES
        self.scroll_to(y=min(max(self.scroll_offset.y, bottom - self.size.height), top), animate=False)
        self.refresh()

    def action_turn(self, pages: int) -> None:
        self.action_step(pages * self.size.height)

    def background_of(self, line: int) -> Background | None:
        return "selected" if self.items and self._tops[self._index] <= line < self._tops[self._index + 1] else None

    def _lay_out(self, width: int) -> list[Line]:
        laid_out = [item.lay_out(width) for item in self.items]
        self._tops = [0, *itertools.accumulate(map(len, laid_out))]
        self._index = min(self._index, len(laid_out) - 1)
        return [line for lines in laid_out for line in lines]


class ReviewScreen(SubScreen):
    BINDINGS: ClassVar[list[BindingType]] = keys_of(
        "review",
        key("right_square_bracket", "seek(1)", "next finding", "go to the next finding"),
        key("left_square_bracket", "seek(-1)", "previous finding", "go to the one before", show=False),
        key("a", "rule('accepted')", "accept", "this finding is right"),
        key("d", "rule('dismissed')", "dismiss", "this finding is wrong, and no longer counts"),
        key("c", "comment", "comment", "add a finding of your own at this line"),
        key("s", "send", "send back", "send the findings that stand to the card's agent"),
    )

    def __init__(self, project: Project, card: Card) -> None:
        self._project, self._card, self._page = project.fresh(), card, ReviewView()
        super().__init__(f"Review ── {card.id}", self._page)

    def on_mount(self) -> None:
        def show(items: list[ReviewItem]) -> None:
            self._page.show(items)
            self._page.go_to_finding(1)

        self.run_job("the panel is reading; it goes on if you leave", self._hear, show)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("rule", "comment", "send"):
            return bool(self._page.items) and not self.is_busy
        return action != "seek" or any(item.finding for item in self._page.items)

    def action_seek(self, direction: int) -> None:
        self._page.go_to_finding(direction)

    def action_rule(self, ruling: Ruling) -> None:
        if finding := self._page.selected.finding:
            self._record(lambda: rulings.rule(self._project, self._card, finding, ruling))
        else:
            self.tell("Go to a finding first.", "warning")

    async def action_comment(self) -> None:
        if not (path := self._page.selected.path):
            self.tell("Go to a line of the diff first.", "warning")
            return
        line = self._page.selected.line

        def add(text: str) -> None:
            self._record(lambda: rulings.comment(self._project, self._card, path, line, text))

        await self.app.push_screen(Question(f"{path}:{line}" if line else path, "What should change here?", add))

    def action_send(self) -> None:
        self.run_job("sending", lambda: rulings.send_back(self._project, self._card), self.tell)

    def _record(self, change: Callable[[], object]) -> None:
        def work() -> list[ReviewItem]:
            change()
            return self._read()

        self.run_job("recording", work, self._page.show)

    def _hear(self) -> list[ReviewItem]:
        try:
            actions.review(self._project, self._card.id)
        except Blocked:
            # A round that did not pass says why on its own page.
            if not current_rounds(self._project, self._card):
                raise
        return self._read()

    def _read(self) -> list[ReviewItem]:
        rulings.must_be_reviewed(self._project, self._card)
        return annotated(self._project, current_rounds(self._project, self._card))
