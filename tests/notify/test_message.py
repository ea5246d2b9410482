"""The rules for what a phone is shown, and when."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentdesk.errors import Blocked
from agentdesk.journal.events import now
from agentdesk.notify.message import of_burst, of_news
from agentdesk.notify.news import Notification, is_gathered
from agentdesk.prompts import Prompt
from agentdesk.scan import secrets

KEY = "sk-ant-api03-" + "Zq7vK2mN9pL4wR8tY1uB6cD3eF5gH0jX" * 2
YES_NO, NO = ["Approve", "Reject"], ["Reject"]


def asked(message="Go on?", **fields):
    fields = {"card": "audio", "step": None, "payload": None, "choices": (), "is_ours": False, **fields}
    prompt = Prompt(id="p1", state="pending", message=message, asked_at=now(), **fields)
    return Notification("p1", "prompt", f"{prompt.card} asks", message, now(), prompt)


def shown(news, **options):
    message = of_news(news, "shop", **{"answers": True, **options})
    return message, [each.label for each in message.buttons]


@pytest.mark.parametrize(
    ("news", "buttons"),
    [
        (asked(), YES_NO),
        (asked("Café?\r\n\tYes"), YES_NO),
        (asked(choices=("ogg", "flac")), ["ogg", "flac", "Reject"]),
        (asked(choices=("a", "b", "c")), ["a", "b", "c"]),
        (asked(choices=("a", "b", "c", "d")), NO),
        (asked(choices=("reject",)), ["1 reject", "Reject"]),
        (asked(choices=("x" * 30 + "a", "x" * 30 + "b")), [f"1 {'x' * 23}…", f"2 {'x' * 23}…", "Reject"]),
        (asked(step="land", is_ours=True, choices=("yes, and only note flaky from now on",)), YES_NO),
        (asked(payload={"command": "echo " + "x" * 1200}), NO),
        (asked(payload={"diff": "+\n" * 20}), NO),
        (asked(payload={"command": "ls" + " " * 1200 + "; rm -r src"}), NO),
        (asked("音" * 401), NO),
        (asked(payload={"command": "rm -r src\rls"}), NO),
        (asked("Run \u202esl?"), NO),
        (asked("Caf\udce9 \ud800?"), NO),
    ],
)
def test_only_what_is_shown_whole_can_be_approved(news, buttons):
    message, found = shown(news)
    assert (found, message.text.endswith("see the desk.")) == (buttons, buttons == NO)
    assert shown(news, answers=False)[1] == []


def test_a_request_is_shown_as_it_would_run():
    payload = {"command": 'cd "a b"\nmake', "env": {"CI": True}, "the like": "make *"}
    message, _ = shown(asked("Run this?", step="claude", payload=payload, session="s1"))
    assert message.title == "shop: audio asks"
    assert message.text == '[claude] Run this?\ncommand:\ncd "a b"\nmake\nenv.CI: true'


def test_only_our_own_landing_has_its_payload_left_out():
    assert "abc" not in shown(asked(step="land", is_ours=True, payload={"tree": "abc"}))[0].text
    assert "abc" in shown(asked(step="land", payload={"tree": "abc"}))[0].text


@pytest.mark.parametrize(
    "news",
    [
        asked(f"Use {KEY}?"),
        asked(f"{'x ' * 590}{KEY}"),
        asked(payload={"env": [f"A=1\n{KEY}"]}),
        asked(choices=(KEY,)),
        asked(step=KEY),
        asked(card=KEY),
        asked("Is tk_Zq7vK yours?"),
        Notification("a1", "alarm", "ALARM in shop", f"pushed {KEY}", now()),
    ],
)
def test_no_part_of_a_secret_is_sent(news):
    message, buttons = shown(news, private=["tk_Zq7vK"])
    assert (message.text, buttons) == ("It may hold a secret: see the desk.", NO if news.prompt else [])
    assert "Zq7" not in repr([message, of_burst([news] * 3, "shop", answers=True, private=["tk_Zq7vK"])])


def test_what_could_not_be_scanned_is_not_sent(monkeypatch):
    def fail(_):
        raise Blocked("The secret detector failed", "")

    monkeypatch.setattr(secrets, "find", fail)
    message, buttons = shown(asked())
    assert (message.text, buttons) == ("It could not be scanned for secrets: see the desk.", NO)


_words = st.builds(lambda text, times: text * times, st.text(min_size=1, max_size=8), st.sampled_from([1, 2, 400]))


@settings(max_examples=60)
@given(_words, _words, st.lists(_words, max_size=4, unique=True))
def test_any_prompt_fits_a_message_and_a_yes_needs_all_its_words(question, command, choices):
    message, _ = shown(asked(question, payload={"command": command}, choices=tuple(choices)))
    assert len(json.dumps(message.text, ensure_ascii=False).encode()) < 2800
    assert len(message.buttons) <= 3
    if any(each.approved for each in message.buttons):
        assert all(word in message.text for text in (question, command, *choices) for word in text.split())


@pytest.mark.parametrize(
    ("raised", "last_told", "moment", "is_due"),
    [
        ([100], 0, 100.1, False),
        ([100], 0, 100.3, True),
        ([100], 99, 102, False),
        ([100, 102], 99, 104, False),
        ([100, 102], 99, 105, True),
        ([100, 109], 99, 110, True),
        ([100], 99, 50, True),
    ],
)
def test_a_burst_is_gathered_but_never_for_long(raised, last_told, moment, is_due):
    assert is_gathered(raised, last_told, moment) is is_due
