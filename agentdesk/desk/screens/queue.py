"""The queue on the desk: what each card waits for, and the keys to pause, reorder and cap it."""

from typing import ClassVar

from textual.binding import BindingType

from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key, key_for, keys_of
from agentdesk.desk.render.lines import Tone, toned
from agentdesk.desk.screens.list_screen import ListItem, ListScreen
from agentdesk.desk.widgets.dialogs import Question
from agentdesk.project import Project
from agentdesk.queue import controls
from agentdesk.queue.board import read_outlook
from agentdesk.text import one_line

_TONES: dict[str, Tone] = {"blocked": "bad", "rework": "warning", "running": "busy"}


class QueueScreen(ListScreen):
    BINDINGS: ClassVar[list[BindingType]] = keys_of(
        "queue",
        key("f", "first", "to the front", "work on the selected card next"),
        key("space", "pause", "pause or resume", "start no more cards, or go on again"),
        key("c", "cap", "cost cap", "say how much more may be spent"),
    )

    def __init__(self, jobs: JobRunner) -> None:
        super().__init__(jobs, "Queue", "the queue")

    def read(self, project: Project) -> list[ListItem]:
        outlook = read_outlook(project)
        width = max((len(turn.card.id) for turn in outlook.turns), default=0) + 2
        items = []
        for turn in outlook.turns:
            card = turn.card
            label = toned(card.id.ljust(width), "strong") + toned(card.state.ljust(10), _TONES.get(card.state, "quiet"))
            items.append(ListItem(one_line(turn.reason), label, card.id))
        empty = ListItem(f"The queue is empty. Press {key_for('new-card')} on the desk for a card.")
        return [ListItem(outlook.headline), ListItem(), *(items or [empty])]

    def action_pause(self) -> None:
        self.act("pause or resume the queue", _pause_or_resume)

    def action_first(self) -> None:
        if id_ := self.list.selected:
            self.act(f"put {id_} first", lambda project: controls.put_first(project, [id_]))

    async def action_cap(self) -> None:
        def set_cap(typed: str) -> None:
            self.act("set the cap", lambda project: controls.set_cap(project, typed))

        await self.app.push_screen(Question("Cost cap", "How many more dollars may be spent? Or type none.", set_cap))


def _pause_or_resume(project: Project) -> None:
    if controls.read_queue(project).state == "working":
        controls.pause(project)
    else:
        controls.resume(project)
