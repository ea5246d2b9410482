"""Running commands in a repository that is not set up yet, and leaving it as it was if it never is."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from agentdesk.caller import PERSON
from agentdesk.gates.bench.checkout import Bench
from agentdesk.gates.bench.marks import is_bench
from agentdesk.git.run import try_git
from agentdesk.git.worktrees import list_worktrees
from agentdesk.isolation.tools import record_tools, recorded_tools
from agentdesk.isolation.venvs import unhook_environments
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from agentdesk.setup.isolation import remove_isolation


class _Consenting(Project):
    def must_be_set_up(self) -> None:
        """Running `init` is the consent, and no config of anybody else's is read."""


@contextlib.contextmanager
def probation(project: Project) -> Iterator[Project]:
    """Gives a project whose gates may run. On any exception its benches go, and the hooks are put back.

    A bench shares git's folder, where a setup can install hooks, as `npm ci` does with husky or lefthook.
    """
    common = project.folder.parent
    benches, hooks_path = _benches(project), try_git(project.main_tree, "config", "--local", "core.hooksPath")
    hooks = common / "hooks"
    saved = project.folder / "hooks-before-init"
    shutil.rmtree(saved, ignore_errors=True)
    saved.mkdir()
    for hook in _files_in(hooks):
        shutil.copy2(hook, saved, follow_symlinks=False)
    if project.caller.actor == PERSON or not project.setup:
        record_tools(project.journal)
    try:
        yield _Consenting(project.repository, project.journal, project.caller)
    except BaseException:
        if not project.setup:
            remove_isolation(project)
        _remove(project, _benches(project) - benches)
        setting = ["--unset", "core.hooksPath"] if hooks_path is None else ["core.hooksPath", hooks_path]
        try_git(project.main_tree, "config", "--local", *setting)
        for hook in _files_in(hooks):
            if not (saved / hook.name).exists() and not (saved / hook.name).is_symlink():
                hook.unlink()
        for hook in _files_in(saved):
            shutil.move(hook, hooks / hook.name)
        raise
    else:
        # A run hooks the environments that it borrows. Installing does so again, and tells the person.
        unhook_environments(project.main_tree, recorded_tools(project.journal).variables)
    finally:
        shutil.rmtree(saved)


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if not path.is_dir()]


def _benches(project: Project) -> set[Path]:
    return {worktree.path for worktree in list_worktrees(project.main_tree) if is_bench(worktree)}


def _remove(project: Project, benches: set[Path]) -> None:
    for path in benches:
        with hold(project.lock(f"bench-{path.name}")):
            Bench(project.main_tree, project.folder, path).remove(lambda: None)
    with contextlib.suppress(OSError):  # They hold something else.
        (project.worktrees_dir / "benches").rmdir()
        project.worktrees_dir.rmdir()
