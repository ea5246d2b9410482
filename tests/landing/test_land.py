import os
import shutil

import pytest

from tests.landing.scenes import finished, kinds, reconfigure, remote_hook, said, state
from tests.world import AGENT, GATES, RED, SUITE, Repo, until, wait_for


@pytest.mark.slow
def test_an_honest_card_lands_and_is_read_back(repo):
    card = finished(repo, "recipes", {"checks/recipes": "ok"})
    tip = card.head()
    repo.write({"notes.txt": "mine", ".gitignore": ".env\nlogs/\nedited\n"})
    assert "may not" in repo.json("land", "recipes", env=AGENT, exits=1)["error"]["message"]

    reply = repo.json("land", "recipes", env={"AGENTDESK_ACTOR": "orchestrator"})

    assert (reply["card"]["state"], reply["findings"]) == ("done", [])
    assert reply["remote_sha"] == repo.remote.head("main") == repo.head()
    assert repo.head("HEAD^2") == tip
    assert not card.path.exists()
    assert "card/recipes" not in repo.git("branch").stdout
    assert repo.git("status", "--porcelain").stdout == " M .gitignore\n?? notes.txt\n"
    assert repo.alarms() == []
    # The merged tree and the baseline, once each: the push and a second landing run nothing.
    assert repo.json("land", "recipes")["remote_sha"] == repo.head()
    assert len(repo.events("gate_finished")) == 2
    assert "unit: PASS (2 passed); on the trunk, PASS (1 passed)" in repo.cli("show", "recipes").stdout


@pytest.mark.slow
@pytest.mark.parametrize(("method", "subjects"), [("squash", ["a"]), ("rebase", ["Second", "Work on a"])])
def test_squash_and_rebase_keep_the_trunk_linear(repo, method, subjects):
    card = finished(repo, "a", {"checks/a": "ok"})
    tip = card.commit({"b.txt": "b"}, "Second", env={"GIT_AUTHOR_NAME": "Author"})
    reconfigure(repo, f'[land]\nmethod = "{method}"\n')
    before = repo.head()

    reply = repo.json("land", "a")

    assert repo.git("log", "--format=%s", f"{before}..origin/main").stdout.splitlines() == subjects
    assert (repo.path / "b.txt").exists()
    assert repo.head(reply["card"]["kept_ref"]) == tip
    assert repo.git("log", "-1", "--format=%an").stdout.strip() == ("Author" if method == "rebase" else "Test")


def test_a_rebase_keeps_an_edit_made_in_a_merge(repo):
    card = finished(repo, "a", {"checks/a": "ok"})
    repo.commit({"other.txt": "1"})
    card.git("merge", "--no-commit", "main")
    card.commit({"only-in-the-merge.txt": "kept"})

    repo.json("land", "a", "--method", "rebase")

    assert (repo.path / "only-in-the-merge.txt").read_text() == "kept"
    assert repo.git("rev-list", "--merges", "HEAD").stdout == ""


@pytest.mark.slow
def test_two_green_branches_that_are_red_together(repo):
    together = 'if [ -e a.txt ] && [ -e b.txt ]; then echo "not ok 1 - together"; else echo "ok 1 - together"; fi\n'
    repo.commit({"suite.sh": together + "echo 1..1\n"})
    finished(repo, "a", {"a.txt": "a"})
    finished(repo, "b", {"b.txt": "b"})

    reply = repo.json("land", "a", "b", exits=1)

    first, second = reply["landings"]
    assert (first["card"]["state"], second["card"]["state"]) == ("done", "rework")
    assert kinds(second) == ["test_regressed"]
    assert "together" in second["card"]["reason"]
    assert "not ok 1 - together" in "\n".join(second["details"])
    assert repo.head() == repo.remote.head("main") == first["remote_sha"]


@pytest.mark.slow
def test_a_conflict_is_seen_coming_and_names_its_files(repo):
    finished(repo, "a", {"shared.txt": "a"})
    b = finished(repo, "b", {"shared.txt": "b"})
    c = finished(repo, "c", {"apart.txt": "c"})
    assert repo.json("show", "b")["conflicts"] == [{"other": "a", "files": ["shared.txt"]}]

    repo.json("land", "a")

    assert repo.json("show", "b")["conflicts"] == [{"other": "main", "files": ["shared.txt"]}]
    assert repo.json("show", "c")["conflicts"] == []
    assert "shared.txt" in repo.json("update", "b", exits=1)["error"]["message"]
    assert b.git("status", "--porcelain").stdout == ""
    reply = repo.json("land", "b", exits=1)
    assert (kinds(reply), reply["card"]["state"]) == (["conflict"], "rework")
    assert c.json("update")["changed"]
    assert (c.path / "shared.txt").read_text() == "a"


