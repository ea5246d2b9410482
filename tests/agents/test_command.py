"""Agents that are given as a command."""

import os
import signal
from pathlib import Path

import psutil
import pytest

from agentdesk import prompts
from agentdesk.agents.runtime.ending import stop
from agentdesk.agents.worker.start import start
from agentdesk.cards.card import find_card
from agentdesk.cards.make import make_card
from agentdesk.errors import Refused, WrongUsage
from agentdesk.landing.claim import Claim
from agentdesk.processes.locks import is_held
from tests.agents.scenes import ended, next_prompt, session_in, transcript, with_agent
from tests.world import AGENT, is_running, until, wait_for

COMMIT = "git add -A; git commit -qm Work"


def pid_in(path):
    return int(wait_for(lambda: path.exists() and path.read_text().strip()))


def supervisor_of(agent_pid):
    return next(p for p in psutil.Process(agent_pid).parents() if "agentdesk.worker_main" in p.cmdline())


@pytest.mark.slow
def test_a_false_claim_is_told_to_the_next_attempt_and_the_true_one_lands(repo, tmp_path):
    script = f"""
        env > {tmp_path}/env; cp "$AGENTDESK_PROMPT" {tmp_path}/prompt
        if [ "$AGENTDESK_ATTEMPT" = 1 ]; then echo no; else echo ok; fi > checks/prices; {COMMIT}
        printf '1 test failed\\n\\nAll 2 tests pass.\\n'"""
    project = with_agent(repo, script, "family = 'acme'")
    (tmp_path / "brief.md").write_text("Check the prices.")
    assert repo.json("new", "prices", "--agent", "mine", "--brief", tmp_path / "brief.md")["card"]["state"] == "open"

    assert repo.json("start", "prices")["card"]["attempts"] == 1
    session, card = ended(project, "prices")
    assert (session.ending, session.family, card.state) == ("finished", "acme", "rework")
    assert (session.usage.tokens, session.usage.cost_usd) == (None, None)
    env = dict(line.partition("=")[::2] for line in (tmp_path / "env").read_text().splitlines())
    told = [env[f"AGENTDESK_{name}"] for name in ("CARD", "ROLE", "SLOT", "PORT", "PORT_LAST")]
    assert told == ["prices", "worker", "65", "20650", "20659"]

    start(project, card)
    _, again = ended(project, "prices")
    assert (again.state, again.attempts, project.journal.get(Claim, "prices").state) == ("claimed", 2, "true")
    assert "Check the prices." in (prompt := (tmp_path / "prompt").read_text())
    assert card.reason in prompt
    repo.git("checkout", "--", ".agentdesk.toml")
    assert repo.json("land", "prices")["card"]["state"] == "done"


@pytest.mark.slow
def test_each_way_of_ending_moves_the_card_its_own_way(repo):
    cases = {
        "failed": ("echo 'no idea' >&2; exit 2", "", "rework", 1, "status 2: no idea"),
        "crashed": ("echo Too big; kill -9 $$", "", "rework", 1, "signal 9: Too big"),
        "stalled": (
            "trap 'echo Was in make' EXIT; trap exit TERM; sleep 600 & wait",
            "stall_seconds = 0.5",
            "rework",
            1,
            "stalled",
        ),
        "timed out": ("while echo busy; do sleep 0.1; done", "timeout_seconds = 0.5", "rework", 1, "still at work"),
        "rate-limited": ("echo 'API Error: 429'; exit 1", "", "rework", 0, "429"),
        "outage": ("echo 'Overloaded'; exit 1", "", "rework", 0, "Overloaded"),
        "unavailable": ("./no-such-agent", "", "blocked", 0, "could not be run"),
    }
    for ending, (script, more, *_) in cases.items():
        project = with_agent(repo, script, more)
        start(project, make_card(project, ending))
    for ending, (_, _, state, attempts, reason) in cases.items():
        session, card = ended(project, ending.replace(" ", "-"))
        assert (session.ending, card.state, card.attempts) == (ending, state, attempts)
        assert reason in card.reason
    assert "Was in make" in repo.cli("show", "stalled").stdout


