import os
import venv

import pytest


class Venv:
    """An ignored `.venv` in the main tree, with `src/shop` installed editable as an installer would leave it."""

    def __init__(self, repo):
        self.path = repo.path / ".venv"
        venv.create(self.path, symlinks=True)
        (self.site,) = self.path.glob("lib/*/site-packages")
        self.python = self.path / "bin/python"
        self.active = {"PATH": f"{self.path / 'bin'}:{os.environ['PATH']}", "VIRTUAL_ENV": str(self.path)}
        (self.site / "shop.pth").write_text(f"{repo.path / 'src'}\n")

    def install(self, name, version, source=""):
        info = self.site / f"{name}-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        (info / "RECORD").write_text(f"{name}.py,,\n")
        (self.site / f"{name}.py").write_text(source)


@pytest.fixture
def borrowed(repo):
    """The gate runs `check.py` with it. `init` has not yet seen it."""
    check = "import shop\nassert shop.PRICE == 1\n"
    repo.commit({"src/shop/__init__.py": "PRICE = 1\n", "check.py": check, ".gitignore": ".venv\n__pycache__\n_*.py\n"})
    repo.gate('"$AGENTDESK_MAIN_TREE/.venv/bin/python" check.py')
    return Venv(repo)
