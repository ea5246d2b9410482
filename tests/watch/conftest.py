import os
import subprocess
from pathlib import Path

import msgspec
import pytest

from agentdesk import system
from agentdesk.watch import area, watcher
from agentdesk.watch.watcher import WatchedChanges, Watcher
from tests.world import wait_for


class Scene:
    """A repository, its watcher, and all that the watcher has said."""

    def __init__(self, folder, *init_options):
        self.folder = folder
        self.main = folder / "main"
        self.common = self.main / ".git"
        self.worktrees = {self.main: self.common}
        self.said = []
        self.watcher = None
        self.git(folder, "init", "-b", "main", *init_options, "main")
        self.write(self.main / "src" / "app.py")
        self.write(self.main / ".gitignore", "node_modules/\n*.log\n")
        self.git(self.main, "add", ".")
        self.git(self.main, "commit", "-m", "Start")
        for name in ("signals", "witness", "hooks"):
            (self.common / "agentdesk" / name).mkdir(parents=True)
        self.marker = self.add("marker")
        self.card = self.add("café card")

    def git(self, cwd, *args, check=True):
        return subprocess.run(["git", *args], cwd=cwd, check=check, capture_output=True, text=True).stdout

    def write(self, path, text="text\n"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def add(self, name):
        path = self.folder / name
        self.git(self.main, "worktree", "add", "-b", f"card-{len(self.worktrees)}", path)
        self.worktrees[path] = Path((path / ".git").read_text().removeprefix("gitdir: ").strip())
        return path

    def start(self):
        self.watcher = Watcher(self.common, self.said.append)
        self.watcher.follow(self.worktrees)
        return self

    def heard(self):
        said = list(self.said)
        flags = {
            name: any(getattr(changes, name) for changes in said)
            for name in WatchedChanges.__struct_fields__
            if name != "worktrees"
        }
        return WatchedChanges(frozenset(path for changes in said for path in changes.worktrees), **flags)

    def settle(self):
        """All that was said since the last call. A later change elsewhere shows that no more is coming."""
        for _ in range(2):
            start = len(self.said)
            os.utime(self.marker / "src" / "app.py")
            wait_for(lambda start=start: any(self.marker in said.worktrees for said in self.said[start:]))
        heard = self.heard()
        self.said.clear()
        return msgspec.structs.replace(heard, worktrees=heard.worktrees - {self.marker})

    def expect(self, *worktrees, **flags):
        """Exactly this is said, and no more."""
        wait_for(lambda: self.heard().worktrees >= set(worktrees))
        wait_for(lambda: all(getattr(self.heard(), name) for name in flags))
        assert self.settle() == WatchedChanges(frozenset(worktrees), **flags)

    def watched(self, root):
        """The folders under `root` that the kernel is watching for this process."""
        inodes = self.watched_inodes()
        folders = [Path(folder) for folder, _, _ in os.walk(root)]
        return {str(folder.relative_to(root)) for folder in folders if folder.stat().st_ino in inodes}

    def watched_inodes(self):
        lines = [
            line
            for info in Path("/proc/self/fdinfo").iterdir()
            if info.exists()
            for line in info.read_text().splitlines()
        ]
        return [int(line.split()[2].removeprefix("ino:"), 16) for line in lines if line.startswith("inotify")]


@pytest.fixture
def make_scene(tmp_path, monkeypatch):
    monkeypatch.setattr(area, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(area, "SHORTEST_GAP_SECONDS", 0)
    monkeypatch.setattr(watcher, "TURN_SECONDS", 0.03)
    monkeypatch.setattr(area, "_FIRST_RETRY_SECONDS", 0.1)
    scenes = []

    def make(*init_options):
        folder = tmp_path.resolve() / "scene"
        folder.mkdir()
        scenes.append(Scene(folder, *init_options))
        return scenes[-1]

    yield make
    for scene in scenes:
        if scene.watcher:
            scene.watcher.stop()


@pytest.fixture
def scene(make_scene):
    return make_scene()


@pytest.fixture(params=["native", "recursive"])
def either_platform(request, monkeypatch):
    """Also with the plain observer, as on macOS."""
    if request.param == "recursive":
        monkeypatch.setattr(system, "NAME", "darwin")
