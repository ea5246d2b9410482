import json
import signal

import psutil
import pytest

from agentdesk import prompts
from agentdesk.errors import WrongUsage
from agentdesk.project import Project
from tests.world import AGENT, AGENTDESK, is_running, wait_for

QUESTION = (
    "ask",
    "Which store?",
    "--step",
    "plan",
    "--payload",
    '{"a": 1, "b": 2}',
    "--choice",
    "Sqlite",
    "--choice",
    "pg",
)


def asking(repo, *args, **options):
    asker = repo.start("--json", *args, **options)
    assert any("waiting for the person" in line for line in asker.stderr)
    return asker


def test_an_answer_reaches_the_asker_once(repo):
    card = repo.card("Storage")
    asker = asking(card, *QUESTION, env=AGENT)
    repo.started.append(asker)
    (pending,) = repo.status()["prompts"]
    shown = {"card": "storage", "step": "plan", "message": "Which store?", "payload": {"a": 1, "b": 2}}
    assert pending.items() >= (shown | {"id": "p1", "choices": ["Sqlite", "pg"], "awaited": True}).items()

    repo.json("answer", "p1", "--choose", "sqlite", "--feedback", "small", "--data", '{"wal": true}')

    told = {"prompt": "p1", "approved": True, "feedback": "small", "data": {"wal": True, "choice": "Sqlite"}}
    assert (json.loads(asker.communicate()[0]), asker.returncode) == ({"verdict": "PASS", **told}, 0)
    again = card.json(*QUESTION, "--timeout", "0", exits=3)
    assert (again["prompt"], again["approved"]) == ("p2", None)


def test_a_question_outlives_its_askers_and_its_answer_waits_to_be_collected(repo):
    assert repo.json("ask", "Go?", "--timeout", "0.1", exits=3)["prompt"] == "p1"
    killed = asking(repo, "ask", "Go?")
    killed.kill()
    killed.wait()
    interrupted = asking(repo, "ask", "Go?")
    interrupted.send_signal(signal.SIGTERM)
    assert (json.loads(interrupted.communicate()[0])["prompt"], interrupted.returncode) == ("p1", 3)
    assert "nobody is waiting" in repo.cli("status").stdout

    repo.json("answer", "p1", "--reject", "--feedback", "Not yet")

    collected = repo.cli("ask", "Go?", check=False)
    assert (collected.returncode, collected.stdout) == (1, "rejected\nfeedback: Not yet\n")


@pytest.mark.parametrize("gone", ["shell", "reader"])
def test_an_asker_that_nobody_hears_any_more_does_not_use_up_the_answer(repo, gone):
    shell = asking(repo, "ask", "Go?", program=["sh", "-c", '"$@"; true', "sh", *AGENTDESK])
    (asker,) = psutil.Process(shell.pid).children()

    shell.kill() if gone == "shell" else shell.stdout.close()

    wait_for(lambda: not is_running(asker.pid))
    prompts.answer(Project.open(repo.path), "p1", approved=True)
    assert repo.json("ask", "Go?", "--timeout", "0")["prompt"] == "p1"


def test_of_two_answers_at_once_the_first_wins_and_no_agent_may_give_one(repo):
    project = Project.open(repo.path)
    prompts.post(project, "Go?")
    for env in (AGENT, {"AGENTDESK_ACTOR": "orchestrator"}, {"AGENTDESK_CARD": "mine"}):
        assert "AGENTDESK" not in str(repo.json("answer", "p1", "--approve", exits=1, env=env))

    yes, no = (repo.start("answer", "p1", flag) for flag in ("--approve", "--reject"))

    assert sorted([yes.wait(), no.wait()]) == [0, 1]
    assert prompts.find_prompt(project, "p1").approved == (yes.returncode == 0)


def test_only_the_very_same_question_rejoins(repo):
    project = Project.open(repo.path)
    question = {"message": "Go?", "card": "a", "step": "s", "payload": {"n": 1, "m": 2}, "choices": ["x", "y"]}
    first = prompts.post(project, **question)
    assert prompts.post(project, **question | {"payload": {"m": 2, "n": 1}}).id == first.id
    changes = {"message": "Go!", "card": None, "step": None, "payload": {"n": True, "m": 2}, "choices": ["y", "x"]}
    for name, value in changes.items():
        assert prompts.post(project, **question | {name: value}).id != first.id, name


def test_what_is_past_a_limit_or_makes_no_sense_is_refused_and_nothing_changes(repo):
    project = Project.open(repo.path)
    deep = json.loads("[" * 101 + "]" * 101)
    for wrong in [{"message": " "}, {"choices": "aa"}, {"choices": "abcdefghij"}, {"payload": deep}]:
        with pytest.raises(WrongUsage):
            prompts.post(project, **{"message": "Go?"} | wrong)
    for payload, said in {json.dumps("é" * 200_000, ensure_ascii=False): "256 KB", "NaN": "not JSON"}.items():
        assert said in repo.json("ask", "Go?", "--payload", "-", stdin=payload, exits=2)["error"]["message"]

    prompts.post(project, "Go?", choices=["a", "b"])
    for wrong in [{"choice": "3"}, {"choice": "a", "data": [1]}, {"feedback": "x" * 300_000}, {"id_": "p2"}]:
        with pytest.raises(WrongUsage):
            prompts.answer(project, **{"id_": "p1", "approved": True} | wrong)
    assert prompts.answer(project, "P1", approved=True, choice="2").data == {"choice": "b"}
