"""How a pull request stands, in a few words."""

from typing import Literal

from agentdesk.forge.record import PullRequest
from agentdesk.text import count, listed

PullTone = Literal["plain", "good", "bad", "warning", "busy"]

_OBSTACLES = {
    "draft": "a draft",
    "behind": "behind the trunk",
    "conflict": "in conflict",
    "rules": "held by the trunk's rules",
    "retargeted": "for another branch",
    "pushed_to": "has other commits",
}


def describe(pull: PullRequest, unsent: int = 0) -> tuple[str, PullTone]:
    """As in "#12 checks pass, approved". `unsent` counts the comments that its agent has not had."""
    if pull.state != "open":
        return f"#{pull.number} {pull.state}", "good" if pull.state == "merged" else "warning"
    checks, tone = _checks(pull)
    # A forge says "held" of any check that it still waits for, too.
    obstacle = _OBSTACLES.get(pull.obstacle or "") if pull.checks == "passed" or pull.obstacle != "rules" else None
    review = pull.review and pull.review.replace("_", " ")
    is_stuck = pull.review == "changes_requested" or pull.refusal or pull.is_outdated or unsent
    parts = filter(
        None, [checks, review, count(unsent, "comment") if unsent else None, obstacle, pull.refusal and "merge refused"]
    )
    return f"#{pull.number} {', '.join(parts)}", "warning" if is_stuck and tone != "bad" else tone


def _checks(pull: PullRequest) -> tuple[str, PullTone]:
    runs = pull.runs or ()
    match pull.checks:
        case "failed":
            return f"{listed([run.name for run in pull.failed], 2)} failed", "bad"
        case "pending":
            return f"checks {sum(run.state != 'pending' for run in runs)}/{len(runs)}", "busy"
        case "passed":
            return "checks pass", "good"
        case "none":
            return "no checks", "plain"
    return "checks unknown", "warning"
