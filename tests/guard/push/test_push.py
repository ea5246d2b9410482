"""What a real `git push` is judged on."""

import os
import shutil

import pytest

from agentdesk.config.read import parse_config
from agentdesk.guard.push.judge import is_gated
from tests.world import AGENT, GATES, RED

# In halves, so that this file holds no secret itself.
PASSWORD = "Zq7vLp2X" + "w9RtK4mB"
LEAK = {"settings.py": f'DATABASE = "postgres://shop:{PASSWORD}@db.internal/shop"\n'}


def refusal(repo, *args, remote=None, **options):
    """What the push was told. The remote must not have changed."""
    remote = remote or repo.remote
    before = remote.git("for-each-ref").stdout
    push = repo.git("push", *args, check=False, **options)
    assert push.returncode != 0, push.stderr
    assert remote.git("for-each-ref").stdout == before
    return push.stderr


def test_forgotten_git_add_stops_the_push(repo):
    repo.commit({"suite.sh": ". ./prices.sh\necho 1..1\necho $result 1 - prices\n"})
    repo.write({"prices.sh": "result=ok\n"})
    assert "ok 1" in repo.run("sh", "suite.sh").stdout

    assert "unit: FAIL" in refusal(repo)

    repo.commit({"prices.sh": "result=ok\n"})
    assert "unit: PASS" in repo.git("push").stderr
    assert repo.remote.head("main") == repo.head()
    assert repo.alarms() == []


@pytest.mark.slow
def test_a_red_commit_is_refused_under_any_name_whatever_is_checked_out(repo):
    side = repo.worktree("side")
    red = side.commit(RED)
    side.write({"checks/prices": "ok"})  # mended on disk only
    repo.git("tag", "light", red)
    repo.git("tag", "-a", "-m", "Release", "annotated", red)
    repo.git("tag", "-a", "-m", "A tag of a tag", "nested", "annotated")

    told = refusal(side, "origin", "side", remote=repo.remote)

    assert f"side at {red[:8]} is red" in told
    assert "✗ prices" in told
    assert f"agentdesk gate {red[:8]} --rerun" in told
    with open(told.split("log: ")[1].split("\n")[0]) as log:
        assert "not ok" in log.read()
    for name in ["light", "annotated", "nested", "side:main", f"{red}:refs/for/main"]:
        assert "unit: FAIL" in refusal(repo, "origin", name), name
    assert "unit: FAIL" in refusal(repo, repo.remote.path, "side")
    assert len(repo.events("gate_requested")) == 1
    assert repo.events("push_refused")[0]["data"]["refs"] == ["refs/heads/side"]


@pytest.mark.slow
def test_several_refs_go_together_or_not_at_all(repo):
    repo.worktree("side").commit(RED)
    green = repo.commit({"checks/tax": "ok"})
    repo.git("tag", "light")
    repo.git("tag", "-a", "-m", "Release", "annotated")
    repo.git("tag", "a-file", "HEAD:suite.sh")
    repo.git("notes", "add", "-m", "Seen")
    every_green_ref = ["main", "main:fresh", "light", "annotated", "a-file", "refs/notes/commits"]

    told = refusal(repo, "origin", "side", *every_green_ref)
    assert told.count("push refused") == 1
    assert "side at" in told

    repo.git("push", "origin", *every_green_ref)
    assert {repo.remote.head(f"{name}^{{}}") for name in ("main", "fresh", "light", "annotated")} == {green}

    repo.git("push", "origin", ":fresh", ":light", ":annotated")
    assert repo.remote.git("branch", "--list", "fresh").stdout == ""
    assert "Everything up-to-date" in repo.git("push").stderr
    assert repo.alarms() == []


def test_a_secret_that_a_later_commit_tidied_away_is_refused_and_written_nowhere(repo):
    repo.gate("git log -p", before="push.ungated = ['wip/*']")
    repo.commit(LEAK)
    repo.commit({"settings.py": ""})

    told = refusal(repo) + refusal(repo, "origin", "main:wip/try")

    assert told.count("secret: ") == 2
    assert "settings.py" in told
    assert PASSWORD not in told + repo.cli("--json", "history").stdout
    kept = [path for path in (repo.path / ".git/agentdesk").rglob("*") if path.is_file()]
    assert [path for path in kept if PASSWORD.encode() in path.read_bytes()] == []

    repo.gate("true", before="scan.allow = ['settings.py']")
    repo.git("push")


