"""The pre-push hook's fast path: when it is taken, what it imports, and what it must never clear."""

import sys

import pytest

from agentdesk.fastpath import HookArgs
from agentdesk.fastpath.ref_updates import parse_updates, without_login
from agentdesk.hook.cached import is_cleared
from agentdesk.journal.layout import REMOTE_TRUNK
from agentdesk.project import Project
from tests.world import GATES

NOTHING = "0" * 40
# Beyond what Python has loaded at its start. Each costs every push some time.
IMPORTS = """
agentdesk agentdesk.caller agentdesk.config agentdesk.errors agentdesk.fastpath agentdesk.fastpath.copied
agentdesk.fastpath.hook_notes agentdesk.fastpath.idle_push agentdesk.fastpath.ref_updates
agentdesk.fastpath.result_key agentdesk.git agentdesk.git.command agentdesk.git.environment agentdesk.hook
agentdesk.hook.cached agentdesk.hook.spawn agentdesk.journal agentdesk.journal.layout agentdesk.scan
agentdesk.scan.paths agentdesk.scan.prefilter agentdesk.scan.triggers
"""
LIST_IMPORTS = """
import _sqlite3, hashlib, sys
_sqlite3.connect(":memory:").close()
before = set(sys.modules)
from agentdesk.hook import run
print(run(*sys.argv[1:]), *set(sys.modules) - before)
"""


def arguments(repo, remote="origin"):
    return "pre-push", str(repo.path / ".git/agentdesk"), str(repo.path), "main", remote


def told(repo, new="main", ref="refs/heads/main", old="origin/main"):
    return f"{new} {repo.head(new)} {ref} {repo.head(old) if old else NOTHING}\n"


def clears(repo, **update):
    return is_cleared(HookArgs(*arguments(repo)), told(repo, **update))


@pytest.fixture
def passed(repo):
    """One commit ahead of the remote, and green."""
    repo.write({".env": "A=1"})
    repo.gate('test ! -e "$HOME/broken"', before="worktree.copy = ['.env']")
    repo.commit({"checks/tax": "ok"})
    repo.cli("gate")
    return repo


def test_a_cached_push_imports_only_these(passed):
    done = passed.run(sys.executable, "-c", LIST_IMPORTS, *arguments(passed), stdin=told(passed))

    status, *imported = done.stdout.split()
    assert (status, sorted(imported)) == ("0", IMPORTS.split())


def test_a_real_push_right_after_the_gate_takes_the_fast_path(passed):
    side = passed.worktree("side")
    passed.git("tag", "light")
    side.git("commit", "-q", "--amend", "-m", "Reworded")

    for tree, refs in ((passed, ["main", "light"]), (side, ["side"])):
        tree.git("push", "origin", *refs)
        # Only the fast path leaves notes; the full judgement writes to the journal itself.
        notes = [path.read_text() for path in (passed.path / ".git/agentdesk/witness").iterdir()]
        assert all(any(f"/{ref}\0remote=origin" in note for note in notes) for ref in refs)

    assert len(passed.events("push_allowed")) == 3
    assert passed.alarms() == []


def test_a_remote_of_which_nothing_is_known_has_dropped_nothing(passed):
    passed.git("update-ref", "-d", "refs/remotes/origin/main")
    Project.open(passed.path).journal.observe(REMOTE_TRUNK, None)
    assert clears(passed, old="main^")
    passed.git("update-ref", "refs/remotes/origin/main", "main^")
    assert not clears(passed)  # Its log does not say what the first entry replaced.


def test_only_a_tip_that_is_a_commit_is_cleared(passed):
    passed.git("tag", "light")
    passed.git("tag", "-m", "Only the full scan reads this", "annotated")
    tips = ["light", "annotated", "main^{tree}", "main:checks/tax"]

    assert [clears(passed, new=tip, ref="refs/tags/v1", old=None) for tip in tips] == [True, False, False, False]


def test_a_password_in_the_remotes_url_is_not_journalled(passed):
    assert is_cleared(HookArgs(*arguments(passed, "https://me:hunter2@example.invalid/shop")), told(passed))

    assert passed.events("push_allowed")[0]["data"]["remote"] == "https://example.invalid/shop"


def test_it_clears_nothing_once_the_evidence_has_changed(passed, tmp_path):
    config = (passed.path / ".agentdesk.toml").read_text()
    for change in ({".env": "A=2"}, {".agentdesk.toml": config + GATES.replace("unit", "more")}):
        assert clears(passed)
        passed.write(change)
        assert not clears(passed)
        passed.cli("status")
        assert not clears(passed)
        passed.write({".env": "A=1", ".agentdesk.toml": config})
        passed.cli("status")

    assert clears(passed)
    passed.run("sh", "-c", 'touch "$HOME/broken"')
    passed.json("gate", "--rerun", exits=1)
    assert not clears(passed)


def test_it_leaves_every_other_rule_to_the_full_judgement(passed, monkeypatch):
    def same_tree(message, parent="main"):
        return passed.git("commit-tree", "-p", parent, "-m", message, "main^{tree}").stdout.strip()

    assert clears(passed, new=same_tree("Nothing new"))
    assert not clears(passed, new=same_tree("See https://shop:Zq7vLp2X" + "w9RtK4mB@db.internal"))
    assert not clears(passed, old=same_tree("Only on the remote"))
    assert not is_cleared(HookArgs(*arguments(passed)), f"(delete) {NOTHING} refs/heads/main {passed.head()}\n")
    assert not is_cleared(HookArgs(*arguments(passed)), "")

    side = passed.worktree("side")
    untested = side.commit({"dist/app.js.map": "{}", "node_modules/left.js": ""})
    assert not clears(passed, new=same_tree("Tidied away", parent=untested))
    tested_first = told(passed) + told(passed, new=side.commit({"a": ""}), ref="refs/heads/side", old="side~")
    assert not is_cleared(HookArgs(*arguments(passed)), tested_first)

    with monkeypatch.context() as as_agent:
        as_agent.setenv("AGENTDESK_ACTOR", "agent")
        assert not clears(passed)
        assert clears(passed, ref="refs/heads/mine", old=None)

    assert clears(passed)
    passed.git("switch", "-qc", "stray")
    assert not clears(passed)


def test_what_the_person_typed_may_hold_spaces():
    (update,) = parse_updates(f"main@{{1 day ago}} {'a' * 40} refs/heads/new {NOTHING}\n")

    assert (update.name, update.new, update.old) == ("new", "a" * 40, None)


@pytest.mark.parametrize(
    ("remote", "shown"),
    [
        ("origin", "origin"),
        ("git@example.invalid:shop.git", "git@example.invalid:shop.git"),
        ("https://me:p@ss@example.invalid/a@b", "https://example.invalid/a@b"),
        ("https://token@example.invalid", "https://example.invalid"),
    ],
)
def test_a_login_is_taken_out_of_a_url(remote, shown):
    assert without_login(remote) == shown


@pytest.mark.parametrize("key", ["allow", "artefacts"])
def test_a_bad_glob_is_the_same_config_error_everywhere(passed, key):
    passed.configure(f"scan.{key} = ['[z-a]']\n" + (passed.path / ".agentdesk.toml").read_text())

    for done in (passed.cli("doctor", check=False), passed.cli("push", check=False), passed.git("push", check=False)):
        assert done.returncode != 0
        assert f"`{key}` takes lines like those of a .gitignore, and '[z-a]' is not one" in done.stdout + done.stderr
