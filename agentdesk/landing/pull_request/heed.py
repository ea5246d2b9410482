"""Journalling what a look at a pull request found, and moving its card to match."""

from msgspec.structs import replace

from agentdesk.cards.card import IN_HAND, Card
from agentdesk.cards.lifecycle import move, refreshed, try_move
from agentdesk.errors import Blocked
from agentdesk.forge.api import LineComment
from agentdesk.forge.connect import connect
from agentdesk.forge.look import PullLook, look_at
from agentdesk.forge.record import PullRequest
from agentdesk.git.repository import resolve
from agentdesk.journal.events import Event
from agentdesk.project import Project
from agentdesk.review.comments import MAX_CHARACTERS, Comment, lines_in, quote_of
from agentdesk.review.opinion import Remark
from agentdesk.text import inert, one_line


def is_as_proposed(project: Project, card: Card) -> bool:
    """Whether the card's branch is still at the commit that was proven."""
    return resolve(project.main_tree, f"refs/heads/{card.branch}") == card.landed_tip


def look_again(project: Project, card: Card) -> None:
    """Bring an open pull request up to date if the forge answers, for what can go on without it."""
    if (card := refreshed(project, card)).pull_request and card.pull_request.state == "open":
        try:
            heed(project, card, look_at(connect(project), card.pull_request))
        except Blocked as error:
            note_problem(project, card, error.message)


def heed(project: Project, card: Card, look: PullLook) -> Card:
    """`card` is as it was before the look. If another process has since seen more, this look is dropped."""
    was, seen = card.pull_request, look.pull_request
    assert was
    is_unmoved = is_as_proposed(project, card)
    known = {each.id: each for each in project.journal.find(Comment) if each.card == card.id}
    comments = _comments(project, card, look, known)
    with project.journal.transaction():
        if (now := refreshed(project, card)).pull_request != was or now.landed_as != card.landed_as:
            return now
        if seen != was:
            now = move(project, now, Event.PULL_REQUEST_SEEN, pull_request=seen)
        if newly_red := sorted({run.name for run in seen.failed} - {run.name for run in was.failed}):
            project.journal.note(Event.CI_FAILED, actor=None, card=card.id, commit=seen.commit, checks=newly_red)
        if look.comments is not None:
            _keep_comments(project, known, comments)
        return _move_to_match(project, now, was, seen, is_unmoved=is_unmoved)


def note_problem(project: Project, card: Card, problem: str) -> None:
    """Record that a look failed, after which its checks count as unknown."""
    with project.journal.transaction():
        if (known := refreshed(project, card).pull_request) and known.state == "open" and known.problem != problem:
            move(project, card, Event.PULL_REQUEST_SEEN, pull_request=replace(known, problem=problem))


def _move_to_match(project: Project, card: Card, was: PullRequest, seen: PullRequest, *, is_unmoved: bool) -> Card:
    if seen.state == "closed" and was.state != "closed":
        reason = f"its pull request was closed without a merge: {seen.url}"
        return try_move(project, card, Event.CARD_BLOCKED, reason=reason, cause="pull_request_closed")
    if seen.commit != card.landed_as:
        return card
    is_red = seen.state == "open" and seen.checks == "failed"
    is_reopened = card.cause == "pull_request_closed" and seen.state == "open"
    is_run_again = card.cause == "ci_failed" and seen.state == "open" and seen.checks in ("pending", "passed")
    if is_unmoved and (is_reopened or is_run_again or (seen.state == "merged" and was.state != "merged")):
        card = try_move(project, card, Event.CARD_PROPOSED, tuple(state for state in IN_HAND if state != "running"))
    if is_red:
        reason = "\n".join(seen.failures)
        return try_move(project, card, Event.CARD_SENT_BACK, ("proposed",), reason=reason, cause="ci_failed")
    return card


def _comments(project: Project, card: Card, look: PullLook, known: dict[str, Comment]) -> dict[str, Comment]:
    """The reviewers' comments as records. Of several that say the same, a writer's counts, and then the last."""
    comments = {}
    for each in sorted(look.comments or (), key=lambda each: each.author in look.writers):
        text, path = inert(each.text.encode(errors="replace").decode())[:MAX_CHARACTERS], one_line(each.path, 1000)
        if not text.strip():
            continue
        comment = Comment(
            id=f"{card.id} {Remark('warning', text, path, each.line).id}",
            state="unsent" if each.author in look.writers else "held",
            card=card.id,
            path=path,
            line=each.line,
            text=text,
            quote=None,
            on_removed=each.on_removed,
            author=one_line(each.author) or "a deleted account",
            source=each.id,
        )
        comments[comment.id] = comment if _is_known(comment, known) else _quoted(project, card, comment, each)
    return comments


def _is_known(comment: Comment, known: dict[str, Comment]) -> bool:
    """Whether the journal has it already. To say the same again is news only from a writer."""
    if not (old := known.get(comment.id)):
        return False
    return comment.state == "held" or not old.author or (old.source == comment.source and old.state != "held")


def _quoted(project: Project, card: Card, comment: Comment, source: LineComment) -> Comment:
    if not comment.line or comment.on_removed:
        return comment
    lines = lines_in(project.main_tree, source.commit or card.landed_as or "", comment.path) or []
    return replace(comment, quote=quote_of(lines, comment.line)) if 0 < comment.line <= len(lines) else comment


def _keep_comments(project: Project, known: dict[str, Comment], comments: dict[str, Comment]) -> None:
    for comment in comments.values():
        if not _is_known(comment, known):
            project.journal.add(Event.COMMENT_MADE, comment)
    # One that was edited, deleted or resolved before it was sent.
    for old in known.values():
        if old.author and old.state in ("unsent", "held") and old.id not in comments:
            project.journal.change(Event.COMMENT_WITHDRAWN, old, state="withdrawn")
