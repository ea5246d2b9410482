import shutil
from pathlib import Path

import pytest

from agentdesk.cards.card import find_card
from agentdesk.cards.drop import drop_card
from agentdesk.cards.make import make_card
from agentdesk.errors import Blocked, Refused
from agentdesk.journal.events import Event
from agentdesk.project import Project
from tests.world import AGENT, Repo


def new(repo, title="Work"):
    project = Project.open(repo.path)
    card = make_card(project, title)
    return project, card, Repo(card.path)


def kept_text(repo, ref):
    return repo.git("log", "-p", "-m", ref).stdout


def test_dropping_keeps_every_kind_of_work(repo):
    _, _, work = new(repo)
    work.commit({"committed": "was committed", "overlooked": ""})
    work.write({"both": "was staged"})
    work.git("add", "both")
    work.git("update-index", "--assume-unchanged", "overlooked")
    loose = {".env": "edited", "logs/run": "log", "fresh/.env": "deep", "inner/file": "inner", "overlooked": "edit"}
    work.write({"both": "was unstaged", "fresh/new": "was untracked", **loose})
    work.git("init", "-q", "inner")
    repo.json("drop", "work", exits=1, env=AGENT)

    card = repo.json("drop", "work")["card"]

    assert (card["state"], work.path.exists()) == ("dropped", False)
    repo.git("gc", "-q", "--prune=now")
    history = kept_text(repo, card["kept_ref"])
    assert all(f"+was {kind}" in history for kind in ("committed", "staged", "unstaged", "untracked"))
    assert {name: Path(card["kept_folder"], name).read_text() for name in loose} == loose
    assert Path(card["kept_folder"], "inner/.git").is_dir()
    assert (repo.card("Again", "--from", card["kept_ref"]).path / "both").read_text() == "was unstaged"


def test_dropping_in_the_middle_of_a_rebase_keeps_the_branch_and_the_autostash(repo):
    project, card, work = new(repo)
    tip = work.commit({"checks/cart": "mine"})
    repo.commit({"checks/cart": "theirs"})
    work.write({"suite.sh": "was put aside"})
    assert work.git("rebase", "--autostash", "main", check=False).returncode == 1

    ref = drop_card(project, card).kept_ref

    repo.git("merge-base", "--is-ancestor", tip, ref)
    assert "+was put aside" in kept_text(repo, ref)


def test_dropping_keeps_the_only_copy_of_a_submodules_commit(repo, tmp_path):
    project, card, work = new(repo)
    work.git("-c", "protocol.file.allow=always", "submodule", "add", repo.remote.path, "library")
    commit = Repo(work.path / "library").commit({"only": "here"})

    modules = Path(drop_card(project, card).kept_folder, ".git-modules/library")

    repo.git("--git-dir", modules, "--work-tree", tmp_path, "cat-file", "-e", commit)


def test_a_card_whose_folder_was_deleted_or_that_is_proposed_can_be_dropped(repo):
    project, card, work = new(repo)
    tip = work.commit({"mine": ""})
    shutil.rmtree(work.path)
    with pytest.raises(Refused, match="is merged"):
        drop_card(project, project.journal.change(Event.CARD_READY, card, state="merged"))

    dropped = drop_card(project, project.journal.change(Event.CARD_READY, card, state="proposed"))

    assert repo.head(dropped.kept_ref) == tip
    assert len(repo.status()["worktrees"]) == 1


def test_a_failing_teardown_a_lock_or_a_process_at_work_stops_the_drop(repo, tmp_path):
    repo.gate("true", before=f"[worktree]\nteardown = 'cat stopped && pwd > {tmp_path}/down'")
    project, card, work = new(repo)
    with pytest.raises(Blocked, match="teardown exited with status 1"):
        drop_card(project, card)

    work.write({"stopped": ""})
    repo.git("worktree", "lock", work.path)
    with pytest.raises(Refused, match="locked"):
        drop_card(project, card)

    repo.git("worktree", "unlock", work.path)
    agent = work.start("600", program=["sleep"])
    try:
        assert f"sleep ({agent.pid})" in repo.json("drop", "work", exits=1)["error"]["message"]
        assert (tmp_path / "down").read_text() == f"{work.path}\n"
        repo.json("drop", "work", "--force")
    finally:
        agent.kill()
        agent.wait()


@pytest.mark.slow
def test_drop_killed_at_any_point_loses_nothing_and_the_next_one_finishes(repo, killed_at_each_git_call):
    for attempt in killed_at_each_git_call:
        project, card, work = new(repo)
        work.commit({"committed": ""})
        work.write({"untracked": "", ".env": "edited"})

        attempt(lambda project=project, card=card: drop_card(project, card))
        card = drop_card(project, find_card(project, card.id))

        assert {"committed", "untracked"} <= set(repo.git("ls-tree", "--name-only", card.kept_ref).stdout.split())
        assert Path(card.kept_folder, ".env").read_text() == "edited"
        assert list(work.path.parent.iterdir()) == []
    assert repo.git("branch").stdout == "* main\n"
    assert repo.git("worktree", "list").stdout.count("\n") == 1
