"""`init` and `uninstall`, apart from their talk with the person."""

import shutil

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.config import FILE_NAME
from agentdesk.config.read import parse_config
from agentdesk.errors import Blocked
from agentdesk.git.repository import git_version, resolve
from agentdesk.guard.catch_up import catch_up, forget_last_look
from agentdesk.guard.install.hooks import HookProblem, Hooks
from agentdesk.guard.install.older_git import UNUSED, older_git
from agentdesk.journal.events import Event
from agentdesk.processes.locks import hold
from agentdesk.project import Project, Setup
from agentdesk.setup.isolation import isolate, remove_isolation

OLDEST_GIT = (2, 38)

AGENT_LINES = """\
- Work in a worktree of your own, never in the main tree. `agentdesk new "TITLE"` makes one.
- Before you say that tests pass, run `agentdesk gate --dirty`. Only exit status 0 is a pass.
- To ask me something, run `agentdesk ask "QUESTION" [--choice A --choice B] --timeout 90`.
  0 is yes and 1 is no. 3 is no answer yet: run the same command again.\
"""


class Installed(Struct, frozen=True):
    chained: list[str]
    remarks: list[str]
    problem: HookProblem | None
    """What installing could not mend."""


def write_config(project: Project, text: str) -> None:
    parse_config(text.encode())
    draft = project.folder / "config.draft"
    draft.write_text(text, encoding="utf-8")
    # Whole or not at all, so that a kill or a full disk leaves no half config that `init` would then keep.
    shutil.move(draft, project.main_tree / FILE_NAME)


def must_have_recent_git() -> str:
    version = git_version()
    found_version = ".".join(map(str, version))
    if version < OLDEST_GIT:
        raise Blocked(f"git {found_version} is too old", "Install git 2.38 or later.")
    return found_version


def must_have_trunk(project: Project) -> None:
    if not resolve(project.main_tree, project.trunk_ref):
        start = f" {project.remote}/{project.trunk}" if resolve(project.main_tree, project.remote_trunk_ref) else ""
        raise Blocked(
            f"the trunk, {project.trunk}, is not a branch here",
            f"Set `trunk` in {FILE_NAME}, or create it with: git branch {project.trunk}{start}",
        )


def install(project: Project, *, for_every_git: bool = False) -> Installed:
    project.config  # noqa: B018 (hooks over a broken config would block every push)
    with hold(project.lock("hooks")):
        older = older_git(project.main_tree) if Hooks(project).by_config else None
        hooks = Hooks(project, for_every_git=for_every_git or bool(older))
        setup = Setup(state="installed", main_tree=str(project.main_tree), trunk=project.trunk, remote=project.remote)
        earlier = project.journal.get(Setup, "setup")
        setup = replace(
            setup, folder=str(project.folder), foreign_worktrees_dir=earlier.foreign_worktrees_dir if earlier else None
        )
        if not project.setup:
            forget_last_look(project)
        if setup != project.setup or hooks.problem():
            project.journal.add(Event.HOOKS_INSTALLED, setup)
        remarks = [*hooks.install(), *isolate(project)]
    remarks += [f"They use core.hooksPath, so that the older {older} runs them too."] if older else []
    catch_up(project.fresh())
    hooks = Hooks(project)
    return Installed(hooks.earlier_hooks(), remarks, hooks.problem())


def must_serve_every_git(project: Project) -> None:
    if Hooks(project).by_config and (older := older_git(project.main_tree)):
        hint = f"Run: agentdesk init. If nothing of yours ever runs that git, run instead: git config {UNUSED} true"
        raise Blocked(f"{older} is too old to run these hooks, so a push with it would go out unchecked", hint)


def uninstall(project: Project) -> list[str]:
    project.caller.must_be_person("uninstall the hooks")
    with hold(project.lock("hooks")):
        remarks = [*Hooks(project).uninstall(), *remove_isolation(project)]
        if project.setup:
            project.journal.change(Event.HOOKS_REMOVED, project.setup, state="removed")
    return remarks
