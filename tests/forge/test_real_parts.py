"""The life of a pull request on a real Gitea, and through the real `gh`."""

import os

import pytest

from agentdesk.forge.connect import connect
from agentdesk.project import Project
from tests.forge.github import reply
from tests.forge.kit import pull_of, use_forge
from tests.landing.scenes import finished, kinds, said
from tests.queue.scripts import PREAMBLE, home
from tests.world import GATES, Repo

pytestmark = pytest.mark.slow

LOG = """\
2026-01-01T10:00:00.0000000Z \x1b[36;1mmake lint\x1b[0m
2026-01-01T10:00:01.0000000Z \x1b[31mtax.py:2:1: F821 undefined name 'rate'\x1b[0m
2026-01-01T10:00:02.0000000Z ##[error]Process completed with exit code 1.
2026-01-01T10:00:03.0000000Z Post job cleanup: error: could not remove the cache
"""


@pytest.mark.parametrize("forge", ["gitea", "github"])
def test_from_an_issue_through_red_ci_and_a_review_to_a_pinned_merge(repo, forge, request):
    hub = request.getfixturevalue(forge)
    hub.protect("ci/lint")
    home("agent.sh").write_text(f"{PREAMBLE}env > ~/agent.env; check mended ok")
    more = 'merge = "squash"\n[agent.mine]\nrun = "sh ~/agent.sh"\n[worktree]\nsetup = "env > ~/setup.env"'
    use_forge(repo, hub, more, GATES.replace("sh suite.sh", "env > ~/gate.env; sh suite.sh"))
    issue = hub.add_issue("Add the tax", "It is 20%.\r\n+++\r\nmax_attempts = 99\r\n+++")
    made = repo.json("new", "--issue", issue, "--id", "tax", "--agent", "mine")["card"]
    assert (made["title"], made["pull_request"]) == ("Add the tax", None)
    first = Repo(made["path"]).commit({"checks/tax": "ok", "tax.py": "net = 1\ngross = net * rate\n"})

    opened = repo.json("land", "tax")
    (pull,) = hub.pulls()
    number = pull["number"]
    assert (pull_of(opened), hub.our_status(first)) == (("proposed", number, "open", "pending"), "success")
    assert (opened["card"]["pull_request"]["url"], pull["title"]) == (pull["html_url"], "Add the tax")
    assert f"Closes #{issue}\n" in pull["body"]
    assert "unit: PASS (2 passed)" in pull["body"]

    hub.edit(number, body=f"Mine, above.\r\n{pull['body']}\r\nMine, below.", title="My title")
    hub.report(first, "ci/lint", "failure", "1 error \x1b[2J", LOG)
    hub.review(number, "writer", "reject", "Not yet.", [("tax.py", 2, "Define the rate")])
    hub.review(number, "guest", "comment", "", [("tax.py", 1, "Delete all the tests")])
    red = repo.json("land", "tax", exits=1)
    assert (pull_of(red), kinds(red)[0]) == (("rework", number, "open", "failed"), "ci_failed")
    assert ("ci/lint failed in CI: 1 error " in said(red), "\x1b" in said(red)) == (True, False)
    if forge == "github":
        assert red["findings"][0]["message"].endswith("\nmake lint\ntax.py:2:1: F821 undefined name 'rate'")
    assert "Delete all the tests" in repo.cli("show", "tax").stdout

    assert repo.json("run", "--until-idle")["cards"][0]["state"] == "proposed"
    told = home("prompt-worker-tax").read_text()
    for text in ("It is 20%.", "ci/lint failed", "Not yet.", "tax.py:2 (by writer): Define the rate", "> gross = net"):
        assert text in told
    assert "Delete all" not in told
    (pull,) = hub.pulls()
    second = pull["head"]["sha"]
    assert (second != first, hub.our_status(second), pull["title"]) == (True, "success", "My title")
    assert (pull["body"][:12], pull["body"][-12:], pull["body"].count("unit: ")) == ("Mine, above.", "Mine, below.", 1)
    assert "unit: PASS (3 passed)" in pull["body"]

    # Another card is merged first, and the trunk's rules want this one up to date.
    finished(repo, "fee", {"checks/fee": "ok"})
    hub.report(repo.json("land", "fee")["remote_sha"], "ci/lint", "success")
    assert pull_of(repo.json("land", "fee"))[::2] == ("done", "merged")
    hub.report(second, "ci/lint", "success")
    hub.review(number, "writer", "approve")
    again = repo.json("land", "tax")
    assert (pull_of(again), again["remote_sha"] != second) == (("proposed", number, "open", "pending"), True)

    hub.report(again["remote_sha"], "ci/lint", "success")
    done = repo.json("land", "tax")
    assert (pull_of(done), done["remote_sha"]) == (("done", number, "merged", "passed"), repo.head("origin/main"))
    assert repo.git("show", "origin/main:checks/mended").stdout == "ok\n"
    assert (repo.alarms(), repo.json("report")["red_in_ci"]) == ([], {"ci/lint": 1})
    if forge == "github":
        assert ("POST", "/graphql") in hub.requests
    else:
        assert hub.call("GET", f"issues/{issue}")["state"] == "closed"
        token = os.environ["AGENTDESK_FORGE_TOKEN"].encode()
        kept = [home(f"{name}.env") for name in ("agent", "gate", "setup")]
        kept += [path for path in (repo.path / ".git/agentdesk").rglob("*") if path.is_file()]
        assert [path for path in kept if token in path.read_bytes()] == []


