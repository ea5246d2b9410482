"""A remote whose trunk was rewritten, renamed or deleted."""

import pytest

from tests.landing.scenes import finished, kinds, reconfigure, said, state
from tests.world import AGENT, GATES, Repo


def share(repo, files):
    repo.commit(files, "Add the dump")
    repo.git("push", "-q")


def purge(colleague, commits=1):
    """Take the last commits off the remote's trunk, and build on what is left."""
    colleague.git("pull", "-q")
    colleague.git("reset", "-q", "--hard", f"HEAD~{commits}")
    colleague.commit({"checks/theirs": "ok"})
    colleague.git("push", "-q", "--force")


def ever_had(remote, path):
    return remote.git("log", "--all", "--oneline", "--", path).stdout != ""


@pytest.mark.slow
def test_a_purge_stops_everything_until_it_is_followed(repo, colleague):
    share(repo, {"dump.sql": "customers"})
    repo.commit({"mine": "unpushed"}, "Mine")
    card = finished(repo, "a", {"checks/a": "ok"})
    card.write({"notes": "uncommitted"})
    repo.write({"checks/cart": "ok\n"})
    purge(colleague)
    before = repo.head()

    for command in (["land", "a"], ["land", "a", "--dry-run"], ["push"]):
        reply = repo.json(*command, exits=1)
        assert kinds(reply) == ["remote_rewritten"]
        assert "files gone: dump.sql" in said(reply)
        assert "agentdesk follow" in reply["next_step"]
    assert (repo.head(), state(repo, "a")) == (before, "open")
    repo.json("follow", env=AGENT, exits=1)

    details = repo.json("follow")["details"]

    assert repo.head(f"refs/agentdesk/followed/{before[:12]}") == before
    assert before[:12] in details[1]
    assert (card.path / "notes").exists()
    assert (repo.path / "checks/cart").read_text() == "ok\n"
    assert card.head("HEAD^") == repo.head()
    assert repo.json("land", "a")["card"]["state"] == "done"
    assert not ever_had(repo.remote, "dump.sql")
    assert all(ever_had(repo.remote, path) for path in ("mine", "checks/a", "checks/theirs"))
    assert repo.alarms() == []


@pytest.mark.parametrize("forgets", [False, True])
def test_a_plain_push_does_not_undo_a_rewind_that_an_editor_fetched(repo, forgets):
    before = repo.head()
    share(repo, {"dump.sql": "customers"})
    if forgets:
        repo.status()
    repo.remote.git("update-ref", "refs/heads/main", before)
    repo.git("fetch", "-q")
    if forgets:
        repo.git("reflog", "expire", "--expire=now", "refs/remotes/origin/main")

    push = repo.git("push", check=False)  # Its tree has passed, so the fast path sees it first.

    assert "remote_rewritten" in push.stderr
    assert repo.remote.head("main") == before
    assert repo.json("push", "--put-back")["remote_sha"] == repo.head()


@pytest.mark.slow
def test_a_card_does_not_bring_back_what_the_person_has_already_let_go(repo, colleague):
    reconfigure(repo, '[land]\nvia = "branch"\n')
    early = finished(repo, "early", {"checks/early": "ok"})
    share(repo, {"dump.sql": "customers"})
    repo.json("land", "early")  # Only its proposed branch has the dump.
    finished(repo, "a", {"checks/a": "ok"})
    finished(repo, "b", {"dump.sql": "edited"})
    purge(colleague)
    repo.git("pull", "-q", "--rebase")

    reply = repo.json("land", "a", exits=1)

    assert kinds(reply) == ["remote_rewritten"]
    assert "agentdesk update a" in said(reply)
    assert repo.json("update", "a")["changed"]
    assert "git rebase --onto" in repo.json("update", "b", exits=1)["error"]["hint"]
    for id_ in ("a", "early"):
        assert repo.json("land", id_)["card"]["state"] == "proposed"
    assert repo.remote.head("card/early^") == early.head()
    assert not ever_had(repo.remote, "dump.sql")


@pytest.mark.slow
def test_a_landing_that_was_rewound_can_be_opened_and_a_merged_one_goes_on(repo):
    before = repo.head()
    finished(repo, "a", {"checks/a": "ok"})
    repo.json("land", "a")
    finished(repo, "b", {"recipes": "soup"})
    repo.git("remote", "set-url", "origin", "gone")
    repo.json("land", "b", exits=3)
    repo.git("remote", "set-url", "origin", repo.remote.path)
    repo.remote.git("update-ref", "refs/heads/main", before)
    assert kinds(repo.json("undo", "a", exits=1)) == ["remote_rewritten"]

    assert "agentdesk undo a" in "".join(repo.json("follow")["details"])

    assert repo.json("land", "b")["card"]["state"] == "done"
    assert not ever_had(repo.remote, "checks/a")
    assert repo.json("undo", "a")["card"]["state"] == "open"
    assert repo.json("land", "a")["card"]["state"] == "done"
    assert (repo.path / "checks/a").exists()


