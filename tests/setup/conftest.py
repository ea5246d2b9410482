import shutil

import pytest

from agentdesk.setup.detect import detect
from tests.world import Repo


@pytest.fixture
def bare_machine(tmp_path, monkeypatch):
    """An empty repository, on a machine that has nothing but git."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    (tmp_path / "café shop").mkdir()
    repo = Repo(tmp_path / "café shop")
    repo.git("init", "-q")
    return repo


@pytest.fixture
def propose(bare_machine):
    def propose(files):
        bare_machine.commit(files)
        return detect(bare_machine.path)

    return propose
