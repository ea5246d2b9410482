"""Comments with no panel, and sending a card back with all that is wrong."""

import pytest

from agentdesk.project import Project
from agentdesk.review.comments import find_again, quote_of
from tests.agents.scenes import ended
from tests.landing.scenes import finished, kinds, said, state
from tests.queue.scripts import calls, hire, home
from tests.world import AGENT, RED


def prompt_of(repo, id_):
    ended(Project.open(repo.path), id_)
    return home(f"prompt-worker-{id_}").read_text()


@pytest.mark.parametrize(
    ("was", "line", "now", "found"),
    [
        ("abc", 2, "abc", 2),
        ("abc", 2, "xyabc", 4),
        ("abc", 2, "axc", None),
        ("abc", 2, "bxx", 1),
        ("a}b}c", 4, "xa}b}c", 5),
        ("a}xb}c", 5, "a}x", None),
        ("abc", 2, "", None),
    ],
)
def test_a_quoted_line_is_found_again_and_never_taken_for_its_twin(was, line, now, found):
    assert find_again(quote_of(list(was), line), line, list(now)) == found


@pytest.mark.slow
def test_comments_need_no_panel_and_keep_their_lines(repo):
    hire(repo, worker="true")
    card = repo.card("a", "--agent", "worker")
    card.commit({"my shop.py": "one\r\ntwo\r\nthree\r\n"})
    card.write({"draft.py": "four\n"})
    for place, text in {"my shop.py:1": "First\nof two", "my shop.py:3": "Second", "draft.py:1": "Mistaken"}.items():
        card.cli("review", "--comment", place, text)
    for wrong in (["ghost.py:1", "x"], ["draft.py:9", "x"], ["draft.py:0", "x"], ["draft.py:1", " "]):
        card.json("review", "--comment", *wrong, exits=2)
    card.json("review", "--comment", "draft.py:1", "x", env=AGENT, exits=1)
    card.cli("review", "--dismiss", card.json("show")["comments"][2]["id"])
    card.commit({"my shop.py": "zero\r\none\r\ntwo\r\n", "draft.py": ""})
    assert "Second" in said(repo.json("land", "a", exits=3))

    assert "2 comments" in card.json("review", "--send")["summary"]

    told = prompt_of(repo, "a")
    assert "- my shop.py:2 (it was line 1): First\n  of two\n  > one\n" in told
    assert "- my shop.py:3 (that line has since changed or gone): Second\n  > three\n" in told
    assert ("Mistaken" in told, repo.status()["prompts"]) == (False, [])
    assert "nothing to send" in card.json("review", "--send", exits=1)["error"]["message"]


@pytest.mark.slow
def test_one_send_tells_of_a_conflict_red_tests_and_a_false_claim_and_the_resolution_stands_alone(repo):
    hire(repo, worker='grep -q "^<<<<<<<" story && echo both > story && git commit -qam Resolve && check prices ok')
    card = repo.card("a", "--agent", "worker")
    card.commit({"story": "ours\n", **RED})
    repo.json("claim", "a", "--tests-passed", "2", exits=1)
    repo.commit({"story": "theirs\n", "other": "x\n"})

    repo.cli("review", "a", "--send")

    told = prompt_of(repo, "a")
    for part in ("conflicts with main", "The conflict is in story", "✗ prices", "Your report was false"):
        assert part in told
    assert state(repo, "a") == "claimed"
    assert repo.json("diff", "a", "--resolution")["files"] == [{"path": "story", "added": 1, "removed": 5}]
    repo.json("land", "a")


@pytest.mark.slow
def test_a_conflict_that_is_committed_with_its_markers_does_not_land(repo):
    hire(repo, worker="git commit -qam Resolved")
    repo.card("a", "--agent", "worker").commit({"story": "ours\n"})
    repo.commit({"story": "theirs\n"})

    repo.cli("review", "a", "--send")

    assert "markers still in story" in ended(Project.open(repo.path), "a")[1].reason
    assert kinds(repo.json("land", "a", exits=1)) == ["conflict"]


@pytest.mark.slow
def test_uncommitted_work_in_the_way_of_the_merge_is_left_alone(repo):
    hire(repo, worker="true")
    card = finished(repo, "a", {"story": "ours\n"})
    card.write({"story": "precious\n"})
    repo.commit({"story": "theirs\n"})

    repo.cli("review", "a", "--send", "--agent", "worker")

    assert "Commit your work, and run: git merge main" in prompt_of(repo, "a")
    assert (card.path / "story").read_text() == "precious\n"


def test_a_plain_start_is_told_of_a_conflict(repo):
    hire(repo, worker="true")
    finished(repo, "a", {"story": "ours\n"})
    repo.commit({"story": "theirs\n"})

    repo.cli("start", "a")

    assert "conflicts with main in story" in prompt_of(repo, "a")


@pytest.mark.slow
def test_a_no_with_feedback_starts_the_agent_and_a_bare_no_does_not(repo):
    hire(repo, config="", worker='check tax ok; echo "$AGENTDESK_ATTEMPT" > n; git add n; git commit -qm More')
    repo.card("tax", "--agent", "worker")

    def asked():
        repo.cli("run", "--until-idle", check=False)
        return [prompt["id"] for prompt in repo.status()["prompts"]]

    repo.cli("answer", *asked(), "--reject", "--feedback", "Use whole cents")
    assert "Use whole cents" in prompt_of(repo, "tax")

    repo.cli("answer", *asked(), "--reject")
    assert state(repo, "tax") == "rework"
    assert (asked(), state(repo, "tax"), calls()) == ([], "blocked", ["tax 1", "tax 2"])


def test_an_orchestrator_cannot_start_a_card_by_sending_it_back(repo, tmp_path):
    hire(repo, config="", worker="true")
    (brief := tmp_path / "brief.md").write_text('+++\ninterrupt = ["start"]\n+++\nCheck the tax\n')
    repo.card("tax", "--agent", "worker", "--brief", brief).write({"draft": "Not committed"})

    refused = repo.json("review", "tax", "--send", env={"AGENTDESK_ACTOR": "orchestrator"}, exits=1)

    assert ("asks for the person first" in refused["error"]["message"], state(repo, "tax")) == (True, "open")
