"""The keys that decide a card's fate: land it, have it fixed, undo its landing, or put it back to an earlier turn."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from textual.app import App
from textual.binding import Binding
from textual.widget import Widget

from agentdesk.cards.card import IN_HAND, LANDED, Card
from agentdesk.desk import actions
from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key, key_for
from agentdesk.desk.model.needs import ready_to_land
from agentdesk.desk.model.state import DeskState
from agentdesk.desk.panes.landing import BatchDialog, LandingDialog
from agentdesk.desk.panes.rows import ROWS_MOVED, Rows
from agentdesk.desk.render.lines import toned
from agentdesk.desk.widgets.dialogs import Confirm, Option, Picker
from agentdesk.journal.events import now
from agentdesk.project import Project
from agentdesk.text import duration, one_line


def send_to_fix(app: App[object], jobs: JobRunner, card: Card, agents: Sequence[str]) -> None:
    """Give a card's agent all that is wrong with it, from any screen. If it has none, the person picks one."""

    def start(agent: str | None) -> None:
        jobs.start(f"send {card.id} back", actions.fix, card.id, agent, outlives_desk=True)

    if card.agent or not agents:
        start(None)
    else:
        options = [Option(toned(agent, "strong"), partial(start, agent)) for agent in agents]
        app.push_screen(Picker(f"Who should fix {card.id}?", options))


class CardKeys(Widget):
    DEFAULT_CSS = "CardKeys { display: none; }"
    KEYS: ClassVar[list[Binding]] = [
        key("l", "land", "land", "see what landing it would do, and land it"),
        key("A", "land_all", "land all", "see what landing all the ready cards together would do, and land them"),
        key("R", "fix", "fix", "have its agent fix all that is wrong, your comments included"),
        key("U", "undo", "undo", "undo a landing by a new commit; its card opens again"),
        key("B", "go_back", "earlier turn", "put it back to an earlier turn of its agent", show=False),
    ]

    def __init__(self, jobs: JobRunner, rows: Rows) -> None:
        super().__init__()
        self.confirms_landing = True
        self._jobs, self._rows = jobs, rows
        self._has_landed = False
        self._ready: Sequence[str] = ()
        self._hard_to_undo: set[str] = set()

    def show(self, desk_state: DeskState) -> None:
        self._has_landed = any(card.state in LANDED for card in desk_state.overview.cards)
        self._ready = ready_to_land(desk_state.overview)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "undo":
            return self._has_landed
        if action == "land_all":
            return len(self._ready) > 1
        if not (entry := self._rows.selected):
            return False
        row, card = entry.row, entry.row.card
        if action == "land":
            return bool(not row.is_main and (row.worktree.ahead or (card and card.state not in IN_HAND)))
        if action == "fix":
            has_work = row.worktree.ahead or row.worktree.dirty or (row.sessions and card and card.state != "running")
            return bool(card and card.state in (*IN_HAND, "proposed") and has_work)
        return bool(card and card.state in IN_HAND and row.sessions)

    async def action_land(self) -> None:
        if not (entry := self._rows.selected):
            return
        name, card = entry.row.name, entry.row.card
        target = card.id if card else str(entry.path)
        if self.confirms_landing and card:
            fix = partial(send_to_fix, self.app, self._jobs, card, entry.agents)
            await self.app.push_screen(LandingDialog(self._jobs, name, target, fix))
        elif self.confirms_landing:

            def check() -> None:
                self.app.push_screen(LandingDialog(self._jobs, name, target))

            # The dry run adopts the worktree, and the queue may start an agent on any card.
            text = "Another tool made this worktree. It becomes a card to be checked, and stays one if you cancel then."
            await self.app.push_screen(Confirm(f"Land {name}?", text, "make it a card", check, is_wary=True))
        else:
            land = partial(self._jobs.start, f"land {name}", actions.land, target, None, outlives_desk=True)
            await self._once_seen(f"Land {name}?", "land", land)

    async def action_land_all(self) -> None:
        await self.app.push_screen(BatchDialog(self._jobs, self._ready))

    async def action_fix(self) -> None:
        if (entry := self._rows.selected) and (card := entry.row.card):
            fix = partial(send_to_fix, self.app, self._jobs, card, entry.agents)
            await self._once_seen(f"Have {card.id} fixed?", "send it back", fix)

    async def action_undo(self) -> None:
        with self._jobs.at_once("list the landings"):
            options = [
                Option(((f"{card.id}  ", "strong"), (one_line(card.title), "plain")), partial(self._confirm_undo, card))
                for card in await asyncio.to_thread(actions.landed_cards, self._jobs.project)
            ]
            await self.app.push_screen(Picker("Undo which landing? The latest is first", options))

    async def action_go_back(self) -> None:
        from agentdesk.cards.turns import turns_of

        if not (entry := self._rows.selected) or not (card := entry.row.card):
            return
        with self._jobs.at_once("list its turns"):
            options = [
                Option(
                    (
                        (f"{turn.number:<3} ", "strong"),
                        (f"{duration((now() - turn.at).total_seconds()):>6} ago  ", "quiet"),
                        (turn.label, "plain"),
                    ),
                    partial(self._confirm_going_back, card, turn.number),
                )
                for turn in reversed(await asyncio.to_thread(turns_of, entry.project, card))
            ]
            if options:
                await self.app.push_screen(Picker(f"Put {card.id} back to which turn?", options))
            else:
                self._jobs.say(f"{card.id} has no earlier turn.")

    async def _once_seen(self, question: str, verb: str, act: Callable[[], None]) -> None:
        """Act at once, unless the selection has only just come to this row."""
        if self._rows.delay.is_over:
            act()
        else:
            await self.app.push_screen(Confirm(question, ROWS_MOVED, verb, act, is_wary=True))

    def _confirm_undo(self, card: Card) -> None:
        if as_card := card.id in self._hard_to_undo:
            verb, text = "make the card", "It cannot simply be undone. A new card can hold the undoing, to be mended."
        else:
            verb, text = "undo", "A new commit takes it off the trunk, and is checked and pushed. The card opens again."

        def start() -> None:
            self._rows.awaited = lambda new: bool(
                (its := new.row.card) and its.state in IN_HAND and card.id in (its.id, its.undoes)
            )
            self._jobs.start(f"undo {card.id}", undo, outlives_desk=True)

        def undo(project: Project) -> str:
            self._hard_to_undo.discard(card.id)
            try:
                return actions.undo(project, card.id, as_card=as_card)
            except actions.CommandRefused as refusal:
                self._hard_to_undo.add(card.id)
                again = f"Nothing was changed. Press {key_for('undo')} again to make a card for the undoing."
                raise actions.CommandRefused(refusal.message, again) from None

        self.app.push_screen(Confirm(f"Undo {card.id}?", f"{card.title}\n\n{text}", verb, start))

    def _confirm_going_back(self, card: Card, turn: int) -> None:
        text = "Its commits and files become what they were then. What is there now is kept, as one more turn."
        start = partial(self._jobs.start, f"put {card.id} back", actions.put_back, card.id, turn)
        self.app.push_screen(Confirm(f"Put {card.id} back to turn {turn}?", text, "put it back", start))
