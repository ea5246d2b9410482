"""What is Gitea's own, and Forgejo's."""

from collections.abc import Sequence

from msgspec import Struct

from agentdesk.config.schema import Method
from agentdesk.forge.address import Address
from agentdesk.forge.api import Forge, ForgeUser, LineComment, Protection, Pull, PullReview, login_of
from agentdesk.forge.record import CiCheck, Obstacle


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


class _Job(Struct, frozen=True):
    id: int
    head_sha: str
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

    def _job_of(self, commit: str, check: CiCheck) -> int | None:
        if not check.url or "/actions/runs/" not in check.url:
            return None
        jobs = self.client.pages(f"{self._path}/actions/jobs?status=failure", _Job, under="jobs")
        return next((job.id for job in jobs if job.head_sha == commit and job.html_url.endswith(check.url)), None)
