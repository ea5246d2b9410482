"""A bench is reused, and nothing that a run leaves on it changes the next verdict."""

import shutil
import sys
from pathlib import Path

import pytest

from agentdesk.verdict import Verdict
from tests.world import Repo

PYTHON = sys.executable
# Passes only on a bench that holds the commit and nothing else.
PRISTINE = """\
test "$(find . -path ./.git -o -print | LC_ALL=C sort | xargs)" = \
". ./.agentdesk.toml ./.gitignore ./checks ./checks/cart ./suite.sh" && grep -x ok checks/cart"""


def passes(result):
    assert result.verdict is Verdict.PASS, f"{result.run.reason}\n{Path(result.run.log).read_text()}"
    return True


def test_bytecode_from_a_file_of_the_same_size_and_second_is_not_reused(repo, gated, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path / "bytecode"))
    repo.gate(f"touch -t 202001010000 prices.py; {PYTHON} -c 'import prices; assert prices.OK' ")
    repo.commit({"prices.py": "OK = 1"})
    assert passes(gated())
    repo.commit({"prices.py": "OK = 0"})
    assert gated().verdict is Verdict.FAIL


def test_the_last_runs_report_is_not_read_again(repo, gated):
    repo.commit({"Cargo.toml": "", "a.xml": '<testsuite><testcase name="a"/></testsuite>'})
    repo.gate("mkdir -p target; cp a.xml target; true", "report = 'junit'\nreport_files = ['target/**.xml']")
    assert passes(gated())
    repo.git("rm", "-q", "a.xml")
    repo.git("commit", "-qm", "Stop writing the report")
    assert gated().verdict is Verdict.BLOCKED


@pytest.mark.slow
def test_no_mess_that_a_gate_makes_reaches_the_next_run(repo, gated, bench, tmp_path):
    messes = [
        "touch new .env checks/new; mkdir -p logs/deep empty; chmod 500 logs; echo no > checks/cart; git add new",
        'touch hidden; echo hidden >> "$(git rev-parse --git-path info/exclude)"; mkfifo checks/pipe',
        'git init -q checks; git init -q inner; touch "$(git rev-parse --git-path index.lock)"',
        "git update-index --assume-unchanged checks/cart; echo no > checks/cart",
        "git update-index --skip-worktree checks/cart; echo no > checks/cart",
        "git sparse-checkout set elsewhere",
        f"rm -r checks; ln -s {tmp_path}/outside checks",
        "true",
    ]
    Repo(tmp_path).write({"outside/precious": ""})
    repo.git("config", "core.ignoreStat", "true")
    for mess in messes:
        repo.gate(f"{PRISTINE} && {{ {mess}; }}")
        assert passes(gated()), mess
    assert (tmp_path / "outside/precious").exists()


def test_a_sparse_main_tree_is_judged_whole(repo, gated):
    repo.git("sparse-checkout", "set", "elsewhere")
    repo.gate(PRISTINE)
    assert passes(gated())


@pytest.mark.slow
def test_a_bench_that_was_deleted_or_half_made_is_made_again(repo, gated, bench, tmp_path):
    repo.gate(PRISTINE, before=f"[worktree]\nteardown = 'echo down >> {tmp_path}/teardowns'")
    assert passes(gated())
    admin = repo.path / ".git/worktrees/1"

    def as_if_killed_while_adding():
        (admin / "index").unlink()
        (admin / "HEAD").write_text("0" * 40 + "\n")

    def replace_with_a_repository():
        (bench / ".git").unlink()
        repo.git("init", "-q", bench)

    for damage in (
        lambda: shutil.rmtree(bench.parent.parent),
        as_if_killed_while_adding,
        lambda: shutil.rmtree(admin),
        replace_with_a_repository,
    ):
        damage()
        assert passes(gated(rerun=True))
    assert len(repo.status()["worktrees"]) == 1
    assert repo.git("worktree", "list").stdout.count("\n") == 2
    assert "down" in (tmp_path / "teardowns").read_text()


@pytest.mark.slow
def test_a_declared_setup_runs_again_only_when_its_paths_or_what_it_made_change(repo, gated, tmp_path):
    setups = tmp_path / "setups"
    setup = f"echo >> {setups}; mkdir node_modules gen; cp uv.lock node_modules; echo ok > gen/x; echo PORT >> .env"
    run = "cmp uv.lock node_modules/uv.lock && grep ok gen/x && grep PORT .env && sh after.sh"
    repo.gate(run, before=f"[worktree]\ncopy = ['.env']\nsetup = '{setup}'\nsetup_paths = ['uv.lock']")
    repo.write({".env": ""})

    def setups_after(files):
        repo.commit(files)
        assert passes(gated())
        return len(setups.read_text())

    assert setups_after({"uv.lock": "1", "after.sh": ""}) == 1
    assert setups_after({"checks/more": "ok"}) == 1
    assert setups_after({"uv.lock": "2", "after.sh": "echo no > gen/x"}) == 2
    assert setups_after({"after.sh": ""}) == 3


def test_a_setup_that_edits_a_tracked_file_gives_every_run_the_same_start(repo, gated):
    repo.gate("grep patched checks/cart", before="[worktree]\nsetup = 'echo patched > checks/cart' ")
    assert passes(gated())
    assert passes(gated(rerun=True))


@pytest.mark.slow
def test_a_submodule_is_judged_at_the_commit_that_the_tree_names(repo, gated, tmp_path):
    library = Repo.create(tmp_path / "elsewhere/library")
    repo.git("config", "--global", "protocol.file.allow", "always")
    repo.git("submodule", "add", library.path, "library")
    repo.git("commit", "-qm", "Add the library")
    run = "grep -x ok library/checks/cart && test ! -e library/left"
    repo.gate(f"{run} && touch library/left", before="[worktree]\nsetup = 'git submodule update --init'")
    assert passes(gated())
    assert passes(gated(rerun=True))

    library.commit({"checks/cart": "broken"})
    repo.git("submodule", "update", "--remote")
    repo.git("commit", "-qm", "Update the library", "library")
    assert gated().verdict is Verdict.FAIL


def test_copy_brings_ignored_files_and_never_one_that_the_tree_has_deleted(repo, gated):
    repo.write({".env": "secret", "logs/deep/seed": ""})
    repo.commit({".env.example": ""})
    repo.gate(
        "cat .env logs/deep/seed && test ! -e .env.example", before="[worktree]\ncopy = ['.env*', 'logs', 'gone']"
    )
    assert repo.json("gate", "HEAD~")["verdict"] == "PASS"


@pytest.mark.parametrize(("folder", "exits"), [("../yard", 0), ("inside", 3)])
def test_the_folder_for_benches_may_be_anywhere_outside_the_main_tree(repo, tmp_path, folder, exits):
    repo.gate(f'test "$PWD" = {tmp_path}/yard/benches/1', before=f"[worktree]\nfolder = '{folder}'")
    repo.json("gate", exits=exits)
    assert not (repo.path / "inside").exists()
