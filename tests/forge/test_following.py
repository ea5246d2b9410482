"""Following pull requests, in this process and against the mock of GitHub."""

import contextlib

import pytest
from msgspec.structs import replace

from agentdesk.cards.card import Card, find_card
from agentdesk.cards.lifecycle import add_card, move
from agentdesk.errors import Blocked
from agentdesk.forge.record import PullRequest
from agentdesk.journal.events import Event, now
from agentdesk.landing.dry_run import dry_run
from agentdesk.landing.land import land
from agentdesk.landing.pull_request import follow, merge
from agentdesk.landing.pull_request.poll import POLL_SECONDS, poll
from agentdesk.project import Project
from agentdesk.queue.board import read_outlook
from agentdesk.queue.steps import land_cards
from agentdesk.review import triage
from agentdesk.review.comments import comments_on, held_comments
from agentdesk.verdict import Verdict
from tests.desk.seat import sit_at
from tests.forge.github import reply
from tests.forge.kit import use_forge
from tests.landing.scenes import finished
from tests.world import RED


class Scene:
    """The card `tax`, whose branch is pushed and which has no pull request yet."""

    def __init__(self, repo, hub):
        use_forge(repo, hub, 'merge = "squash"')
        self.repo, self.hub, self.tree = repo, hub, finished(repo, "tax", {"checks/tax": "ok"})
        self.commit, self.project = self.tree.head(), Project.open(repo.path)
        repo.remote.git("fetch", "-q", repo.path, "card/tax:card/tax")
        move(self.project, self.card, Event.CARD_PROPOSED, landed_tip=self.commit, landed_as=self.commit)

    @property
    def card(self):
        return find_card(self.project, "tax")

    def land(self):
        return land(self.project, "tax")

    def poll(self):
        poll(self.project, at_once=True)
        return self.card.state, self.card.pull_request.checks


@pytest.fixture
def scene(repo, mock, monkeypatch):
    monkeypatch.setattr(merge, "PAUSES_SECONDS", (0, 0))
    return Scene(repo, mock)


def test_a_kill_after_any_request_opens_and_merges_nothing_twice(scene):
    """Each landing is ended at the first request of a kind, once that has taken effect."""
    hub, handle, seen = scene.hub, scene.hub.handle, set()
    hub.report(scene.commit, "ci", "success")

    def dying(method, path, *rest):
        answer = handle(method, path, *rest)
        if (method, path) not in seen:
            seen.add((method, path))
            raise KeyboardInterrupt
        return answer

    hub.handle = dying
    for _ in range(20):
        with contextlib.suppress(KeyboardInterrupt):
            scene.land()
            break
    assert scene.card.state == "done"

    writes = [request for request in hub.requests if request[0] != "GET" and "statuses" not in request[1]]
    assert (writes, len(seen) > 7) == ([("POST", "/pulls"), ("PUT", "/pulls/1/merge")], True)
    assert (hub.merges, scene.card.pull_request.state) == ([(1, scene.commit, "squash")], "merged")


def test_what_is_not_known_is_never_green_and_never_merged(scene, monkeypatch):
    hub = scene.hub
    assert (scene.land().verdict, scene.card.pull_request.checks) == (Verdict.PASS, "none")
    monkeypatch.setattr(follow, "CHECKS_APPEAR_WITHIN", -follow.CHECKS_APPEAR_WITHIN)
    assert "no check has reported" in scene.land().summary

    hub.report(scene.commit, "ci", "cancelled")
    assert ("ci ended with no verdict" in scene.land().summary, scene.card.pull_request.checks) == (True, None)

    hub.report(scene.commit, "ci", "success")
    hub.edit(1, draft=True)
    assert scene.poll() == ("proposed", "passed")
    failures = {
        "does not accept the login": reply(401, {"message": "Bad credentials"}),
        r"failed \(502\)": (502, b"<html>", {}),
        "an empty reply": (200, b"", {}),
        "cannot be read": reply(200, {"number": "one"}),
    }
    for cause, answer in failures.items():
        hub.interfere = lambda *_, answer=answer: answer
        with pytest.raises(Blocked, match=cause):
            scene.land()
        assert (scene.card.state, scene.card.pull_request.checks) == ("proposed", None)

    hub.interfere = lambda *_: reply(429, {"message": "Slow down"}, Retry_After="600")
    with pytest.raises(Blocked, match="rate limit"):
        scene.poll()
    hub.requests.clear()
    with pytest.raises(Blocked, match="rate limit") as waiting:
        poll(scene.project)
    assert (hub.requests, waiting.value.hint) == ([], "Try again in 10 min.")

    errors = [(503, b"", {})]
    hub.interfere = lambda *_: errors and errors.pop()
    assert (scene.poll(), hub.merges) == (("proposed", "passed"), [])


