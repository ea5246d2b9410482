"""Answering from a phone, through the real ntfy server."""

import json
import secrets
import sqlite3
import subprocess
import urllib.error
from pathlib import Path

import psutil
import pytest

from agentdesk import prompts
from agentdesk.cards.card import Card
from agentdesk.config.settings import read_notify, settings_file
from agentdesk.notify import presence
from agentdesk.project import Project
from tests.notify.kit import NTFY, Phone, all_told, button, labels, ntfy_server, press, use_topic, write_settings
from tests.world import AGENT, GATES, descendants, until, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not NTFY, reason="needs the ntfy server")]

TOKENS = {user: f"tk_{user.ljust(29, '0')}" for user in ("laptop", "phone", "button")}
# Topics whose names begin with "agentdesk" or "open" are open to all. The others are as the manual advises.
ACCESS = [
    "everyone:agentdesk*:rw",
    "everyone:open*:rw",
    *(
        f"{rule.replace('TOPIC', topic)}"
        for topic in ("closed", "shut")
        for rule in ("laptop:TOPIC:write-only", "laptop:TOPIC-answers:read-only", "phone:TOPIC:read-only")
    ),
    "everyone:closed-answers:write-only",
    "button:shut-answers:write-only",
]


@pytest.fixture(scope="module")
def server(new_folder):
    folder = new_folder()
    typed = {"input": "unused\nunused\n", "env": {"HOME": str(folder)}, "text": True}
    hashed = subprocess.run([NTFY, "user", "hash"], capture_output=True, check=True, **typed).stdout.split()[-1]
    flags = ["--auth-file", str(folder / "auth.db"), "--auth-default-access", "deny-all"]
    flags += [f"--auth-users={user}:{hashed}:user" for user in TOKENS]
    flags += [f"--auth-tokens={user}:{token}" for user, token in TOKENS.items()]
    with ntfy_server(folder, *flags, *(f"--auth-access={rule}" for rule in ACCESS)) as url:
        yield url


@pytest.fixture
def phone(server):
    use_topic(url := f"{server}/open{secrets.token_hex(8)}")
    return Phone(url)


def leave(repo, *question):
    """Ask, and go away."""
    repo.json("ask", *question, "--timeout", "0", exits=3, env=AGENT)
    all_told(repo.path)


def test_a_button_answers_the_asker_even_after_the_announcer_was_killed(repo, phone):
    asker = repo.start("--json", "ask", "Which format?", "--choice", "ogg", "--choice", "flac", env=AGENT)
    message = phone.wait_for("Which format?")
    (announcer,) = [each for each in descendants() if "agentdesk.notify.announcer" in each.cmdline()]
    announcer.kill()

    press(button(message, "flac"))

    assert json.loads(asker.communicate(timeout=60)[0])["data"] == {"choice": "flac"}
    (answered,) = repo.events("prompt_answered")
    assert (answered["actor"], answered["answered_via"]) == ("person", "phone")
    all_told(repo.path)
    assert phone.on_screen() == []
    assert psutil.wait_procs([each for each in descendants() if "-m" in each.cmdline()], timeout=10)[1] == []


def test_an_answer_that_nobody_listened_for_is_collected_and_works_once(repo, phone):
    leave(repo, "Delete it?")
    yes = button(first := phone.wait_for("Delete it?"), "Approve")
    press(yes)
    press(button(first, "Reject"))
    assert repo.json("ask", "Delete it?", "--timeout", "30", env=AGENT)["approved"] is True

    leave(repo, "Delete it?")
    second = phone.wait_for("Delete it?")
    sequence, secret = yes["body"].split()
    with sqlite3.connect(repo.path / ".git/agentdesk/journal.sqlite") as db:
        stored = "\n".join(db.iterdump())
        (memo,) = db.execute("SELECT data FROM memos WHERE name LIKE 'sent to %'").fetchone()
    hashes = json.loads(memo)[second["sequence_id"]]["buttons"]
    assert all(each["body"].split()[1] not in stored for each in second["actions"])
    assert phone.url.rpartition("/")[2] not in stored
    forged = [f"{second['sequence_id']} {word}" for word in (secret, "", "Approve", *hashes)]
    for body in (yes["body"], *forged, sequence, "p2 approve", '{"id": "p2", "approved": true}', "é\0"):
        press(yes, body)
    leave(repo, "Delete it?")

    press(button(second, "Reject"))
    assert repo.json("ask", "Delete it?", "--timeout", "30", exits=1)["approved"] is False


def test_a_prompt_that_is_answered_elsewhere_is_withdrawn(repo, phone):
    leave(repo, "Apply it?", "--payload", json.dumps({"diff": "+x\n" * 5000}))
    message = phone.wait_for("see the desk")
    assert labels(message) == ["Reject"]

    repo.cli("answer", "p1", "--approve")
    press(button(message, "Reject"))
    all_told(repo.path)

    assert phone.on_screen() == []
    assert repo.json("ask", "Apply it?", "--payload", json.dumps({"diff": "+x\n" * 5000}))["approved"] is True


