"""What went wrong for others in the main tree, through the real command line."""

from pathlib import Path

import pytest

from tests.guard.shop import Shop
from tests.world import AGENT


@pytest.fixture
def shop(tmp_path_factory):
    shop = Shop.fresh(tmp_path_factory)
    yield shop
    shop.stop()


@pytest.mark.slow
def test_an_agent_branches_in_the_main_tree_and_later_merges_seem_to_vanish(shop):
    shop.sh("git pull -q --rebase; git push -q")
    trunk = shop.head()

    assert "on feature, not on main" in shop.git("checkout", "-b", "feature", env=AGENT).stderr
    shop.sh("git merge -q side; echo wip >notes")
    stranded = shop.head()
    push = shop.git("push", "origin", "main", check=False)

    assert push.returncode
    assert "feature, not on main, with 2 commits stranded" in push.stderr
    assert "Save side" in push.stderr
    assert shop.json("restore", env=AGENT, exits=1)["error"]["message"] == "an agent may not restore the main tree"
    card = Path(shop.json("restore")["card"]["path"])
    assert (Shop(card).head(), (card / "notes").read_text()) == (stranded, "wip\n")
    status = shop.status()
    assert (status["main"]["branch"], status["main"]["head"], status["alarms"]) == ("main", trunk, [])


def test_head_moves_with_no_hook_while_nothing_is_watching(shop):
    shop.git("symbolic-ref", "HEAD", "refs/heads/same")

    (moved,) = shop.events("head_moved")
    (alarm,) = shop.status()["alarms"]

    assert "same" in str(moved)
    assert alarm["kind"] == "left_trunk"
    assert alarm["message"].startswith("the main tree left main for same")
    shop.json("accept", alarm["id"], env=AGENT, exits=1)
    shop.json("accept", "a99", exits=2)
    assert shop.look() == ["left_trunk"]
    shop.json("accept", alarm["id"].upper())
    shop.json("accept", alarm["id"], exits=1)
    shop.sh("save a 1; git switch -q main")
    assert shop.look() == []
    assert [event["actor"] for event in shop.journalled("alarm_accepted")] == ["person"]
