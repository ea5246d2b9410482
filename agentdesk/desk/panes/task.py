"""The box in which a new card's task is written."""

from collections.abc import Callable, Collection, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Label

from agentdesk.cards.make import must_be_an_id
from agentdesk.config import FILE_NAME
from agentdesk.desk.model.task import TypedTask, read_task, short_id
from agentdesk.desk.render.lines import hint
from agentdesk.desk.widgets.boxes import LineBox
from agentdesk.desk.widgets.dialogs import AgentDialog
from agentdesk.desk.widgets.drafts import Draft
from agentdesk.errors import DeskError, WrongUsage

_NO_AGENTS = (
    "No agent was found, so the card is yours to work in. For one, install Claude Code, Codex, Gemini CLI or OpenCode, "
    f'or put [agent.NAME] with run = "COMMAND" in {FILE_NAME}.'
)


class TaskDialog(AgentDialog):
    """Asks for a task, its id and its agent. The id follows the first line until the person edits it."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("shift+tab", "other_box", priority=True)]

    def __init__(
        self,
        draft: Draft,
        agents: Sequence[str | None],
        taken: Collection[str],
        make: Callable[[TypedTask, str | None], None],
    ) -> None:
        """The first of `agents` is chosen at first. `taken` holds the ids of the cards that there are."""
        text = "What is the work? The first line is the card's title."
        if not any(agents):
            text += f"\n{_NO_AGENTS}"
        super().__init__(
            "New card",
            text,
            agents,
            lambda typed, agent: make(self._read(typed), agent),
            needs_text=True,
            draft=draft,
            more_hints=[hint("shift+tab", "edit the id")],
        )
        self._taken, self._offered = {id_.lower() for id_ in taken}, ""
        self._id_box = LineBox("follows the title", lambda _: self.action_submit())

    def fields(self) -> ComposeResult:
        box, foot = super().fields()
        yield from (box, Horizontal(Label("id"), self._id_box, id="naming"), foot)

    def action_other_box(self) -> None:
        self.set_focus(self.box if self.focused is self._id_box else self._id_box)

    def follow_text(self) -> None:
        super().follow_text()
        if self._id_box.value in (self._offered, ""):
            typed = self.box.text.strip()
            self._id_box.value = self._offered = short_id(typed, self._taken) if typed else ""
            self._id_box.action_end()

    def objection(self, typed: str) -> str | None:
        try:
            self._read(typed)
        except DeskError as error:
            return f"{error.message}. {error.hint}"
        return None

    def _read(self, typed: str) -> TypedTask:
        id_ = self._id_box.value.strip()
        if id_ in (self._offered, ""):
            return read_task(typed, None)
        must_be_an_id(id_)
        if id_.lower() in self._taken:
            raise WrongUsage(f"there is a card '{id_}' already", "Choose another id.")
        return read_task(typed, id_)
