import itertools
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.agents.connect import apply, plan_connection, plan_undoing
from agentdesk.agents.json_settings import joined, lacking, without
from agentdesk.agents.json_text import rewritten, without_comments
from agentdesk.errors import Blocked
from agentdesk.project import Project
from tests.world import AGENT

LOCAL = ".claude/settings.local.json"
GEMINI = ".gemini/settings.json"
THEIRS = {"permissions": {"allow": ["Bash(ls)"]}, "hooks": {"Stop": [{"hooks": [{"command": "say café"}]}]}}


def test_connect_shows_first_keeps_what_is_there_and_can_be_undone(repo, monkeypatch):
    text = (json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n").replace("\n", "\r\n").encode()
    repo.write({LOCAL: text})
    before, exclude = repo.git("status", "--porcelain").stdout, (repo.path / ".git/info/exclude").read_text()

    shown = repo.json("connect", "claude", exits=1)
    repo.json("connect", "claude", "--yes", env=AGENT, exits=1)
    assert ("PermissionRequest" in shown["changes"][0]["diff"], (repo.path / LOCAL).read_bytes()) == (True, text)

    assert "trust the folder" in repo.cli("connect", "claude", "--yes").stdout
    project = Project.open(repo.path)
    assert (plan_connection(project, "claude"), repo.git("status", "--porcelain").stdout) == ([], before)
    monkeypatch.setattr("agentdesk.agents.registry.PYTHON", ("/moved/python",))
    apply(project, plan_connection(project, "claude"))
    theirs, ours = json.loads((repo.path / LOCAL).read_text())["hooks"]["Stop"]
    assert (theirs, ours["hooks"][0]["command"][:13]) == (THEIRS["hooks"]["Stop"][0], "/moved/python")

    repo.cli("connect", "claude", "--undo", "--yes")
    assert ((repo.path / LOCAL).read_bytes(), (repo.path / ".mcp.json").exists()) == (text, False)
    assert ((repo.path / ".git/info/exclude").read_text(), plan_undoing(project)) == (exclude, [])

    apply(project, plan_connection(project, "claude"))
    repo.cli("uninstall")
    assert (repo.path / LOCAL).read_bytes() == text


def test_settings_that_cannot_be_read_are_left_alone(repo):
    repo.write({".mcp.json": "{oops"})
    with pytest.raises(Blocked, match=r"\.mcp\.json is not valid JSON"):
        plan_connection(Project.open(repo.path), "claude")


def test_undoing_keeps_a_file_or_a_list_of_theirs_that_was_empty(repo):
    theirs = {".mcp.json": {}, LOCAL: {"permissions": {"allow": []}, "hooks": {}}}
    repo.write({name: json.dumps(document) for name, document in theirs.items()} | {".codex/config.toml": ""})
    project = Project.open(repo.path)
    for cli in ("claude", "codex"):
        apply(project, plan_connection(project, cli))
    apply(project, plan_undoing(project))
    assert {name: json.loads((repo.path / name).read_text()) for name in theirs} == theirs
    assert [path.name for path in (repo.path / ".codex").iterdir()] == ["config.toml"]


def test_a_server_that_the_person_added_by_hand_stays_as_it_is(repo):
    server, table = {"command": "agentdesk", "args": ["mcp"]}, "[mcp_servers.agentdesk]\ncommand = 'mine'\n"
    repo.write({GEMINI: json.dumps({"mcpServers": {"agentdesk": server}}), ".codex/config.toml": table})
    project = Project.open(repo.path)
    for cli in ("codex", "gemini"):
        apply(project, plan_connection(project, cli))
    assert json.loads((repo.path / GEMINI).read_text())["mcpServers"] == {"agentdesk": server}
    assert (repo.path / ".codex/config.toml").read_text() == table


def test_settings_that_would_break_or_stay_unconnected_are_left_alone(repo):
    for cli, name, text in [
        ("codex", ".codex/config.toml", "mcp_servers = { other = { command = 'x' } }"),
        ("codex", ".codex/config.toml", "oops"),
        ("gemini", GEMINI, '{"hooks": {"BeforeTool": null}}'),
        ("opencode", ".opencode/plugins/agentdesk.js", "const wiring = {}"),
    ]:
        repo.write({name: text})
        with pytest.raises(Blocked, match=name):
            plan_connection(Project.open(repo.path), cli)


def test_undoing_says_what_it_could_not_take_out(repo):
    repo.cli("connect", "codex", "--yes")
    config = repo.path / ".codex/config.toml"
    config.write_text(config.read_text().replace("approve", "prompt"))
    assert "config.toml still names agentdesk" in repo.cli("connect", "codex", "--undo", "--yes").stdout


VALUES = st.recursive(
    st.integers(0, 2) | st.lists(st.integers(0, 2), min_size=1),
    lambda inner: st.dictionaries(st.sampled_from("ab"), inner, min_size=1),
    max_leaves=5,
)
DOCUMENTS = st.dictionaries(st.sampled_from("ab"), VALUES)


@given(DOCUMENTS, DOCUMENTS)
def test_what_is_added_to_any_settings_can_be_taken_out_again(theirs, ours):
    added = lacking(theirs, ours)
    assert without(joined(theirs, added), added) == theirs
    assert lacking(joined(theirs, added), ours) == {}


def test_undoing_a_name_that_cannot_be_connected_is_wrong_usage(repo):
    assert "Use one of" in repo.json("connect", "nonsense", "--undo", exits=2)["error"]["hint"]


def test_comments_in_geminis_settings_stay_and_claudes_may_have_none(repo):
    text = (
        '\ufeff// Ours\n{\n\t"url": "http://a/*b", /* why, */\n'
        '\t"hooks": {\n\t\t"AfterAgent": [1 /* one */] // more\n\t} // last\n}\n'
    )
    repo.write({GEMINI: text, LOCAL: "{} // no"})
    project = Project.open(repo.path)

    apply(project, plan_connection(project, "gemini"))

    connected = (repo.path / GEMINI).read_text()
    assert list(json.loads(without_comments(connected))) == ["url", "hooks", "mcpServers"]
    assert ("\t}, // last\n" in connected, plan_connection(project, "gemini")) == (True, [])
    apply(project, plan_undoing(project))
    assert (repo.path / GEMINI).read_text() == text
    with pytest.raises(Blocked, match="not valid JSON"):
        plan_connection(project, "claude")


@given(DOCUMENTS, DOCUMENTS, st.lists(st.sampled_from(["", " ", "\n", "// a, }\n", '/* " */', "/*\n*/"]), min_size=1))
def test_any_text_can_be_made_to_hold_any_document(old, new, gaps):
    words = re.findall(r'"\w"|\S', json.dumps(old))
    text = "".join(word + gap for word, gap in zip(words, itertools.cycle(gaps)))
    assert json.loads(without_comments(rewritten(text, new))) == new
    added = rewritten(text, joined(old, lacking(old, new)))
    assert [added.count(mark) for mark in ("//", "/*")] == [text.count(mark) for mark in ("//", "/*")]
    assert rewritten(text, old) == text
