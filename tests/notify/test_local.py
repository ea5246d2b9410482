"""Being told with no desk open: by the person's command, and on the desktop."""

import os
from datetime import timedelta
from pathlib import Path

import pytest

from agentdesk import announce, prompts
from agentdesk.agents.session import Session, update
from agentdesk.fastpath.announcing import QUIET
from agentdesk.guard.alarm import Alarm
from agentdesk.journal.events import Event, now
from agentdesk.notify import local, news, presence
from agentdesk.notify.announcer import announce_all
from agentdesk.notify.news import read_news
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from tests.notify.kit import NASTY, SAFE, all_told, write_settings
from tests.queue import scripts
from tests.world import AGENT, descendants, is_running, until, wait_for

PRINT = (
    'printf "%s|%s|%s|%s\\n" "$AGENTDESK_KIND" "$AGENTDESK_PROJECT" "$AGENTDESK_TITLE" "$AGENTDESK_MESSAGE" >> ~/told'
)


def use_command(command=PRINT):
    write_settings(f"[notify]\ncommand = '''{command}'''\n")


def told(repo):
    all_told(repo.path)
    return (Path.home() / "told").read_text().replace("|café shop|", "|").splitlines()


def test_with_nothing_to_tell_by_no_process_is_started(plain, monkeypatch):
    project = Project.open(plain.path)
    write_settings("theme = 'light'\n[notify]\nbell = false")
    prompts.post(project, "One?")
    use_command()
    monkeypatch.setenv(QUIET, "1")
    prompts.post(project, "Two?")
    assert not (project.folder / announce.LOCK).exists()


def test_a_prompt_is_told_once_and_its_text_is_never_shell(repo):
    use_command(f'{PRINT}; echo "card:$AGENTDESK_CARD" >> ~/told')
    for _ in range(2):
        repo.json("ask", NASTY, "--timeout", "0", exits=3, env={"AGENTDESK_CARD": "audio"})
    all_told(repo.path)
    repo.cli("answer", "p1", "--approve")

    assert told(repo) == [f"prompt|audio asks|{SAFE}", "card:"]
    assert not (repo.path / "pwned").exists()


def test_a_hook_does_not_wait_for_the_command(repo):
    repo.configure(f"guard.agents_on_main = 'alarm'\n{scripts.GATES}")
    repo.commit({"more": ""})
    use_command(f"{until(Path.home() / 'pushed')}; {PRINT}")

    repo.git("push", env=AGENT)
    (Path.home() / "pushed").touch()

    assert told(repo) == ["alarm|ALARM in café shop|An agent pushed main to origin."]


@pytest.mark.parametrize(
    ("script", "env", "words"),
    [
        ("git switch -qc side", AGENT, "left main for side"),
        ("git commit -q --allow-empty -m More && git push -q --no-verify", {}, "without the hook"),
        ("git commit -q --allow-empty -m More && git push -q && git reset -q --hard HEAD~", {}, "main"),
    ],
)
def test_an_alarm_that_git_caused_is_told_with_no_command_to_raise_it(repo, script, env, words):
    use_command()
    repo.run("sh", "-c", script, env=env)

    wait_for((Path.home() / "told").exists)
    (alarm,) = told(repo)
    assert alarm.startswith("alarm|")
    assert words in alarm


def test_a_persons_everyday_git_starts_nothing(repo):
    use_command()
    repo.run("sh", "-c", "git commit -q --allow-empty -m More && git push -q && git fetch -q && git switch -qc side")

    assert [each for each in descendants() if "agentdesk.notify.after_git" in each.cmdline()] == []
    assert Project.open(repo.path).journal.find(Alarm) == []


def test_a_card_that_the_person_gives_up_on_is_told(repo):
    use_command()
    repo.card("one")
    repo.cli("claim", "one", "--cannot", "No such API", check=False)
    assert [line.split("|")[1] for line in told(repo)] == ["one gave up"]


def test_an_agent_that_goes_on_waiting_in_its_own_interface_is_told(repo, tmp_path, monkeypatch):
    repo.card("one")
    project = Project.open(repo.path)
    facts = {"card": "one", "agent": "gemini", "started_at": now(), "interactive": True}
    session = Session(id="s1", state="working", folder=str(tmp_path), **facts)
    with hold(session.lock):
        project.journal.add(Event.AGENT_STARTED, session)
        update(project, session, state="waiting")
        (first,) = read_news(project)
        assert (first.title, first.is_due) == ("one waits for you", False)

        # A prompt stands for the waiting, and its answer gives the agent time to go on.
        prompt = prompts.post(project, "May it?", card="one")
        assert [each.kind for each in read_news(project)] == ["prompt"]
        prompts.answer(project, prompt.id, approved=True)
        assert read_news(project)[0].at > first.at

        monkeypatch.setattr(news, "_GRACE", timedelta(seconds=0.5))
        for state in ("working", "waiting"):
            update(project, session, state=state)
        with hold(project.folder / announce.LOCK) as lock:
            use_command()
            announce_all(project, lock.close)
        assert told(repo) == [
            "card|one waits for you|gemini waits in its own interface. Join it with: agentdesk attach one"
        ]


