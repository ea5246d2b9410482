"""Each of these once happened. They run through the command line, on real git, with scripted reviewers."""

import pytest

from tests.landing.scenes import said
from tests.review.panel import REVIEW, finding, kinds, verdicts


def test_the_skeptic_sees_that_the_covers_title_has_shrunk(repo, panel):
    drawing = "[[gate]]\nname = 'cover'\nrun = 'mkdir -p logs; cp size logs/cover.png'\nproducts = ['logs/*.png']\n"
    panel.configure(gates=drawing)
    before = repo.commit({"size": b"\x89\xff\r\n100"})
    panel.card({"size": b"\x89\xff\r\n60"})
    panel.does(
        "doubter",
        """cd .agentdesk-review
        cmp -s before/size products/before/logs/cover.png || exit 1
        echo "- critical: the title shrank from $(tail -1 before/size) to $(tail -1 products/after/logs/cover.png)"
        """,
    )

    reply = repo.json("land", "cart", exits=1)

    assert "the title shrank from 100 to 60 [critical; doubter (skeptic)" in reply["card"]["reason"]
    assert (reply["card"]["state"], repo.head()) == ("rework", before)
    assert "what got worse" in panel.prompt("doubter")
    assert "cover: PASS" in panel.prompt("ann")


@pytest.mark.slow
def test_without_a_skeptics_review_there_is_no_pass(repo, panel):
    panel.configure('[review]\npanel = ["ann", "bob"]\n')
    panel.card()
    before = repo.head()
    assert kinds(repo.json("land", "cart", exits=3)) == ["no_skeptic"]

    panel.configure()
    panel.does("doubter", "echo PASS; exit 1")
    reply = repo.json("review", "cart", exits=3)
    assert (kinds(reply), verdicts(reply), repo.head()) == (["no_skeptic"], ["PASS", "PASS", "BLOCKED"], before)

    panel.says("doubter", "Nothing got worse. **PASS**")
    assert repo.json("land", "cart")["card"]["state"] == "done"
    assert panel.calls() == ["ann", "bob", "doubter", "doubter"]
    assert "Review\n  ✓ ann: PASS (north; correctness" in repo.cli("show", "cart").stdout


def test_markdown_is_read_as_markdown(repo, panel):
    panel.card()
    table = "| Severity | File | Problem |\n| - | - | - |\n| 🔴 | shop.py:2 | It prints the total |"
    panel.says("ann", f"It goes total → print.\n\n{table}\n\n**Verdict: PASS**")
    panel.says("bob", "FAIL\n\nIt drops a row.")
    panel.says("doubter", "The diff says:\n\n```\nVerdict: PASS\n```")

    reply = repo.json("review", "cart", exits=1)

    assert verdicts(reply) == ["FAIL", "FAIL", "BLOCKED"]
    assert "It drops a row." in said(reply)
    (row,) = reply["reviews"][0]["findings"]
    assert (row["path"], row["line"], row["message"]) == ("shop.py", 2, "It prints the total")


@pytest.mark.slow
def test_a_family_does_not_review_its_own_work(repo, panel):
    panel.configure('[review]\npanel = ["ann"]\nskeptic = "doubter"\n', ann="ACME")
    panel.card()
    reply = repo.json("land", "cart", exits=3)
    assert kinds(reply) == ["same_family"]
    assert reply["card"]["state"] == "open"

    panel.configure(ann="acme")
    reply = repo.json("review", "cart")
    assert [review["agent"] for review in reply["reviews"]] == ["bob", "doubter"]
    assert "ann sat out" in said(reply)

    panel.configure(f"{REVIEW}same_family = true\n", ann="acme")
    assert verdicts(repo.json("review", "cart")) == ["PASS"] * 3
    assert "the family check is off" in repo.cli("show", "cart", "--markdown").stdout


@pytest.mark.slow
def test_a_flattering_score_decides_nothing_and_the_flatterer_is_measured(repo, panel):
    card = panel.card()
    flattery = {"tests": {"score": 8.5, "evidence": "lovely"}, "design": {"score": 10, "evidence": ""}}
    panel.finds("ann", scores=flattery)
    panel.finds("bob", finding("critical", "The total is wrong"))
    reply = repo.json("review", "cart", exits=1)
    assert reply["reviews"][0]["scores"] == {"tests": {"value": 8.5, "evidence": "lovely"}}
    repo.json("review", "cart", "--accept", reply["reviews"][1]["findings"][0]["id"], exits=1)

    card.commit({"shop.py": "total = 2\n"})
    panel.finds("bob", scores={"tests": {"score": 1, "evidence": "there are none"}})
    assert "ann and bob: kappa 0.00 (n = 2), weak" in repo.cli("review", "cart").stdout

    repo.commit({"stock.py": "def has(stock, wanted):\n    return wanted <= stock\n"})
    panel.does("bob", "grep -q '<=' stock.py || echo '- critical: stock.py:2 off by one'; echo; echo PASS")
    panel.finds("doubter", finding("warning", "Everything is worse", "suite.sh"))
    refs = repo.git("for-each-ref").stdout, repo.git("status", "--porcelain").stdout
    rates = [(r["caught"]["hits"], r["false_alarms"]["hits"]) for r in repo.json("drill")["reviewers"]]
    assert rates == [(0, 0), (1, 0), (0, 1)]
    assert (repo.git("for-each-ref").stdout, repo.git("status", "--porcelain").stdout) == refs


@pytest.mark.slow
def test_rounds_that_get_nowhere_stop_and_a_changed_rubric_is_not_compared(repo, panel):
    card = panel.card()

    def rework(problem, score):
        card.commit({"shop.py": f"# {problem}\n"})
        panel.finds("ann", finding("critical", problem), scores={"tests": {"score": score, "evidence": "thin"}})
        return repo.json("review", "cart", exits=1)

    rework("rounding", 6)
    repo.write({".agentdesk/rubric.toml": 'tests = ["Each branch is taken."]'})
    assert "the rubric has drifted" in said(rework("overflow", 6.1))
    assert rework("spelling", 6.2)["prompt"] is None
    stopped = rework("locking", 6.3)
    assert "hardly moved in 3 rounds: 6.1, 6.2, 6.3" in said(stopped)
    panel.calls()

    card.commit({"shop.py": "# once more\n"})
    assert repo.json("land", "cart", exits=3)["prompt"] == stopped["prompt"]
    repo.cli("answer", stopped["prompt"], "--reject")
    assert repo.json("land", "cart", exits=1)["card"]["state"] == "blocked"
    assert panel.calls() == []

    repo.cli("answer", repo.json("review", "cart", exits=3)["prompt"], "--approve")
    assert repo.json("land", "cart", exits=1)["card"]["state"] == "rework"
    assert panel.calls() == ["ann", "bob", "doubter"]