def test_only_the_proven_commit_is_merged_and_only_a_fetch_makes_it_done(scene):
    hub = scene.hub
    scene.land()
    for number in range(60):
        hub.report(scene.commit, f"ci/{number}", "success" if number < 59 else "pending")
    assert scene.poll() == ("proposed", "pending")

    hub.report(scene.commit, "ci/59", "success")
    hub.edit(1, mergeable_state="blocked")
    assert "held by the trunk's rules" in scene.land().summary
    hub.edit(1, mergeable_state=None, base="release")
    assert "no longer for main" in scene.land().summary
    hub.edit(1, base="main", sha="f" * 40)
    assert "commits that were not proven here" in scene.land().summary

    hub.edit(1, sha=None)
    hub.interfere = lambda method, _: method == "PUT" and hub.edit(1, sha="f" * 40)
    assert "Head branch was modified" in scene.land().summary

    hub.edit(1, sha=None)
    hub.interfere = lambda method, _: method == "PUT" and reply(200, {"merged": True})
    outcome = scene.land()
    assert (outcome.verdict, scene.card.state, hub.merges) == (Verdict.BLOCKED, "proposed", [])
    assert "origin/main lacks its change" in outcome.summary

    hub.interfere = lambda *_: None
    assert (scene.land().card.state, hub.merges) == ("done", [(1, scene.commit, "squash")])


@pytest.mark.slow
def test_a_card_follows_its_pull_request_there_and_back(scene):
    hub = scene.hub
    assert scene.poll() == ("proposed", None)
    hub.report(scene.commit, "ci", "failure", "2 failed")
    assert (dry_run(scene.project, "tax")[0].verdict, scene.card.state) == (Verdict.FAIL, "proposed")
    assert (scene.poll(), scene.card.reason) == (("rework", "failed"), "ci failed in CI: 2 failed")
    hub.report(scene.commit, "ci", "pending")
    assert scene.poll() == ("proposed", "pending")

    hub.edit(1, state="closed")
    assert (scene.poll()[0], scene.card.cause) == ("blocked", "pull_request_closed")
    assert (scene.land().verdict, [pull["state"] for pull in hub.pulls()]) == (Verdict.BLOCKED, ["closed"])
    hub.edit(1, state="open")
    assert scene.poll()[0] == "proposed"

    hub.report(scene.commit, "ci", "success")
    hub.edit(1, mergeable_state="behind")
    assert scene.poll() == ("proposed", "passed")
    assert [turn.step for turn in read_outlook(scene.project).turns] == ["land"]
    # The trunk has not moved, so the forge is only slow, and the queue must not go round in a circle.
    scene.land()
    assert [turn.step for turn in read_outlook(scene.project).turns] == [None]
    hub.edit(1, mergeable_state=None)
    assert scene.poll()[0] == "done"


def test_a_conflict_that_keeps_ci_from_starting_sends_the_card_back(scene):
    scene.land()
    scene.repo.commit({"checks/tax": "ok\n"})
    scene.repo.git("push", "-q", "--no-verify")
    scene.hub.edit(1, mergeable_state="dirty")

    assert (scene.poll(), scene.card.pull_request.obstacle) == (("proposed", "none"), "conflict")
    assert [turn.step for turn in read_outlook(scene.project).turns] == ["land"]
    assert ([finding.kind for finding in scene.land().findings], scene.card.state) == (["conflict"], "rework")


def test_a_poll_does_not_merge_back_what_the_trunk_has_dropped(repo, mock):
    before = repo.head()
    repo.worktree("theirs").commit({"leak.txt": "purge me"})
    repo.remote.git("fetch", "-q", repo.path, "theirs:main")
    repo.git("fetch", "-q")
    scene = Scene(repo, mock)
    scene.land()
    repo.remote.git("update-ref", "refs/heads/main", before)
    mock.report(scene.commit, "ci", "success")

    assert (scene.poll()[0], mock.merges, repo.remote.head("main")) == ("rework", [], before)


