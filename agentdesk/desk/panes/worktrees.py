"""The table of worktrees: the keys that act on the selected one."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding
from textual.message import Message

from agentdesk.cards.card import IN_HAND, Card
from agentdesk.desk import actions
from agentdesk.desk.external import run_in_terminal, shell_command
from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key
from agentdesk.desk.model.state import ORDERS, DeskState
from agentdesk.desk.panes.rows import ROWS_MOVED, Rows
from agentdesk.desk.widgets.dialogs import Confirm
from agentdesk.desk.widgets.drafts import Drafts

_NO_AGENT = "no agent"


class WorktreesPane(Rows):
    KEYS: ClassVar[list[Binding]] = [
        key("g", "gate(False)", "gate", "run its gates, on the uncommitted work if there is any"),
        key("G", "gate(True)", "rerun", "run them again, even where the verdict is known", show=False),
        key("v", "screen.review", "review", "read its change and comment; with a panel, rule on the findings"),
        key("W", "screen.read", "read", "read its change and comment, with no panel", show=False),
        key("V", "screen.tribunal", "tribunal", "play at finding the reviewer who misleads", show=False),
        key("L", "push", "push", "push the trunk through the checks; asks first"),
        key(
            "K", "follow", "follow remote", "go along with a rewritten or renamed remote trunk; asks first", show=False
        ),
        key("u", "update", "update", "bring its card up to date with the trunk"),
        key("D", "tidy", "tidy", "clear away every worktree whose work is in the trunk; asks first"),
        key("c", "new", "new card", "describe a task; its card gets a branch, a worktree and an agent"),
        key("d", "drop", "drop", "give its card up; asks first, and keeps the work"),
        key("exclamation_mark", "shell", "shell", "open your shell in it; exit comes back here", show=False),
        key("C", "copy", "copy path", "put its path on the clipboard", show=False),
        key("F", "filter", "filter", "show only the worktrees that match some words", show=False),
        key("equals_sign", "sort", "sort", f"the next order: {', '.join(ORDERS)}", show=False),
    ]

    class Gated(Message):
        def __init__(self, worktree: Path) -> None:
            super().__init__()
            self.worktree = worktree

    def __init__(self, jobs: JobRunner, drafts: Drafts, on_select: Callable[[], None]) -> None:
        super().__init__(on_select)
        self._jobs, self._drafts = jobs, drafts
        self._cards: Sequence[Card] = ()
        self._has_gates = self._has_unpushed = self._has_remote = False

    def show(self, desk_state: DeskState) -> None:
        standing = desk_state.overview.standing
        self._has_gates, self._has_unpushed = standing.has_gates, bool(standing.remote) and standing.unpushed != 0
        self._cards, self._has_remote = desk_state.overview.cards, bool(standing.remote)
        super().show(desk_state)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        row = self.selected.row if self.selected else None
        if action == "gate":
            return bool(row and self._has_gates and row.worktree.tree and not row.worktree.missing)
        if action == "shell":
            return bool(row and not row.worktree.missing)
        if action == "push":
            return self._has_unpushed
        if action == "follow":
            return self._has_remote
        if action == "update":
            return bool(row and row.card and row.card.state in IN_HAND and row.worktree.behind)
        if action == "tidy":
            return any(entry.row.outlook.has_arrived for entry in self.entries)
        if action in ("review", "read"):
            return bool(row and row.card)
        if action == "drop":
            return bool(row and row.card and row.card.state in IN_HAND)
        return True

    def action_gate(self, rerun: bool) -> None:
        if entry := self.selected:
            self._jobs.start(f"gate {entry.row.name}", actions.gate, entry.row, rerun)
            self.post_message(self.Gated(entry.path))

    async def action_push(self) -> None:
        text = "It goes only if the scan and the gates pass."
        push = partial(self._jobs.start, "push the trunk", actions.push, outlives_desk=True)
        await self.app.push_screen(Confirm("Push the trunk?", text, "push", push))

    async def action_follow(self) -> None:
        text = "Your unpushed commits and the cards move onto it. Each branch is kept as it was, and nothing is pushed."
        follow = partial(self._jobs.start, "follow the remote", actions.follow, outlives_desk=True)
        await self.app.push_screen(Confirm("Follow the remote's trunk?", text, "follow", follow))

    def action_update(self) -> None:
        if self.selected and (card := self.selected.row.card):
            self._jobs.start(f"update {card.id}", actions.update, card.id)

    async def action_tidy(self) -> None:
        rows = [entry.row for entry in self.entries if entry.row.outlook.has_arrived]
        listed = "\n".join(f"{row.name}: {row.outlook.size_bytes / 1e6:.1f} MB" for row in rows)
        text = f"{listed}\n\nTheir work is in the trunk. Commits and ignored files are kept, and one in use stays."
        tidy = partial(self._jobs.start, "tidy", actions.tidy, [str(row.worktree.path) for row in rows])
        await self.app.push_screen(Confirm("Clear these worktrees away?", text, "tidy", tidy))

    async def action_new(self) -> None:
        from agentdesk.desk.model.task import TypedTask
        from agentdesk.desk.panes.task import TaskDialog

        draft, last_agent = await self._drafts.open("task"), await self._drafts.open("agent")
        taken = {card.id for card in self._cards}

        def make(task: TypedTask, agent: str | None) -> None:
            last_agent.keep(agent or _NO_AGENT)
            self.awaited = lambda new: bool(
                (card := new.row.card) and card.id not in taken and card.title == task.title
            )
            self._jobs.start(f"set up a card for “{task.title}”", draft.sent_by(actions.new), task, agent)

        last = last_agent.text or next((card.agent for card in reversed(self._cards) if card.agent), None)
        agents = [None, *(self.selected.agents if self.selected else ())]
        agents.sort(key=lambda agent: agent != last)
        await self.app.push_screen(TaskDialog(draft, agents, taken, make))

    async def action_drop(self) -> None:
        if not self.selected or not (card := self.selected.row.card):
            return
        text = f"{card.title}\n\nIts worktree and branch are removed. Its work is kept, committed or not."
        if self.selected.row.processes:
            text += f"\n\nProcesses are at work in it. If they may not be stopped: agentdesk drop {card.id} --force"
        drop = partial(self._jobs.start, f"drop {card.id}", actions.drop, card.id)
        is_wary = not self.delay.is_over
        text = f"{ROWS_MOVED}\n\n{text}" if is_wary else text
        await self.app.push_screen(Confirm(f"Drop {card.id}?", text, "drop", drop, is_wary=is_wary))

    def action_shell(self) -> None:
        if entry := self.selected:
            with self._jobs.at_once("open a shell"):
                run_in_terminal(self.app, shell_command(), entry.path)

    def action_copy(self) -> None:
        if entry := self.selected:
            with self._jobs.at_once("copy the path"):
                self.app.copy_to_clipboard(str(entry.path))
                self._jobs.say(f"Sent to the terminal's clipboard: {entry.path}")
