"""Proposing a card from a fork."""

import pytest

from tests.landing.scenes import finished, reconfigure
from tests.world import Repo


@pytest.fixture
def fork(repo):
    reconfigure(repo, '[land]\nvia = "branch"\n')
    fork = Repo(repo.path.parent / "fork.git")
    repo.git("clone", "-q", "--bare", repo.remote.path, fork.path)
    repo.git("remote", "add", "mine", fork.path)
    return fork


@pytest.mark.parametrize("key", ["remote.pushDefault", "branch.card/a.pushRemote", "remote.origin.pushurl"])
def test_a_branch_goes_where_git_would_push_it(repo, fork, key):
    card = finished(repo, "a", {"x": "a"})
    repo.git("config", key, fork.path if key.endswith("url") else "mine")

    reply = repo.json("land", "a")

    assert (reply["card"]["state"], reply["remote_sha"]) == ("proposed", card.head())
    assert fork.head("card/a") == card.head()
    assert repo.remote.git("branch", "--list", "card/a").stdout == ""
    assert repo.alarms() == []
