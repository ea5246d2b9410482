"""The three facts, from a claim to a landing, on Python projects."""

from pathlib import Path

import pytest

from agentdesk.agents.worker.loop import LastWords
from agentdesk.cards.card import find_card
from agentdesk.desk.reading.reader import ChangeReader
from agentdesk.project import Project
from agentdesk.proof.marks import line_marks
from agentdesk.worker_main import check_claim
from tests.proof.shop import (
    CHANGE,
    EMPTY_TEST,
    HEAD,
    OLD_TEST,
    PRICES,
    PYTEST,
    TRUNK,
    figures,
    on_trunk,
    reasons,
    runs,
    untested,
)

UNITTEST = "python -m unittest"
LINE = "2 new tests, 1 fails on main · 3 of 4 changed lines run · 2 of 3 defects caught"


@pytest.mark.slow
def test_a_claim_measures_all_three_and_a_landing_measures_nothing_again(repo, card_on):
    card = card_on(UNITTEST, TRUNK, CHANGE)

    reply = card.json("claim")

    assert on_trunk(reply) == {"test_discount": "failed", "test_nothing": "passed"}
    assert (figures(reply), untested(reply)) == (((3, 4), (2, 3)), [])
    assert repo.json("show", "work")["proof"] == reply["proof"]
    before = runs(repo)
    assert LINE in card.cli("claim").stdout
    assert LINE in repo.cli("show", "work", "--markdown").stdout
    shown = repo.cli("show", "work").stdout
    assert "never run: prices.py:7" in shown
    assert "no test noticed a wrong operator at prices.py:8" in shown
    assert runs(repo) == before

    project = Project.open(repo.path)
    card.write({"prices.py": "# An edit that is not committed.\n" + CHANGE["prices.py"]})
    marks = line_marks(project, find_card(project, "work"))
    assert {line: mark.kind for line, mark in marks["prices.py"].items()} == {8: "unrun", 9: "survived"}
    reader = ChangeReader(project, find_card(project, "work"))
    assert {file.path: file.marks for file in reader.open("all").files if file.marks} == {
        "prices.py": marks["prices.py"]
    }
    assert not any(file.marks for file in reader.open("commit").files)
    card.git("checkout", "prices.py")

    told = []
    for _ in range(2):
        check_claim(project, find_card(project, "work"), LastWords("Done.", ""), lambda: None, told.append)
    assert "never run: prices.py:7" in told[0]
    assert told[1] is None

    repo.commit({"prices.py": "# The trunk has moved.\n" + PRICES})
    landing = repo.json("land", "work")

    assert landing["proof"] == reply["proof"]
    assert runs(repo) == before + 2  # The gate, on the new trunk and on the new merge.
    assert repo.remote.git("show", "main:prices.py").stdout == "# The trunk has moved.\n" + CHANGE["prices.py"]


@pytest.mark.slow
def test_a_new_function_that_no_test_runs_is_asked_about_in_a_landing_with_no_claim(repo, card_on):
    stub = PRICES + "\n\ndef refund(price):\n    return -price\n"
    card = card_on(UNITTEST, TRUNK, {"prices.py": stub + "LIMIT = 1 + 2\n"}, report=None)

    reply = repo.json("land", "work", exits=3)

    assert untested(reply) == [("ask", "no test runs 1 new function\nprices.py:5 refund")]
    assert (reply["proof"]["new_tests"], figures(reply)) == ([], ((1, 2), None))
    assert "no landing waits" in reasons(reply, "mutants")
    repo.cli("review", "work", "--send")
    assert "prices.py:5 refund" in repo.json("show", "work")["card"]["reason"]

    repo.write({".agentdesk.toml": (repo.path / ".agentdesk.toml").read_text() + "[findings]\nuntested = 'note'\n"})
    assert [severity for severity, _ in untested(repo.json("land", "work", "--dry-run"))] == ["note"]
    card.commit({"notes.txt": "More."})
    assert repo.json("show", "work")["proof"]["lines"] is None


@pytest.mark.slow
def test_a_claimed_fix_whose_tests_pass_without_it_is_asked_about(card_on):
    change = {
        "prices.py": PRICES.replace("(prices)\n", "(prices, 0)\n"),
        "test_prices.py": HEAD + OLD_TEST + EMPTY_TEST,
    }
    run = f"PYTHONPATH=. {PYTEST}"  # As many projects have it, and it must not shut the tracer out.
    card = card_on(run, TRUNK, change, report="junit", defect_seconds=0)

    assert untested(card.json("claim", "--text", "Tidied the total.")) == []
    reply = card.json("claim", "--text", "Fixed the total of an empty cart.")

    [(severity, message)] = untested(reply)
    assert (severity, message.partition(",")[0]) == ("ask", 'it says "Fixed the total of an empty cart"')
    assert (figures(reply), reasons(reply, "mutants")) == (((1, 1), None), "[proof] defect_seconds is 0")