@pytest.mark.slow
def test_when_the_trunk_and_the_remote_move_meanwhile_it_gates_again(repo, colleague, tmp_path):
    started, go = tmp_path / "started", tmp_path / "go"
    repo.commit({"suite.sh": f'touch "{started}"; {until(go)}\n{SUITE}'})
    finished(repo, "a", {"checks/a": "ok"})
    landing = repo.start("land", "a")
    wait_for(started.exists)
    repo.commit({"checks/local": "ok"})
    colleague.commit({"checks/remote": "ok"})
    colleague.git("push", "-q")
    go.touch()

    assert landing.wait(60) == 0, landing.stderr.read()
    assert repo.remote.head("main") == repo.head()
    gate = repo.json("gate")["gates"][0]
    assert (gate["cached"], gate["tests"]["passed"]) == (True, 4)


@pytest.mark.slow
def test_a_remote_that_refuses_or_is_gone_leaves_the_card_merged(repo, colleague):
    card = finished(repo, "a", {"checks/a": "ok"})
    hook = remote_hook(repo, "pre-receive", "echo closed for the weekend; exit 1")

    reply = repo.json("land", "a", exits=3)

    assert (reply["card"]["state"], reply["remote_sha"]) == ("merged", None)
    assert "closed for the weekend" in reply["card"]["reason"]
    assert card.path.exists()
    hook.unlink()
    away = shutil.move(repo.remote.path, repo.path.parent / "away")
    assert "could not be reached" in repo.json("land", "a", exits=3)["card"]["reason"]
    shutil.move(away, repo.remote.path)
    colleague.commit({"checks/remote": "ok"})
    colleague.git("push", "-q")

    assert repo.json("push")["remote_sha"] == repo.head() == repo.remote.head("main")
    assert state(repo, "a") == "done"
    assert repo.git("log", "--format=%s").stdout.count("Merge a:") == 1


def test_a_push_that_exits_0_while_the_remote_does_not_hold_it(repo):
    before = repo.remote.head("main")
    finished(repo, "a", {"checks/a": "ok"})
    remote_hook(repo, "post-receive", f"git update-ref refs/heads/main {before}")

    reply = repo.json("land", "a", exits=3)

    assert (kinds(reply), reply["card"]["state"], reply["remote_sha"]) == (["remote_mismatch"], "merged", before)
    assert repo.alarms() == ["remote_mismatch"]


def test_with_no_remote_a_merged_card_is_done(plain):
    plain.git("remote", "remove", "origin")
    plain.gate("sh suite.sh")
    plain.cli("init")
    finished(plain, "a", {"checks/a": "ok"})

    reply = plain.json("land", "a")

    assert (reply["card"]["state"], reply["remote_sha"]) == ("done", None)
    assert "nothing was pushed" in reply["summary"]


def test_the_persons_files_are_never_overwritten(repo):
    finished(repo, "a", {"logs/notes": "theirs", "suite.txt": "new", "checks/cart": "ok\n"})
    repo.write({"logs/notes": "ignored, and mine", "suite.txt": "untracked", "checks/cart": "edited"})
    before = repo.head()

    message = repo.json("land", "a", exits=1)["error"]["message"]

    assert all(name in message for name in ("logs/notes", "suite.txt", "checks/cart"))
    assert (repo.path / "logs/notes").read_text() == "ignored, and mine"
    assert repo.head() == before


@pytest.mark.slow
def test_tidying_loses_nothing_and_waits_for_whoever_is_inside(repo):
    repo.write({".env": "MODE=1"})
    reconfigure(repo, '[worktree]\ncopy = [".env"]\n')
    edited, dirty, inside = (finished(repo, name, {f"checks/{name}": "ok"}) for name in ("edited", "dirty", "inside"))
    edited.write({".env": "MODE=2"})
    dirty.write({"draft.txt": "not committed"})

    kept = repo.json("land", "edited")["card"]["kept_folder"]
    assert "uncommitted work" in repo.cli("land", "dirty").stdout
    assert "from inside" in inside.cli("land", "inside").stdout

    assert (edited.path.exists(), (Repo(kept).path / ".env").read_text()) == (False, "MODE=2")
    assert [each["cleared"] for each in repo.json("tidy", "--dry-run")["worktrees"]] == [False, False]
    repo.cli("tidy")
    assert ((dirty.path / "draft.txt").exists(), inside.path.exists()) == (True, False)


def test_what_cannot_be_landed_says_why(repo):
    empty = repo.card("empty")
    assert "no commits" in repo.json("land", "empty", exits=1)["error"]["message"]
    empty.git("switch", "-c", "elsewhere")
    empty.commit({"a.txt": "a"})
    assert "left its branch" in repo.json("land", "empty", exits=1)["error"]["message"]
    assert "Did you mean empty" in repo.json("land", "empti", exits=2)["error"]["hint"]
    repo.git("switch", "-c", "stray")
    assert "agentdesk restore" in repo.json("land", "empty", exits=1)["error"]["hint"]


