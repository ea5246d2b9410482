"""What the desk remembers of the person's reading of one card: their last looks, the files read, and their drafts."""

import contextlib
from collections.abc import Iterator

from msgspec import Struct

from agentdesk.cards.change import ChangeSpan
from agentdesk.git.changes import ChangedFile
from agentdesk.journal.store import Journal


class Spot(Struct, frozen=True):
    """A line of a diff, or with no line a whole file."""

    path: str
    line: int | None = None
    on_removed: bool = False


class CommentDraft(Struct, frozen=True):
    """A comment that is still being typed."""

    id: str
    spot: Spot
    seen: ChangeSpan
    """The change in which `spot` is numbered."""
    text: str = ""
    replaces: str | None = None
    """The id of the comment that it rewords."""


class Bookmarks(Struct):
    looks: list[ChangeSpan] = []
    """The last two states of the card that were on screen, oldest first."""
    read: dict[str, list[tuple[str, str]]] = {}
    """By path, each change that was marked as read, from one blob to another."""
    drafts: dict[str, CommentDraft] = {}

    def look_at(self, change: ChangeSpan) -> bool:
        """Note a look, and say whether the card has changed since the last."""
        if self.looks[-1:] == [change]:
            return False
        self.looks = [*self.looks[-1:], change]
        return len(self.looks) > 1

    def has_read(self, file: ChangedFile) -> bool:
        """Whether the file's change was read, at once or in steps, such as commit by commit."""
        steps, reached = self.read.get(file.path, []), set[str]()
        while more := {new for old, new in steps if old == file.old_blob or old in reached} - reached:
            reached |= more
        return file.new_blob in reached

    def mark(self, file: ChangedFile, *, is_read: bool) -> None:
        steps = self.read.get(file.path, [])
        if is_read:
            self.read[file.path] = [*steps, (file.old_blob, file.new_blob)]
        else:
            self.read[file.path] = [(old, new) for old, new in steps if new != file.new_blob]


def bookmarks_of(journal: Journal, card: str) -> Bookmarks:
    return journal.memo(f"reading {card}", Bookmarks) or Bookmarks()


@contextlib.contextmanager
def changing_bookmarks(journal: Journal, card: str) -> Iterator[Bookmarks]:
    """Change them in one transaction, since another desk may have the same card open."""
    with journal.transaction():
        bookmarks = bookmarks_of(journal, card)
        yield bookmarks
        journal.remember(f"reading {card}", bookmarks)