@pytest.mark.parametrize(
    ("change", "config", "lines", "reason"),
    [
        ({"README.md": "Words."}, {}, (0, 0), ""),
        ({"prices.py": "# A comment.\n" + PRICES}, {}, (0, 0), ""),
        ({"tool.rb": "puts 1\n"}, {}, None, "tool.rb: no gate writes an lcov"),
        ({"tool.js": "run();\n"}, {}, None, "no test in its language"),
        ({"broken.py": "def (:\n"}, {}, None, "broken.py: it does not parse"),
        ({"table.py": "A = 1\n" * 50_000}, {}, None, "past the limit of 5,000 lines"),
        (CHANGE, {"enabled": "false"}, None, "switched off"),
    ],
    ids=["docs", "comment", "ruby", "no tests", "syntax", "huge", "off"],
)
def test_what_cannot_be_measured_says_why_and_costs_no_run(repo, card_on, change, config, lines, reason):
    card = card_on(UNITTEST, TRUNK, change, **config)
    before = runs(repo)

    reply = card.json("claim")

    assert figures(reply) == (lines, None)
    assert reason in reasons(reply, "lines")
    assert ("not measured" in reply["proof"]["summary"]) == bool(reason)
    assert runs(repo) == before + 2


@pytest.mark.slow
def test_pytest_runs_only_the_tests_that_reach_a_defect_and_counts_children(repo, card_on, tmp_path):
    heard = tmp_path / "heard"
    trunk = {**TRUNK, "test_other.py": f"def test_other():\n    open({str(heard)!r}, 'a').write('x')\n"}
    change = {
        "tool.py": "import sys\n\n\ndef double(n):\n    return n * 2\n\n\nprint(double(int(sys.argv[1])))\n",
        "prices.py": PRICES + "\n\ndef tax(price):\n    return price * 3\n",
        "test_tax.py": "from prices import tax\n\n\ndef test_tax():\n    assert tax(2) == 6\n",
        "test_tool.py": """\
            import subprocess, sys

            def test_tool():
                assert subprocess.check_output([sys.executable, "tool.py", "3"], env={}) == b"6\\n"

            def test_python():
                assert sys.executable
            """,
    }

    reply = card_on(PYTEST, trunk, change, report="junit").json("claim")

    assert on_trunk(reply) == {"test_tax": "failed", "test_tool": "failed", "test_python": "passed"}
    assert figures(reply) == ((3, 3), (2, 2))
    assert heard.read_text() == "xxx"  # The gate on either side, and the run that watches the lines.


@pytest.mark.slow
def test_the_workers_of_xdist_are_counted(card_on):
    # Left to choose, pytest would first delete the folders of this suite's earlier runs, which takes minutes.
    run = f'{PYTEST} -p xdist.plugin -n 2 --basetemp "$HOME/pytest-$$"'
    reply = card_on(run, TRUNK, CHANGE, report="junit", defect_seconds=0).json("claim")

    assert on_trunk(reply) == {"test_discount": "failed", "test_nothing": "passed"}
    assert figures(reply) == ((3, 4), None)


@pytest.mark.slow
def test_a_hang_on_the_trunk_and_an_endless_defect_are_not_measured(card_on):
    trunk = {**TRUNK, "prices.py": PRICES + "\n\ndef drain(n):\n    while n > 0:\n        pass\n"}
    test = "    def test_drain(self):\n        prices.drain(3)\n"
    change = {"prices.py": trunk["prices.py"].replace("pass", "n -= 1"), "test_prices.py": HEAD + OLD_TEST + test}

    reply = card_on(UNITTEST, trunk, change, timeout_seconds=8, title="Fix drain").json("claim")

    assert (on_trunk(reply), figures(reply), untested(reply)) == ({"test_drain": None}, ((1, 1), None), [])
    assert "did not end within" in reasons(reply, "new_tests")
    assert "kept the tests from ending" in reasons(reply, "mutants")
    assert reply["proof"]["summary"] == (
        "1 new test, not measured on main · 1 of 1 changed line run · defects not measured"
    )


@pytest.mark.slow
def test_the_budget_ends_the_planting(card_on):
    reply = card_on(UNITTEST, TRUNK, CHANGE, defect_seconds=0.01).json("claim")

    assert figures(reply) == ((3, 4), None)
    assert "the budget" in reasons(reply, "mutants")


@pytest.mark.slow
def test_a_test_that_fails_only_when_watched_changes_no_verdict_and_raises_no_question(repo, card_on):
    shy = "    def test_shy(self):\n        self.assertNotIn('AGENTDESK_TRACING', __import__('os').environ)\n"
    stub = {"prices.py": PRICES + "\n\ndef refund(price):\n    return -price\n"}
    card_on(UNITTEST, {**TRUNK, "test_prices.py": HEAD + OLD_TEST + shy}, stub)

    reply = repo.json("land", "work")

    assert "fail while their lines are watched: test_prices.Prices::test_shy" in reasons(reply, "lines")
    assert reply["findings"] == []


@pytest.mark.parametrize("place", ['"$AGENTDESK_COVERAGE"', "lcov.info"])
def test_any_language_is_read_from_a_coverage_file_that_the_gate_writes(repo, card_on, place):
    run = f"printf 'SF:tax.lua\\nDA:1,4\\nDA:3,0\\nend_of_record\\n' > {place}; sh suite.sh"
    card = card_on(run, {}, {"tax.lua": "rate = 1\n-- none\nlate = 2\n"}, report="tap", defect_seconds=0)
    before = runs(repo)

    reply = card.json("claim")

    assert reply["proof"]["lines"] == {"changed": 2, "run": 1, "unrun": {"tax.lua": [3]}}
    assert runs(repo) == before + 2


def test_a_committed_coverage_file_is_not_believed(card_on):
    change = {"tax.lua": "rate = 1\n", "lcov.info": "SF:tax.lua\nDA:1,4\nend_of_record\n"}

    card = card_on("sh suite.sh", {}, change, report="tap")

    assert Path(card.path, "lcov.info").exists()
    assert card.json("claim")["proof"]["lines"] is None
