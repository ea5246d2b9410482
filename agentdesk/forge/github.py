"""What is GitHub's own."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from agentdesk.config.schema import Method
from agentdesk.errors import Blocked
from agentdesk.forge.address import Address
from agentdesk.forge.api import CommitId, Forge, ForgeUser, LineComment, Protection, Pull, PullReview, login_of
from agentdesk.forge.record import CheckState, CiCheck, Obstacle
from agentdesk.text import inert, one_line

_CONCLUSIONS: dict[str | None, CheckState] = {
    "success": "passed",
    "failure": "failed",
    "timed_out": "failed",
    "neutral": "skipped",
    "skipped": "skipped",
}
_OBSTACLES: dict[str | None, Obstacle] = {
    "behind": "behind",
    "blocked": "rules",
    "unknown": "undecided",
    "dirty": "undecided",
}
_STAMP = """
  state isDraft headRefOid updatedAt reviewDecision mergeStateStatus
  reviews { totalCount }
  commits(last: 1) { nodes { commit { statusCheckRollup { state contexts { totalCount } } } } }
"""
_REVIEWERS = "reviews(last: 100) { nodes { author { login } authorCanPushToRepository } }"
_STAMPS_PER_QUERY = 50
_OUTPUT_LINES = 30


class _Output(Struct, frozen=True):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _App(Struct, frozen=True):
    slug: str | None = None


class _CheckRun(Struct, frozen=True):
    id: int
    name: str
    status: str
    conclusion: str | None = None
    html_url: str | None = None
    output: _Output = _Output()
    app: _App | None = None


class _Comment(Struct, frozen=True):
    id: int
    body: str
    path: str
    user: ForgeUser | None = None
    pull_request_review_id: int | None = None
    original_commit_id: CommitId | None = None
    original_line: int | None = None
    side: str = "RIGHT"


class _Required(Struct, frozen=True):
    contexts: Sequence[str] = ()


class _Rules(Struct, frozen=True):
    required_status_checks: _Required = _Required()


class _Branch(Struct, frozen=True):
    protected: bool
    protection: _Rules = _Rules()


class _Data(Struct, frozen=True):
    repository: dict[str, dict[str, Any] | None] | None = None


class _Graph(Struct, frozen=True):
    data: _Data | None = None
    errors: Sequence[dict[str, Any]] = ()


class GitHub(Forge):
    def checks(self, commit: str) -> list[CiCheck]:
        runs = self.client.pages(f"{self._path}/commits/{commit}/check-runs", _CheckRun, under="check_runs")
        # A workflow that ran again, or was cancelled by a newer run, leaves its earlier check runs in the list.
        newest = {run.name: run for run in sorted(runs, key=lambda run: run.id)}
        standing = [run for run in runs if run.conclusion != "cancelled" or run is newest[run.name]]
        return [*super().checks(commit), *map(_as_check, standing)]

    def line_comments(self, pull: Pull, reviews: Sequence[PullReview]) -> list[LineComment]:
        if pull.review_comments == 0:
            return []
        void = {review.id for review in reviews if review.state in ("PENDING", "DISMISSED")}
        return [
            LineComment(
                each.id,
                login_of(each.user),
                each.body,
                each.path,
                each.original_line,
                each.original_commit_id,
                each.side == "LEFT",
            )
            for each in self.client.pages(f"{self._path}/pulls/{pull.number}/comments", _Comment)
            if each.pull_request_review_id not in void
        ]

    def writers_among(self, number: int, reviews: Sequence[PullReview]) -> set[str]:
        pull = self._query([number], _REVIEWERS).get(f"p{number}") or {}
        nodes = filter(None, (pull.get("reviews") or {}).get("nodes") or ())
        return {node["author"]["login"] for node in nodes if node["authorCanPushToRepository"] and node["author"]}

    def obstacle(self, pull: Pull, approvals: int) -> Obstacle | None:
        # An administrator's merge would go through regardless, so these are ours to heed.
        return "draft" if pull.draft else _OBSTACLES.get(pull.mergeable_state)

    def merge(self, number: int, commit: str, method: Method) -> None:
        self.client.call("PUT", f"{self._path}/pulls/{number}/merge", {"sha": commit, "merge_method": method})

    def stamps(self, numbers: Collection[int], *, merging: bool) -> Mapping[int, str]:
        stamps, ordered = {}, sorted(numbers)
        for at in range(0, len(ordered), _STAMPS_PER_QUERY):
            for alias, pull in self._query(ordered[at : at + _STAMPS_PER_QUERY], _STAMP).items():
                if pull:
                    # It goes through UNKNOWN at each move of the trunk, which is no reason to look at them all.
                    status = pull.pop("mergeStateStatus", None)
                    is_clear = status in ("CLEAN", "HAS_HOOKS", "UNSTABLE", "BEHIND")
                    is_green = '"SUCCESS"' in json.dumps(pull.get("commits"))
                    stamps[int(alias[1:])] = json.dumps([pull, status == "DIRTY", merging and is_green and is_clear])
        return stamps

    def _query(self, numbers: Sequence[int], fields: str) -> dict[str, dict[str, Any] | None]:
        """These fields of each pull request, under "p" and its number."""
        pulls = " ".join(f"p{number}: pullRequest(number: {number}) {{ ...asked }}" for number in numbers)
        query = f"query($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {pulls} }} }}"
        variables = {"owner": self.address.owner, "name": self.address.name}
        reply = self.client.call(
            "POST",
            "graphql",
            {"query": f"{query} fragment asked on PullRequest {{ {fields} }}", "variables": variables},
            repeatable=True,
        )
        graph = self.client.read(reply, _Graph)
        if graph.data and graph.data.repository is not None:
            return graph.data.repository
        if self.client.is_spent(reply):
            raise self.client.rate_limit(reply)
        cause = one_line("; ".join(str(error.get("message")) for error in graph.errors) or "an empty reply")
        raise Blocked(f"{self.client.host} did not list the pull requests: {cause}", "Try again later.")

    def _protection(self, path: str) -> Protection:
        branch = self.client.get(path, _Branch)
        return Protection(branch.protected, branch.protection.required_status_checks.contexts)

    def _likely_pulls(self, source: Address, branch: str) -> list[Pull]:
        return self.client.pages(
            f"{self._path}/pulls?state=all&head={quote(f'{source.owner}:{branch}', safe='')}", Pull
        )

    def _log_path(self, commit: str, check: CiCheck) -> str | None:
        return f"{self._path}/actions/jobs/{check.job}/logs" if check.job else None


def _as_check(run: _CheckRun) -> CiCheck:
    state = _CONCLUSIONS.get(run.conclusion, "unknown") if run.status == "completed" else "pending"
    output = "\n".join(filter(None, [run.output.summary, run.output.text])) if state == "failed" else ""
    return CiCheck(
        one_line(run.name),
        state,
        one_line(run.output.title or ("" if run.conclusion in ("success", "failure") else run.conclusion or ""), 1000),
        one_line(run.html_url or "", 1000) or None,
        tuple(line[:500] for line in inert(output).splitlines() if line.strip())[:_OUTPUT_LINES],
        run.id if run.app and run.app.slug == "github-actions" else None,
    )