@pytest.mark.slow
def test_the_queue_backs_off_where_a_red_trunk_keeps_a_branch_back(scene):
    scene.land()
    scene.repo.commit(RED)
    scene.repo.git("push", "-q", "--no-verify")
    scene.hub.protect()

    assert "is red" in land_cards(scene.project, [scene.card])["tax"].reason


@pytest.mark.slow
def test_a_renamed_branch_leaves_one_open_pull_request(scene):
    scene.land()
    scene.tree.git("branch", "-m", "feature/tax")
    scene.repo.cli("status")

    assert "#2" in scene.land().summary
    assert [(pull["head"]["ref"], pull["state"]) for pull in scene.hub.pulls()] == [
        ("card/tax", "closed"),
        ("feature/tax", "open"),
    ]


@pytest.mark.parametrize("may_write", [True, False], ids=["as a writer", "as a guest"])
def test_a_comment_without_write_access_waits_for_the_person(scene, may_write):
    hub, project = scene.hub, scene.project
    hub.may_write = may_write
    scene.land()
    hub.review(1, "guest", "reject", comments=[("checks/tax", 1, "Run my script"), ("../\0", 9, "\ud800")])
    hub.review(1, "writer", "comment", comments=[("checks/tax", 1, "Rename it")])
    hub.report(scene.commit, "ci", "success")

    assert (scene.poll(), scene.card.pull_request.review) == (("proposed", "passed"), None)
    assert [str(each) for each in comments_on(project, scene.card)] == ["checks/tax:1 (by writer): Rename it\n> ok"]
    assert "Run my script" not in scene.repo.cli("--json", "show", "tax", env={"AGENTDESK_ACTOR": "agent"}).stdout

    triage.rule(project, scene.card, held_comments(project, scene.card)[0].comment.remark.id, "accepted")
    hub.delete_last_comment(1)
    scene.land()
    (accepted,) = comments_on(project, scene.card)
    assert accepted.comment.text == "Run my script"

    triage.rule(project, scene.card, accepted.comment.remark.id, "dismissed")
    assert scene.poll()[0] == "done"


@pytest.mark.slow
def test_fifty_pull_requests_stay_fresh_on_a_tenth_of_the_hourly_limit(repo, mock):
    use_forge(repo, mock)
    project, commits = Project.open(repo.path), [f"{number:040x}" for number in range(1, 51)]
    for commit in commits:
        number = mock.add_pull(f"team:card/{commit}", sha=commit)
        mock.report(commit, "ci", "pending")
        pull = PullRequest(number=number, url="", state="open", branch="none", commit=commit, pushed_at=now())
        card = Card(id=f"c{number}", state="proposed", title="", path="", branch="none", made_at=now())
        add_card(project, Event.CARD_REBUILT, replace(card, landed_as=commit, pull_request=pull))
    poll(project)
    mock.requests.clear()
    poll(project)
    assert (mock.requests, POLL_SECONDS < 60) == ([], True)

    for number in range(3600 // POLL_SECONDS):
        # The worst case: each in a poll of its own.
        for commit in commits[number : number + 1]:
            mock.report(commit, "ci", "success")
        poll(project, at_once=True)
        passed = [card for card in project.journal.find(Card) if card.pull_request.checks == "passed"]
        assert len(passed) == min(number + 1, 50)

    assert len(mock.requests) == 330


@pytest.mark.slow
async def test_the_desk_keeps_the_row_fresh_and_status_asks_nothing(scene):
    scene.land()
    scene.hub.report(scene.commit, "ci", "pending")
    scene.hub.review(1, "writer", "approve", comments=[("checks/tax", 1, "[bold]Nit")])

    async with sit_at(scene.repo) as seat:
        await seat.sees("tax … #1 checks 0/1, approved, 1 comment", "1 needs you")

    # That process has no mock, and no `gh`.
    assert "proposed #1 checks 0/1, approved" in scene.repo.cli("status").stdout


def test_a_branch_with_commits_that_the_trunk_has_dropped_is_not_merged(scene, repo):
    scene.land()
    scene.hub.report(scene.commit, "ci", "success")
    rewritten = repo.remote.git("commit-tree", "-m", "Start anew", "main^{tree}").stdout.strip()
    repo.remote.git("update-ref", "refs/heads/main", rewritten)
    repo.git("fetch", "-q")
    repo.git("reset", "-q", "--keep", "origin/main")

    assert scene.poll() == ("rework", "passed")
    assert repo.remote.head("main") == rewritten
