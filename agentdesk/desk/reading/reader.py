"""All that the reading screen asks of git and the journal. None of it is for the interface thread."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from agentdesk.cards.card import LANDED, Card
from agentdesk.cards.change import ChangeSpan, change_of
from agentdesk.cards.lifecycle import refreshed
from agentdesk.desk.reading.bookmarks import CommentDraft, Spot, bookmarks_of, changing_bookmarks
from agentdesk.desk.reading.files import ShownFile, files_of
from agentdesk.desk.reading.scopes import Scope, ScopeKind, change_since, commits_of, resolutions
from agentdesk.git.changes import changed_files
from agentdesk.git.diff import FileDiff
from agentdesk.project import Project
from agentdesk.proof.marks import line_marks
from agentdesk.review import triage
from agentdesk.review.comments import Comment, Quote, find_again, lines_in, quote_of


class MarginNote(Struct, frozen=True):
    """A comment or a draft, at the spot that it has in the scope on show."""

    state: Literal["draft", "unsent", "sent"]
    spot: Spot
    text: str
    quoted: str | None
    """Its line, as that was when it was written."""
    comment: str | None = None
    draft: CommentDraft | None = None


class Margin(Struct, frozen=True):
    """What the person has added to a change."""

    notes: Sequence[MarginNote] = ()
    read: frozenset[str] = frozenset()
    unsent: int = 0
    drafts: int = 0
    """Both count the whole card's, in whatever scope."""


class ShownChange(Struct, frozen=True):
    scope: Scope
    scopes: Sequence[Scope]
    """All that the card has. The first is its whole change."""
    files: Sequence[ShownFile]
    has_news: bool
    """The card changed between the person's last look and this one."""


