"""A clone that release 0.1.0 worked in opens whole, and work goes on in it.

`released/` holds what that release wrote: its journal, its hooks and reflogs, and the commits, with the config in them.
Never regenerate it.
"""

import contextlib
import json
import re
import sqlite3
import sys
from pathlib import Path

import pytest

import agentdesk
from agentdesk.cards.card import Card
from agentdesk.journal.events import Record
from agentdesk.journal.store import Journal
from tests.queue.scripts import by_id, home, run
from tests.world import RED, Repo, wait_for

RELEASED = Path(__file__).with_name("released")
CARDS = {
    "done": ("done", None),
    "dropped": ("dropped", None),
    "open": ("open", None),
    "proposed": ("proposed", None),
    "rejected": ("rework", "landing_rejected"),
    "claimed": ("claimed", "other"),
    "stopped": ("blocked", "agent_ended"),
    "unvetted": ("blocked", "vetting_failed"),
    "unfurnished": ("open", "setup_unfinished"),
    "merged": ("merged", "other"),
    "running": ("running", None),
    "abandoned": ("abandoned", None),
    "begun": ("begun", None),
}


@pytest.fixture
def old(tmp_path):
    def read(name):
        text = (RELEASED / name).read_text().replace("@ROOT@", str(tmp_path))
        return text.replace("@PYTHON@", sys.executable).replace("@PACKAGE@", agentdesk.__file__)

    repo, git_dir = Repo(tmp_path / "shop"), tmp_path / "shop/.git"
    repo.remote = Repo(tmp_path / "remote.git")
    Repo(tmp_path).git("init", "-q", repo.path)
    repo.git("init", "-q", "--bare", repo.remote.path)
    repo.git("fast-import", "--quiet", stdin=read("commits.fast-import"))
    repo.git("reset", "-q", "--hard")
    repo.git("push", "-q", repo.remote.path, "refs/remotes/origin/*:refs/heads/*")
    for id_, (state, _) in CARDS.items():
        if state not in ("done", "dropped", "abandoned", "begun"):
            repo.git("worktree", "add", "-q", tmp_path / "shop.agentdesk/cards" / id_, f"card/{id_}")
    _, *parts = re.split(r"^-- (\S+) --\n", read("git-folder.txt"), flags=re.MULTILINE)
    Repo(git_dir).write({name: text.removesuffix("\n") for name, text in zip(parts[::2], parts[1::2], strict=True)})
    for hook in git_dir.glob("agentdesk/hooks/*/*"):
        hook.chmod(0o755)
    with contextlib.closing(sqlite3.connect(git_dir / "agentdesk/journal.sqlite")) as database:
        database.executescript(read("journal.sql"))
    home("setup.sh").write_text("touch ~/set-up")
    home("writer.sh").write_text('cp "$AGENTDESK_PROMPT" ~/draft; mv ~/draft ~/prompt; exit 1')
    yield repo
    repo.stop()


def stored_types(base):
    for type_ in base.__subclasses__():
        if hasattr(type_, "TYPE") and type_.__module__.startswith("agentdesk."):
            yield type_
        yield from stored_types(type_)


def accept_the_alarm(repo):
    repo.cli("accept", repo.status()["alarms"][0]["id"])


def test_every_record_is_read_and_a_sentence_gives_its_cause(old):
    import agentdesk.cli.work.queue  # noqa: F401 (defines every type of record that was stored)

    journal = Journal(old.path / ".git/agentdesk", None)
    types = list(stored_types(Record))
    records = [record for type_ in types for record in journal.find(type_)]

    assert len(records) == journal.count_records()[0]
    assert {card.id: (card.state, card.cause) for card in journal.find(Card)} == CARDS
    journal.replay()
    assert [record for type_ in types for record in journal.find(type_)] == records


@pytest.mark.slow
def test_its_questions_and_its_alarm_still_stand(old):
    status = old.status()

    assert [alarm["kind"] for alarm in status["alarms"]] == ["trunk_rewound"]
    assert [prompt["message"].split("\n")[0] for prompt in status["prompts"]] == ["Land claimed?", "Which store?"]
    old.json("land", "open", exits=1)
    old.cli("answer", status["prompts"][1]["id"], "--choose", "sqlite")
    assert old.json("ask", "Which store?", "--choice", "sqlite", "--choice", "postgres")["data"] == {"choice": "sqlite"}


@pytest.mark.slow
def test_its_cards_land_and_are_dropped(old):
    accept_the_alarm(old)
    old.cli("answer", "p2", "--approve")

    old.cli("land", "claimed")
    kept = old.json("drop", "open")["card"]["kept_ref"]

    cards = by_id(old.status())
    assert [cards[id_]["state"] for id_ in ("claimed", "merged", "open")] == ["done", "done", "dropped"]
    assert old.remote.git("ls-tree", "--name-only", "main:checks").stdout.split() == ["cart", "merged"]
    assert old.git("show", f"{kept}:checks/open").stdout == "ok"


@pytest.mark.slow
def test_its_hooks_pass_a_green_push_and_refuse_a_red_one(old):
    accept_the_alarm(old)
    green = old.commit({"checks/tax": "ok"})
    old.git("push", "-q")
    old.commit(RED)

    assert "unit: FAIL" in old.git("push", check=False).stderr
    assert old.remote.head("main") == green


def test_its_hooks_need_no_init(old):
    checks = {
        check["name"]: check["verdict"]
        for check in json.loads(old.cli("doctor", "--json", check=False).stdout)["checks"]
    }

    assert checks["hooks"] == "PASS"
    assert old.cli("status").stderr == ""


@pytest.mark.parametrize("command", ["init", "status"])
def test_a_command_upgrades_its_hooks_to_ones_that_survive_a_rename(old, tmp_path, command):
    card = Repo(tmp_path / "shop.agentdesk/cards/open")
    card.commit(RED)
    old.cli(command)

    Repo(old.path.rename(tmp_path / "store")).git("worktree", "repair")

    assert "unit: FAIL" in card.git("push", "origin", "HEAD:topic", check=False).stderr


def test_only_the_person_overrules_its_vetting(old):
    refused = old.cli("start", "unvetted", env={"AGENTDESK_ACTOR": "orchestrator"}, check=False)

    assert refused.returncode == 1
    assert "overrule a vetting" in refused.stderr


def test_its_stop_does_not_hide_the_failure_before(old):
    old.cli("start", "stopped")

    wait_for(home("prompt").exists)
    assert "the first attempt broke" in home("prompt").read_text()


@pytest.mark.slow
def test_the_queue_finishes_its_set_up_and_does_not_retry_its_bare_no(old):
    accept_the_alarm(old)
    for id_ in ("running", "claimed"):
        old.cli("drop", id_)

    cards = by_id(run(old, exits=3))

    assert home("set-up").exists()
    assert cards["rejected"]["reason"].startswith("rejected: ")
    assert (cards["rejected"]["state"], cards["rejected"]["attempts"]) == ("blocked", 1)
