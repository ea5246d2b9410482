import shutil
from pathlib import Path

import pytest

# Looked for now, since each test gets a narrow PATH. All the runners are in one node_modules.
NODE = shutil.which("node")
TAPE = shutil.which("tape")


@pytest.fixture
def collect(collect, plain, monkeypatch, search_path):
    """With the runners installed in the project, and on PATH as npm would put them."""
    if not (NODE and TAPE):
        pytest.skip("the JavaScript runners are not installed")
    modules = Path(TAPE).parents[1]
    (plain.path / "node_modules").symlink_to(modules)
    plain.write({"package.json": '{"name": "shop"}'})
    monkeypatch.setenv("PATH", f"{modules / '.bin'}:{Path(NODE).parent}:{search_path}")
    monkeypatch.setenv("NPM_CONFIG_UPDATE_NOTIFIER", "false")
    monkeypatch.setenv("TURBO_TELEMETRY_DISABLED", "1")
    monkeypatch.setenv("TURBO_NO_UPDATE_NOTIFIER", "1")
    return collect
