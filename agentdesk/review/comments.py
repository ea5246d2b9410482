"""Comments on a card's lines, by the person or on its pull request. They outlive the lines that they were made on."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal

from msgspec import Struct

from agentdesk.caller import PERSON
from agentdesk.cards.card import IN_HAND, Card
from agentdesk.cards.change import ChangeSpan, change_of
from agentdesk.cards.lifecycle import refreshed
from agentdesk.errors import Refused, WrongUsage
from agentdesk.git.run import try_git
from agentdesk.journal.events import Event, Record
from agentdesk.project import Project
from agentdesk.review.change import ReviewDiff
from agentdesk.review.opinion import Remark
from agentdesk.review.tally import comment_finding
from agentdesk.text import one_line
from agentdesk.verdict import Finding

MAX_CHARACTERS = 20_000
_QUOTED_CHARACTERS = 1000


class Quote(Struct, frozen=True):
    """A line as it was, and what it takes to find it again."""

    text: str
    above: str | None
    below: str | None
    was_unique: bool


class Comment(Record, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = "comment"

    state: Literal["held", "unsent", "sent", "withdrawn"]
    """One by somebody without write access is held: no agent gets it unless the person accepts it."""
    card: str
    path: str
    line: int | None
    text: str
    quote: Quote | None
    on_removed: bool = False
    """The line is one that the card removes, and is numbered as the trunk has it."""
    author: str | None = None
    """A reviewer on the forge. None for the person."""
    source: int | None = None
    """Its id on the forge."""

    @property
    def remark(self) -> Remark:
        """The comment as a finding of a review. The person names it by that id."""
        return Remark("warning", self.text, self.path, self.line)


class PlacedComment(Struct, frozen=True):
    comment: Comment
    line: int | None
    """Where its line is now. None if that is gone, or the comment is on a whole file."""

    def __str__(self) -> str:
        comment = self.comment
        place, quote = comment.remark.place, comment.quote
        if comment.on_removed:
            place += " (a line that was removed)"
        elif quote and self.line is None:
            place += " (that line has since changed or gone)"
        elif self.line != comment.line:
            place = f"{comment.path}:{self.line} (it was line {comment.line})"
        place = " ".join(filter(None, [place, comment.author and f"(by {comment.author})"]))
        return f"{place}: {comment.text}" + (f"\n> {quote.text}" if quote else "")


def add_comment(
    project: Project,
    card: Card,
    path: str,
    line: int | None,
    text: str,
    *,
    on_removed: bool = False,
    seen: ChangeSpan | None = None,
) -> Comment:
    """Comment on a line as `diff` shows it, uncommitted work included. With no line, on the whole file.

    `seen` is the change that the person was looking at, where that is one commit, or the card may have moved on.
    """
    project.caller.must_be_person("comment on a card")
    if not text.strip() or len(text) > MAX_CHARACTERS:
        raise WrongUsage(f"a comment takes 1 to {MAX_CHARACTERS:,} characters", "Say what should change.")
    if (card := refreshed(project, card)).state not in (*IN_HAND, "proposed"):
        raise Refused(f"{card.id} is {card.state}, so nobody is working on it", f"See: agentdesk show {card.id}")
    span = seen or change_of(project, card)
    change = ReviewDiff(project.main_tree, span.before, span.after)
    remark = change.checked(Remark("warning", text, path))
    quote, hint = None, "Name a file and line as PATH:LINE."
    if remark.unfounded or not remark.path:
        raise WrongUsage(f"{card.id} has no file '{one_line(path)}'", hint)
    if line is not None:
        lines = None if on_removed else lines_in(project.main_tree, span.after, remark.path)
        if on_removed := lines is None:
            old_path = next((file.old_path for file in change.files if file.path == remark.path), remark.path)
            lines = lines_in(project.main_tree, span.before, old_path)
        if not lines or not 0 < line <= len(lines):
            raise WrongUsage(f"{card.id} has no {one_line(remark.path)}:{line}", hint)
        quote = quote_of(lines, line)
    id_ = f"{card.id} {Remark('warning', text, remark.path, line).id}"
    comment = Comment(
        id=id_, state="unsent", card=card.id, path=remark.path, line=line, text=text, quote=quote, on_removed=on_removed
    )
    return project.journal.add(Event.COMMENT_MADE, comment)


def withdraw_comment(project: Project, card: Card, id_: str) -> bool:
    """Take back an unsent comment, by its remark's id. False if there is none such."""
    project.caller.must_be_person("take back a comment")
    comment = project.journal.get(Comment, f"{card.id} {id_.lower()}")
    if not comment or comment.state not in ("held", "unsent"):
        return False
    project.journal.change(Event.COMMENT_WITHDRAWN, comment, state="withdrawn")
    return True


