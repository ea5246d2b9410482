"""The box for a task, a message or feedback. It is slow to import, and the first paint needs none."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import TextArea

from agentdesk.desk.external import Location, editor_command, run_in_terminal
from agentdesk.desk.jobs import explain_failure
from agentdesk.desk.widgets.boxes import Box, as_typed, at_once
from agentdesk.desk.widgets.drafts import Draft
from agentdesk.errors import Blocked, DeskError

MAX_CHARACTERS = 100_000
# Wrapping more than this would hold the desk still for seconds.
_MOST_HELD = 4 * MAX_CHARACTERS


class TextBox(TextArea, Box):
    """Several lines of text. `enter` is left to whatever holds the box."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *at_once(TextArea.BINDINGS),
        Binding("ctrl+j,shift+enter,alt+enter", "new_line", priority=True),
        Binding("ctrl+g", "use_editor", priority=True),
    ]

    def __init__(self, changed: Callable[[], object], placeholder: str = "") -> None:
        """`changed` is called when the text or `problem` has changed."""
        super().__init__(compact=True, highlight_cursor_line=False, placeholder=placeholder)
        self.cursor_blink = False
        self._changed = changed
        self._draft: Draft | None = None
        self._noted = ""
        self._mishap: str | None = None

    @property
    def is_too_long(self) -> bool:
        return len(self.text) > MAX_CHARACTERS

    @property
    def problem(self) -> str | None:
        advice = "Cut it down, or name a file that holds it."
        too_long = f"This is {len(self.text):,} characters, and the limit is {MAX_CHARACTERS:,}. {advice}"
        return self._mishap or (too_long if self.is_too_long else None)

    def take_up(self, draft: Draft) -> None:
        """Show a draft, and keep it up to date from now on."""
        self._draft = draft
        self.text = self._noted = draft.text
        self.move_cursor(self.document.end)

    def put(self, text: str) -> None:
        if len(self.text) + len(text) > _MOST_HELD:
            self._complain(f"{len(text):,} more characters are too many to hold, and were left out.")
        else:
            self.move_cursor(self.replace(text, *self.selection, maintain_selection_offset=False).end_location)
            self.note_change()

    def note_change(self) -> None:
        """Bring the draft up to date. Textual tells of an edit only later, when the box may have closed."""
        if self._noted != (text := self.text):
            self._noted, self._mishap = text, None
            if self._draft:
                self._draft.keep(text)
            self._changed()

    def on_text_area_changed(self) -> None:
        self.note_change()

    def action_new_line(self) -> None:
        self.put("\n")

    def action_use_editor(self) -> None:
        try:
            with tempfile.TemporaryDirectory(prefix="agentdesk-") as folder:
                (file := Path(folder, "message.md")).write_text(self.text, encoding="utf-8")
                command = editor_command(Location(file, self.cursor_location[0] + 1))
                if status := run_in_terminal(self.app, command, Path.cwd()):
                    raise Blocked(f"{command[0]} exited {status}", "The text is as it was.")
                edited = as_typed(file.read_text(encoding="utf-8-sig", errors="replace")).removesuffix("\n")
        except (DeskError, OSError) as error:
            self._complain(str(explain_failure("use your editor", error)))
            return
        if len(edited) > _MOST_HELD:
            self._complain(f"{len(edited):,} characters are too many to hold. The text is as it was.")
        else:
            self.clear()
            self.put(edited)

    def _complain(self, mishap: str) -> None:
        self._mishap = mishap
        self._changed()
