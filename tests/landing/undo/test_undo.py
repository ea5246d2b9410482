"""Taking a landing back, and bringing it back again."""

import json

import pytest

from agentdesk.project import Project
from agentdesk.queue import maintenance
from tests.landing.scenes import finished, kinds, reconfigure, state
from tests.world import AGENT, wait_for

WORK = {"checks/a", "a.txt"}


def on_remote(repo):
    return set(repo.remote.git("ls-tree", "-r", "--name-only", "main").stdout.split())


def landed(repo, *flags):
    card = finished(repo, "a", {"checks/a": "ok"})
    card.commit({"a.txt": "one\n"}, "Second")
    repo.json("land", "a", *flags)
    return card


@pytest.mark.slow
@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_undo_takes_only_the_card_back_and_landing_it_again_restores_it(repo, colleague, method):
    card = finished(repo, "a", {"checks/a": "ok"})
    card.commit({"a.txt": "one\n"}, "Second")
    if method != "rebase":  # which is then a fast-forward, to the card's very commits
        colleague.commit({"theirs.txt": "came in with the landing"})
        colleague.git("push", "-q")
    repo.json("land", "a", "--method", method)
    repo.commit({"later.txt": "x"})
    before, with_work = repo.head(), on_remote(repo) | {"later.txt"}

    reply = repo.json("undo", "a")

    assert (reply["card"]["state"], reply["remote_sha"], repo.head("HEAD^")) == ("open", repo.head(), before)
    assert on_remote(repo) == with_work - WORK
    assert {file["path"] for file in card.json("diff")["files"]} == WORK
    assert card.git("log", "-2", "--format=%s").stdout == "Second\nWork on a\n"
    assert repo.json("tidy", "--dry-run")["worktrees"] == []

    repo.json("land", "a", "--method", method)

    assert (on_remote(repo), state(repo, "a"), repo.alarms()) == (with_work, "done", [])


@pytest.mark.slow
def test_a_card_that_landed_twice_is_undone_whole_and_keeps_its_uncommitted_work(repo):
    card = finished(repo, "a", {"checks/a": "ok"})
    card.write({"draft.txt": "precious"})
    repo.json("land", "a")
    card.git("merge", "-q", "main")
    card.commit({"a.txt": "one\n"})
    repo.json("land", "a")
    repo.json("undo", "a", env=AGENT, exits=1)

    card.json("undo")

    assert (on_remote(repo) & WORK, card.git("status", "--porcelain").stdout) == (set(), "?? draft.txt\n")
    assert "no landing to undo" in repo.json("undo", "a", exits=1)["error"]["message"]
    repo.json("land", "a")
    assert on_remote(repo) >= WORK


@pytest.mark.slow
@pytest.mark.parametrize(
    ("later", "kind", "mend"),
    [
        ({"a.txt": "two\n"}, "conflict", "git merge main; git rm -q a.txt; git commit -qm Merge"),
        (
            {"suite.sh": '[ -e a.txt ] || printf "not "; echo "ok 1 - needs"; echo 1..1'},
            "test_regressed",
            "echo 'echo ok 1 - needs; echo 1..1' > suite.sh; git commit -qam Mend",
        ),
    ],
    ids=["conflict", "red"],
)
def test_an_undo_that_conflicts_or_is_red_changes_nothing_and_offers_a_card(repo, later, kind, mend):
    landed(repo)
    trunk = repo.commit(later)

    refused = repo.json("undo", "a", exits=1)

    assert (kinds(refused)[0], refused["card"]["state"], repo.head()) == (kind, "done", trunk)
    assert (len(repo.status()["cards"]), refused["next_step"].endswith("undo a --as-card")) == (1, True)

    made = repo.json("undo", "a", "--as-card")["card"]
    repo.run("sh", "-c", f'cd "$1"; {mend}', "sh", made["path"])
    repo.cli("land", made["id"], check=False)
    for prompt in repo.status()["prompts"]:
        repo.cli("answer", prompt["id"], "--approve")
        repo.cli("land", made["id"])

    assert (state(repo, made["id"]), state(repo, "a"), on_remote(repo) & WORK) == ("done", "open", set())


@pytest.mark.slow
def test_a_plain_revert_reopens_the_card_but_not_one_of_a_part_nor_one_that_was_itself_reverted(repo):
    card = landed(repo, "--method", "rebase")
    first, second = repo.head("HEAD^"), repo.head()
    repo.git("revert", "--no-edit", second)
    assert state(repo, "a") == "done"
    repo.git("revert", "--no-edit", first)
    repo.git("revert", "--no-edit", "HEAD")
    assert state(repo, "a") == "done"

    repo.git("revert", "--no-edit", "HEAD")

    status = repo.cli("status", "--json")
    assert "a is open again" in status.stderr
    assert [tree["card"] for tree in json.loads(status.stdout)["worktrees"]] == [None, "a"]
    assert (card.path / "a.txt").read_text() == "one\n"
    repo.json("land", "a")
    assert (on_remote(repo) >= WORK, state(repo, "a")) == (True, "done")


@pytest.mark.slow
def test_a_colleagues_revert_is_noticed_once_it_is_fetched(repo, colleague):
    landed(repo)
    colleague.git("pull", "-q")
    colleague.git("revert", "--no-commit", "-m", "1", "HEAD")
    colleague.git("commit", "-qm", "Revert the recipes (#12)")
    colleague.git("push", "-q")
    repo.git("fetch", "-q")

    assert state(repo, "a") == "open"
    repo.json("land", "a")
    assert on_remote(repo) >= WORK


@pytest.mark.slow
def test_by_pull_request_the_undo_is_proposed_and_the_card_reopens_once_it_is_merged(repo, colleague):
    def squash(branch):
        colleague.git("pull", "-q")
        colleague.git("merge", "--squash", f"origin/card/{branch}")
        colleague.git("commit", "-qm", "Squashed")
        colleague.git("push", "-q")
        return repo.json("land", branch)["card"]["state"]

    reconfigure(repo, '[land]\nvia = "branch"\n')
    landed(repo)
    assert squash("a") == "done"

    assert (repo.json("undo", "a")["card"]["state"], state(repo, "a")) == ("proposed", "done")

    assert (squash("undo-a"), state(repo, "a"), on_remote(repo) & WORK) == ("done", "open", set())
    assert [repo.json("land", "a")["card"]["state"] for _ in range(2)] == ["proposed", "proposed"]


@pytest.mark.slow
def test_a_card_that_was_rebased_and_fast_forwarded_by_hand_is_undone_without_what_it_was_rebased_on(repo):
    card = finished(repo, "a", {"a.txt": "one"})
    repo.commit({"mine.txt": "x"})
    card.git("rebase", "-q", "main")
    repo.git("merge", "-q", "--ff-only", "card/a")
    repo.git("push", "-q")
    repo.cli("tidy", "--yes")

    repo.json("undo", "a")

    assert on_remote(repo) & {"a.txt", "mine.txt"} == {"mine.txt"}


@pytest.mark.slow
def test_a_running_queue_notices_a_revert(repo, monkeypatch):
    landed(repo, "--method", "squash")
    monkeypatch.setattr(maintenance, "_REVERTS_SECONDS", 0)
    monkeypatch.setattr(maintenance, "audit_if_due", lambda project: None)
    told, project = [], Project.open(repo.path)
    chores = maintenance.Maintenance(told.append)

    repo.git("revert", "--no-edit", "HEAD")

    wait_for(lambda: told or chores.keep_up(project, []))
    assert told[0].startswith("a is open again")