def test_a_burst_is_one_message_whose_prompts_can_be_called_up(repo, phone):
    with (project := Project.open(repo.path)).journal.transaction():
        for number in range(5):
            prompts.post(project, f"Question {number}?")
    asker = repo.start("ask", "Question 3?")
    burst = phone.wait_for("Question 4?")
    assert (burst["title"], len(phone.messages())) == ("5 need you in café shop", 1)

    press(button(burst, "Show each"))
    wait_for(lambda: [each.get("priority") for each in phone.on_screen()] == [2] * 5)
    press(button(phone.wait_for("Question 3?"), "Approve"))

    assert asker.wait(60) == 0
    assert len(repo.status()["prompts"]) == 4


def ask_to_land(repo, phone):
    """Gives the card and the message, with nobody left to listen."""
    (card := repo.card("less")).commit({".agentdesk.toml": f"{GATES}stall_seconds = 500\n"})
    repo.json("land", "less", exits=3)
    all_told(repo.path)
    return card, phone.wait_for("Land less?")


def state_of(repo, id_):
    return Project.open(repo.path).journal.get(Card, id_).state


def test_a_yes_that_land_collects_is_left_to_it(repo, phone):
    press(button(ask_to_land(repo, phone)[1], "Approve"))

    repo.json("land", "less", "--dry-run")
    all_told(repo.path)
    assert [each["answered_via"] for each in repo.events("prompt_answered")] == ["phone"]
    project = Project.open(repo.path)
    assert not prompts.is_awaited(project, prompts.find_prompt(project, "p1"))
    assert state_of(repo, "less") != "done"
    repo.json("land", "less")


@pytest.mark.parametrize(("label", "state"), [("Approve", "done"), ("Reject", "rework")])
def test_an_answer_to_a_landing_takes_effect_with_no_queue(repo, phone, label, state):
    _, message = ask_to_land(repo, phone)
    with presence.open_desk(project := Project.open(repo.path)):
        prompts.Listening().keep_up(project)
        press(button(message, label))
        wait_for(lambda: state_of(repo, "less") == state)
    wait_for(lambda: not prompts.is_awaited(project, prompts.find_prompt(project, "p1")))


def test_the_phone_is_told_when_its_yes_could_not_land_the_card(repo, phone):
    press(button(ask_to_land(repo, phone)[1], "Approve"))
    repo.git("switch", "-qc", "side")

    repo.status()

    assert phone.wait_for("side")["title"] == "café shop: less did not land"


def test_an_answer_is_collected_while_the_announcer_is_busy_with_something_else(repo, phone):
    command = until(Path.home() / "collected")
    write_settings(f"[notify]\ncommand = '''{command}'''\n{settings_file().read_text()}")
    repo.json("ask", "Go on?", "--timeout", "0", exits=3)
    press(button(phone.wait_for("Go on?"), "Approve"))

    assert repo.status()["prompts"] == []
    (Path.home() / "collected").touch()


def test_one_command_sets_it_up_and_another_topic_voids_the_old_buttons(repo, server):
    shown = repo.cli("phone", server, "--answers").stdout
    old = Phone(read_notify().ntfy.url)
    assert all(words in shown for words in (old.url, "█", "includes an agent"))
    old.wait_for("It works")
    leave(repo, "Go on?")

    new = Phone(repo.json("phone", server)["url"])
    press(button(old.wait_for("Go on?"), "Approve"))
    leave(repo, "Go on?")
    assert labels(new.wait_for("Go on?")) == ["Approve", "Reject"]

    repo.cli("phone", "--off")
    assert read_notify().ntfy is None


def test_set_up_waits_for_a_server_that_stores_in_batches(plain, tmp_path):
    with ntfy_server(tmp_path, "--cache-batch-size", "100", "--cache-batch-timeout", "1s") as url:
        assert plain.json("phone", url, "--answers")["answers"]


@pytest.mark.parametrize("topic", ["closed", "shut"])
def test_with_access_control_the_settings_are_not_enough_to_answer(repo, server, topic):
    use_topic(url := f"{server}/{topic}")
    assert "refused access" in repo.json("phone", exits=3)["error"]["message"]
    flags = ["--token", "-"]
    if topic == "shut":
        assert "no button would work" in repo.json("phone", *flags, exits=3, stdin=TOKENS["laptop"])["error"]["message"]
        flags += ["--button-token", TOKENS["button"]]
    assert repo.json("phone", *flags, stdin=TOKENS["laptop"])["settings_can_read_topic"] is False

    asker = repo.start("ask", "Go on?", env=AGENT)
    message = Phone(url, TOKENS["phone"]).wait_for("Go on?")
    assert TOKENS["laptop"] not in json.dumps(message)
    with pytest.raises(urllib.error.HTTPError, match="403"):
        Phone(url, TOKENS["laptop"]).events()
    press(button(message, "Approve"))
    assert asker.wait(60) == 0
