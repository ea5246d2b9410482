import shutil
from pathlib import Path
from textwrap import dedent

import pytest

# Looked for now, since each test gets a narrow PATH.
NODE, JEST = shutil.which("node"), shutil.which("jest")


@pytest.fixture
def card_on(repo):
    """Put a project on the trunk, with one gate, and make a card that changes it."""

    def make(run, trunk, change, *, report="auto", title="work", **proof):
        # No test depends on how busy the machine is.
        keys = {"timeout_seconds": 150, "defect_seconds": 600} | proof
        config = "[proof]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())
        gate = f"[[gate]]\nname = 'unit'\nrun = '''{run}'''\n" + (f"report = '{report}'\n" if report else "")
        files = {".agentdesk.toml": gate + config, ".gitignore": "__pycache__\nnode_modules\n", **trunk}
        repo.commit({name: dedent(text) for name, text in files.items()})
        card = repo.card(title, "--id", "work")
        card.commit({name: dedent(text) for name, text in change.items()})
        return card

    return make


@pytest.fixture
def node_modules(repo, monkeypatch, search_path):
    """The JavaScript runners, on PATH and where a bench's `require` finds them."""
    if not (NODE and JEST):
        pytest.skip("the JavaScript runners are not installed")
    modules = Path(JEST).parents[1]
    (repo.path.parent / "node_modules").symlink_to(modules)
    monkeypatch.setenv("PATH", f"{modules / '.bin'}:{Path(NODE).parent}:{search_path}")
    repo.cli("init", "--yes")
