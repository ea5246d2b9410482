"""A trunk that is red, a project with no tests, and an emergency."""

import shlex

import click
import pytest

from agentdesk.cli.setup import set_up
from agentdesk.config.read import parse_config
from agentdesk.project import Project
from tests.landing.scenes import kinds
from tests.projects.kit import RECIPES, lands, recipe
from tests.world import AGENT, RED, Repo

pytestmark = pytest.mark.slow

TESTS = "from shop import PRICE\ndef test_cart(): pass\ndef test_tax(): assert PRICE\ndef test_tip(): assert PRICE\n"
FAILING = ["test_shop::test_tax", "test_shop::test_tip"]


@pytest.fixture
def red(plain):
    plain.commit({"pyproject.toml": "", "shop.py": "PRICE = 0", "test_shop.py": TESTS})
    return plain


def test_todays_failures_are_waived_only_when_the_person_says_so(red):
    assert "agentdesk init --waive-failing" in red.cli("init", "--yes").stdout
    assert "tests: FAIL" in red.git("push", check=False).stderr
    red.json("init", "--waive-failing", env=AGENT, exits=1)

    assert red.json("init", "--waive-failing")["waived"] == FAILING

    assert "red, and waived" in red.git("push").stderr
    (card,) = red.status()["cards"]
    side = red.worktree("side")
    side.commit({"test_new.py": "def test_new(): assert False"})
    assert side.git("push", "origin", "side", check=False).returncode == 1
    Repo(card["path"]).commit({"shop.py": "PRICE = 2"})
    assert lands(red, card["id"])


@pytest.mark.parametrize("namesake", ["cart/2", "till/1"])
def test_a_waiver_does_not_cover_a_test_of_the_same_name(plain, namesake):
    suite = 'n=0; for f in $1/*; do n=$((n + 1)); echo "$(cat $f) $n - works"; done; echo "1..$n"'
    config = "".join(f"[[gate]]\nname = '{n}'\nrun = 'sh suite.sh {n}'\nreport = 'tap'\n" for n in ("cart", "till"))
    plain.commit({".agentdesk.toml": config, "suite.sh": suite, "cart/1": "not ok", "cart/2": "ok", "till/1": "ok"})
    assert plain.json("init", "--waive-failing")["waived"] == ["works"]
    plain.git("push")
    plain.commit({namesake: "not ok"})

    assert plain.git("push", check=False).returncode == 1

    plain.cli("waive", "works", "--card", "wrap-up")
    plain.git("push")


def test_init_asks_whether_to_waive(red, monkeypatch):
    questions = []
    monkeypatch.setattr(click, "prompt", lambda *_, default, **__: default)
    monkeypatch.setattr(click, "confirm", lambda question, **_: questions.append(question) or True)

    assert set_up(Project.open(red.path), ask=True).fields["waived"] == FAILING
    assert questions[-1].startswith("Waive 2 failing tests under one card")


def test_with_no_tests_landing_asks(plain):
    plain.cli("init", "--yes")
    written = parse_config((plain.path / ".agentdesk.toml").read_bytes())
    assert written.gate == parse_config(recipe("No tests").encode()).gate
    plain.card("tax").commit({"tax.txt": ""})

    asked = plain.json("land", "tax", exits=3)

    assert kinds(asked) == ["no_gates"]
    plain.cli("answer", asked["prompt"], "--approve")
    assert lands(plain, "tax")
    assert "no gates" in plain.cli("status").stdout


def test_an_override_passes_one_tree_and_never_a_secret(repo):
    _, *override = shlex.split(next(line for line in RECIPES.read_text().splitlines() if "--override" in line))
    repo.gate("sh suite.sh", "report = 'tap'\nrequires = 'false'")
    urgent = repo.commit(RED)
    repo.json(*override, env={"AGENTDESK_ACTOR": "orchestrator"}, exits=1)

    assert repo.json(*override)["remote_sha"] == urgent

    assert repo.events("override_granted")[0]["data"]["reason"] == override[-1]
    assert [card["id"] for card in repo.status()["cards"]] == ["wrap-up"]
    assert "BLOCKED" in repo.git("push", "origin", "main:again", check=False).stderr
    repo.commit({".env": "PASSWORD=Zq7vLp2X" + "w9RtK4mB"})
    assert kinds(repo.json(*override, exits=1)) == ["secret"]
    assert repo.remote.head("main") == urgent
