"""A push that skipped the hook shows, with the gates' verdict. Nothing else looks like one."""

import pytest

from agentdesk.guard.alarm import open_alarms
from tests.guard.shop import HOOKS_SKIPPED, Shop
from tests.world import AGENT, RED, wait_for

# In two halves, so that this file holds no token.
TOKEN = "ghp_" + "k3VqT8mZr1LxW6bNc0YdH5sJf9GaU2pE4oRi"


@pytest.fixture
def shop(tmp_path_factory):
    shop = Shop.fresh(tmp_path_factory)
    shop.sh("git pull -q --rebase")
    yield shop
    shop.stop()


def judged_alarms(shop):
    wait_for(lambda: shop.look() and not any(alarm.awaits_verdict_on for alarm in open_alarms(shop.project.journal)))
    return [alarm.message for alarm in open_alarms(shop.project.journal)]


def test_an_agent_that_was_refused_pushes_with_no_verify(shop):
    agent = Shop(shop.path.parent / "linked")
    red = agent.commit(RED)
    assert agent.git("push", "origin", "linked", env=AGENT, check=False).returncode
    assert shop.look() == []

    agent.git("push", "--no-verify", "origin", "linked", env=AGENT)

    (alarm,) = shop.status()["alarms"]
    assert alarm["kind"] == "push_bypassed"
    assert f"{red[:8]} was pushed to origin/linked without the hook" in alarm["message"]
    assert "Its gates: FAIL" in alarm["message"]
    assert shop.json("restore")["card"] is None
    assert shop.look() == ["push_bypassed"]


def test_with_hooks_switched_off_the_gates_run_afterwards(shop):
    shop.git("push", "origin", "main", "side", env=HOOKS_SKIPPED)

    assert [message.endswith("Its gates: PASS.") for message in judged_alarms(shop)] == [True, True]


@pytest.mark.slow
def test_what_the_hook_allowed_and_what_was_fetched_raise_nothing(shop):
    shop.sh("""
        git push -q; git push -q; git push -q origin main:copy; git push -q origin :copy; git push -q origin main:copy
        git push -qf origin side:copy; git push -qf origin main:copy; git push -qf origin side:copy
        git push -q --dry-run origin side; git push -q origin pushed
        git remote add team/fork "$PWD/../remote.git"; git push -q team/fork main:forked; git fetch -q --all
    """)
    assert shop.look() == []
    shop.sh("git remote rename origin upstream; git gc -q")
    assert shop.look() == []


def test_an_up_to_date_push_that_mends_a_stale_tracking_ref_raises_nothing(shop):
    shop.sh('git -C ../remote.git fetch -q "$PWD" main:main')

    assert "up-to-date" in shop.git("push").stderr

    assert shop.out("reflog", "-1", "--format=%gs", "origin/main") == "update by push"
    assert shop.look() == []


@pytest.mark.parametrize("is_cached", [False, True], ids=["judged", "cached"])
@pytest.mark.parametrize(
    "push",
    [
        "git push origin main copy",
        "git push origin --all",
        "git push origin 'refs/heads/*:refs/heads/*'",
        "git config push.default matching; git push",
        "git config remote.origin.push main; git config --add remote.origin.push copy; git push origin",
    ],
    ids=["named", "all", "glob", "matching", "configured"],
)
def test_an_up_to_date_branch_with_no_tracking_ref_may_ride_along(repo, push, is_cached):
    repo.git("branch", "copy")
    repo.remote.git("branch", "copy", "main")
    repo.commit({"checks/tax": "ok"})
    if is_cached:
        repo.cli("gate")

    repo.run("sh", "-c", push)

    assert repo.git("reflog", "--format=%gs", "origin/copy").stdout == "update by push\n"
    assert repo.alarms() == []


@pytest.mark.parametrize(
    ("script", "bypasses"),
    [
        ("git reset -q --hard side; fails git push; git push -f --no-verify", 1),
        ("git push; git push; git push --no-verify origin side", 1),
        ("git push; save a 1; git push; git push -f --no-verify origin main~:main", 1),
        ("git push --no-verify; git push -f --no-verify origin main~:main", 2),
        (
            "git push; fails git push origin @~:main; git push --no-verify origin @:b",
            1,
        ),
    ],
    ids=[
        "forced after a rejection",
        "after an idle push",
        "back to what once passed",
        "out and forced back",
        "not named",
    ],
)
def test_a_bypass_does_not_hide_behind_another_push(shop, script, bypasses):
    shop.look()
    shop.sh(script)

    shop.look()
    assert shop.look().count("push_bypassed") == bypasses


@pytest.mark.slow
def test_no_secret_in_a_message_a_url_or_a_push_reaches_the_journal(shop):
    url = f"https://me:{TOKEN}@example.invalid/shop"
    shop.sh(f"""
        git commit -q --allow-empty -m {TOKEN}; git commit -q --allow-empty -qm{TOKEN} --trailer Key:{TOKEN}
        git commit -q --amend --allow-empty --mess={TOKEN}; git merge -q --message {TOKEN} side
        git -c "url.$PWD/../remote.git.insteadOf={url}" pull -q --no-rebase {url} ahead
        git push -q --no-verify; git update-ref -m {TOKEN} HEAD HEAD~
    """)

    assert "The scan found" in " ".join(judged_alarms(shop))
    assert len(shop.journalled("head_moved")) == 7
    assert TOKEN not in repr(list(shop.project.journal.events()))
    assert not [
        path for path in shop.project.folder.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()
    ]
