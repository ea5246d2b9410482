"""What the main tree's hooks refuse, and what they cost."""

import contextlib
import sys

import psutil
import pytest

from tests.guard.shop import Shop, files_in
from tests.world import AGENT, GIT_VERSION, until, wait_for

DIRTY = "echo staged >checks/cart; git add checks; echo unstaged >checks/cart; echo new >new"


@pytest.fixture
def shop(tmp_path_factory):
    shop = Shop.fresh(tmp_path_factory)
    shop.set_policy("refuse")
    shop.git("update-index", "--assume-unchanged", ".agentdesk.toml")
    return shop


def state(shop):
    leftovers = [path.name for path in (shop.path / ".git").glob("*") if path.name.startswith(("MERGE", "rebase"))]
    return files_in(shop.path), shop.out("ls-files", "-s"), shop.out("show-ref", "--head", "--heads"), leftovers


@pytest.mark.parametrize(
    ("setup", "commands"),
    [
        (DIRTY, ["commit -m A", "commit -n -m A", "commit -am A", "commit -nam A", "commit -nm A checks"]),
        (DIRTY, ["commit --amend", "commit -n --amend", "-c alias.ci=commit ci -nm A"]),
        (DIRTY, ["merge --autostash side", "merge ahead", "pull --no-rebase --autostash", "pull origin ahead"]),
        ("", ["merge side", "merge clash", "merge --no-verify --no-ff ahead", "merge --squash side"]),
        ("", ["pull --no-rebase", "pull --rebase", "pull --rebase origin ahead", "rebase side", "rebase --apply side"]),
    ],
)
def test_an_agent_is_refused_with_nothing_changed(shop, setup, commands):
    shop.sh(setup)
    before = state(shop)

    for command in commands:
        refused = shop.sh(f"git {command}", env=AGENT, check=False)

        assert refused.returncode, command
        assert "agentdesk new" in refused.stderr, command
        assert state(shop) == before, command
    assert shop.look() == []
    assert [event["actor"] for event in shop.journalled("agent_refused")] == ["agent"] * len(commands)


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("echo edit >checks/cart", "git pull --rebase --autostash"),
        ("echo edit >checks/cart", "git rebase --apply --autostash side"),
        ("", "git cherry-pick --edit side"),
        ("", "git revert --edit HEAD"),
        ("", "git rebase --no-verify side"),
    ],
)
def test_what_cannot_be_stopped_safely_finishes_and_is_an_alarm(shop, setup, command):
    shop.sh(setup)
    before = shop.out("status", "--porcelain")

    shop.sh(command, env=AGENT)

    assert shop.out("status", "--porcelain") == before
    assert shop.look() == ["agent_on_main"]


@pytest.mark.parametrize(("policy", "alarms"), [("alarm", ["agent_on_main"]), ("off", [])])
def test_the_refusal_can_be_turned_down(shop, policy, alarms):
    shop.set_policy(policy)

    shop.sh("save a 1; git rebase -q side; git merge -q ahead", env=AGENT)

    assert shop.look() == alarms
    shop.sh("git switch -qc stray", env=AGENT)
    assert shop.look() == [*alarms, "left_trunk"]


def test_a_broken_config_refuses_an_agent_and_not_the_person(shop):
    shop.configure("[guard")

    assert "agentdesk new" in shop.sh("save a 1", env=AGENT, check=False).stderr
    shop.sh("save a 1")


def test_an_agent_may_do_what_leaves_the_trunk_alone(shop):
    shop.sh("save a 1; fails git merge clash")

    shop.sh(
        """
        git merge --abort; echo edit >prices; git stash -q; git stash pop -q; git fetch -q; git gc -q
        git worktree add -q -b own ../own; cd ../own; save b 1; git merge -q side; git rebase -q clash -Xours
        """,
        env=AGENT,
    )

    assert shop.look() == []
    assert [move["actor"] for move in shop.journalled("head_moved")] == ["person"]


def test_an_orchestrators_landing_is_neither_refused_nor_an_alarm(shop):
    landing = {"AGENTDESK_ACTOR": "orchestrator", "GIT_REFLOG_ACTION": "agentdesk land"}

    shop.git("merge", "--ff-only", "ahead", env=landing)

    assert shop.look() == []
    assert [move["reflog"] for move in shop.journalled("head_moved")] == ["agentdesk land"]


