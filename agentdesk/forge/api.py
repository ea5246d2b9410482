"""What we ask of a forge. Gitea's API is modelled on GitHub's, and all that the two share is here."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Literal
from urllib.parse import quote

from msgspec import Meta, Struct

from agentdesk.config.schema import Method
from agentdesk.errors import Blocked
from agentdesk.forge.address import Address
from agentdesk.forge.client import Declined, RestClient
from agentdesk.forge.record import OUR_CHECK, CheckState, CiCheck, Obstacle, PullState
from agentdesk.logs.failure import failure_in
from agentdesk.text import inert, one_line

CommitId = Annotated[str, Meta(pattern=r"^[0-9a-f]*\Z")]
WRITE_ACCESS = ("write", "admin", "owner")
_STATUS_STATES: dict[str, CheckState] = {
    "success": "passed",
    "failure": "failed",
    "error": "failed",
    "pending": "pending",
    "skipped": "skipped",
}
_STATUS_CHARACTERS = 140  # GitHub refuses more.
_LOG_LINES = 30
_LOG_CHARACTERS = 1 << 20
_LOG_CLOCK = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


class ForgeUser(Struct, frozen=True):
    login: str


class _Repository(Struct, frozen=True):
    full_name: str


class _End(Struct, frozen=True):
    ref: str
    sha: CommitId
    repo: _Repository | None = None


class Pull(Struct, frozen=True):
    """A pull request, as the forge gives it."""

    number: int
    html_url: str
    state: Literal["open", "closed"]
    head: _End
    base: _End
    body: str | None = None
    merged: bool = False
    merged_at: str | None = None
    merge_commit_sha: CommitId | None = None
    draft: bool = False
    mergeable: bool | None = None
    mergeable_state: str | None = None
    review_comments: int | None = None

    @property
    def outcome(self) -> PullState:
        return "merged" if self.merged or self.merged_at else self.state


class PullReview(Struct, frozen=True):
    id: int
    state: str
    user: ForgeUser | None = None
    body: str | None = None
    commit_id: CommitId | None = None
    dismissed: bool = False
    official: bool = False
    comments_count: int | None = None


class LineComment(Struct, frozen=True):
    id: int
    author: str
    text: str
    path: str
    line: int | None
    commit: str | None
    on_removed: bool


class Issue(Struct, frozen=True):
    title: str
    state: str
    user: ForgeUser | None = None
    body: str | None = None
    pull_request: dict[str, object] | None = None


class Protection(Struct, frozen=True):
    """What the forge tells of the trunk's rules."""

    is_protected: bool
    checks: Sequence[str] = ()
    approvals: int = 0


class _Status(Struct, frozen=True):
    context: str
    state: str = ""
    status: str = ""
    """Gitea's name for `state`."""
    description: str | None = None
    target_url: str | None = None


class _Permission(Struct, frozen=True):
    permission: str


def login_of(account: ForgeUser | None) -> str:
    """A deleted account has none."""
    return account.login if account else ""