@pytest.mark.slow
@pytest.mark.parametrize("by_hand", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_renamed_trunk_is_not_made_again(repo, by_hand):
    repo.commit({".agentdesk.toml": f"trunk = 'main'  # ours\r\n{GATES}"})
    repo.git("push", "-q")
    finished(repo, "a", {"checks/a": "ok"})
    repo.remote.git("branch", "-m", "main", "stable")
    repo.git("fetch", "-q", "--prune")

    assert kinds(repo.json("land", "a", exits=1)) == ["remote_rewritten"]
    assert "agentdesk follow" in repo.git("push", "origin", "main", check=False).stderr
    if by_hand:
        repo.git("branch", "-m", "main", "stable")
    repo.json("follow")

    assert repo.json("land", "a")["remote_sha"] == repo.head("stable") == repo.head("@{upstream}")
    assert repo.remote.git("branch", "--format=%(refname:short)").stdout == "stable\n"
    assert (repo.path / ".agentdesk.toml").read_bytes().startswith(b'trunk = "stable"  # ours\r\n')
    assert repo.alarms() == []
    assert "warning" not in repo.cli("status").stderr


def test_a_deleted_trunk_is_made_again_only_when_the_person_says_so(repo):
    repo.remote.git("update-ref", "-d", "refs/heads/main")

    assert kinds(repo.json("push", exits=1)) == ["remote_rewritten"]
    assert "--put-back" in repo.json("follow", exits=1)["error"]["hint"]
    repo.json("push", "--put-back", env={"AGENTDESK_ACTOR": "orchestrator"}, exits=1)

    assert repo.json("push", "--put-back")["remote_sha"] == repo.head()


@pytest.mark.slow
def test_an_empty_repository_at_a_new_address_has_given_nothing_up(repo, tmp_path):
    def move_to(name):
        repo.git("init", "-q", "--bare", path := tmp_path / name)
        repo.git("remote", "set-url", "origin", path)
        return Repo(path)

    share(repo, {"dump.sql": "customers"})

    new = move_to("new.git")
    repo.git("push", "-q")
    assert new.head("main") == repo.head()
    newer = move_to("newer.git")
    assert repo.json("push")["remote_sha"] == repo.head()

    newer.git("update-ref", "-d", "refs/heads/main")
    assert kinds(repo.json("push", exits=1)) == ["remote_rewritten"]
    new.git("branch", "-m", "main", "stable")
    repo.git("remote", "set-url", "origin", new.path)
    assert kinds(repo.json("push", exits=1)) == ["remote_rewritten"]


@pytest.mark.slow
def test_the_person_may_undo_their_own_force_push_by_hand(repo):
    share(repo, {"dump.sql": "customers"})
    repo.git("push", "-q", "--no-verify", "--force", "origin", "HEAD~:main")

    assert kinds(repo.json("push", exits=1)) == ["remote_rewritten"]
    repo.git("push", "-q", "origin", "main:draft")
    repo.git("push", "-q")

    assert repo.remote.head("main") == repo.remote.head("draft") == repo.head()


@pytest.mark.slow
def test_neither_another_branch_nor_a_copy_puts_a_purged_file_back(repo, colleague):
    share(repo, {"dump é.sql": "customers"})
    card = finished(repo, "a", {"checks/a": "ok"})
    repo.json("gate", "card/a")  # So that the fast path sees the push first.
    purge(colleague)
    repo.git("fetch", "-q")

    assert "dump é.sql" in repo.git("push", "origin", "card/a", check=False).stderr

    repo.git("rebase", "-q", "origin/main")
    repo.json("gate")
    assert "remote_rewritten" in repo.git("push", check=False).stderr
    way_out = repo.json("push", exits=1)["next_step"].split("`")[1].split()[1:]
    repo.git(*way_out)

    card.git("rebase", "-q", "origin/main")
    assert kinds(repo.json("land", "a", exits=1)) == ["remote_rewritten"]
    assert not ever_had(repo.remote, "dump é.sql")

    repo.git("cherry-pick", "card/a~")
    assert repo.json("push", "--put-back")["remote_sha"] == repo.head()


def test_a_rewrite_that_took_no_file_away_stops_no_other_branch(repo, colleague):
    share(repo, {"dump.sql": "customers"})
    colleague.git("pull", "-q")
    colleague.git("commit", "-q", "--amend", "-m", "Say it better")
    colleague.git("push", "-q", "--force")
    repo.git("fetch", "-q")

    repo.git("push", "-q", "origin", "main:draft")

    assert repo.remote.head("draft") == repo.head()


def test_a_rewind_that_was_fetched_before_agentdesk_ever_looked(repo, colleague):
    before = repo.head()
    share(repo, {"dump.sql": "customers"})
    colleague.git("pull", "-q")
    colleague.git("reflog", "expire", "--expire=now", "refs/remotes/origin/main")  # as in a new clone
    repo.remote.git("update-ref", "refs/heads/main", before)
    colleague.git("fetch", "-q")
    colleague.configure(GATES)
    colleague.cli("init")

    assert kinds(colleague.json("push", exits=1)) == ["remote_rewritten"]
