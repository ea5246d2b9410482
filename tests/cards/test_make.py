import json
from pathlib import Path

import pytest

from agentdesk.cards.brief import read_brief
from agentdesk.cards.card import Card
from agentdesk.cards.make import make_card
from agentdesk.errors import Refused, WrongUsage
from agentdesk.git.worktrees import list_worktrees
from agentdesk.project import Project
from tests.world import Repo


def test_a_card_gets_its_own_ready_worktree_outside_the_main_tree(repo):
    repo.write({".env": "A=1"})
    repo.gate("true", before="[worktree]\ncopy = ['.env']\nsetup = 'mkdir logs; cp .env logs/made'")

    card = repo.json("new", "Add recipes", "--agent", "mine")["card"]

    told = {"id": "add-recipes", "title": "Add recipes", "state": "open", "attempts": 0, "reason": None}
    assert card.items() >= told.items()
    path = Path(card["path"])
    assert not path.is_relative_to(repo.path)
    assert (path / "logs/made").read_text() == "A=1"
    assert Repo(path).git("branch", "--show-current").stdout == f"{card['branch']}\n"
    assert Repo(path / "checks").json("show", "add-recipes")["card"] == card


@pytest.mark.slow
def test_ten_cards_at_once_all_succeed(repo):
    callers = [repo.start("new", "Same title", "--json") for _ in range(10)]
    cards = [json.loads(caller.communicate()[0])["card"] for caller in callers]

    assert [caller.returncode for caller in callers] == [0] * 10
    listed = {tree["card"]: tree["branch"] for tree in repo.status()["worktrees"][1:]}
    assert listed == {card["id"]: card["branch"] for card in cards}
    assert len(set(listed.values())) == 10


def test_a_card_from_another_revision_counts_its_changes_from_there(repo):
    repo.worktree("feature").commit({"theirs": "1\n2\n3\n"})
    card = repo.card("On top", "--from", "feature")
    card.commit({"mine": "1\n"})
    repo.commit({"trunk": "1\n2\n"})

    told = repo.json("show", "on-top")["worktree"]

    assert [told[name] for name in ("added", "removed", "ahead", "behind")] == [1, 0, 2, 1]


def test_any_title_is_only_text(repo, tmp_path):
    project = Project.open(repo.path)
    titles = {
        f"$(touch {tmp_path}/ran); `id` [red]\x1b[2J\n": None,
        "--force ../../up.lock": "force-up-lock",
        "Crème brûlée": "creme-brulee",
        "修复购物车": "card",
        "Исправить": "card-2",
        "caf\udce9": "caf",
    }
    for title, id_ in titles.items():
        card = make_card(project, title)
        assert Path(card.path).parent == project.worktrees_dir / "cards"
        assert card.id == (id_ or card.id)

    assert [card["title"] for card in repo.status()["cards"]] == list(titles)
    assert "\x1b" not in repo.cli("history").stdout
    assert not (tmp_path / "ran").exists()


def test_a_request_that_makes_no_sense_makes_nothing(repo):
    project = Project.open(repo.path)
    make_card(project, "First", id_="Taken")
    wrong = [{"title": " "}, {"title": "x" * 501}, {"id_": "../up"}, {"start": "--all"}, {"after": ["nobody"]}]
    for request in wrong:
        with pytest.raises(WrongUsage):
            make_card(project, **{"title": "Second"} | request)
    with pytest.raises(Refused):
        make_card(project, "Second", id_="taken")
    assert len(list_worktrees(repo.path)) == 2


def test_a_failed_setup_leaves_a_blocked_card(repo):
    repo.gate("true", before="[worktree]\nsetup = 'echo no network; exit 1'")
    card = repo.json("new", "Offline", exits=3)["card"]
    assert (card["state"], card["reason"]) == ("blocked", "setup exited with status 1: no network")


@pytest.mark.slow
def test_new_killed_at_any_point_leaves_a_whole_card_or_none(repo, killed_at_each_git_call):
    for attempt in killed_at_each_git_call:
        project = Project.open(repo.path)
        attempt(lambda project=project: make_card(project, "Killed"))
        make_card(project, "Next")

        branches = {card.branch for card in project.journal.find(Card, "open")}
        assert {tree.branch for tree in list_worktrees(repo.path)[1:]} == branches
        assert set(repo.git("branch", "--format=%(refname:short)").stdout.split()) == {"main", *branches}


def test_git_killed_halfway_through_the_checkout_stops_no_later_command(repo):
    repo.commit({".gitattributes": "suite.sh filter=fatal"})
    # The filter runs in the middle of the checkout, and kills the process group that the test starts for it.
    repo.git("config", "filter.fatal.smudge", "kill -9 0")
    leader = "import os, runpy; os.setsid(); runpy.run_module('agentdesk')"
    assert repo.run("python", "-c", leader, "new", "Killed", check=False).returncode == -9
    repo.git("config", "--unset", "filter.fatal.smudge")

    assert repo.status()["cards"] == []
    card = repo.card("Killed")
    assert (card.path.name, card.git("status", "--porcelain").stdout) == ("killed", "")
    assert len(list_worktrees(repo.path)) == 2


def test_a_brief_from_windows_reads_like_any_other(tmp_path):
    (file := tmp_path / "brief.md").write_bytes(b"\xef\xbb\xbf+++\r\nedit = ['api/**']\r\n+++\r\nDo it.\r\n")
    assert read_brief(file).edit == ("api/**",)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"+++\nedit = []\n", "no closing"),
        (b"\n+++\nedit = \n+++\n", "line 3"),
        (b"+++\nedits = []\n+++\n", "edits"),
        (b"+++\ninterrupt = ['lunch']\n+++\n", "lunch"),
        (b"+++\nmax_attempts = 0\n+++\n", "max_attempts"),
        (b"\xff", "cannot read"),
        pytest.param(b"x" * 300_000, "256 KB", id="long"),
    ],
)
def test_a_bad_brief_names_its_fault(tmp_path, content, said):
    (file := tmp_path / "brief.md").write_bytes(content)
    with pytest.raises(WrongUsage, match=said):
        read_brief(file)