def test_only_leaving_the_trunk_is_warned_of(shop):
    assert shop.sh("git pull -q --rebase; git rebase -q --apply side; git checkout -q main").stderr == ""
    assert "on side, not on main" in shop.git("switch", "side").stderr
    assert "agentdesk new" in shop.git("switch", "--detach", env=AGENT).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="without /proc, ancestry takes psutil")
def test_a_persons_hooks_import_next_to_nothing(shop):
    script = f"""
import os, sys, time
before = set(sys.modules)
from agentdesk.hook import run
for name, *args in [["pre-commit"], ["post-checkout", "a", "b"], ["reference-transaction", "HEAD", "a", "b"]]:
    run(name, {str(shop.project.folder)!r}, os.getcwd(), "main", *args)
print(*(name for name in set(sys.modules) - before if not name.startswith("agentdesk")))
"""
    assert shop.run(sys.executable, "-c", script).stdout.split() == []


def hook_runs(shop, script, tmp_path, env=None):
    trace = tmp_path / "trace"
    trace.write_text("")
    shop.sh(script, env={"GIT_TRACE": str(trace), **(env or {})})
    return sum("run_command" in line and "reference-transaction" in line for line in trace.read_text().split("\n"))


def add_remote_branches(shop, count):
    lines = "".join(f"create refs/heads/many/{n} main\n" for n in range(count))
    shop.git("-C", "../remote.git", "update-ref", "--stdin", stdin=lines)


def the_hook(shop):
    """What steps aside for a fetch."""
    return shop.project.folder / f"hooks/main/reference-transaction{'.config' if GIT_VERSION >= (2, 54) else ''}"


def test_no_process_starts_for_each_ref_fetched_or_packed_or_commit_rebased(shop, tmp_path):
    add_remote_branches(shop, 200)
    assert 0 < hook_runs(shop, "git fetch -q", tmp_path) < 20
    wait_for(the_hook(shop).exists)
    # Newer git has packed them by now. It reads its hooks once, so a gc of many loose refs would still cost.
    assert hook_runs(shop, "git gc -q", tmp_path) < (20 if GIT_VERSION < (2, 54) else 60)
    wait_for(the_hook(shop).exists)
    assert hook_runs(shop, "cd ../linked; git rebase -q side ahead", tmp_path) == 0

    assert shop.look() == []
    assert shop.journalled("head_moved") == []


def test_the_hook_does_not_step_aside_for_an_agents_pull(shop):
    add_remote_branches(shop, 20)
    shop.write({"../aider": "git pull --no-rebase\nexit $?\n"})

    assert "agentdesk new" in shop.run("sh", "../aider", env={"AGENTDESK_ACTOR": None}, check=False).stderr


@pytest.mark.parametrize("mender", ["command", "hook"])
def test_the_hook_comes_back_though_its_waiter_is_killed(shop, tmp_path, mender):
    add_remote_branches(shop, 20)
    # The remote keeps the fetch going for as long as the test wants.
    slow = f"git-upload-pack ../remote.git; {until(tmp_path / 'go')}; :"
    fetch = shop.start("fetch", "-q", f"--upload-pack={slow}", program=["git"])
    wait_for(lambda: not the_hook(shop).exists())
    shop.look()
    assert not the_hook(shop).exists()

    def waiters():
        # By the hook and this test's own fetch, so that no other process can match. Newer git's path is relative.
        ending = f"/{the_hook(shop).name} {fetch.pid}"
        return [p for p in psutil.process_iter(["cmdline"]) if " ".join(p.info["cmdline"] or []).endswith(ending)]

    for waiter in wait_for(waiters):
        with contextlib.suppress(psutil.NoSuchProcess):
            waiter.kill()
    (tmp_path / "go").touch()
    fetch.communicate()
    assert not the_hook(shop).exists()

    shop.look() if mender == "command" else shop.sh("save a 1")

    assert "agentdesk new" in shop.sh("git merge side", env=AGENT, check=False).stderr
