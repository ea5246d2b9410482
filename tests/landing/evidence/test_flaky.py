"""A flaky test is not the card's fault."""

import pytest

from tests.desk.seat import sit_at
from tests.landing.scenes import finished, kinds, said, state
from tests.world import GATES, RED, SUITE, Repo


@pytest.fixture
def fails(repo, tmp_path):
    """Set which check fails in each of the next runs. `runs()` counts those since."""
    plan, log = tmp_path / "plan", tmp_path / "runs"
    chance = f'echo >> {log}; c=$(sed -n "$(wc -l < {log})p" {plan}); [ -z "$c" ] || echo no > "checks/$c"\n'

    def fails(*checks):
        plan.write_text("".join(f"{check}\n" for check in checks))
        log.write_text("")

    fails.runs = lambda: len(log.read_text())
    fails()
    repo.commit({"suite.sh": chance + SUITE, "checks/clock": "ok", "checks/dice": "ok"})
    repo.json("gate")
    return fails


def flake_on_the_trunk(repo, fails, check):
    fails(check)
    repo.json("gate", "--rerun", exits=1)
    repo.json("gate", "--rerun")


def severities(reply):
    return [(finding["kind"], finding["severity"]) for finding in reply["findings"]]


@pytest.mark.slow
def test_a_test_that_changes_its_mind_is_put_to_the_person_and_is_then_known(repo, fails):
    finished(repo, "a", {"README.md": "Docs"})
    fails("clock")

    assert repo.json("claim", "a", "--text", "All tests pass.")["claim"]["state"] == "true"
    reply = repo.json("land", "a", exits=3)

    assert (severities(reply), fails.runs(), state(repo, "a")) == ([("flaky", "ask")], 2, "claimed")
    assert "flaky: unit: clock has both" in repo.cli("show", "a").stdout
    repo.json("answer", reply["prompt"], "--approve")
    repo.json("land", "a")

    finished(repo, "b", {"b.md": "Docs"})
    fails("clock", "clock", "clock")
    assert severities(repo.json("land", "b")) == [("flaky", "note")]


@pytest.mark.slow
def test_a_regression_is_run_twice_and_no_more_however_often_it_is_landed(repo, fails):
    finished(repo, "a", RED)
    fails()

    for _ in range(2):
        assert kinds(repo.json("land", "a", exits=1)) == ["test_regressed"]
        assert fails.runs() == 2


@pytest.mark.slow
def test_a_card_may_still_break_a_test_that_is_flaky_on_the_trunk(repo, fails):
    flake_on_the_trunk(repo, fails, "clock")
    finished(repo, "a", {"checks/clock": "broken"})
    fails()

    assert (kinds(repo.json("land", "a", exits=1)), fails.runs()) == (["test_regressed"], 4)


def test_a_flaky_test_does_not_excuse_a_steady_failure_beside_it(repo, fails):
    finished(repo, "a", RED)
    fails("clock")

    reply = repo.json("land", "a", exits=1)

    assert ("✗ prices" in said(reply), "✗ clock" in said(reply), fails.runs()) == (True, False, 2)


@pytest.mark.slow
def test_a_tree_that_is_red_only_by_chance_is_held_and_not_sent_back(repo, fails):
    finished(repo, "a", {"README.md": "Docs"})
    fails("clock", "dice", "clock", "dice")

    assert "dice is flaky" in repo.json("land", "a", exits=3)["error"]["message"]
    assert state(repo, "a") == "open"
    assert severities(repo.json("land", "a", exits=3)) == [("flaky", "ask")]


@pytest.mark.slow
def test_a_gate_that_names_no_tests_can_be_flaky_too(repo, fails):
    repo.commit({".agentdesk.toml": GATES.replace('report = "tap"', "").replace("sh suite.sh", "sh exit.sh")})
    repo.commit({"exit.sh": "! sh suite.sh | grep '^not ok'"})
    repo.json("gate")
    finished(repo, "a", {"README.md": "Docs"})
    fails("clock")

    assert "unit: it has both failed and passed" in said(repo.json("land", "a", exits=3))


@pytest.mark.slow
async def test_the_report_lists_them_worst_first_and_one_key_makes_a_card(repo, fails):
    repo.json("report", "--mend", "clock", exits=2)
    fails("dice", "", "dice", "clock")
    for _ in range(5):
        repo.cli("gate", "--rerun", check=False)
    listed = [(each["test"], each["failed"], each["runs"]) for each in repo.json("report")["flaky"]]
    assert listed == [("dice", 2, 6), ("clock", 1, 6)]

    async with sit_at(repo) as seat:
        await seat.press("M")
        await seat.sees("▸ unit … dice · failed 2 of 6 runs")
        await seat.press("c")
        await seat.sees("card flaky-dice")

    card = repo.json("report", "--mend", "dic")["card"]
    assert card["id"] == "flaky-dice"
    assert repo.json("vet", "flaky-dice")["findings"] == []
    Repo(card["path"]).commit({"seed": "1"})
    repo.json("land", "flaky-dice")
    text = repo.cli("report").stdout.partition("Flaky tests")[2]
    assert ("clock" in text, "dice" in text) == (True, False)


def test_the_report_names_the_worst_and_counts_the_rest(repo, tmp_path):
    result = f'$([ -e "{tmp_path}/red" ] && echo "not ")ok'
    repo.commit({"suite.sh": f'r="{result}"; echo 1..60; for n in $(seq 60); do echo "$r $n - t$n"; done'})
    repo.json("gate")
    (tmp_path / "red").touch()
    repo.json("gate", "--rerun", exits=1)

    report = repo.json("report")

    assert (len(report["flaky"]), report["more_flaky"]) == (50, 10)
    assert "and 10 more" in repo.cli("report").stdout
