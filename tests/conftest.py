"""Every test starts from an empty environment, with a scratch HOME, and says who is calling."""

import contextlib
import gc
import itertools
import os
import resource
import shutil
import signal
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.template import Template
from tests.world import GATES, Repo

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A suite started in the background, or under nohup, ignores these, and so would every process that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

# The journals that tests open stay open until they are collected, and can add up to macOS's limit of 256 files.
_soft, _hard = resource.getrlimit(resource.RLIMIT_NOFILE)
with contextlib.suppress(ValueError):
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024 if 0 < _soft < 1024 else _soft, _hard))

# Whichever git comes first on PATH is the one under test.
PATH = [Path(sys.executable).parent, Path(shutil.which("git")).parent, "/usr/local/bin", "/usr/bin", "/bin"]
PATH = os.pathsep.join(dict.fromkeys(map(str, PATH)))
AGENT_CLIS = ("claude", "codex", "gemini", "opencode")
PROJECT = "café shop"
# The secret detector takes seconds to compile its rules, so all runs share them. It checks a copy before using it.
DETECTOR_RULES = Path(__file__).parents[1] / ".pytest_cache" / f"detector-{version('kingfisher-secret-scanner')}"


def pytest_collection_finish():
    # Or each full collection of garbage would walk every module that any test imports.
    gc.freeze()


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


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    """Makes empty folders whose paths are all of one length, as a `Template` needs."""
    numbers = itertools.count()
    return lambda: tmp_path_factory.mktemp(f"{next(numbers):05}", numbered=False)


@pytest.fixture
def tmp_path(new_folder):
    return new_folder()


@pytest.fixture(autouse=True)
def empty_environment(monkeypatch, new_folder, search_path):
    _empty_environment(monkeypatch, new_folder(), search_path)


def _empty_environment(monkeypatch, home, search_path):
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        # Or an old git that came with the system would keep a new one's own hooks from being tested.
        "[agentdesk]\nolderGitsUnused = true\n"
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


@pytest.fixture(scope="session")
def templates(new_folder, search_path):
    """What `plain` and `repo` are copies of."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        _empty_environment(monkeypatch, new_folder(), search_path)
        plain, repo = (Repo.create(new_folder() / PROJECT) for _ in range(2))
        repo.commit({".agentdesk.toml": GATES})
        repo.git("push", "-q")
        repo.cli("init", "--yes")
        repo.stop()
    return {"plain": Template(plain.path.parent), "repo": Template(repo.path.parent)}


@pytest.fixture
def plain(request, templates, tmp_path):
    """A green project with a remote, not yet set up unless `repo` is used too. Its path has a space and an accent."""
    templates["repo" if "repo" in request.fixturenames else "plain"].copy_to(tmp_path)
    repo = Repo(tmp_path / PROJECT)
    repo.remote = Repo(tmp_path / "remote.git")
    repo.git("update-index", "--refresh")
    yield repo
    repo.stop()


@pytest.fixture
def repo(plain):
    """The same project, set up, with its config committed and pushed."""
    return plain
