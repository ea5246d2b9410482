"""Gates use the tools that `init` saw."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.isolation.kit import check, first_on_path, gate, program
from tests.world import AGENT


@pytest.fixture
def shells(repo, tmp_path):
    """Two callers' variables. Only the terminal's `runtime` is new enough, and `init` saw that one."""
    terminal = first_on_path(program(tmp_path / "new/runtime", "exit 0").parent)
    editor = first_on_path(program(tmp_path / "old/runtime", "exit 1").parent)
    repo.gate("runtime")
    repo.cli("init", env=terminal)
    return terminal, editor


def test_a_push_from_an_editor_is_gated_with_the_terminals_tools(repo, shells):
    repo.commit({"checks/tax": "ok"})
    repo.git("push", env=shells[1])
    assert gate(repo, "PASS")["cached"]


def test_a_set_up_of_the_last_release_uses_the_path_in_its_hooks(repo, shells):
    with closing(sqlite3.connect(repo.path / ".git/agentdesk/journal.sqlite")) as journal, journal:
        assert journal.execute("DELETE FROM records WHERE type = 'tools'").rowcount == 1
    gate(repo, "PASS", env=shells[1])


@pytest.mark.slow
def test_a_result_lasts_until_init_sees_other_tools(repo, shells):
    terminal, editor = shells
    gate(repo, "PASS")
    repo.cli("init", env=terminal)
    repo.cli("init", env=editor | AGENT)
    assert gate(repo, "PASS")["cached"]

    assert "no longer count" in repo.cli("init", env=editor).stdout
    assert "unit: FAIL" in repo.git("push", "origin", "main:other", check=False).stderr


@pytest.mark.slow
def test_a_folder_that_has_vanished_is_named_and_its_red_is_not_kept(repo, shells, tmp_path):
    shutil.rmtree(tmp_path / "new")
    assert f"{tmp_path}/new, which is gone" in gate(repo, "FAIL", env=shells[1])["reason"]
    assert not gate(repo, "PASS", env=first_on_path(program(tmp_path / "newer/runtime", "").parent))["cached"]
    assert f"{tmp_path}/new, which is gone" in check(repo, "tools")["message"]
