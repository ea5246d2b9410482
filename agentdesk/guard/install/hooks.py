"""Installing the hooks beside any others, and noticing when they no longer run.

All of it lies in `agentdesk/hooks/` under git's common directory, and git reaches it through one
`include.path`. Nobody else's hook is moved or edited. Where git has config-defined hooks, ours run
beside the others. On older git `core.hooksPath` leads to ours, which run the others where they lie.
"""

import hashlib
import os
import shlex
import shutil
import time
from functools import cached_property
from itertools import count
from pathlib import Path

from msgspec import Struct

from agentdesk.git.repository import git_version
from agentdesk.guard.install import git_config, hook_files
from agentdesk.guard.install.git_config import HOOKS_PATH, INCLUDE, Setting, hook_settings
from agentdesk.guard.install.hook_files import EVERY_HOOK, OURS, SIGNATURE
from agentdesk.guard.install.older_git import CONFIG_HOOKS_SINCE
from agentdesk.journal import layout
from agentdesk.processes.locks import try_hold
from agentdesk.project import Project

_LONGEST_FETCH_SECONDS = 300
_SWITCHES = {f"hook.{prefix}{event}.enabled" for event in OURS["main"] for prefix in ("", "agentdesk-")}
_FALSE = {"false", "no", "off", "0", ""}
# The SHA-256 of `common.sh` in each earlier release whose hooks differ from today's.
_EARLIER_RELEASES = {"fe2dcda1bc93b851bd8781d295bacc1470c6cf19fdb66e20ac843058f143975b": "0.1.0"}


class HookProblem(Struct, frozen=True):
    message: str
    hint: str = "Mend the hooks with: agentdesk init"


