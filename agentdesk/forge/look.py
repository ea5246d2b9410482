"""One look at a pull request: its state, checks, reviews and comments. It only reads."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.forge.api import Forge, LineComment, Pull, PullReview, login_of
from agentdesk.forge.client import Declined
from agentdesk.forge.record import CiCheck, Obstacle, PullRequest, ReviewState, counted_checks

_LOGS_READ = 5
_VERDICTS: dict[str, ReviewState] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes_requested",
    "REQUEST_CHANGES": "changes_requested",
}


class PullLook(Struct, frozen=True):
    pull_request: PullRequest
    comments: Sequence[LineComment] | None = None
    """None unless it is open. A review's own text is among them, with no path."""
    writers: frozenset[str] = frozenset()
    """The reviewers who are known to have write access."""


def look_at(forge: Forge, known: PullRequest) -> PullLook:
    pull = forge.pull(known.number)
    seen = replace(known, state=pull.outcome, problem=None)
    if pull.outcome != "open":
        return PullLook(replace(seen, obstacle=None, refusal=None))
    reviews = forge.reviews(pull.number)
    comments = [*forge.line_comments(pull, reviews), *_summaries(reviews)]
    writers = _writers(forge, pull.number, reviews, comments)
    verdicts = list(_verdicts([review for review in reviews if login_of(review.user) in writers]).values())
    runs = None if pull.head.sha == known.replaces else _runs(forge, known)
    obstacle = obstacle_to(forge, pull, known, verdicts.count("approved"))
    seen = replace(
        seen,
        runs=runs,
        review="changes_requested" if "changes_requested" in verdicts else next(iter(verdicts), None),
        # It took a refused merge, or git, to find that out, and it holds for as long as the commit does.
        obstacle=known.obstacle if known.is_outdated and obstacle in (None, "undecided") else obstacle,
    )
    # A refusal stands for as long as nothing else has changed.
    return PullLook(seen if seen == known else replace(seen, refusal=None), comments, writers)


def obstacle_to(forge: Forge, pull: Pull, known: PullRequest, approvals: int) -> Obstacle | None:
    if pull.base.ref != forge.trunk:
        return "retargeted"
    if pull.head.sha != known.commit:
        return "undecided" if pull.head.sha == known.replaces else "pushed_to"
    return forge.obstacle(pull, approvals)


def _runs(forge: Forge, known: PullRequest) -> tuple[CiCheck, ...] | None:
    """The checks of the proven commit. The log of a failure is fetched once."""
    required = forge.protection.checks
    try:
        runs = counted_checks(forge.checks(known.commit), required)
    except Declined as error:
        if error.status != 404 or known.runs is not None:
            raise
        return None  # A fork's commit takes a moment to reach the repository.
    logs = {replace(run, log=()): run.log for run in known.failed if run.log}
    for run in [run for run in runs if run.state == "failed"][:_LOGS_READ]:
        if replace(run, log=()) not in logs:
            logs[replace(run, log=())] = forge.failing_lines(known.commit, run)
    return tuple(replace(run, log=logs.get(replace(run, log=()), run.log)) for run in runs)


def _summaries(reviews: Sequence[PullReview]) -> list[LineComment]:
    asking = ("CHANGES_REQUESTED", "REQUEST_CHANGES", "COMMENTED", "COMMENT")
    return [
        LineComment(review.id, login_of(review.user), review.body, "", None, None, False)
        for review in reviews
        if review.body and review.state in asking and not review.dismissed
    ]


def _writers(
    forge: Forge, number: int, reviews: Sequence[PullReview], comments: Sequence[LineComment]
) -> frozenset[str]:
    logins = {each.author for each in comments} | {login_of(r.user) for r in reviews if r.state in _VERDICTS}
    told = {login: forge.may_write(login) for login in logins}
    shown = forge.writers_among(number, reviews) if None in told.values() else set()
    return frozenset(login for login, may in told.items() if may or (may is None and login in shown))


def _verdicts(reviews: Sequence[PullReview]) -> dict[str, ReviewState]:
    """Each reviewer's last word. A mere comment changes none, and a dismissal takes it away."""
    last = {login_of(r.user): r for r in reviews if r.state in (*_VERDICTS, "DISMISSED")}
    return {login: _VERDICTS[r.state] for login, r in last.items() if r.state in _VERDICTS and not r.dismissed}