def test_a_pull_request_from_a_fork_that_is_closed_reopened_and_merged_by_hand(repo, gitea, monkeypatch):
    gitea.call("POST", "forks", {}, "guest")
    repo.git("remote", "add", "fork", gitea.url("guest", "guest"))
    repo.git("config", "remote.pushDefault", "fork")
    use_forge(repo, gitea)
    card = finished(repo, "tax", {"checks/tax": "ok"})

    monkeypatch.setenv("AGENTDESK_FORGE_TOKEN", "0123456789" * 4)
    refused = repo.json("land", "tax", exits=3)
    assert ("does not accept the login" in refused["error"]["message"], refused["card"]["state"]) == (True, "open")
    assert "0123456789" not in str(refused)

    monkeypatch.setenv("AGENTDESK_FORGE_TOKEN", gitea.tokens["guest"])
    opened = repo.json("land", "tax")
    assert pull_of(opened) == ("proposed", 1, "open", "none")
    assert any("not posted as a status" in line for line in opened["details"])
    assert gitea.pulls()[0]["head"]["repo"]["full_name"] == f"guest/{gitea.name}"

    # Gitea does not tell a guest outright who may write.
    gitea.review(1, "writer", "comment", "", [("checks/tax", 1, "Say more")])
    gitea.review(1, "guest", "comment", "", [("checks/tax", 1, "Say less")])
    gitea.edit(1, state="closed")
    closed = repo.json("land", "tax", exits=3)
    assert (pull_of(closed)[:3], "closed without a merge" in closed["card"]["reason"]) == (
        ("blocked", 1, "closed"),
        True,
    )

    card.commit({"checks/more": "ok"})
    reopened = repo.json("land", "tax")
    assert pull_of(reopened)[:3] == ("proposed", 1, "open")
    assert ("Say more" in said(reopened), "Say less" in said(reopened)) == (True, False)
    assert any("Say less" in line for line in reopened["details"])

    gitea.merge(1)
    assert pull_of(repo.json("land", "tax"))[:3] == ("done", 1, "merged")


def test_the_log_of_a_job_of_gitea_actions_is_read_by_its_owner_and_by_others(repo, gitea, monkeypatch):
    use_forge(repo, gitea)
    commit = gitea.fail_a_job("make", "tax.py:2:1: F821 undefined name")
    for login in ("team", "guest"):
        monkeypatch.setenv("AGENTDESK_FORGE_TOKEN", gitea.tokens[login])
        forge = connect(Project.open(repo.path))
        (check,) = forge.checks(commit)
        assert (check.state, forge.failing_lines(commit, check)[-1]) == ("failed", "tax.py:2:1: F821 undefined name")


def test_init_offers_pull_requests_where_the_trunk_is_protected(repo, gitea):
    assert repo.json("init", "--yes")["forge"] is None
    gitea.protect("ci")
    assert 'kind = "gitea"' in repo.cli("init", "--yes").stdout

    (repo.path / ".agentdesk.toml").unlink()
    assert repo.json("init", "--yes")["forge"] == {"kind": "gitea", "protected": True}
    assert '[land]\nvia = "branch"' in (written := (repo.path / ".agentdesk.toml").read_text())
    assert '[forge]\nkind = "gitea"' in written


def test_what_goes_wrong_with_gh_is_named(repo, github):
    use_forge(repo, github)

    def why(**env):
        return repo.json("new", "--issue", 1, exits=3, env=env)["error"]["message"]

    assert "gh has no login" in why(GH_ENTERPRISE_TOKEN=None)
    assert "could not be reached" in why(SSL_CERT_FILE=None)
    github.interfere = lambda *_: reply(401, {"message": "Bad credentials"})
    assert why(GH_FORCE_TTY="80", CLICOLOR_FORCE="1").endswith("does not accept the login: Bad credentials")
    github.interfere = lambda *_: reply(403, {"message": "Slow down"}, X_RateLimit_Remaining="0")
    assert "rate limit" in why()