@pytest.mark.slow
def test_a_blocked_card_and_the_end_of_the_queue_are_told_once(repo):
    scripts.hire(repo, good=scripts.HONEST, bad='agentdesk claim --cannot "No such API"')
    use_command()
    repo.card("one", "--agent", "good")
    repo.card("two", "--agent", "bad")

    scripts.run(repo, exits=3)
    scripts.run(repo, exits=3)

    card, queue = told(repo)
    assert card.startswith("card|two gave up|")
    assert "No such API" in card
    assert queue == "queue|The queue in café shop has finished|1 card landed. Left: two (blocked)."


@pytest.mark.slow
def test_a_queue_that_stays_is_finished_only_once_its_own_questions_are_answered(repo):
    scripts.hire(repo, config="", good=scripts.HONEST)
    use_command()
    repo.card("one", "--agent", "good")
    project = Project.open(repo.path)
    repo.start("run")

    wait_for((Path.home() / "told").exists)
    prompts.answer(project, "p1", approved=True)
    wait_for(lambda: [each for each in read_news(project) if each.kind == "queue"])

    asked, finished = wait_for(lambda: (lines := told(repo))[1:] and lines)
    assert asked.startswith("prompt|one asks|Land one?")
    assert finished.endswith("has finished|1 card landed.")


@pytest.mark.slow
def test_the_end_of_an_agent_that_was_started_by_hand_is_told_unless_the_person_stopped_it(repo):
    scripts.hire(repo, good=scripts.HONEST, slow="sleep 600")
    use_command()
    for id_, agent in {"two": "slow", "one": "good"}.items():
        repo.card(id_, "--agent", agent)
        repo.cli("start", id_)
    repo.cli("stop", "two")

    wait_for((Path.home() / "told").exists)
    assert told(repo) == ["card|one is ready to land|one"]


def test_a_command_that_fails_is_shown_once_until_it_works(repo):
    project = Project.open(repo.path)
    use_command("test -e online || { echo no network >&2; exit 7; }")
    prompts.post(project, "One?")
    prompts.post(project, "Two?")
    all_told(repo.path)
    assert [each["message"] for each in repo.status()["problems"]] == ["your notify command exited 7: no network"]
    assert len(repo.events("notify_failed")) == 1

    repo.write({"online": ""})
    prompts.post(project, "Three?")
    all_told(repo.path)
    assert repo.status()["problems"] == []


def test_a_command_that_hangs_is_ended(plain, monkeypatch):
    monkeypatch.setattr(local, "COMMAND_SECONDS", 0.5)
    prompts.post(project := Project.open(plain.path), "One?")
    channel = local.CommandChannel(project, "sleep 600 & echo $! > pid; wait")

    wait_for(lambda: not channel.step(read_news(project)))

    assert "was ended after" in project.journal.get(announce.Delivery, "command").message
    assert not is_running(int((plain.path / "pid").read_text()))


def test_a_mistake_in_the_settings_silences_only_its_own_table(repo):
    write_settings(f"them = 'light'\n[notify]\ncommand = '''{PRINT}'''")
    repo.json("ask", "One?", "--timeout", "0", exits=3)
    assert told(repo) == ["prompt|café shop asks|One?"]

    write_settings("[notify]\ncomand = 'true'")
    asked = repo.cli("ask", "Two?", "--timeout", "0", check=False)
    assert (asked.returncode, asked.stderr.count("nothing is announced")) == (3, 1)
    assert "Did you mean `command`?" in asked.stderr


@pytest.fixture
def desktop(plain, monkeypatch):
    """A desktop session whose notifications are written to a file."""
    for name in ("notify-send", "osascript"):
        (program := Path.home() / name).write_text('#!/bin/sh\nshift $(($# - 2))\necho "$1|$2" >> ~/told\n')
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.home()}:{os.environ['PATH']}")
    monkeypatch.setenv("DISPLAY", ":none")
    monkeypatch.setenv("TERM_PROGRAM", "none")
    return Project.open(plain.path)


def test_the_desktop_is_told_what_no_desk_has_shown_and_a_burst_is_one(plain, desktop):
    with presence.take_over_the_desktop(desktop):
        prompts.post(desktop, "Seen on the desk?")
        all_told(plain.path)
    prompts.post(desktop, "One?", card="a")
    all_told(plain.path)
    with desktop.journal.transaction():
        for card in "bcd":
            prompts.post(desktop, "More?", card=card)

    assert told(plain) == ["agentdesk: a asks|One?", "agentdesk: 3 need you in café shop|b asks, c asks, d asks"]


@pytest.mark.parametrize(("setting", "ran", "problems"), [("off", False, 0), ("osc9", True, 0), ("native", True, 1)])
def test_a_desktop_that_fails_is_a_problem_only_if_it_was_asked_for(plain, desktop, setting, ran, problems):
    for name in ("notify-send", "osascript"):
        (Path.home() / name).write_text("#!/bin/sh\ntouch ~/ran; exit 1\n")
    write_settings(f"notify.desktop = '{setting}'")
    prompts.post(desktop, "One?")
    all_told(plain.path)
    assert ((Path.home() / "ran").exists(), len(announce.failures(desktop.journal))) == (ran, problems)


def test_a_native_notifications_text_is_never_script_or_markup():
    text = '-e <b>"a" & \\n'
    assert local.native_command("linux", "x", text)[-3:] == ["--", "agentdesk: x", '-e &lt;b&gt;"a" &amp; \\\\n']
    *script, title, message = local.native_command("darwin", "x", text)
    assert (script[0], title, message, '"a"' in " ".join(script)) == ("osascript", "agentdesk: x", text, False)
