"""What is Gitea's own, and Forgejo's."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from msgspec import Struct

from agentdesk.config.schema import Method
from agentdesk.forge.address import Address
from agentdesk.forge.api import WRITE_ACCESS, Forge, ForgeUser, LineComment, Protection, Pull, PullReview, login_of
from agentdesk.forge.client import Declined
from agentdesk.forge.record import CiCheck, Obstacle

_HAS_NO_TEAMS = 405


class _Branch(Struct, frozen=True):
    protected: bool
    enable_status_check: bool = False
    status_check_contexts: Sequence[str] | None = None
    required_approvals: int = 0


class _Comment(Struct, frozen=True):
    id: int
    body: str
    path: str
    user: ForgeUser | None = None
    resolver: ForgeUser | None = None
    position: int = 0
    """Its line, in spite of the name. On a removed line it is 0, and `original_position` is set."""
    original_position: int = 0


class _Team(Struct, frozen=True):
    units_map: dict[str, str]


class _Run(Struct, frozen=True):
    id: int


class _Job(Struct, frozen=True):
    id: int
    html_url: str


class Gitea(Forge):
    def line_comments(self, pull: Pull, reviews: Sequence[PullReview]) -> list[LineComment]:
        found = [
            (comment, review)
            for review in reviews
            if review.comments_count != 0 and review.state != "PENDING"
            for comment in self.client.get(
                f"{self._path}/pulls/{pull.number}/reviews/{review.id}/comments", list[_Comment]
            )
        ]
        # Only the first comment of a conversation says that it is resolved.
        resolved = {(each.path, each.position, each.original_position) for each, _ in found if each.resolver}
        return [
            LineComment(
                each.id,
                login_of(each.user),
                each.body,
                each.path,
                each.position or each.original_position or None,
                review.commit_id,
                bool(each.original_position and not each.position),
            )
            for each, review in found
            if (each.path, each.position, each.original_position) not in resolved
        ]

    def writers_among(self, number: int, reviews: Sequence[PullReview]) -> set[str]:
        return {login_of(review.user) for review in reviews if review.official}

    def obstacle(self, pull: Pull, approvals: int) -> Obstacle | None:
        if pull.draft:
            return "draft"
        return "rules" if approvals < self.protection.approvals else None if pull.mergeable else "undecided"

    def merge(self, number: int, commit: str, method: Method) -> None:
        self.client.call("POST", f"{self._path}/pulls/{number}/merge", {"Do": method, "head_commit_id": commit})

    def _protection(self, path: str) -> Protection:
        branch = self.client.get(path, _Branch)
        checks = branch.status_check_contexts if branch.enable_status_check else None
        return Protection(branch.protected, checks or (), branch.required_approvals)

    def _likely_pulls(self, source: Address, branch: str) -> list[Pull]:
        closed = self.client.get(f"{self._path}/pulls?state=closed&sort=recentupdate&limit=20", list[Pull])
        return [*self.client.pages(f"{self._path}/pulls?state=open", Pull), *closed]

    def _log_path(self, commit: str, check: CiCheck) -> str | None:
        if not (page := re.search(r"/actions/runs/\d+/jobs/\d+\Z", check.url or "")):
            return None
        try:
            runs = self.client.pages(f"{self._path}/actions/runs?head_sha={commit}", _Run, under="workflow_runs")
        except Declined:
            # Only the owner may list runs. Of a public repository, anyone may download a log from the job's page.
            return f"../../{quote(self.address.repository)}{page[0]}/logs"
        for run in runs:
            for job in self.client.pages(f"{self._path}/actions/runs/{run.id}/jobs", _Job, under="jobs"):
                if job.html_url.endswith(page[0]):
                    return f"{self._path}/actions/jobs/{job.id}/logs"
        return None

    def _ask_permission(self, login: str) -> bool | None:
        # It answers only an administrator.
        if (may := super()._ask_permission(login)) is not None:
            return may
        try:
            if login not in {user.login for user in self.client.get(f"{self._path}/assignees", list[ForgeUser])}:
                return False
            # Work can be assigned to writers, and to the members of a team that only reads.
            teams = self.client.get(f"{self._path}/teams", list[_Team])
        except Declined as error:
            return True if error.status == _HAS_NO_TEAMS else None
        return all(team.units_map.get("repo.code") in WRITE_ACCESS for team in teams) or None
