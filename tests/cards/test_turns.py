"""Snapshots of an agent's turns, and going back to one."""

import pytest

from agentdesk import operations
from agentdesk.cards.card import find_card
from agentdesk.cards.turns import keep_turn, restore_turn, turns_of
from agentdesk.project import Project
from tests.agents.scenes import ended, session_in, with_agent
from tests.world import AGENT, until


def picture(card):
    files = {path.name: path.read_text() for path in card.path.glob("*.txt")}
    return card.head(), card.git("status", "--porcelain").stdout, card.git("diff", "--cached").stdout, files


@pytest.fixture
def snapshot(repo):
    project = Project.open(repo.path)
    return lambda: keep_turn(project, find_card(project, "a"), "by hand").number


@pytest.mark.slow
def test_each_turn_leaves_a_snapshot_even_one_that_fails_and_going_back_can_be_undone(repo):
    script = """n=$AGENTDESK_ATTEMPT; echo $n > done.txt; git add done.txt; git commit -qm "Turn $n"
        echo staged $n > both.txt; git add both.txt; echo edited $n > both.txt; echo $n > new-$n.txt; [ $n = 1 ]"""
    project, card, pictures = with_agent(repo, script), repo.card("a"), []
    for _ in range(2):
        pictures.append(picture(card))
        repo.cli("start", "a")
        ended(project, "a")
    card.write({"mine.txt": "by hand"})
    latest = picture(card)
    assert [turn["number"] for turn in card.json("turns")["turns"]] == [0, 1, 2]
    assert [file["path"] for file in card.json("diff", "--turn", "2")["files"]] == ["both.txt", "done.txt", "new-2.txt"]
    card.json("turns", "--back-to", "1", env=AGENT, exits=1)
    card.json("turns", "--back-to", "9", exits=2)

    reply = card.json("turns", "--back-to", "1")

    assert (picture(card), reply["card"]["state"], reply["saved"]) == (pictures[1], "open", 3)
    card.cli("turns", "--back-to", "0")
    assert picture(card) == pictures[0]
    card.cli("turns", "--back-to", "3")
    assert picture(card) == latest

    repo.cli("drop", "a")
    assert repo.git("for-each-ref", "refs/agentdesk/turns").stdout == ""


@pytest.mark.slow
def test_going_back_killed_at_any_point_loses_nothing_and_the_next_try_finishes(
    repo, snapshot, killed_at_each_git_call
):
    card, project = repo.card("a"), Project.open(repo.path)
    card.write({"early.txt": "early"})
    first, early = snapshot(), picture(card)
    card.commit({"early.txt": "committed"})
    card.write({"both.txt": "staged"})
    card.git("add", "both.txt")

    for number, attempt in enumerate(killed_at_each_git_call):
        # No snapshot holds this yet, so only the killed try can have kept it.
        card.write({"both.txt": f"edited {number}"})
        latest, kept_as = picture(card), turns_of(project, find_card(project, "a"))[-1].number + 1

        attempt(lambda: operations.put_back(project, "a", first))
        operations.put_back(project, "a", first)

        assert (picture(card), find_card(project, "a").state) == (early, "open"), number
        restore_turn(project, find_card(project, "a"), kept_as)
        assert picture(card) == latest, number


def test_an_unfinished_merge_is_left_and_taken_up_again(repo, snapshot):
    card = repo.card("a")
    card.commit({"story.txt": "ours\n"})
    repo.commit({"story.txt": "theirs\n"})
    first, before = snapshot(), picture(card)
    card.git("merge", "main", check=False)
    card.write({"story.txt": "half resolved\n"})

    saved = card.json("turns", "--back-to", first)["saved"]
    assert (picture(card), card.git("rev-parse", "MERGE_HEAD", check=False).returncode) == (before, 128)

    card.cli("turns", "--back-to", saved)
    card.git("commit", "-qam", "Merge")
    assert (card.head("HEAD^2"), picture(card)[3]) == (repo.head(), {"story.txt": "half resolved\n"})


def test_a_file_that_is_ignored_by_now_is_kept_and_not_overwritten(repo, snapshot):
    card = repo.card("a")
    card.write({"data/local.txt": "early"})
    first = snapshot()
    card.write({".gitignore": "data/\n", "data/local.txt": "precious"})

    card.cli("turns", "--back-to", first)

    assert (card.path / "data/local.txt").read_text() == "early"
    assert (card.path.parents[1] / "kept/a/data/local.txt").read_text() == "precious"


def test_a_card_does_not_go_back_under_its_agent(repo, tmp_path):
    project = with_agent(repo, until(tmp_path / "never"))
    repo.card("a")
    repo.cli("start", "a")
    session_in(project, "a", "working")

    assert "at work" in repo.json("turns", "a", "--back-to", "0", exits=1)["error"]["message"]