class Hooks:
    """Installs, checks and removes one repository's hooks.

    Git's config is read once, so make a new one after a change.
    """

    def __init__(self, project: Project, *, for_every_git: bool = False) -> None:
        self._project = project
        self._for_every_git = for_every_git
        self._root = project.main_tree
        self._common_dir = project.repository.common_dir
        self._git_config = self._common_dir / "config"
        self.folder = project.folder / layout.HOOKS

    @cached_property
    def settings(self) -> list[Setting]:
        return hook_settings(self._root)

    @cached_property
    def by_config(self) -> bool:
        # Once on core.hooksPath we stay there, since an older git may still be in use.
        if self._for_every_git or any(map(_is_ours, _hooks_paths(self.settings))):
            return False
        return git_version() >= CONFIG_HOOKS_SINCE

    @cached_property
    def earlier(self) -> Path | None:
        """The core.hooksPath that git would follow without us. A relative one starts at each worktree's top."""
        theirs = [value for value in _hooks_paths(self.settings) if not _is_ours(value)]
        return Path(os.path.expanduser(theirs[-1]) or os.devnull) if theirs else None

    @property
    def earlier_folder(self) -> Path:
        return self._root / self.earlier if self.earlier else self._common_dir / "hooks"

    def earlier_hooks(self) -> list[str]:
        return [name for name in EVERY_HOOK if _can_run(self.earlier_folder / name)]

    def install(self) -> list[str]:
        """Write the hooks and lead git to them. Returns remarks for the person."""
        remarks = self._rehome_strangers()
        files = self._files()
        for name, content in (hook_files.for_this_installation() | files).items():
            _write(self.folder / name, content)
        for path in self.folder.glob("*/*"):
            if str(path.relative_to(self.folder)) not in files:
                path.unlink()
        if not self._is_included():
            git_config.include_last(self._git_config)
        if not self.by_config:
            self._take_hooks_path()
        return remarks

    def upgrade(self) -> None:
        """Replace the hooks that an earlier release installed. Any other problem is left for `init`."""
        common = self.folder / "common.sh"
        if not common.is_file() or hashlib.sha256(common.read_bytes()).hexdigest() not in _EARLIER_RELEASES:
            return
        if self._wrong_in_config() or self._strangers() or not (lock := try_hold(self._project.lock("hooks"))):
            return
        with lock:
            # python.sh stays, since it holds the PATH that `init` saw, and the caller may be an editor.
            files = {"installed.config": hook_files.for_this_installation()["installed.config"]} | self._files()
            # common.sh goes last, so that an upgrade that is killed half-way begins again.
            for name in sorted(files, key=lambda name: name == common.name):
                _write(self.folder / name, files[name])

    def uninstall(self) -> list[str]:
        remarks = self._rehome_strangers()
        for value in filter(_is_ours, self._local_hooks_paths()):
            git_config.unset(self._git_config, HOOKS_PATH, value)
        git_config.remove_include(self._git_config)
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        return remarks

    def problem(self) -> HookProblem | None:
        """Why the hooks, ours or somebody's, would not run as they should."""
        if message := self._wrong_in_config() or self._wrong_in_files():
            return HookProblem(message)
        return self._overruled()

    def _wrong_in_config(self) -> str | None:
        if not self._is_included():
            return "the hooks are no longer named in git's config"
        if self.by_config or (last := _hooks_paths(self.settings)[-1:]) == [f"{self.folder}/main"]:
            return None
        if any(setting.key.startswith("hook.agentdesk-") for setting in self.settings):
            return "the hooks were installed for a newer git, and this one does not run them"
        if last and _is_ours(last[0]):
            return "the hooks are out of date: the repository has moved"
        return f"core.hooksPath leads to {last[0] if last else 'the default folder'}, past our hooks"

    def _wrong_in_files(self) -> str | None:
        if strangers := self._strangers():
            return f"another tool wrote its {strangers[0].name} hook among ours"
        for name, content in self._files().items():
            path = self.folder / name
            if not _has_stepped_aside(path) and not _holds(path, content):
                return self._explain(path)
        if not hook_files.finds_python(self.folder / "python.sh"):
            return "agentdesk is no longer where the hooks look for it"
        return None

    def _explain(self, path: Path) -> str:
        if path.parent == self.folder:
            if self.earlier and not self.by_config and not self._runs_earlier():
                return f"core.hooksPath was set to {self.earlier}, and the hooks there are not being run"
            return "the hooks are out of date: agentdesk, the trunk, the repository's path or core.hooksPath changed"
        if path.exists():
            return f"the {path.name} hook {'was changed' if _can_run(path) else 'is no longer executable'}"
        if path.name not in OURS[path.parent.name] and path.name in self.earlier_hooks():
            return f"the {path.name} hook in {self.earlier_folder} is not being run"
        return f"the {path.name} hook was removed"

    def _runs_earlier(self) -> bool:
        settings = self.folder / "settings.sh"
        return settings.exists() and os.fsencode(f"earlier={shlex.quote(str(self.earlier))}\n") in settings.read_bytes()

    def _overruled(self) -> HookProblem | None:
        """Find a hook that is switched off, or hidden by a worktree's own config.

        Somebody chose those, so `init` leaves them be.
        """
        own_configs = (path for path in self._common_dir.glob("worktrees/*/config.worktree") if path.is_file())
        views = [hook_settings(self._root, path) for path in own_configs if b"hook" in path.read_bytes().lower()]
        main_view = [setting for setting in self.settings if self.by_config or setting.scope == "worktree"]
        for view in (main_view, *views):
            for key, setting in {setting.key: setting for setting in view}.items():
                switches_off = key in _SWITCHES and setting.value.lower() in _FALSE
                if switches_off if self.by_config else key == HOOKS_PATH:
                    return HookProblem(
                        f"{key} in {setting.file} keeps our hooks from running",
                        f"Remove it with: git config --file {shlex.quote(str(setting.file))} --unset-all {key}",
                    )
        return None

    def _files(self) -> dict[str, bytes]:
        if self.by_config:
            return hook_files.for_config_hooks(self._project)
        return hook_files.for_hooks_path(self._project, self.earlier, self.earlier_hooks())

    def _take_hooks_path(self) -> None:
        # The include decides. This copy is for tools that read no includes, and would take our folder over.
        copy, local = f"{self.folder}/linked", self._local_hooks_paths()
        if local != [copy] and all(map(_is_ours, local)):
            git_config.set_hooks_path(self._git_config, copy)
        if _hooks_paths(hook_settings(self._root))[-1:] != [f"{self.folder}/main"]:
            git_config.include_last(self._git_config)

    def _strangers(self) -> list[Path]:
        found = sorted(self.folder.glob("*/*"))
        return [path for path in found if not path.is_file() or SIGNATURE not in path.read_bytes()[:200]]

    def _rehome_strangers(self) -> list[str]:
        """Move other tools' hooks out of our folder, to where they would have gone.

        They came here by following core.hooksPath.
        """
        # Any folder but git's own may be tracked, or shared with other repositories.
        may_write = not self.earlier and not self.earlier_folder.is_symlink()
        remarks = []
        for stranger in self._strangers():
            home = self.earlier_folder / stranger.name
            if stranger.is_file() and home.is_file() and home.read_bytes() == stranger.read_bytes():
                stranger.unlink()
            elif may_write and not os.path.lexists(home):
                home.parent.mkdir(exist_ok=True)
                remarks.append(f"Moved another tool's {stranger.name} hook to {stranger.rename(home)}")
            else:
                kept = self._set_aside(stranger)
                remarks.append(f"Kept another tool's hook as {kept}. It will run once you work it into {home}")
        return remarks

    def _set_aside(self, stranger: Path) -> Path:
        folder = self._project.folder / "set-aside"
        folder.mkdir(exist_ok=True)
        names = (folder / f"{stranger.name}.{number}" for number in count(1))
        return stranger.rename(next(name for name in names if not os.path.lexists(name)))

    def _is_included(self) -> bool:
        return any((setting.key, setting.value) == ("include.path", INCLUDE) for setting in self.settings)

    def _local_hooks_paths(self) -> list[str]:
        local = self._git_config.resolve()
        return _hooks_paths([setting for setting in self.settings if setting.file.resolve() == local])


def _hooks_paths(settings: list[Setting]) -> list[str]:
    """The values of core.hooksPath that hold for every worktree."""
    return [setting.value for setting in settings if setting.key == HOOKS_PATH and setting.scope != "worktree"]


def _is_ours(hooks_path: str) -> bool:
    # By its ending, so that it is still known after the repository has moved.
    return Path(hooks_path).parent.match(hook_files.FOLDER) or Path(hooks_path).name == hook_files.MOVED


def _can_run(path: Path) -> bool:
    return os.access(path, os.X_OK) and path.is_file()


def _holds(path: Path, content: bytes) -> bool:
    return _can_run(path) and path.read_bytes() == content


def _has_stepped_aside(path: Path) -> bool:
    """Whether a hook was lately put aside for a large fetch.

    After a crash it would stay there, so the pause has a limit.
    """
    try:
        return time.time() - os.stat(f"{path}.aside").st_ctime < _LONGEST_FETCH_SECONDS
    except OSError:
        return False


def _write(path: Path, content: bytes) -> None:
    """Write a file by renaming it into place, so that git never runs half a script."""
    if _holds(path, content):
        return
    path.parent.mkdir(exist_ok=True)
    draft = path.parent.parent / ".draft"
    draft.write_bytes(content)
    draft.chmod(0o700)
    draft.replace(path)
