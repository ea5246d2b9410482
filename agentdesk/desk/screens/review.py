"""The review screen: the person rules on each finding, adds their own, and sends the lot back."""

import itertools
from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.binding import BindingType

from agentdesk.cards.card import Card
from agentdesk.desk import actions
from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key, keys_of
from agentdesk.desk.render.lines import Line
from agentdesk.desk.screens.base import SubScreen
from agentdesk.desk.screens.review_items import ReviewItem, annotated
from agentdesk.desk.widgets.cursor_view import CursorView
from agentdesk.desk.widgets.dialogs import Question
from agentdesk.errors import Blocked
from agentdesk.landing.rework.fix import fix
from agentdesk.review import triage
from agentdesk.review.round import Triage, current_rounds


class ReviewView(CursorView):
    CONTEXT_LINES = 3

    items: Sequence[ReviewItem] = ()

    @property
    def selected(self) -> ReviewItem:
        return self.items[self.cursor] if self.items else ReviewItem()

    def show(self, items: Sequence[ReviewItem]) -> None:
        finding, self.items = self.selected.finding, items
        self.draw(self._lay_out, widest=max(len(item.text) + 6 for item in items if item.is_code or item is items[0]))
        self.select(next((at for at, item in enumerate(items) if finding and item.finding == finding), self.cursor))
        self.reveal()

    def go_to_finding(self, direction: int) -> None:
        self.select(self.next_among((at for at, item in enumerate(self.items) if item.finding), direction))
        self.reveal()

    def _lay_out(self, width: int) -> list[Line]:
        laid_out = [item.lay_out(width) for item in self.items]
        self.tops = [0, *itertools.accumulate(map(len, laid_out))]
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

    def __init__(self, jobs: JobRunner, card: Card) -> None:
        self._project, self._card, self._page = jobs.project.fresh(), card, ReviewView(id="body")
        super().__init__(jobs, f"Review ── {card.id}", self._page)

    def on_mount(self) -> None:
        def show(items: list[ReviewItem]) -> None:
            self._page.show(items)
            self._page.go_to_finding(1)

        self.run_job("have the panel review it (that goes on if you leave)", self._review, show)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("rule", "comment", "send"):
            return bool(self._page.items) and not self.is_busy
        return action != "seek" or any(item.finding for item in self._page.items)

    def action_seek(self, direction: int) -> None:
        self._page.go_to_finding(direction)

    def action_rule(self, ruling: Triage) -> None:
        if finding := self._page.selected.finding:
            self._record(lambda: triage.rule(self._project, self._card, finding, ruling))
        else:
            self.say("Go to a finding first.")

    async def action_comment(self) -> None:
        if not (path := self._page.selected.path):
            self.say("Go to a line of the diff first.")
            return
        line = self._page.selected.line

        def add(text: str) -> None:
            self._record(lambda: triage.comment(self._project, self._card, path, line, text))

        await self.app.push_screen(Question(f"{path}:{line}" if line else path, "What should change here?", add))

    def action_send(self) -> None:
        self.run_job("send the findings back", lambda: fix(self._project, self._card), self.say)

    def _record(self, change: Callable[[], object]) -> None:
        def work() -> list[ReviewItem]:
            change()
            return self._read()

        self.run_job("record that", work, self._page.show)

    def _review(self) -> list[ReviewItem]:
        try:
            actions.review(self._project, self._card.id)
        except Blocked:
            # A round that did not pass says why on its own page.
            if not current_rounds(self._project, self._card):
                raise
        return self._read()

    def _read(self) -> list[ReviewItem]:
        triage.must_be_reviewed(self._project, self._card)
        return annotated(self._project, current_rounds(self._project, self._card))
