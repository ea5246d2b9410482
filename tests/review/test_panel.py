import json
import shutil
import signal

import pytest

from agentdesk.agents.runtime.host import SessionHost
from agentdesk.cards.card import find_card
from agentdesk.landing.review_step import review_card
from agentdesk.project import Project
from agentdesk.review.round import rounds_of
from tests.landing.scenes import said
from tests.review.panel import finding, kinds, verdicts
from tests.world import AGENT, GATES, is_running, until, wait_for


def review(repo):
    project = Project.open(repo.path)
    return review_card(project, find_card(project, "cart"))


@pytest.mark.slow
def test_reviewers_sit_side_by_side_on_copies_and_a_tree_is_reviewed_once(repo, panel):
    card = panel.card()
    names = ["ann", "bob", "doubter"]
    # None of them can finish unless all three are running.
    meeting = "; ".join(until(panel.folder / f"{name}.here") for name in names)
    for name in names:
        panel.does(
            name, f'touch {name}.mine "{panel.folder}/{name}.here"; {meeting}; [ *.mine = {name}.mine ] && echo PASS'
        )

    callers = [repo.start("--json", "review", "cart") for _ in range(2)]
    assert [verdicts(json.loads(caller.communicate()[0])) for caller in callers] == [["PASS"] * 3] * 2
    card.git("commit", "--amend", "-qm", "Reworded")
    repo.commit({"other": "The trunk moves on."})
    reply = repo.json("land", "cart")

    assert panel.calls() == names
    assert "ann edited its throwaway copy" in said(reply)
    assert not list(repo.path.glob("*.mine"))
    assert "+total = 1" in panel.prompt("bob")


@pytest.mark.slow
def test_the_person_rules_comments_and_sends_the_lot_back(repo, panel):
    panel.card()
    panel.finds("ann", finding("critical", "It is all wrong", "ghost.py"), finding("warning", "The total is fixed"))
    panel.finds("bob", finding("note", "the total is FIXED!", "./shop.py", 2), finding("note", "Too far", line=99))
    reply = repo.json("review", "cart", exits=1)
    assert [each["severity"] for each in reply["findings"]] == ["refuse", "ask", "note"]
    assert "[warning; ann, bob;" in said(reply)
    assert said(reply).count("unfounded") == 2
    wrong = reply["reviews"][0]["findings"][0]["id"]

    repo.json("review", "cart", "--dismiss", wrong, env=AGENT, exits=1)
    repo.json("review", "cart", "--dismiss", wrong, "--comment", "shop.py:70", "Where?", exits=2)
    assert review(repo).verdict == "FAIL"
    repo.json("review", "cart", "--dismiss", wrong)
    asked = repo.json("land", "cart", exits=3)
    assert (kinds(asked), asked["prompt"]) == (["review"], "p1")

    panel.calls()
    repo.json("review", "cart", "--comment", "shop.py:2", "Log it instead", "--send")
    wait_for(lambda: repo.events("agent_exited")[-1]["id"] == "s4")
    told = panel.prompt("writer")
    assert ["shop.py:2: Log it instead" in told, "The total is fixed" in told, "all wrong" in told] == [
        True,
        True,
        False,
    ]


@pytest.mark.slow
def test_a_reviewer_that_hangs_is_missing_or_of_no_known_family_blocks(repo, panel):
    panel.configure('[review]\npanel = ["ann", "nobody", "bob"]\nskeptic = "doubter"\ntimeout_seconds = 2', bob=None)
    panel.card()
    panel.does("ann", f"echo PASS; {until('never')}")

    reply = repo.json("review", "cart", exits=3)

    assert verdicts(reply) == ["BLOCKED", "BLOCKED", "BLOCKED", "PASS"]
    assert "there is no agent 'nobody'" in said(reply)
    assert "set `family` in [agent.bob]" in said(reply)


@pytest.mark.slow
def test_ctrl_c_ends_the_reviewers_and_keeps_the_finished_review(repo, panel):
    panel.card()
    project, pids = Project.open(repo.path), panel.folder / "pids"
    pids.touch()
    for name in ("bob", "doubter"):
        panel.does(name, f'echo $$ >> "{pids}"; {until("never")}')
    caller = repo.start("review", "cart")
    wait_for(lambda: len(pids.read_text().split()) == 2 and rounds_of(project, "cart")[0].reviews)

    caller.send_signal(signal.SIGINT)

    assert "interrupted" in caller.communicate(timeout=60)[1]
    assert not any(is_running(int(pid)) for pid in pids.read_text().split())
    assert not list((project.worktrees_dir / "copies").iterdir())
    assert [review.seat.agent for review in rounds_of(project, "cart")[0].reviews] == ["ann"]


