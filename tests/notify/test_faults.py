"""A server that is down, slow, limiting or answering nonsense, and settings that are wrong."""

import json
import time

import pytest

from agentdesk import announce, prompts
from agentdesk.config.settings import BadSettings, Ntfy, read_notify, remember_ntfy, settings_file
from agentdesk.errors import Blocked
from agentdesk.guard.alarm import raise_alarm
from agentdesk.journal.events import Event, now
from agentdesk.notify import errand, ntfy, phone, presence, set_up
from agentdesk.notify.message import into_messages
from agentdesk.notify.news import Notification, read_news
from agentdesk.project import Project
from tests.notify.kit import Mock, all_told, button, use_topic, write_settings
from tests.world import AGENT, GATES, wait_for

OK = (200, b'{"id": "m1", "event": "message"}\n')


@pytest.fixture
def mock():
    with Mock() as server:
        yield server


def lines(*bodies):
    events = [{"event": "open"}, *({"event": "message", "message": body} for body in bodies)]
    return 200, "".join(f"{json.dumps(event)}\n" for event in events).encode()


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (None, "cannot be reached (timed out)"),
        ((429, b""), "is limiting requests"),
        ((403, b""), "refused access"),
        ((500, b"secret-topic"), "answered 500"),
        ((302, b""), "answered 302"),
        ((200, b"<html>Log in to the wifi</html>"), "does not answer as an ntfy server"),
        ((200, b""), "does not answer as an ntfy server"),
        ((200, b"[1]"), "does not answer as an ntfy server"),
        ((200, b'{"message": "\xff"}'), "does not answer as an ntfy server"),
        ((200, b'{"a": ' + b"[" * 100_000), "does not answer as an ntfy server"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_each_fault_is_named_without_the_topic(mock, reply, words, monkeypatch):
    if not reply:
        monkeypatch.setattr(ntfy, "REQUEST_SECONDS", 0.1)
        monkeypatch.setattr(ntfy, "SILENCE_SECONDS", 0.1)
    mock.reply, client = lambda *_: reply, ntfy.NtfyClient(Ntfy(f"{mock.url}/secret-topic"))
    for call in (lambda: client.publish({"message": "Hello"}), lambda: list(client.presses(hold=True))):
        with pytest.raises(Blocked) as caught:
            call()
        assert words in caught.value.message
        assert "secret-topic" not in caught.value.message + caught.value.hint
    assert "/elsewhere" not in [path for _, path, _ in mock.requests]


@pytest.mark.slow
def test_a_failure_shows_once_and_the_prompt_goes_out_when_the_server_is_back(repo, mock):
    use_topic(f"{mock.url}/t")
    mock.reply = lambda *_: (429, b"")
    asker = repo.start("ask", "Go on?")
    assert "waiting for the person" in asker.stderr.readline()
    assert "is limiting requests" in asker.stderr.readline()
    wait_for(lambda: len(mock.published()) > 1)
    status = repo.status()
    assert (len(status["prompts"]), len(status["problems"])) == (1, 1)

    # The first try may have arrived all the same, so its button counts.
    first, second = mock.published()[:2]
    assert first["sequence_id"] == second["sequence_id"]
    mock.reply = lambda method, _: lines(button(first, "Reject")["body"]) if method == "GET" else OK

    assert asker.wait(60) == 1
    assert "limiting" not in asker.stderr.read()
    all_told(repo.path)
    assert repo.status()["problems"] == []


@pytest.mark.slow
def test_an_alarm_that_could_not_be_sent_goes_out_at_the_next_status(repo, mock):
    use_topic(f"{mock.url}/t")
    mock.reply = lambda *_: (502, b"")
    raise_alarm((project := Project.open(repo.path)).journal, "push_bypassed", "A push skipped the hooks.")
    all_told(repo.path)
    assert (len(mock.requests), len(announce.failures(project.journal))) == (3, 1)

    mock.reply = lambda *_: OK
    repo.status()
    all_told(repo.path)

    assert (len(mock.requests), mock.published()[-1]["priority"], announce.failures(project.journal)) == (4, 4, [])


def test_status_in_a_loop_spares_the_server_but_not_from_its_second_run(repo, mock):
    use_topic(f"{mock.url}/t")
    prompts.post(project := Project.open(repo.path), "Go on?")
    all_told(repo.path)
    for _ in range(6):
        prompts.collect_from_phone(project, sparingly=True)
    all_told(repo.path)
    assert [method for method, _, _ in mock.requests] == ["POST", *["GET"] * 4]


@pytest.mark.slow
def test_a_stream_that_drops_is_opened_again_and_brings_what_was_missed(repo, mock):
    use_topic(f"{mock.url}/t")
    missed = []
    mock.reply = lambda method, _: lines("approve", "p1 approve", *missed) if method == "GET" else OK
    asker = repo.start("ask", "Go on?")
    wait_for(lambda: mock.published() and [each for each in mock.requests if each[0] == "GET"])
    assert asker.poll() is None

    missed.append(button(mock.published()[0], "Approve")["body"])

    assert asker.wait(60) == 0
    assert repo.events("notify_failed") == []


def test_the_first_press_counts_though_the_stream_brings_the_second_first(repo, mock):
    def reply(method, path):
        if method != "GET":
            return OK
        pressed = [button(each, label)["body"] for each in mock.published() for label in ("Reject", "Approve")]
        if "poll=1" in path:
            return lines("nothing", *(pressed if streamed else []))
        streamed.append(path)
        return lines("nothing", *reversed(pressed))

    use_topic(f"{mock.url}/t")
    mock.reply, streamed = reply, []

    assert repo.start("ask", "Delete everything?").wait(60) == 1


def listen(plain, mock, reply):
    """Gives the project, once its one prompt is answered. `reply(is_poll, pressed)` answers each read of the topic."""

    def route(method, path):
        pressed = [button(each, "Approve")["body"] for each in mock.published()]
        return reply("poll=1" in path, pressed) if method == "GET" else OK

    mock.reply, prompt = route, prompts.post(project := Project.open(plain.path), "Go on?")
    channel = phone.PhoneChannel(project, Ntfy(f"{mock.url}/t", answers=True))
    with prompts.await_lock(project, prompt):
        run_channel(channel, project, until=lambda: prompts.find_prompt(project, prompt.id).approved)
    return project


def test_a_press_that_fell_between_the_stream_and_the_store_is_found_with_one_more_request(plain, mock):
    def reply(is_poll, pressed):
        return lines(*pressed) if is_poll else (200, lines()[1] + b'{"event": "keepalive"}\n' * 3)

    listen(plain, mock, reply)
    assert ["poll=1" in path for method, path, _ in mock.requests if method == "GET"] == [False, True]


def test_a_server_that_streams_but_cannot_read_its_store_fails_once_and_loses_no_press(plain, mock, monkeypatch):
    monkeypatch.setattr(errand, "_LONGEST_PAUSE_SECONDS", 0)
    errors = [(500, b""), (429, b""), (500, b"")]

    project = listen(plain, mock, lambda is_poll, pressed: errors.pop() if is_poll and errors else lines(*pressed))

    wait_for(lambda: not project.journal.find(announce.Delivery, "failing"))
    assert (errors, len(list(project.journal.events(kinds=[Event.NOTIFY_FAILED])))) == ([], 1)


def test_each_kind_of_request_may_meet_a_500(plain, mock, monkeypatch):
    def reply(method, path):
        if (kind := (method, "poll=1" in path)) not in failed:
            failed.add(kind)
            return 500, b""
        return lines(*(button(each, "Approve")["body"] for each in mock.published())) if method == "GET" else OK

    monkeypatch.setattr(errand, "_LONGEST_PAUSE_SECONDS", 0)
    mock.reply, failed = reply, set()
    prompt = prompts.post(project := Project.open(plain.path), "Go on?")
    channel = phone.PhoneChannel(project, Ntfy(f"{mock.url}/t", answers=True))
    with prompts.await_lock(project, prompt):
        wait_for(lambda: not channel.step(read_news(project)))

    assert prompts.find_prompt(project, prompt.id).approved
    assert (len(failed), [method for method, _, _ in mock.requests].count("DELETE")) == (4, 2)


def test_the_stored_presses_are_read_on_from_the_last_one(plain, mock):
    def reply(is_poll, pressed):
        stream = lines()[1] + b'{"event": "keepalive"}\n' + lines(*pressed)[1]
        return 200, b'{"id": "a&b", "message": "old"}\n' if is_poll else stream

    listen(plain, mock, reply)
    polls = [path for _, path, _ in mock.requests if "poll=1" in path]
    assert polls == [f"/t-answers/json?since={since}&poll=1" for since in ("all", "a%26b")]


def run_channel(channel, project, until):
    wait_for(lambda: [channel.step(read_news(project)), until()][1])


def test_someone_at_the_desk_is_buzzed_only_for_what_they_leave_unanswered(plain, mock, monkeypatch):
    project = Project.open(plain.path)
    channel = phone.PhoneChannel(project, Ntfy(f"{mock.url}/t"))
    with presence.open_desk(project):
        quick, _ = prompts.post(project, "Quick?"), prompts.post(project, "Slow?")
        run_channel(channel, project, until=lambda: time.time() > quick.asked_at.timestamp() + 0.5)
        prompts.answer(project, quick.id, approved=True)
        assert mock.requests == []

        monkeypatch.setattr(phone, "HOLD_SECONDS", 0.5)
        run_channel(channel, project, until=mock.published)

    assert [(each["message"], "actions" in each) for each in mock.published()] == [("Slow?", False)]


@pytest.mark.parametrize(
    ("kinds", "answers", "messages"),
    [
        ("cc", True, ["c", "c"]),
        ("pcc", True, ["p", "c", "c"]),
        ("pcc", False, ["pcc"]),
        ("cppcc", True, ["ccc", "p", "p"]),
        ("pppc", True, ["pppc"]),
    ],
)
def test_a_prompt_keeps_its_buttons_among_other_news(kinds, answers, messages):
    facts = {"card": None, "step": None, "payload": None, "choices": (), "asked_at": now()}
    prompt = prompts.Prompt(id="p1", state="pending", message="Go on?", **facts)
    fresh = [
        Notification(str(number), "card", kind, "", now(), prompt if kind == "p" else None)
        for number, kind in enumerate(kinds)
    ]
    assert ["".join(each.title for each in about) for about in into_messages(fresh, answers=answers)] == messages


def test_news_that_lapses_and_comes_back_is_not_sent_again(plain, mock):
    channel = phone.PhoneChannel(Project.open(plain.path), Ntfy(f"{mock.url}/t"))
    ready = Notification("one@s1", "card", "one is ready to land", "One", now())
    for news in ([ready], [], [ready]):
        wait_for(lambda news=news: not channel.step(news))
    assert len(mock.published()) == 1


def test_a_server_that_cannot_withdraw_is_no_failure(plain, mock):
    use_topic(f"{mock.url}/t", answers=False)
    mock.reply = lambda method, _: (404, b"") if method == "DELETE" else OK
    prompt = prompts.post(project := Project.open(plain.path), "Go on?")
    all_told(plain.path)
    prompts.answer(project, prompt.id, approved=True)
    all_told(plain.path)
    assert ([method for method, _, _ in mock.requests], announce.failures(project.journal)) == (["POST", "DELETE"], [])


def test_a_repositorys_config_cannot_switch_it_on(repo, mock):
    repo.configure(f"{GATES}[notify.ntfy]\nurl = '{mock.url}/t'\n")
    repo.json("ask", "Go on?", "--timeout", "0", exits=3)
    all_told(repo.path)
    assert "notify" in repo.json("gate", exits=3)["error"]["message"]
    assert mock.requests == []


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        *(
            (f"url = '{url}'", "the url must look like")
            for url in (
                "hush",
                "http://127.0.0.1",
                "file:///hush",
                "http://me:hush@127.0.0.1/t",
                "http://127.0.0.1/t?auth=hush",
                "http://127.0.0.1/hush hush",
                "http://127.0.0.1:99999/hush",
            )
        ),
        ("answers = true", "missing required field `url`"),
        ("url = 'http://127.0.0.1/t'\nanswer = true", "Did you mean `answers`?"),
        ("url = 'http://127.0.0.1/t'\ntoken = 'hush hush'", "a token is one word"),
        ("url = 'http://127.0.0.1/t'\ntoken = 'hush'\nbutton_token = 'hush'", "must not be your own token"),
    ],
)
def test_a_mistake_in_the_settings_is_explained_without_quoting_them(keys, words):
    write_settings(f"[notify.ntfy]\n{keys}")
    with pytest.raises(BadSettings) as caught:
        read_notify()
    assert words in (said := f"{caught.value.message} {caught.value.hint}")
    assert "hush" not in said
    assert ", line " in said


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\ufeff# mine\r\n[notify]\r\nbell = false\r\n",
        "# mine\nnotify.bell = false\ntheme = 'light'\n",
        "# mine\nnotify = { bell = false }\n",
        "# mine\n[notify.ntfy]\nurl = 'broken'\n[keys]\nland = 'L'\n[notify]\nbell = false\n",
    ],
)
def test_saving_a_topic_keeps_the_rest_of_the_settings(text):
    write_settings(text)
    for ntfy_ in (Ntfy("http://127.0.0.1/t", token="tk_1"), None):
        remember_ntfy(ntfy_)
        assert (read_notify().ntfy, read_notify().bell) == (ntfy_, not text)
        assert ("# mine" in settings_file().read_text(), settings_file().stat().st_mode & 0o77) == (bool(text), 0)


def test_a_server_that_keeps_nothing_cannot_be_set_up_for_answers(mock, monkeypatch):
    monkeypatch.setattr(set_up, "_PAUSES_SECONDS", (0, 0))
    with pytest.raises(Blocked, match="keeps no messages"):
        set_up.send_test(Ntfy(f"{mock.url}/t", answers=True))


def test_set_up_saves_nothing_unless_the_test_went_out(plain, mock):
    mock.reply = lambda *_: (500, b"")
    assert "which ntfy server" in plain.json("phone", exits=2)["error"]["message"]
    assert "must look like" in plain.json("phone", "ftp://127.0.0.1", exits=2)["error"]["message"]
    assert "may not" in plain.json("phone", mock.url, exits=1, env=AGENT)["error"]["message"]
    assert mock.requests == []
    assert "answered 500" in plain.json("phone", mock.url, exits=3)["error"]["message"]
    assert not settings_file().exists()
