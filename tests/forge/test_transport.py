"""The token goes to the forge's own address, and nowhere else."""

import contextlib

import pytest

from agentdesk.errors import Blocked
from agentdesk.forge.client import RestClient
from agentdesk.forge.transport import OverHttp, ThroughGh
from tests.forge.github import reply, serve

TOKEN = "c0ffee" * 6


@pytest.fixture
def server(monkeypatch):
    """Starts a server that answers by `answer(path)`, and gives its address and what it was sent."""
    monkeypatch.setenv("AGENTDESK_FORGE_TOKEN", f"{TOKEN}\r\n")
    with contextlib.ExitStack() as stack:

        def start(answer):
            def handle(method, path, headers, body):
                sent.append((method, path, headers["Authorization"], body))
                return answer(path)

            sent, started = [], stack.enter_context(serve(handle))
            stack.callback(started.shutdown)
            return f"http://127.0.0.1:{started.server_port}", sent

        yield start


def test_a_redirect_is_followed_only_within_the_forge(server, monkeypatch):
    other, leaked = server(lambda _: reply(200, {}))
    moves = {"/old": "/new", "/away": f"{other}/", "/round": "/round"}
    forge, sent = server(lambda path: (301, b"", {"Location": moves[path]}) if path in moves else reply(200, {}))
    monkeypatch.setenv("http_proxy", other)
    client = RestClient(OverHttp(forge))

    client.call("POST", "old", {"a": 1})
    assert sent == [("POST", path, f"token {TOKEN}", b'{"a": 1}') for path in ("/old", "/new")]
    with pytest.raises(Blocked, match=f"redirects to {other}"):
        client.call("GET", "away")
    with pytest.raises(Blocked, match="in a circle"):
        client.call("GET", "round")
    assert leaked == []


def test_an_error_never_quotes_the_token_and_a_write_is_not_repeated(server):
    forge, sent = server(lambda _: reply(500, {"message": f"no such token [{TOKEN}]\x1b[2J"}))
    with pytest.raises(Blocked) as failure:
        RestClient(OverHttp(forge)).call("POST", "pulls", {})
    assert (failure.value.message.partition(" ")[2], len(sent)) == ("failed (500): no such token [***]\ufffd[2J", 1)


def test_short_pages_are_read_to_their_total(server):
    forge, _ = server(lambda path: reply(200, [int(path[-1])] * 2, X_Total_Count="6"))
    assert RestClient(OverHttp(forge)).pages("reviews", int) == [1, 1, 2, 2, 3, 3]


def test_a_reply_that_is_cut_short_is_no_reply(server):
    forge, _ = server(lambda _: (200, b"[]", {"Content-Length": 100}))
    with pytest.raises(Blocked, match="could not be reached"):
        RestClient(OverHttp(forge)).call("GET", "reviews")


@pytest.mark.parametrize(("token", "cause"), [("", "is not set"), ("two\nlines", "holds something other than a token")])
def test_a_missing_token_is_named_before_any_request(monkeypatch, token, cause):
    monkeypatch.setenv("AGENTDESK_FORGE_TOKEN", token)
    with pytest.raises(Blocked, match=f"AGENTDESK_FORGE_TOKEN {cause}$"):
        OverHttp("http://127.0.0.1")


def test_a_forge_that_is_down_and_a_missing_gh_are_named(monkeypatch, tmp_path):
    with serve(None) as ended:
        ended.shutdown()
    with pytest.raises(Blocked, match=r"could not be reached: .*refused"):
        OverHttp(f"http://127.0.0.1:{ended.server_port}", anonymous=True).send("GET", "version", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Blocked, match="gh, which is not on PATH"):
        ThroughGh("127.0.0.1").send("GET", "user", None)
