"""The reading screen: a card's change at full width, with the person's comments on it."""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content

from agentdesk.cards.card import IN_HAND, Card
from agentdesk.desk import actions
from agentdesk.desk.external import Location, editor_command, run_in_terminal
from agentdesk.desk.jobs import JobRunner, JobStatus, explain_failure
from agentdesk.desk.keys import key, keys_of, shown_key
from agentdesk.desk.model.state import DeskState
from agentdesk.desk.panes.bars import Header
from agentdesk.desk.panes.card_keys import send_to_fix
from agentdesk.desk.panes.landing import LandingDialog
from agentdesk.desk.reading.bar import scope_bar
from agentdesk.desk.reading.bookmarks import CommentDraft, Spot
from agentdesk.desk.reading.reader import ChangeReader, Margin, ShownChange
from agentdesk.desk.reading.scopes import ScopeKind
from agentdesk.desk.reading.sheet import end_of
from agentdesk.desk.reading.views import CommentBox, FileList, SheetView
from agentdesk.desk.reading.worker import InOrder
from agentdesk.desk.render.lines import flow, hint, join, printable, toned, width_of, wrap
from agentdesk.desk.screens.base import SubScreen
from agentdesk.desk.widgets.dialogs import WRITING_HINTS, Confirm, Option, Picker
from agentdesk.desk.widgets.line_view import LineView
from agentdesk.errors import Refused
from agentdesk.review.comments import MAX_CHARACTERS
from agentdesk.text import count, one_line

_SPLIT_MEMO = "side by side"
# From these widths up the list of files is shown, by whether the diff is side by side.
_LEAST_CELLS_FOR_FILES = {False: 110, True: 160}
_COUNTER_CELLS = 30
# No job has this number.
_SAVING = -1
_TYPING_HINTS = [hint("enter", "save"), *WRITING_HINTS, hint("esc", "keep as a draft")]
_NOTHING = {
    "all": "This card has changed nothing yet.",
    "new": "The card's own work is as you last saw it.",
    "commit": "This commit changes no file.",
    "resolution": "The conflict was committed just as git left it.",
}