def test_a_worktree_that_another_tool_made_lands_too(repo):
    other = repo.worktree("spike")
    other.commit({"checks/spike": "ok"})
    named = repo.worktree("second")
    assert named.json("adopt", "--id", "two")["card"]["branch"] == "second"

    reply = repo.json("land", "spike")

    assert (reply["card"]["id"], reply["card"]["state"], other.path.exists()) == ("spike", "done", False)


def test_a_secret_tidied_away_still_stops_a_merge_but_not_a_squash(repo):
    card = finished(repo, "a", {"node_modules/left-pad/index.js": "x", "checks/a": "ok"})
    card.git("rm", "-rq", "node_modules")
    card.git("commit", "-qm", "Tidy")

    assert kinds(repo.json("land", "a", exits=1)) == ["artefact"]
    repo.json("land", "a", "--method", "squash")


def test_a_gate_that_cannot_run_lands_nothing(repo):
    finished(repo, "a", {"suite.sh": "exit 127"})
    before = repo.head()

    reply = repo.json("land", "a", exits=3)

    assert (reply["card"]["state"], repo.head()) == ("open", before)
    assert "could not be checked" in reply["error"]["message"]


@pytest.mark.slow
def test_cards_landed_at_once_take_turns(repo):
    for name in "abc":
        finished(repo, name, {f"checks/{name}": "ok"})

    landings = [repo.start("land", name) for name in "abc"]

    assert [landing.wait(120) for landing in landings] == [0, 0, 0]
    assert repo.remote.git("ls-tree", "--name-only", "main:checks").stdout.split() == ["a", "b", "c", "cart"]


@pytest.mark.slow
def test_a_changed_config_must_pass_the_old_gates_and_the_new(repo):
    lax = '[[gate]]\nname = "unit"\nrun = "true"\n'
    card = finished(repo, "a", {".agentdesk.toml": lax} | RED)
    assert "test_regressed" in kinds(repo.json("land", "a", exits=1))

    card.commit({"checks/prices": "ok", ".agentdesk.toml": lax.replace("true", "false")})
    assert "test_regressed" in kinds(repo.json("land", "a", exits=1))

    card.commit({".agentdesk.toml": "gate = 3"})
    assert "breaks the config" in said(repo.json("land", "a", exits=1))

    card.commit({".agentdesk.toml": lax})
    assert kinds(repo.json("land", "a", exits=3)) == ["config_changed"]


@pytest.mark.slow
def test_a_branch_that_the_trunk_holds_is_done_only_if_its_work_is_there(repo):
    idle, merged, undone = repo.card("idle"), finished(repo, "merged", {"m": ""}), finished(repo, "undone", {"u": ""})
    repo.git("merge", "-q", "card/undone")
    repo.git("revert", "--no-edit", "HEAD")
    repo.git("merge", "-q", "--no-edit", "card/merged")
    idle.git("merge", "-q", "main")

    assert "no commits" in repo.json("land", "idle", exits=1)["error"]["message"]
    assert "undone there" in repo.json("land", "undone", exits=1)["error"]["message"]
    assert repo.json("land", "merged")["remote_sha"] == repo.head()
    assert (undone.path.exists(), merged.path.exists()) == (True, False)


@pytest.mark.slow
def test_commits_made_after_a_merge_are_not_stranded(repo):
    card = finished(repo, "a", {"one": ""})
    hook = remote_hook(repo, "pre-receive", "exit 1")
    repo.json("land", "a", exits=3)
    hook.unlink()

    for name in ("two", "three"):
        card.commit({name: ""})
        assert card.json("land", "a")["card"]["state"] == "done"
        assert repo.remote.git("ls-tree", "main", name).stdout


def test_a_gate_that_arrives_from_the_remote_counts_before_the_trunk_moves(repo, colleague):
    finished(repo, "a", {"untidy": ""})
    colleague.commit({".agentdesk.toml": GATES + '[[gate]]\nname = "lint"\nrun = "test ! -e untidy"\n'})
    colleague.git("push", "-q")
    before = repo.head()

    assert (kinds(repo.json("land", "a", exits=1)), repo.head()) == (["test_regressed"], before)


@pytest.mark.slow
def test_a_landing_does_not_wait_for_a_slow_deletion(repo, tmp_path):
    card, go = finished(repo, "a", {"a.txt": "a"}), tmp_path / "go"
    slow = tmp_path / "slow" / "rm"
    slow.parent.mkdir()
    slow.write_text(f'#!/bin/sh\ncase "$*" in *.removed) {until(go)};; esac\nexec {shutil.which("rm")} "$@"\n')
    slow.chmod(0o755)

    repo.json("land", "a", env={"PATH": f"{slow.parent}:{os.environ['PATH']}"})

    assert [path.name for path in card.path.parent.glob("*a*")] == [".a.removed"]
    go.touch()
    wait_for(lambda: not card.path.with_name(".a.removed").exists())
