"""A repository that is moved, copied or robbed of its journal keeps its hooks and its cards, and harms no other."""

import shutil
from pathlib import Path

import pytest

from tests.guard.shop import files_in
from tests.queue.scripts import hire, home, states
from tests.world import AGENT, GATES, RED, Repo, is_running, until, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def work(repo):
    """A card with a commit, and work that is not committed."""
    work = repo.card("work")
    work.commit({"checks/tax": "ok"})
    work.write({"draft": "not committed"})
    return work


def worktrees_dir(repo):
    return repo.path.with_name(f"{repo.path.name}.agentdesk")


def transfer(how, repo, target, *, with_cards):
    target.parent.mkdir(exist_ok=True)
    for source, goal in [(repo.path, target), *[(worktrees_dir(repo), worktrees_dir(Repo(target)))] * with_cards]:
        Repo(target.parent).run(*how.split(), source, goal)
    return Repo(target)


def worktree_of(repo, card="work"):
    return Repo(repo.json("show", card)["card"]["path"])


def test_a_repository_that_moves_with_its_cards_is_mended_by_init(repo, work, tmp_path):
    work.cli("gate")
    moved = transfer("mv", repo, tmp_path / "far/store", with_cards=True)
    assert moved.json("doctor", exits=3)["error"]["hint"] == "Run: agentdesk init"

    moved.cli("init")

    moved.cli("doctor")
    work = worktree_of(moved)
    assert (work.path, work.git("status", "-s").stdout) == (worktrees_dir(moved) / "cards/work", "?? draft\n")
    (gate,) = work.json("gate")["gates"]
    assert (gate["cached"], Path(gate["log"]).exists()) == (True, True)
    (work.path / "draft").unlink()
    assert moved.json("land", "work")["card"]["state"] == "done"
    assert not worktrees_dir(repo).exists()


def test_a_cards_worktree_that_git_has_pruned_since_the_move_keeps_its_files(repo, work, tmp_path):
    moved = transfer("mv", repo, tmp_path / "store", with_cards=True)
    moved.git("worktree", "prune")

    assert worktree_of(moved).git("status", "-sb").stdout == "## card/work\n?? draft\n"


def test_init_finds_cards_whose_folder_moved_by_itself(repo, work, tmp_path):
    worktrees_dir(repo).rename(tmp_path / "elsewhere")
    repo.configure(f"worktree.folder = '../elsewhere'\n{GATES}")

    repo.cli("init")

    assert worktree_of(repo).git("status", "-s").stdout == "?? draft\n"


@pytest.mark.parametrize("is_card", [True, False], ids=["card", "other worktree"])
def test_a_renamed_repository_refuses_a_red_push_before_any_command_has_run(repo, tmp_path, is_card):
    work = repo.card("work") if is_card else repo.worktree("side")
    work.commit(RED)
    renamed = transfer("mv", repo, tmp_path / "store", with_cards=False)
    renamed.git("worktree", "repair")

    assert "unit: FAIL" in work.git("push", "origin", "HEAD:topic", check=False).stderr
    assert "an agent may not" in renamed.git("commit", "--allow-empty", "-m", "Mine", env=AGENT, check=False).stderr


@pytest.mark.parametrize("cards_are", ["left", "copied", "shared"])
def test_nothing_done_in_a_copy_touches_the_original(repo, tmp_path, cards_are):
    folder = f"worktree.folder = '{worktrees_dir(repo)}'\n" * (cards_are == "shared")
    repo.configure(f"{folder}worktree.teardown = 'touch torn'\n{GATES}")
    for name in ("work", "more"):
        work = repo.card(name)
        work.commit({f"checks/{name}": "ok"})
    work.write({"draft": "not committed"})
    side = repo.worktree("side")
    repo.cli("gate")
    repo.git("merge", "-q", "--ff-only", side.commit({"side": ""}))
    repo.git("push", "-q")
    repo.cli("connect", "claude", "--yes")
    copy = transfer("cp -a", repo, tmp_path / "copy", with_cards=cards_are == "copied")
    places = [worktrees_dir(repo), side.path, repo.path, repo.path / ".git"]
    before = list(map(files_in, places))

    copy.cli("drop", "more")
    assert str(repo.path) not in "".join(file.read_text() for file in copy.path.glob(".claude/*"))
    worktree_of(copy).git("push", "origin", "HEAD:topic")
    assert copy.json("land", "work")["card"]["state"] == "done"
    for command in ("tidy --yes", "recover", "uninstall"):
        copy.cli(*command.split())

    assert list(map(files_in, places)) == before
    kept = copy.git("ls-tree", "--name-only", "refs/agentdesk/dropped/more").stdout.split()
    assert ("draft" in kept) == (cards_are == "copied")


def test_a_copied_card_does_not_act_on_the_original_repository(repo, work, tmp_path):
    copy = transfer("cp -a", repo, tmp_path / "copy", with_cards=True)

    refusal = Repo(worktrees_dir(copy) / "cards/work").json("drop", "work", exits=3)

    assert "is a copy of the worktree" in refusal["error"]["message"]
    assert (work.path / "draft").exists()


def test_a_copy_signals_neither_the_originals_agent_nor_its_gate(repo, work, tmp_path):
    hire(repo, mine=f"echo $$ > ~/agent; {until(home('go'))}")
    config = (repo.path / ".agentdesk.toml").read_text()
    repo.configure(config.replace("sh suite.sh", "echo $$ > ~/gate; until [ -e ~/go ]; do sleep 0.05; done"))
    repo.cli("start", "work", "--agent", "mine")
    repo.start("gate")
    files = [home("agent"), home("gate")]
    wait_for(lambda: all(file.exists() and file.read_text() for file in files))
    copy = transfer("cp -a", repo, tmp_path / "copy", with_cards=False)

    copy.cli("recover")

    assert all(is_running(int(file.read_text())) for file in files)
    assert (states(repo.status())["work"], states(copy.status())["work"]) == ("running", "blocked")


@pytest.mark.parametrize("lost", ["journal.sqlite*", "*"])
@pytest.mark.parametrize("how", [None, "mv", "cp -a"])
def test_init_finds_the_cards_of_a_deleted_journal(repo, work, tmp_path, lost, how):
    project = transfer(how, repo, tmp_path / "store", with_cards=True) if how else repo
    for path in (project.path / ".git/agentdesk").glob(lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    project.cli("init")

    found = worktree_of(project)
    assert (found.path, found.git("status", "-s").stdout) == (worktrees_dir(project) / "cards/work", "?? draft\n")
    assert found.git("rev-parse", "--git-common-dir").stdout == f"{project.path}/.git\n"