class ReadingScreen(SubScreen):
    AUTO_FOCUS = "#sheet"
    BINDINGS: ClassVar[list[BindingType]] = keys_of(
        "read",
        key("c", "comment", "comment", "comment on this line, or reword the comment under the cursor"),
        key("d", "delete", "delete", "delete the comment under the cursor"),
        key("R,s", "send", "send back", "send back your comments, and all else that is wrong, to its agent"),
        key("l", "land", "land", "see what landing it would do, and land it"),
        key("space", "mark", "mark read", "mark this file as read, and go to the next unread; again to unmark it"),
        key("right_square_bracket", "turn_file(1)", "next file", "the next file"),
        key("left_square_bracket", "turn_file(-1)", "previous file", "the one before", show=False),
        key("b", "browse", "browse", "pick a file from a list", show=False),
        key("right_curly_bracket", "seek(1)", "next note", "the next comment, or mark of the proof", show=False),
        key("left_curly_bracket", "seek(-1)", "previous note", "the one before", show=False),
        key("a", "open('all')", "all", "all of the card's change, as it is now", show=False),
        key("n", "open('new')", "new", "only what is new since you last looked", show=False),
        key("greater_than_sign", "open('commit', 1)", "next commit", "one commit at a time", show=False),
        key("less_than_sign", "open('commit', -1)", "previous commit", "the one before", show=False),
        key("x", "open('resolution', 1)", "resolution", "a conflict's resolution on its own", show=False),
        key("w", "split", "side by side", "old and new side by side, or one above the other"),
        key("f", "files", "files", "show or hide the list of files", show=False),
        key("E", "edit", "edit", "open your editor at this line", show=False),
        key("v", "panel", "panel", "have the panel review it, and rule on the findings", show=False),
    )
    MORE_HELP = {  # noqa: RUF012
        "Moving": [*SubScreen.MORE_HELP["Moving"], ("← →", "side by side: the old line, or the new")],
        "Signs": [
            ("○", "no test ran this line"),
            ("!", "no test noticed a defect planted here"),
            ("↪", "a line goes on"),
        ],
    }

    def __init__(self, jobs: JobRunner, card: Card, agents: Sequence[str], *, confirms_landing: bool) -> None:
        self._view = SheetView(self._follow_cursor)
        self._files = FileList(self._view.go_to_file)
        super().__init__(jobs, card.id, self._view)
        self._project, self._card = jobs.project.fresh(), card
        self._reader, self._work = ChangeReader(self._project, card), InOrder(self, self._fail)
        self._agents, self._confirms_landing = agents, confirms_landing
        self._working: set[int] = set()
        self._bar, self._box = (
            LineView(id="scopes"),
            CommentBox(self._follow_box, self._finish_comment, self._put_comment_aside),
        )
        self._shown: ShownChange | None = None
        self._draft: CommentDraft | None = None
        self._reworded = self._subtitle = ""
        self._version: object = None
        self._wants_files: bool | None = None
        self._is_outdated = self._is_on_note = self._has_panel = False

    def compose(self) -> ComposeResult:
        yield from (Header(), self._bar)
        yield Horizontal(self._files, Vertical(self._view, self._box))
        yield from (self._job_bar, self._keys)

    def on_mount(self) -> None:
        def prepare() -> None:
            self._view.is_split = bool(self._project.journal.memo(_SPLIT_MEMO, bool))
            self._has_panel = bool(self._project.lenient_config.review)

        self._view.draw(lambda _: [toned("reading…", "quiet")])
        self._fit_files()
        self._work.do("read your settings", prepare)
        self.action_open("all")
        self.watch(self.app, "desk_state", self._follow_card)

    async def on_unmount(self) -> None:
        self._keep_draft()
        await asyncio.to_thread(self._work.finish)

    def on_resize(self) -> None:
        self._fit_files()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # While the person types, every other key is text.
        if self._draft:
            return False
        is_in_hand, note = self._card.state in (*IN_HAND, "proposed"), self._view.note
        if action == "open":
            is_there = self._shown and any(scope.kind == parameters[0] for scope in self._shown.scopes)
            return bool(is_there) or self._is_outdated or parameters[0] in ("all", "new")
        if action in ("send", "land"):
            return bool(self._shown) and not self._working and (is_in_hand or action == "land")
        if action == "delete":
            return bool(note and note.state != "sent")
        if action in ("comment", "mark", "turn_file", "browse", "seek", "edit"):
            return bool(self._view.file) and (is_in_hand or action != "comment")
        return action != "panel" or self._has_panel

    def report(self, report: JobStatus) -> None:
        (self._working.add if report.state == "working" else self._working.discard)(report.job)
        self._job_bar.add(report)
        self.show_keys()
        if report.state != "working":
            self._work.do("read the comments", self._reader.margin, self._take_notes)
            self._work.do("see whether it has landed", self._reader.has_landed, self._leave_if_landed)

    def show_keys(self) -> None:
        if self._draft:
            self._keys.draw(lambda width: flow(_TYPING_HINTS, width))
            return
        # On one line, so that the diff keeps its height. Help and the way back stay, and the rest give way.
        shown = [each for keys in self.key_groups().values() for each in keys if each.show and each.id != "commands"]
        *own, help_, back = (hint(shown_key(each), each.description) for each in shown if self.applies(each))
        last = join([help_, back])
        self._keys.draw(lambda width: [join([*flow(own, width - width_of(last) - 2)[:1], last])])

    def action_open(self, kind: ScopeKind, step: int = 0) -> None:
        def read() -> tuple[ShownChange, Margin]:
            shown = self._reader.open(kind, step)
            return shown, self._reader.margin()

        def show(read: tuple[ShownChange, Margin]) -> None:
            before, (self._shown, margin), self._is_outdated = self._shown, read, False
            scope = self._shown.scope
            self._view.border_title = Content(one_line(f"{self._card.id} ── {scope.title}"))
            self._show_margin(margin)
            if not self._shown.files:
                self._view.draw(lambda width: wrap(_NOTHING[scope.kind], width, "quiet"))
            elif not before or (before.scope != scope and {scope.kind, before.scope.kind} != {"all"}):
                self._view.go_to_file(0)
            if kind == "new" != scope.kind:
                self.say("Nothing has changed since you first looked.")

        self._work.do("read the change", read, show)

    def action_turn_file(self, step: int) -> None:
        sheet = self._view.sheet
        self._view.go_to_file((sheet.file_at(self._view.cursor) + step) % len(sheet.files))

    async def action_browse(self) -> None:
        files = enumerate(self._view.sheet.files)
        options = [
            Option(((file.path, "plain"), *file.about), partial(self._view.go_to_file, at)) for at, file in files
        ]
        await self.app.push_screen(Picker("Go to", options))

    def action_seek(self, direction: int) -> None:
        if stops := sorted({*self._view.sheet.asides, *self._view.sheet.marked()}):
            self._view.select(self._view.next_among(stops, direction))
            self._view.reveal()
        else:
            self.say("There is no comment here, and the proof has marked no line.")

    def action_mark(self) -> None:
        sheet, margin = self._view.sheet, self._view.margin
        file = sheet.files[at := sheet.file_at(self._view.cursor)]
        read = margin.read ^ {file.path}
        self._show_margin(replace(margin, read=read))
        self._work.do("mark it as read", partial(self._reader.mark, file, is_read=file.path in read))
        if file.path in read:
            unread = [number for number, each in enumerate(sheet.files) if each.path not in read]
            if unread:
                self._view.go_to_file(next((number for number in unread if number > at), unread[0]))
            else:
                self.say("You have read every file here.")

    def action_split(self) -> None:
        self._view.is_split = is_split = not self._view.is_split
        self._show_margin(self._view.margin)
        self._work.do("remember that", lambda: self._project.journal.remember(_SPLIT_MEMO, is_split))

    def action_files(self) -> None:
        self._wants_files = not self._files.display
        self._fit_files()

    def action_comment(self) -> None:
        if not self._shown or not (spot := self._view.spot):
            return
        note, seen = self._view.note, self._shown.scope.span
        note = note or next((each for each in self._view.margin.notes if each.draft and each.spot == spot), None)
        draft, self._reworded = CommentDraft(uuid.uuid4().hex, spot, seen), ""
        if note and note.draft:
            draft = note.draft
        elif note and note.state == "unsent":
            draft, self._reworded = replace(draft, text=note.text, replaces=note.comment), note.text
        self._draft, self._box.display = draft, True
        self._box.border_title = Content(f"Comment on {_named(spot)}")
        self._box.load_text(draft.text)
        self._box.move_cursor(self._box.document.end)
        # A click on the diff must not take the keys from the box.
        self._view.can_focus = False
        self.set_focus(self._box)
        self.show_keys()

    def _follow_box(self) -> None:
        self._keep_draft()
        if self._box.problem and not self._box.is_too_long:
            self._fail(self._box.problem)

    def _finish_comment(self) -> None:
        if (size := len(self._box.text)) > MAX_CHARACTERS:
            self._fail(f"A comment holds {MAX_CHARACTERS:,} characters, and this has {size:,}. Shorten it.")
        elif draft := self._close_box():
            self._record("save the comment, which is kept as a draft", partial(self._reader.finish, draft))

    def _put_comment_aside(self) -> None:
        if draft := self._close_box():
            self._record("keep your draft", partial(self._reader.keep, draft))

    async def action_delete(self) -> None:
        if note := self._view.note:
            delete = partial(self._record, "delete the comment", partial(self._reader.delete, note))
            await self.app.push_screen(Confirm("Delete this comment?", one_line(note.text, 400), "delete", delete))

    def action_send(self) -> None:
        def send() -> None:
            if drafts := self._view.margin.drafts:
                advice = f"To finish one, press {self._key_for('read-comment')} on it."
                text = f"{count(drafts, 'draft')} would be left out. {advice}"
                self.app.push_screen(Confirm(f"Send {self._card.id} back?", text, "send it back", self._send))
            else:
                self._send()

        self._once_saved(send)

    def action_land(self) -> None:
        id_ = self._card.id
        if self._is_outdated:
            self._fail(f"{id_} is no longer what you have read. Press {self._key_for('read-new')} first.")
        elif self._confirms_landing:
            self._once_saved(lambda: self.app.push_screen(LandingDialog(self._jobs, id_, id_, self._send)))
        else:
            self._once_saved(lambda: self._jobs.start(f"land {id_}", actions.land, id_, None, outlives_desk=True))

    def action_edit(self) -> None:
        if not (file := self._view.file) or not (spot := self._view.spot):
            return
        line = spot.line
        if line and spot.on_removed and line in file.code.old:
            line = file.code.number_near(file.code.old.index(line))
        try:
            if not (path := Path(self._card.path, spot.path)).is_file():
                raise Refused(f"the worktree has no {spot.path}", "Go to a file that is still there.")
            run_in_terminal(self.app, editor_command(Location(path, line or 1)), Path(self._card.path))
        except Exception as error:
            self._fail(str(explain_failure("open your editor", error)))

    async def action_panel(self) -> None:
        from agentdesk.desk.screens.review import ReviewScreen

        await self.app.push_screen(ReviewScreen(self._jobs, self._card))

    def _send(self) -> None:
        send_to_fix(self.app, self._jobs, self._card, self._agents)

    def _once_saved(self, act: Callable[[], object]) -> None:
        """Act after any comment that is still being saved, and only once however often the key comes meanwhile."""

        def go_on(_: None) -> None:
            self._working.discard(_SAVING)
            act()

        self._working.add(_SAVING)
        self._work.do("save your comments", lambda: None, go_on)

    def _typed(self) -> CommentDraft | None:
        """The draft as it is in the box. A comment that has not been reworded is no draft."""
        return self._draft and replace(self._draft, text="" if self._box.text == self._reworded else self._box.text)

    def _keep_draft(self) -> None:
        if draft := self._typed():
            self._work.do("keep your draft", partial(self._reader.keep, draft))

    def _close_box(self) -> CommentDraft | None:
        draft, self._draft, self._view.can_focus = self._typed(), None, True
        self.set_focus(self._view)
        self._box.display = False
        self._job_bar.action_dismiss()
        self.show_keys()
        return draft

    def _record(self, what: str, change: Callable[[], object]) -> None:
        """Make a change to the comments, and show them as they then are, even if it failed."""
        self._work.do(what, change)
        self._work.do("read the comments", self._reader.margin, self._take_notes)

    def _take_notes(self, margin: Margin) -> None:
        # A file may have been marked since these were read.
        self._show_margin(replace(margin, read=self._view.margin.read))

    def _show_margin(self, margin: Margin) -> None:
        if shown := self._shown:
            self._fit_files()
            self._files.show(shown.files, margin)
            self._view.show(shown.files, margin)
            self._bar.draw(lambda width: scope_bar(shown, margin, width, self._key_for, is_outdated=self._is_outdated))
            self.show_keys()

    def _follow_cursor(self) -> None:
        sheet, subtitle = self._view.sheet, ""
        if file := self._view.file:
            self._files.follow(at := sheet.file_at(self._view.cursor))
            path = end_of(file.path, sheet.width - _COUNTER_CELLS)
            subtitle = f"{path} · {at + 1} of {len(sheet.files)} · {len(self._view.margin.read)} read"
        if subtitle != self._subtitle:
            self._subtitle, self._view.border_subtitle = subtitle, Content(subtitle)
        if self._is_on_note != bool(self._view.note):
            self._is_on_note = not self._is_on_note
            self.show_keys()

    def _follow_card(self, desk_state: DeskState | None) -> None:
        """Say when the card moves on. What is on screen stays, so that no line shifts under the cursor."""

        def show(is_outdated: bool) -> None:
            self._is_outdated = is_outdated
            self._bar.redraw()

        for entry in desk_state.entries if desk_state else ():
            if (card := entry.row.card) and card.id == self._card.id:
                self._card, before, self._version = card, self._version, entry.reading
                if before not in (None, entry.reading):
                    self._work.do("see whether the card has changed", self._reader.is_outdated, show)

    def _leave_if_landed(self, has_landed: bool) -> None:
        if has_landed and self.is_active and not self._draft:
            self.dismiss()

    def _fit_files(self) -> None:
        has_room = self.app.size.width >= _LEAST_CELLS_FOR_FILES[self._view.is_split]
        self._files.display = has_room if self._wants_files is None else self._wants_files

    def _key_for(self, name: str) -> str:
        return next(shown_key(each) for each in self.key_groups()["Here"] if each.id == name)

    def _fail(self, text: str) -> None:
        self._job_bar.add(JobStatus(-1, "failed", text))


def _named(spot: Spot) -> str:
    line = f"{', removed line ' if spot.on_removed else ':'}{spot.line}" if spot.line else ""
    return printable(spot.path) + line