def test_a_build_folder_that_a_later_commit_tidied_away_is_refused(repo):
    repo.commit({"node_modules/left/index.js": "1"})
    repo.git("rm", "-rq", "node_modules")
    repo.git("commit", "-qm", "Tidy")

    assert "node_modules" in refusal(repo)


def test_the_scan_keys_decide_what_is_an_artefact(repo):
    repo.commit({"notes.txt": "word " * 1000, "model.ckpt": "1"})
    repo.git("push", "--dry-run")

    repo.configure(f"scan.max_file_mb = 0.001\n{GATES}")
    assert "notes.txt" in refusal(repo)
    repo.configure(f"scan.artefacts = ['*.ckpt']\n{GATES}")
    assert "model.ckpt" in refusal(repo)
    repo.configure(f"scan.artefacts = ['*.ckpt']\nscan.allow = ['model.ckpt']\n{GATES}")
    repo.git("push")


def test_ungated_branches_skip_the_gates_but_the_trunk_never_does(repo):
    repo.configure(f"push.ungated = ['*']\n{GATES}")
    repo.commit(RED)

    repo.git("push", "origin", "main:wip/try")

    assert repo.events("gate_requested") == []
    assert "unit: FAIL" in refusal(repo, "origin", "main")


@pytest.mark.parametrize(
    ("ref", "gated"),
    [
        ("refs/heads/wip/a", False),
        ("refs/heads/wip/a/b", False),
        ("refs/heads/WIP/a", True),
        ("refs/heads/my/wip/a", True),
        ("refs/tags/wip/a", True),
        ("refs/heads/wip/trunk", True),
        ("refs/notes/commits", False),
    ],
)
def test_ungated_names_destination_branches(ref, gated):
    assert is_gated(ref, "refs/heads/wip/trunk", parse_config(b"gate = []\npush.ungated = ['wip/*']")) is gated


@pytest.mark.slow
def test_the_trunk_is_neither_forced_nor_deleted_but_other_branches_may_be(repo):
    repo.commit({"checks/tax": "ok"})
    repo.git("push", "origin", "main", "main:side")
    repo.git("commit", "-q", "--amend", "-m", "Reworded")

    for args in (["--force", "origin", "main"], ["--force-with-lease", "origin", "main"], [repo.remote.path, "+main"]):
        assert "would force-push main" in refusal(repo, *args)
    assert "would delete the trunk" in refusal(repo, "origin", ":main")
    repo.git("push", "origin", "+main:side")

    # The remote holds a commit that this clone has never seen.
    unseen = repo.remote.git("commit-tree", "-p", "main", "-m", "Theirs", "main^{tree}").stdout.strip()
    repo.remote.git("update-ref", "refs/heads/main", unseen)
    assert f"drop {unseen[:8]}" in refusal(repo, "--force", "origin", "main")


@pytest.mark.slow
def test_agents_on_main_decides_whether_an_agent_may_push_the_trunk(repo):
    side = repo.worktree("side")
    side.commit({"checks/tax": "ok"})
    side.git("push", "origin", "side", env=AGENT)

    told = refusal(side, "origin", "side:main", remote=repo.remote, env=AGENT)

    assert "an agent may not push to main" in told
    assert "agentdesk new" in told
    for policy, alarms in (("off", []), ("alarm", ["agent_on_main"])):
        repo.configure(f"guard.agents_on_main = '{policy}'\n{GATES}")
        side.git("commit", "-q", "--allow-empty", "-m", policy)
        side.git("push", "origin", "side:main", env=AGENT)
        assert repo.remote.head("main") == side.head()
        assert repo.alarms() == alarms
    forced = refusal(side, "origin", "+side~:main", remote=repo.remote, env=AGENT)
    assert "Only the person" in forced
    assert "--no-verify" not in forced