class ChangeReader:
    def __init__(self, project: Project, card: Card) -> None:
        self._project, self._card = project, card
        self._root, self._journal = project.main_tree, project.journal
        self._shown: ShownChange | None = None
        self._has_news = False

    def open(self, kind: ScopeKind, step: int = 0) -> ShownChange:
        """Read the card as it is now, and show a scope of this kind: the one that is `step` on from the last shown."""
        self._card = refreshed(self._project, self._card)
        whole, after = self._whole(), self._shown and self._shown.scope
        scopes = [Scope("all", self._card.title, whole), *self._news(whole)]
        scopes += [*commits_of(self._project, self._card, whole), *resolutions(self._project, self._card)]
        alike = [scope for scope in scopes if scope.kind == kind] or scopes[:1]
        scope = alike[(alike.index(after) + step if after and after in alike else min(step, 0)) % len(alike)]
        files = list(files_of(self._root, scope.span, is_resolution=scope.kind == "resolution"))
        self._mark_proof(files, whole)
        if scope.kind == "all":
            noted = {note.spot.path for note in self._notes(scope) if note.state != "sent"}
            gone = sorted(noted - {file.path for file in files})
            files += [ShownFile(self._root, FileDiff(path, ["not changed now"])) for path in gone]
        for file in files[:1]:
            file.code.paint_in_context()
        self._shown = ShownChange(scope, scopes, files, self._has_news)
        return self._shown

    def is_outdated(self) -> bool:
        return self._shown is not None and self._shown.scopes[0].span != self._whole()

    def has_landed(self) -> bool:
        """Whether the card has landed since it was last read."""
        return self._card.state not in LANDED and refreshed(self._project, self._card).state in LANDED

    def margin(self) -> Margin:
        if not (shown := self._shown):
            return Margin()
        bookmarks, notes = bookmarks_of(self._journal, self._card.id), list(self._notes(shown.scope))
        read = frozenset(file.path for file in shown.files if file.change and bookmarks.has_read(file.change))
        unsent = sum(comment.state == "unsent" for comment in self._comments())
        return Margin(notes, read, unsent, len(bookmarks.drafts))

    def mark(self, file: ShownFile, *, is_read: bool) -> None:
        if file.change:
            with changing_bookmarks(self._journal, self._card.id) as bookmarks:
                bookmarks.mark(file.change, is_read=is_read)

    def keep(self, draft: CommentDraft) -> None:
        """Keep a draft as it now reads. An empty one is forgotten."""
        with changing_bookmarks(self._journal, self._card.id) as bookmarks:
            bookmarks.drafts[draft.id] = draft
            if not draft.text.strip():
                del bookmarks.drafts[draft.id]

    def finish(self, draft: CommentDraft) -> None:
        """Make a draft a comment. If that is refused, it stays a draft."""
        self.keep(draft)
        if not draft.text.strip():
            return
        spot = draft.spot
        made = triage.comment(
            self._project, self._card, spot.path, spot.line, draft.text, on_removed=spot.on_removed, seen=draft.seen
        )
        self._forget(draft, draft.replaces if draft.replaces != made.remark.id else None)

    def delete(self, note: MarginNote) -> None:
        self._forget(note.draft, note.comment)

    def _whole(self) -> ChangeSpan:
        return change_of(self._project, refreshed(self._project, self._card))

    def _forget(self, draft: CommentDraft | None, comment: str | None) -> None:
        if comment and any(each.remark.id == comment and each.state == "unsent" for each in self._comments()):
            triage.rule(self._project, self._card, comment, "dismissed")
        if draft:
            with changing_bookmarks(self._journal, self._card.id) as bookmarks:
                bookmarks.drafts.pop(draft.id, None)

    def _news(self, whole: ChangeSpan) -> Iterator[Scope]:
        with changing_bookmarks(self._journal, self._card.id) as bookmarks:
            self._has_news |= bookmarks.look_at(whole)
        if len(bookmarks.looks) > 1 and (span := change_since(self._root, bookmarks.looks[0], whole)):
            title = "new since you last looked" if self._has_news else "nothing is new; this was, when you last looked"
            yield Scope("new", title, span)

    def _mark_proof(self, files: Sequence[ShownFile], whole: ChangeSpan) -> None:
        """The marks are numbered for a file as it is now, so an earlier version of it gets none."""
        if marks := line_marks(self._project, self._card):
            now = {file.path: file.new_blob for file in changed_files(self._root, whole.before, whole.after)}
            for file in files:
                if file.change and file.change.new_blob == now.get(file.path):
                    file.marks = marks.get(file.path, {})

    def _comments(self) -> list[Comment]:
        return [each for each in self._journal.find(Comment, "sent", "unsent") if each.card == self._card.id]

    def _notes(self, scope: Scope) -> Iterator[MarginNote]:
        drafts = bookmarks_of(self._journal, self._card.id).drafts.values()
        renamed = {file.path: file.old_path for file in changed_files(self._root, scope.span.before, scope.span.after)}
        texts: dict[tuple[str, str], list[str]] = {}

        def lines(span: ChangeSpan, spot: Spot) -> list[str]:
            name = (span.before, renamed.get(spot.path) or spot.path) if spot.on_removed else (span.after, spot.path)
            if name not in texts:
                texts[name] = lines_in(self._root, *name) or []
            return texts[name]

        def placed(spot: Spot, quote: Quote | None) -> tuple[Spot, str | None]:
            line = find_again(quote, spot.line, lines(scope.span, spot)) if quote and spot.line else None
            return Spot(spot.path, line, spot.on_removed), quote.text if quote else None

        for comment in self._comments():
            if all(draft.replaces != comment.remark.id for draft in drafts):
                spot, quoted = placed(Spot(comment.path, comment.line, comment.on_removed), comment.quote)
                state: Literal["sent", "unsent"] = "sent" if comment.state == "sent" else "unsent"
                yield MarginNote(state, spot, comment.text, quoted, comment=comment.remark.id)
        for draft in drafts:
            then, line = lines(draft.seen, draft.spot), draft.spot.line
            spot, quoted = placed(draft.spot, quote_of(then, line) if line and line <= len(then) else None)
            yield MarginNote("draft", spot, draft.text, quoted, draft=draft)