def test_each_invariant_is_ruled_on_and_the_projects_own_roles_are_used(repo, panel, tmp_path):
    (tmp_path / "brief.md").write_text('+++\ninvariants = ["Totals add up.", "Nothing prints."]\n+++\nAdd a cart.')
    repo.write({".agentdesk/roles/Money.MD": '\ufeff+++\r\npaths = ["SHOP.py"]\r\n+++\r\nCount the cents.'})
    panel.card(None, "--brief", tmp_path / "brief.md")
    panel.says("ann", "Invariant 1: holds\nInvariant 2: broken, on line 2\n\nPASS")
    panel.says("bob", "Invariant 1: holds\n\nPASS")

    reply = repo.json("review", "cart", exits=1)

    assert verdicts(reply) == ["FAIL", "BLOCKED", "PASS"]
    assert "did not rule on the invariant: Nothing prints." in said(reply)
    assert reply["reviews"][0]["focus"] == ["correctness", "tests", "user", "money"]
    assert all(text in panel.prompt("ann") for text in ("Count the cents.", "2. Nothing prints.", "Add a cart."))


@pytest.mark.slow
def test_nobody_is_paid_to_read_nothing_a_secret_or_a_red_landing(repo, panel):
    card = repo.card("cart")
    assert "no committed change" in repo.json("review", "cart", exits=3)["error"]["message"]
    card.commit({"checks/cart": "broken"})
    repo.json("land", "cart", exits=1)
    card.commit({".env": "PASSWORD=hunter2"})
    assert review(repo).verdict == "FAIL"
    panel.configure("")
    assert "[review]" in repo.json("review", "cart", exits=3)["error"]["hint"]
    assert panel.calls() == []


@pytest.mark.slow
def test_products_that_were_cleared_away_are_made_again_and_absent_ones_are_told(repo, panel):
    panel.configure(
        gates=f"{GATES}products = ['shop.py']\n[[gate]]\nname = 'art'\nrun = 'true'\nproducts = ['*.png']\n"
    )
    card = repo.card("cart")
    card.commit({"shop.py": "total = 1\n"})
    card.cli("gate")
    for folder in (repo.path / ".git/agentdesk/runs").glob("*/products"):
        shutil.rmtree(folder)

    told = [(finding.severity, finding.message) for finding in review(repo).findings]

    assert "products/after/shop.py" in panel.prompt("doubter")
    assert told == [
        ("ask", "art made none of its `products`, so the skeptic could not compare them"),
        ("note", "the author's model family is unknown, so it could not be compared"),
    ]


def test_the_model_that_really_answered_decides_the_family(repo, panel, monkeypatch):
    panel.configure(writer="anthropic", ann="google")
    panel.card()
    take_turn = SessionHost.take_turn

    def fall_back(host, *arguments):
        # A command reports no model, so this stands in for a CLI whose alias has gone stale.
        if host.session.agent == "ann":
            host.used(model="claude-sonnet-4")
        return take_turn(host, *arguments)

    monkeypatch.setattr(SessionHost, "take_turn", fall_back)
    outcome = review(repo)

    assert (outcome.verdict, outcome.findings[0].kind) == ("BLOCKED", "same_family")
    assert "ann answered as claude-sonnet-4" in outcome.summary


@pytest.mark.slow
def test_a_push_does_not_wait_for_a_landings_review(repo, panel):
    panel.card()
    panel.does("ann", f'touch "{panel.folder}/began"; {until(panel.folder / "go")}; echo PASS')
    landing = repo.start("land", "cart")
    wait_for((panel.folder / "began").exists)

    pushed = repo.commit({"checks/tax": "ok"})
    assert repo.json("push")["remote_sha"] == pushed
    (panel.folder / "go").touch()

    assert landing.wait() == 0
    assert {"shop.py", "checks/tax"} <= set(repo.remote.git("ls-tree", "-r", "--name-only", "main").stdout.split())
    assert panel.calls() == ["ann", "bob", "doubter"]