@pytest.mark.slow
def test_a_stranded_main_tree_stops_pushes_of_the_trunk(repo):
    repo.commit({"checks/tax": "ok"})
    repo.git("checkout", "-qb", "stray", env=AGENT)
    repo.commit({"checks/tip": "ok"}, "Merged in the wrong place")

    for args in (["origin", "main"], ["origin", "main~:main"]):
        told = refusal(repo, *args)
        assert "on stray, not on main, with 1 commit stranded" in told
        assert "Merged in the wrong place" in told
        assert "agentdesk restore" in told
    assert "warning: the main tree is on stray" in repo.git("push", "origin", "stray").stderr

    repo.cli("accept", repo.status()["alarms"][0]["id"])
    repo.git("push", "origin", "main")


@pytest.mark.slow
def test_with_no_gate_for_pushes_a_push_is_scanned_and_never_called_green(repo):
    for number, config in enumerate(["gate = []", f"{GATES}when = ['land', 'commit']"]):
        repo.configure(config)
        repo.commit({f"checks/{number}": "broken"})
        told = repo.git("push").stderr
        assert "no gates" in told
        assert "PASS" not in told

    repo.commit({".env": "KEY=value"})
    assert ".env" in refusal(repo)


def test_only_the_gates_for_pushes_count(repo):
    repo.configure(f"{GATES}when = ['push']\n[[gate]]\nname = 'slow'\nrun = 'false'\nwhen = ['land']\n")
    repo.commit({"checks/tax": "ok"})

    assert "agentdesk: unit: PASS\n" in repo.git("push").stderr


@pytest.mark.slow
def test_what_cannot_be_checked_is_blocked(repo):
    repo.commit({"checks/tax": "ok"})
    repo.cli("gate")

    (repo.path / ".agentdesk.toml").unlink()
    assert "BLOCKED: there is no .agentdesk.toml" in refusal(repo)
    repo.configure("[[gate]\n")
    assert "BLOCKED: .agentdesk.toml is not valid TOML" in refusal(repo)
    repo.configure("")
    assert "BLOCKED" in refusal(repo)
    repo.gate("no-such-runner")
    assert "unit: BLOCKED" in refusal(repo)

    repo.configure(GATES)
    for path in (repo.path / ".git/agentdesk").glob("journal.sqlite*"):
        path.unlink()
    assert "agentdesk init" in refusal(repo)


def test_a_branchs_own_config_never_counts(repo):
    side = repo.worktree("side")
    side.commit({**RED, ".agentdesk.toml": "gate = []\npush.ungated = ['*']\n"})

    assert "unit: FAIL" in refusal(side, "origin", "side", remote=repo.remote)

    side.git("switch", "-q", "--detach")
    repo.git("switch", "-q", "side")
    assert "unit: FAIL" in refusal(repo, "origin", "side")


def test_a_read_only_journal_still_refuses_red(repo):
    # Root ignores permissions until it gives up the right to.
    as_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    if as_user and not shutil.which("setpriv"):
        pytest.skip("root can write anywhere")
    before = repo.remote.head("main")
    repo.commit(RED)
    repo.run("chmod", "-R", "a-w", ".git/agentdesk")

    push = repo.run(*as_user, "git", "push", check=False)

    repo.run("chmod", "-R", "u+w", ".git/agentdesk")
    assert "push BLOCKED" in push.stderr
    assert repo.remote.head("main") == before


def test_a_tag_on_what_the_remotes_trunk_already_holds_is_not_gated(repo):
    repo.commit(RED)
    repo.git("push", "--no-verify")
    repo.git("tag", "-am", "Released", "v1")
    repo.commit({"checks/tax": "broken"})
    repo.git("tag", "v2")

    repo.git("push", "origin", "v1")

    assert "v2 at" in refusal(repo, "origin", "v2")


def test_the_refusal_of_a_branch_with_a_history_of_its_own_names_ungated(repo):
    empty = repo.git("mktree").stdout.strip()
    pages = repo.git("commit-tree", "-m", "Publish", empty).stdout.strip()

    message = refusal(repo, "origin", f"{pages}:refs/heads/gh-pages")

    assert 'add "gh-pages" to [push] ungated' in message
    assert "Commit a fix" not in message
