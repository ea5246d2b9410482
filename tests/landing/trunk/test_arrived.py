"""Work that reaches the trunk by another way than `land`."""

import pytest

from tests.landing.scenes import finished, reconfigure, state


@pytest.mark.slow
@pytest.mark.parametrize(("via", "is_here"), [("trunk", False), ("branch", False), ("trunk", True)])
def test_a_card_that_was_squashed_elsewhere_and_built_on_is_done(repo, colleague, via, is_here):
    reconfigure(repo, f'[land]\nvia = "{via}"\n')
    card = finished(repo, "a", {"recipes": "soup"})
    other = repo if is_here else colleague
    other.git("pull", "-q")
    other.commit({"recipes": "soup"}, "Add recipes (#7)")
    other.commit({"recipes": "stew"})
    if not is_here:
        other.git("push", "-q")

    repo.json("land", "a", "--dry-run")
    assert state(repo, "a") == "open"

    assert repo.json("land", "a")["card"]["state"] == "done"
    assert repo.remote.head("main") == other.head()
    assert not card.path.exists()


def test_a_squash_that_was_reverted_has_not_arrived(repo):
    finished(repo, "a", {"recipes": "soup"})
    repo.commit({"recipes": "soup"})
    repo.git("revert", "--no-edit", "HEAD")

    repo.json("land", "a")

    assert repo.remote.git("show", "main:recipes").stdout == "soup"


def test_a_plain_push_finishes_a_merged_card(repo):
    finished(repo, "a", {"checks/a": "ok"})
    repo.git("remote", "set-url", "origin", "gone")
    assert repo.json("land", "a", exits=3)["card"]["state"] == "merged"
    repo.git("remote", "set-url", "origin", repo.remote.path)

    repo.git("push", "-q")

    assert state(repo, "a") == "done"
