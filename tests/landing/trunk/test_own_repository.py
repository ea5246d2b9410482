"""The person's own movements in the main tree, and a trunk that lags behind the remote's."""

import pytest

from tests.landing.scenes import finished
from tests.world import AGENT


def alarms(repo):
    return [(alarm["kind"], alarm["calm"]) for alarm in repo.status()["alarms"]]


@pytest.mark.slow
def test_after_that_was_me_cards_land_and_are_undone_around_my_branch(repo):
    finished(repo, "a", {"story.txt": "theirs"})
    repo.git("switch", "-qc", "mine")
    mine = repo.commit({"story.txt": "mine"})
    repo.write({"story.txt": "edited"})
    assert alarms(repo) == [("left_trunk", True)]
    assert "ALARM" not in repo.cli("status").stdout
    assert "agentdesk accept a1" in repo.json("land", "a", exits=1)["error"]["hint"]

    repo.cli("accept", "a1")
    repo.json("land", "a")

    assert repo.remote.git("show", "main:story.txt").stdout == "theirs"
    assert repo.json("undo", "a")["remote_sha"] == repo.head("main")
    assert (repo.head(), repo.git("status", "--porcelain").stdout, alarms(repo)) == (mine, " M story.txt\n", [])

    elsewhere = repo.path.parent / "elsewhere"
    repo.git("worktree", "add", "-q", elsewhere, "main")
    assert "checked out in" in repo.json("land", "a", exits=3)["error"]["message"]


def test_my_own_movement_does_not_hide_an_agents(repo):
    repo.git("switch", "-qc", "mine")
    repo.git("switch", "-qc", "theirs", env=AGENT)

    assert alarms(repo) == [("left_trunk", True), ("agent_on_main", False)]


@pytest.mark.slow
def test_a_reset_of_my_own_commit_blocks_nothing_but_one_of_a_landing_is_loud(repo):
    repo.git("remote", "set-url", "origin", "gone")
    finished(repo, "a", {"a.txt": "a"})
    repo.commit({"oops.txt": "x"})
    repo.git("reset", "-q", "--hard", "HEAD^")
    assert alarms(repo) == [("trunk_rewound", True)]

    assert repo.json("land", "a", exits=3)["card"]["state"] == "merged"
    landed = repo.head()
    repo.git("reset", "-q", "--hard", "HEAD^")

    assert alarms(repo) == [("trunk_rewound", True), ("trunk_rewound", False)]
    repo.cli("restore")
    assert repo.head() == landed


def test_a_card_starts_from_the_newest_trunk_that_is_known_or_says_that_it_is_behind(repo, colleague):
    theirs = colleague.commit({"theirs.txt": "x"})
    colleague.git("push", "-q")
    repo.git("fetch", "-q")

    card = repo.card("a")

    assert (card.head(), card.json("diff")["files"]) == (theirs, [])
    assert "1 commit to pull" in repo.cli("status", "--short").stdout

    repo.commit({"mine.txt": "x"})

    assert "1 commit behind the remote" in repo.cli("new", "b").stderr
