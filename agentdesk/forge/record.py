"""A pull request as it was last seen. Its card holds it, so that showing one takes no request."""

from collections.abc import Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

OUR_CHECK = "agentdesk"
"""The name of the commit status that holds our verdict."""
_FAILURES_TOLD = 10

PullState = Literal["open", "merged", "closed"]
CheckState = Literal["failed", "pending", "unknown", "passed", "skipped"]
"""One that was cancelled is unknown."""
ChecksState = Literal["failed", "pending", "passed", "none"]
ReviewState = Literal["approved", "changes_requested"]
Obstacle = Literal["draft", "behind", "conflict", "rules", "undecided", "pushed_to", "retargeted"]
"""What keeps a pull request from being merged, besides its checks and reviews."""


class CiCheck(Struct, frozen=True):
    name: str
    state: CheckState
    words: str = ""
    url: str | None = None
    log: tuple[str, ...] = ()
    """The failing part."""
    job: int | None = None
    """What the forge keeps its log under."""

    def __str__(self) -> str:
        head = f"{self.name} failed in CI" + (f": {self.words}" if self.words else "")
        return "\n".join([head, *self.log])


class PullRequest(Struct, frozen=True, kw_only=True):
    number: int
    url: str
    state: PullState
    branch: str
    commit: str
    """The proven commit that its text, our status and its checks are of."""
    pushed_at: datetime
    replaces: str | None = None
    """The commit before it, which the forge may go on showing for a moment."""
    runs: tuple[CiCheck, ...] | None = None
    """None until they have been read."""
    review: ReviewState | None = None
    obstacle: Obstacle | None = None
    refusal: str | None = None
    """Why the forge would not merge it."""
    problem: str | None = None
    """Why the last look failed."""

    @property
    def checks(self) -> ChecksState | None:
        """None where it is not known."""
        return None if self.runs is None or self.problem or self.obstacle == "pushed_to" else checks_state(self.runs)

    @property
    def failed(self) -> list[CiCheck]:
        return [run for run in self.runs or () if run.state == "failed"]

    @property
    def failures(self) -> list[str]:
        """The first red checks, each with its words and the failing part of its log."""
        return [str(run) for run in self.failed[:_FAILURES_TOLD]]

    @property
    def is_outdated(self) -> bool:
        """Whether it cannot be merged until it has been proven on the newest trunk."""
        return self.obstacle in ("behind", "conflict")

    @property
    def is_green(self) -> bool:
        return self.state == "open" and self.checks == "passed" and self.review != "changes_requested"


def checks_state(runs: Sequence[CiCheck]) -> ChecksState | None:
    states = {run.state for run in runs}
    if "failed" in states:
        return "failed"
    if "pending" in states:
        return "pending"
    if "unknown" in states:
        return None
    return "passed" if "passed" in states else "none"


def counted_checks(reported: Sequence[CiCheck], required: Sequence[str]) -> tuple[CiCheck, ...]:
    """The checks that decide a merge. `required` are the trunk's, as names or globs.

    One that is required and has not reported is pending. Ours is no evidence from CI, so it counts only where the
    trunk asks for nothing else.
    """

    def meets(name: str, wanted: str) -> bool:
        return name == wanted or fnmatchcase(name, wanted)

    counted = [run for run in reported if run.name != OUR_CHECK or list(required) == [OUR_CHECK]]
    missing = [wanted for wanted in required if not any(meets(run.name, wanted) for run in reported)]
    counted += [CiCheck(name, "pending", "it is required, and has not reported") for name in missing]
    return tuple(sorted(counted, key=lambda run: run.name))
