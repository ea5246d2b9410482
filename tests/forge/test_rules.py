import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.config.read import BadConfig, parse_config
from agentdesk.forge.address import Address, parse_address
from agentdesk.forge.connect import connect
from agentdesk.forge.description import with_our_text
from agentdesk.forge.record import CiCheck, checks_state, counted_checks
from agentdesk.project import Project
from tests.landing.scenes import finished, said
from tests.world import GATES


@pytest.mark.parametrize(
    ("url", "server"),
    [
        ("git@example.org:team/shop.git", "https://example.org"),
        ("example.org:/team/shop", "https://example.org"),
        ("ssh://git@example.org:2222/team/shop.git/", "https://example.org"),
        ("ssh://git@ssh.github.com:443/team/shop.git", "https://github.com"),
        ("http://me:p@ss@example.org:3000/git/team/shop.git", "http://example.org:3000/git"),
        ("/srv/git/team/shop.git", None),
        ("file:///srv/git/team/shop", None),
    ],
)
def test_a_remotes_address_gives_the_server_and_the_repository(url, server):
    assert parse_address(url) == Address(server, "team", "shop")


@given(st.text("ab:/@[].", max_size=12))
def test_no_address_is_an_error(rest):
    for url in (rest, f"ssh://{rest}", f"https://{rest}"):
        address = parse_address(url)
        assert address is None or "@" not in (address.server or "//").split("/")[2]


@pytest.mark.parametrize(
    ("reported", "required", "state"),
    [
        ({}, [], "none"),
        ({"agentdesk": "passed"}, [], "none"),
        ({"agentdesk": "passed"}, ["*"], "none"),
        ({"agentdesk": "passed"}, ["agentdesk"], "passed"),
        ({"agentdesk": "passed"}, ["agentdesk", "ci"], "pending"),
        ({"lint": "passed"}, ["ci/*"], "pending"),
        ({"ci/lint": "passed", "test [3.11]": "passed"}, ["ci/*", "test [3.11]"], "passed"),
        ({"lint": "skipped"}, [], "none"),
        ({"lint": "skipped", "test": "passed"}, [], "passed"),
        ({"lint": "unknown", "test": "passed"}, [], None),
        ({"lint": "pending", "test": "failed"}, [], "failed"),
    ],
)
def test_only_checks_that_ran_and_passed_are_green(reported, required, state):
    assert checks_state(counted_checks([CiCheck(*each) for each in reported.items()], required)) == state


_WORDS = st.lists(st.sampled_from(["mine", "\n", "\r\n", " ", "<!-- /agentdesk -->", "\\1", "é"])).map("".join)


@given(_WORDS, _WORDS)
def test_the_persons_text_survives_around_ours(above, below):
    saved = above + with_our_text("", "old\nevidence").replace("\n", "\r\n") + below
    assert with_our_text(saved, "new") == above + with_our_text("", "new") + below


def test_an_edit_inside_our_text_makes_it_the_persons():
    edited = with_our_text("", "2 passed").replace("2 passed", "2 passed, and I tried it")
    updated = with_our_text(with_our_text(edited, "3 passed"), "4 passed")
    assert updated == f"{edited}\n\n{with_our_text('', '4 passed')}"
    assert len(with_our_text("", "line\n" * 50_000)) < 65_536 / 2


@pytest.mark.parametrize("url", ["example.org", "https://me:secret@example.org", "ftp://example.org", "https://a b"])
def test_the_url_is_a_plain_web_address(url):
    with pytest.raises(BadConfig, match="`url` takes an address") as refusal:
        parse_config(f'gate = []\n[forge]\nkind = "gitea"\nurl = "{url}"'.encode())
    assert "secret" not in refusal.value.message


def test_the_url_overrides_the_remote_and_a_card_that_changes_it_is_asked_about(repo, monkeypatch):
    monkeypatch.setenv("AGENTDESK_FORGE_TOKEN", "dummy")
    config = f'{GATES}[forge]\nkind = "gitea"\nurl = "https://example.invalid/"\n'
    finished(repo, "moves", {".agentdesk.toml": config})
    assert "forge.url: unset → " in said(repo.json("land", "moves", exits=3))

    repo.git("remote", "set-url", "origin", "git@alias:team/shop.git")
    repo.configure(config)
    assert connect(Project.open(repo.path)).client.host == "example.invalid"
