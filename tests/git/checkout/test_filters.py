"""Repositories whose files pass through a filter."""

import pytest

from tests.isolation.kit import check, gate
from tests.projects.kit import lands, need


@pytest.fixture
def encrypted(repo, monkeypatch):
    need(monkeypatch, "git-crypt")
    repo.run("git-crypt", "init")
    repo.gate("grep -q plain vault")
    config = (repo.path / ".agentdesk.toml").read_text()
    repo.commit({".gitattributes": "vault filter=git-crypt\n", "vault": "plain", ".agentdesk.toml": config})
    return repo


@pytest.mark.slow
def test_an_unlocked_repository_works_for_cards_benches_and_pushes(encrypted):
    encrypted.git("push")
    card = encrypted.card("Vault")
    assert (card.path / "vault").read_text() == "plain"
    card.commit({"vault": "plainer"})
    assert lands(encrypted, "vault")


@pytest.mark.slow
def test_a_locked_repository_is_named_and_passes_once_unlocked(encrypted, tmp_path):
    gate(encrypted, "PASS")
    encrypted.run("git-crypt", "export-key", tmp_path / "key")
    encrypted.run("git-crypt", "lock")
    assert "git-crypt is locked" in gate(encrypted, "BLOCKED", "--rerun")["reason"]
    assert "git-crypt is locked" in check(encrypted, "filters")["message"]

    encrypted.run("git-crypt", "unlock", tmp_path / "key")
    gate(encrypted, "PASS")


def test_a_failing_filter_is_named_and_passes_once_mended(repo):
    repo.commit({".gitattributes": "vault filter=cipher\n", "vault": "cynva"})
    repo.gate("grep -q plain vault")
    repo.git("config", "filter.cipher.smudge", "echo no key >&2; false")
    assert "filter cipher fails on vault: no key" in gate(repo, "BLOCKED")["reason"]
    assert "filter cipher fails on vault" in check(repo, "filters")["message"]

    repo.git("config", "filter.cipher.smudge", "tr a-z n-za-m")
    gate(repo, "PASS")