def accept_comment(project: Project, card: Card, id_: str) -> bool:
    """Let a held comment go to the agent, by its remark's id. False if there is none such."""
    comment = project.journal.get(Comment, f"{card.id} {id_.lower()}")
    if not comment or comment.state != "held":
        return False
    project.journal.change(Event.COMMENT_ACCEPTED, comment, state="unsent")
    return True


def held_comments(project: Project, card: Card) -> list[PlacedComment]:
    """The comments by people without write access. Only the person is shown them."""
    held = project.journal.find(Comment, "held") if project.caller.actor == PERSON else []
    return [PlacedComment(comment, comment.line) for comment in held if comment.card == card.id]


def as_instructions(comments: Sequence[PlacedComment]) -> str:
    heading = (
        "## Comments on your work" if any(each.comment.author for each in comments) else "## The person's comments"
    )
    return "\n".join([heading, *("- " + str(comment).replace("\n", "\n  ") for comment in comments)])


def comments_on(project: Project, card: Card, *, sent_too: bool = False) -> list[PlacedComment]:
    """The card's unsent comments, oldest first, each at the place that its line has now."""
    found = project.journal.find(Comment, "unsent", *["sent"] * sent_too)
    if not (comments := [comment for comment in found if comment.card == card.id]):
        return []
    after = change_of(project, card).after
    files = {path: lines_in(project.main_tree, after, path) or [] for path in {comment.path for comment in comments}}
    return [
        PlacedComment(
            c, find_again(c.quote, c.line, files[c.path]) if c.quote and c.line and not c.on_removed else c.line
        )
        for c in comments
    ]


def mark_sent(project: Project, comments: Sequence[PlacedComment]) -> None:
    with project.journal.transaction():
        for placed in comments:
            project.journal.change(Event.COMMENT_SENT, placed.comment, state="sent")


def unsent_findings(project: Project, card: Card) -> list[Finding]:
    """A landing asks before it passes over a comment that the agent never got."""
    unsent = (comment for comment in project.journal.find(Comment, "unsent") if comment.card == card.id)
    return [comment_finding(comment.remark, comment.author) for comment in unsent]


def quote_of(lines: Sequence[str], line: int) -> Quote:
    above, below = _neighbours(lines, line)
    return Quote(lines[line - 1], above, below, lines.count(lines[line - 1]) == 1)


def find_again(quote: Quote, line: int, lines: Sequence[str]) -> int | None:
    """The number that a quoted line has now. One that had twins, such as `}`, is known only by its neighbours."""

    def likeness(number: int) -> int:
        above, below = _neighbours(lines, number)
        return (above == quote.above) + (below == quote.below)

    alike = [number for number, text in enumerate(lines, 1) if text == quote.text]
    known = [number for number in alike if quote.was_unique or likeness(number)]
    return max(known, key=lambda number: (likeness(number), -abs(number - line)), default=None)


def _neighbours(lines: Sequence[str], line: int) -> tuple[str | None, str | None]:
    return lines[line - 2] if line > 1 else None, lines[line] if line < len(lines) else None


def lines_in(root: Path, tree: str, path: str) -> list[str] | None:
    """A file's lines as they are quoted, or None if the tree lacks it."""
    text = try_git(root, "cat-file", "blob", f"{tree}:{path}")
    return None if text is None else [line.removesuffix("\r")[:_QUOTED_CHARACTERS] for line in text.split("\n")]