class Forge(ABC):
    """One repository on a forge. It remembers rules and permissions, so it serves for one round of looks."""

    def __init__(self, client: RestClient, address: Address, trunk: str) -> None:
        self.client, self.address, self.trunk = client, address, trunk
        self._path = f"repos/{quote(address.repository)}"
        self._writers: dict[str, bool | None] = {}

    @cached_property
    def protection(self) -> Protection:
        return self._protection(f"{self._path}/branches/{quote(self.trunk)}")

    def pull(self, number: int) -> Pull:
        return self.client.get(f"{self._path}/pulls/{number}", Pull)

    def pulls_from(self, source: Address, branch: str) -> list[Pull]:
        """The pull requests from this branch: all that are open, and those lately closed."""
        alike = [pull for pull in self._likely_pulls(source, branch) if pull.head.ref == branch]
        # Asked for, since a remote goes on working under a name that its repository has given up.
        home = self.client.get(f"repos/{quote(source.repository)}", _Repository) if alike else None
        return [pull for pull in alike if pull.head.repo == home]

    def open(self, source: Address, branch: str, title: str, text: str) -> Pull:
        head = branch if source.repository == self.address.repository else f"{source.owner}:{branch}"
        fields = {"title": one_line(title, 250), "body": text, "head": head, "base": self.trunk}
        return self.client.read(self.client.call("POST", f"{self._path}/pulls", fields), Pull)

    def edit(self, number: int, **fields: str) -> Pull:
        return self.client.read(self.client.call("PATCH", f"{self._path}/pulls/{number}", fields), Pull)

    def post_pass(self, commit: str, words: str) -> None:
        fields = {"state": "success", "context": OUR_CHECK, "description": one_line(words, _STATUS_CHARACTERS)}
        self.client.call("POST", f"{self._path}/statuses/{commit}", fields, repeatable=True)

    def checks(self, commit: str) -> list[CiCheck]:
        return [
            CiCheck(
                one_line(each.context),
                _STATUS_STATES.get(each.state or each.status, "unknown"),
                one_line(each.description or "", 1000),
                one_line(each.target_url or "", 1000) or None,
            )
            for each in self.client.pages(f"{self._path}/commits/{commit}/status", _Status, under="statuses")
        ]

    def failing_lines(self, commit: str, check: CiCheck) -> tuple[str, ...]:
        """The failing part of a check's log, where the forge keeps one."""
        try:
            if not (path := self._log_path(commit, check)):
                return check.log
            log = self.client.call("GET", path).body.decode(errors="replace")
        except Blocked:
            return check.log  # The check is red, whether or not its log can be had.
        # What follows the last error is the job's clearing up.
        log = (log.rpartition("##[error]Process completed")[0] or log)[-_LOG_CHARACTERS:]
        return tuple(map(inert, failure_in(_LOG_CLOCK.sub("", log).replace("##[error]", ""), _LOG_LINES)))

    def reviews(self, number: int) -> list[PullReview]:
        return self.client.pages(f"{self._path}/pulls/{number}/reviews", PullReview)

    def may_write(self, login: str) -> bool | None:
        """None where the forge will not tell us."""
        if login not in self._writers:
            self._writers[login] = bool(login) and self._ask_permission(login)
        return self._writers[login]

    def issue(self, number: int) -> Issue:
        return self.client.get(f"{self._path}/issues/{number}", Issue)

    def stamps(self, numbers: Collection[int], *, merging: bool) -> Mapping[int, str]:
        """For each pull request, a value that changes when it needs a look. One with none always does."""
        return {}

    @abstractmethod
    def line_comments(self, pull: Pull, reviews: Sequence[PullReview]) -> list[LineComment]:
        """Those that have been submitted and still stand, oldest first."""

    @abstractmethod
    def writers_among(self, number: int, reviews: Sequence[PullReview]) -> set[str]:
        """The reviewers who are shown to have write access in some other way, for when `may_write` cannot tell."""

    @abstractmethod
    def obstacle(self, pull: Pull, approvals: int) -> Obstacle | None: ...

    @abstractmethod
    def merge(self, number: int, commit: str, method: Method) -> None:
        """Merge it if its head is still `commit`, or raise `Declined`."""

    @abstractmethod
    def _protection(self, path: str) -> Protection: ...

    @abstractmethod
    def _likely_pulls(self, source: Address, branch: str) -> list[Pull]: ...

    @abstractmethod
    def _log_path(self, commit: str, check: CiCheck) -> str | None: ...

    def _ask_permission(self, login: str) -> bool | None:
        if login.lower() == self.address.owner.lower():
            return True
        try:
            granted = self.client.get(f"{self._path}/collaborators/{quote(login, safe='')}/permission", _Permission)
        except Declined as error:
            return False if error.status == 404 else None
        return granted.permission in WRITE_ACCESS
