"""Every test starts from an empty environment, with a scratch HOME, and says who is calling."""

import os
import shutil
import signal
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.world import GATES, Repo

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A suite started in the background, or under nohup, ignores these, and so would every process that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

# Whichever git comes first on PATH is the one under test.
PATH = [Path(sys.executable).parent, Path(shutil.which("git")).parent, "/usr/local/bin", "/usr/bin", "/bin"]
PATH = os.pathsep.join(dict.fromkeys(map(str, PATH)))
AGENT_CLIS = ("claude", "codex", "gemini", "opencode")
# The secret detector takes seconds to compile its rules, so all runs share them. It checks a copy before using it.
DETECTOR_RULES = Path(__file__).parents[1] / ".pytest_cache" / f"detector-{version('kingfisher-secret-scanner')}"


@pytest.fixture(scope="session")
def search_path(tmp_path_factory):
    """PATH, less any agent CLI that is installed on it: no test may start the real one."""
    folders = []
    for folder in map(Path, PATH.split(os.pathsep)):
        if any(os.path.lexists(folder / name) for name in AGENT_CLIS):
            programs, folder = list(folder.iterdir()), tmp_path_factory.mktemp("bin")
            for program in programs:
                if program.name not in AGENT_CLIS:
                    (folder / program.name).symlink_to(program)
        folders.append(str(folder))
    return os.pathsep.join(folders)


@pytest.fixture(autouse=True)
def empty_environment(tmp_path_factory, monkeypatch, search_path):
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", search_path)
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("AGENTDESK_ACTOR", "person")
    monkeypatch.setenv("KF_RULE_CACHE_DIR", str(DETECTOR_RULES))
    monkeypatch.chdir(home)


@pytest.fixture
def plain(tmp_path):
    """A green project with a remote, not yet set up. Its path has a space and an accent."""
    repo = Repo.create(tmp_path / "café shop")
    yield repo
    repo.stop()


@pytest.fixture
def repo(plain):
    """The same project, set up, with its config committed and pushed."""
    plain.commit({".agentdesk.toml": GATES})
    plain.git("push", "-q")
    plain.cli("init", "--yes")
    return plain
