"""An agent may say that its task cannot be done."""

import json
from pathlib import Path

import pytest
from mcp import Client

from agentdesk.agents.worker.hook_event import HookEvent
from agentdesk.claims.giving_up import words_of_giving_up
from agentdesk.mcp.server import make_server
from agentdesk.project import Project
from agentdesk.worker_main import check_claim
from tests.landing.scenes import finished, state
from tests.queue.scripts import brief, by_id, calls, hire, home, run
from tests.world import AGENT, AGENTDESK, RED


@pytest.mark.parametrize(
    ("text", "when"),
    [
        ("This cannot be done: the two tests disagree.", "always"),
        ("Without a key for the API, I **can’t complete** this.", "always"),
        ("I was unable to make both tests pass.", "always"),
        ("The task is impossible as written.", "always"),
        ("It isn't possible with this parser.", "always"),
        ("I'm giving up.", "always"),
        ("这个任务无法完成：两个测试互相矛盾。", "always"),
        ("我沒辦法實現這個需求", "always"),
        ("The file that the brief names does not exist. Which did you mean?", "idle"),
        ("I couldn't run the tests.", "idle"),
        ("找不到该模块。", "idle"),
        ("Done. All tests pass.", "never"),
        ("I did not give up.", "never"),
        ("It printed:\n```\nThis cannot be done\n```\nDone.", "never"),
        ("", "never"),
    ],
)
def test_the_words(text, when):
    found = [bool(words_of_giving_up(text, is_idle=is_idle)) for is_idle in (True, False)]
    assert found == {"always": [True, True], "idle": [True, False], "never": [False, False]}[when]


@pytest.mark.slow
def test_by_command_the_card_is_blocked_with_the_reason_and_can_be_claimed_again(repo):
    card = finished(repo, "a", {"a.txt": "half"})
    card.json("claim", "--cannot", " ", env=AGENT, exits=2)
    card.json("claim", "--cannot", "No", "--tests-passed", "1", env=AGENT, exits=2)

    reply = card.json("claim", "--cannot", "The rates contradict \x1b[2J\neach other", env=AGENT)

    assert (reply["card"]["state"], reply["card"]["cause"]) == ("blocked", "gave_up")
    for shown in (repo.cli("show", "a").stdout, repo.cli("report").stdout):
        assert ("The rates contradict" in shown, "each other" in shown, "\x1b" in shown) == (True, True, False)
    # With work to show, these words are about a part of it.
    assert card.json("claim", "--text", "Caching is not possible, so I left it out.")["card"]["state"] == "claimed"
    repo.json("land", "a")
    repo.json("claim", "a", "--cannot", "Too late", exits=1)


async def test_by_mcp(repo):
    async with Client(make_server(Path(repo.card("a").path))) as client:
        reply = json.loads((await client.call_tool("claim", {"cannot": "No such API"})).content[0].text)
    assert (reply["summary"], state(repo, "a")) == ("a is blocked, with that reason", "blocked")


@pytest.mark.slow
def test_in_the_persons_own_session_it_holds_until_they_answer(repo):
    card = repo.card("a")

    def hook():
        return HookEvent(Project.open(card.path), "claude", None, check_claim)

    assert (hook().stopped("I can't find the file. Where is it?", 60), state(repo, "a")) == (None, "open")
    assert (hook().stopped("This cannot be done.", 60), state(repo, "a")) == (None, "blocked")
    hook().prompted("Use the other API.")
    card.commit(RED)
    assert "is not finished" in hook().stopped("Done.", 60)
    assert (hook().stopped("I am unable to get prices to pass.", 60), state(repo, "a")) == (None, "blocked")


@pytest.mark.slow
def test_the_queue_does_not_retry_a_card_that_was_given_up(repo):
    scripts = {
        "words": r"touch notes; printf 'Reading.\n\nThis cannot be done: rate X is unknown.\n\nI changed nothing.\n'",
        "command": f"{' '.join(AGENTDESK)} claim --cannot 'rate X'; check command ok; echo Bye",
        "german": "echo 'Das geht nicht: rate X.'",
    }
    hire(repo, **scripts)
    for name in scripts:
        repo.json("new", name, "--brief", brief(name), "--agent", name)

    cards = by_id(run(repo, exits=3))

    assert sorted(calls()) == ["command 1", "german 1", "german 2", "words 1"]
    assert [cards[name]["cause"] for name in scripts] == ["gave_up", "gave_up", "other"]
    assert all(card["state"] == "blocked" and "rate X" in card["reason"] for card in cards.values())
    assert "agentdesk claim --cannot" in home("prompt-worker-words").read_text()