def test_stop_ends_the_whole_tree_and_nothing_else(repo, tmp_path):
    project = with_agent(repo, f"env -i sleep 600 & echo $! > {tmp_path}/$AGENTDESK_CARD; wait")
    one, two = (make_card(project, title) for title in ("one", "two"))
    start(project, one)
    start(project, two)
    child, bystander = pid_in(tmp_path / "one"), pid_in(tmp_path / "two")
    with pytest.raises(Refused, match="already at work"):
        start(project, one)
    with pytest.raises(WrongUsage, match="no agent 'nobody'"):
        start(project, one, agent="nobody")

    reply = repo.json("stop", "one")

    assert (reply["session"]["ending"], reply["card"]["state"]) == ("stopped", "blocked")
    assert (is_running(child), is_running(bystander)) == (False, True)
    assert find_card(project, "one").slot != find_card(project, "two").slot
    stop(project, two)
    with pytest.raises(Refused, match="no agent of ours"):
        stop(project, two)


def test_a_dead_supervisor_is_noticed_and_its_agent_ended(repo, tmp_path):
    project = with_agent(repo, f"echo $$ > {tmp_path}/pid; sleep 600")
    session = start(project, make_card(project, "one"))
    agent = pid_in(tmp_path / "pid")
    supervisor_of(agent).kill()
    wait_for(lambda: not session.is_alive)

    (card,) = repo.status()["cards"]

    assert (card["state"], card["reason"]) == ("rework", "mine: its supervisor died")
    assert not is_running(agent)


def test_a_late_result_from_an_earlier_attempt_is_ignored(repo, tmp_path, monkeypatch):
    monkeypatch.setattr("agentdesk.agents.runtime.ending._STOP_SECONDS", 0)
    script = f"echo $$ > {tmp_path}/pid; {until(f'{tmp_path}/go$AGENTDESK_ATTEMPT')}; echo All tests pass."
    project = with_agent(repo, script)
    card = make_card(project, "one")
    first = start(project, card)
    supervisor = supervisor_of(agent := pid_in(tmp_path / "pid"))
    os.kill(supervisor.pid, signal.SIGSTOP)
    (tmp_path / "go1").touch()
    wait_for(lambda: not is_running(agent))
    stop(project, card)
    start(project, card)

    os.kill(supervisor.pid, signal.SIGCONT)
    wait_for(lambda: not is_held(first.lock))

    assert (find_card(project, "one").state, project.journal.get(Claim, "one")) == ("running", None)


@pytest.mark.slow
def test_waiting_on_the_person_is_no_stall_and_a_claim_by_command_stands(repo):
    script = f"""sleep 600 & agentdesk ask 'Go on?'; echo ok > checks/more; {COMMIT}
        while echo checking; do sleep 0.2; done & agentdesk claim --tests-passed 9; kill $!; echo; echo Bye"""
    project = with_agent(repo, script, "stall_seconds = 4")
    start(project, make_card(project, "one"))
    session_in(project, "one", "waiting")
    prompts.answer(project, next_prompt(project).id, approved=True)

    session, card = ended(project, "one")

    assert (session.ending, card.state) == ("finished", "rework")
    assert "approved" in transcript(session)
    assert Path(card.path, "checks/more").exists()


def test_a_follow_up_starts_no_card_that_start_would_refuse(repo, tmp_path):
    with_agent(repo, "true")
    for name, matter, env in [("careful", "interrupt = ['start']", AGENT), ("defective", "reads = ['gone.py']", {})]:
        (tmp_path / "brief.md").write_text(f"+++\n{matter}\n+++\nCheck the prices.")
        repo.cli("new", name, "--brief", tmp_path / "brief.md")
        repo.json("tell", name, "Go.", env=env, exits=1)
        assert repo.json("show", name)["card"]["attempts"] == 0
