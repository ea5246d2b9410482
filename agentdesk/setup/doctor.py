"""Proving that the set-up works, with a fix for each thing that does not."""

import os
import re
import secrets
import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from agentdesk.agents.worker.fallback import line_up
from agentdesk.errors import Blocked
from agentdesk.failure import as_desk_error
from agentdesk.gates.request import Watch
from agentdesk.gates.scope import idle_globs
from agentdesk.git.repository import tree_of
from agentdesk.git.run import NO_HOOKS, GitFailed, git, try_git
from agentdesk.git.worktrees import git_dir_of
from agentdesk.guard.catch_up import catch_up
from agentdesk.guard.install.hook_files import OURS
from agentdesk.guard.install.hooks import Hooks
from agentdesk.isolation.tools import recorded_tools
from agentdesk.project import Project
from agentdesk.recovery.audit import audit_now
from agentdesk.setup.install import must_have_recent_git, must_have_trunk, must_serve_every_git
from agentdesk.setup.isolation import check_filters, check_siblings, check_tools
from agentdesk.setup.protection import check_protection
from agentdesk.status.survey import visible_worktrees
from agentdesk.text import count
from agentdesk.verdict import Verdict
from agentdesk.watch.limit import watch_limit

_SHELL_KEYWORDS = {"if", "for", "while", "until", "case", "{", "!"}
_SHELL_BUILTINS = {
    "cd",
    "export",
    "unset",
    "set",
    "exit",
    "exec",
    "eval",
    "command",
    "trap",
    "ulimit",
    "umask",
    ".",
    ":",
}
_PROBE_ARGUMENTS = {"post-checkout": ("0", "0", "1"), "reference-transaction": ("prepared",)}


class Check(Struct, frozen=True):
    name: str
    verdict: Verdict
    message: str
    fix: str | None = None


def examine(project: Project, *, plant: bool = False) -> list[Check]:
    checks: dict[str, Callable[[Project], str]] = {
        "git": _git,
        "config": _config,
        "gates": _gates,
        "hooks": _hooks,
        "journal": _journal,
        "watches": _watches,
        "tools": check_tools,
        "siblings": check_siblings,
        "filters": check_filters,
    }
    found = {name: _check(name, check, project) for name, check in checks.items()}
    if found["gates"].verdict is Verdict.PASS:
        # Planting runs the gates, which is for a set-up that is otherwise sound.
        is_sound = all(check.verdict is Verdict.PASS for check in found.values())

        def gates(project: Project) -> str:
            return "; ".join([found["gates"].message, *check_protection(project, plant=plant, if_quick=is_sound)])

        found["gates"] = _check("gates", gates, project)
    return list(found.values())


def _check(name: str, check: Callable[[Project], str], project: Project) -> Check:
    try:
        return Check(name, Verdict.PASS, check(project))
    except Exception as cause:
        error = as_desk_error(cause)
        return Check(name, Verdict.BLOCKED, error.message, error.hint)


def audit_check(project: Project, watch: Watch | None = None) -> Check:
    """Gate the trunk on a new bench, and compare that with its warm verdict."""
    if not project.config.gate:
        return Check("audit", Verdict.BLOCKED, "there are no gates to audit", "Add a [[gate]] to the config.")
    audit = audit_now(project, watch)
    remarks = "; ".join(audit.remarks)
    if audit.state == "differed":
        fix = (
            "The warm benches and their verdicts were dropped. Look at `setup_paths` and `incremental`, or flaky tests."
        )
        return Check("audit", Verdict.FAIL, remarks, fix)
    if audit.state == "agreed":
        return Check("audit", Verdict.PASS, f"a new bench gives {project.trunk} the same results as the warm one")
    return Check("audit", Verdict.BLOCKED, remarks, "Mend that, then run: agentdesk doctor --cold")


def _git(project: Project) -> str:
    version = must_have_recent_git()
    must_serve_every_git(project)
    return f"version {version}"


def _config(project: Project) -> str:
    gates = project.config.gate
    must_have_trunk(project)
    for name in (name for name, table in project.config.agent.items() if table.fallback):
        line_up(project, name)
    for gate in gates:
        if idle := idle_globs(project.main_tree, tree_of(project.main_tree, project.trunk_ref), gate.paths):
            message = f"in the `paths` of {gate.name}, {idle[0]} matches no file on {project.trunk}"
            raise Blocked(message, "Mend it or take it out. Until then no change is spared that gate.")
    if project.remote and try_git(project.main_tree, "remote", "get-url", "--", project.remote) is None:
        raise Blocked(f"there is no remote {project.remote}", "Add it, or set `remote` in the config.")
    gated = count(len(gates), "gate") if gates else "no gates"
    return f"{gated}; trunk {project.trunk}; remote {project.remote or 'none'}"


def _gates(project: Project) -> str:
    """Only that each command can start. Whether it passes is for `agentdesk gate` to say."""
    config = project.config
    commands = {f"gate {gate.name}": gate.run for gate in config.gate}
    commands |= {f"`requires` of {gate.name}": gate.requires for gate in config.gate if gate.requires}
    commands |= {name: text for name in ("setup", "teardown") if (text := getattr(config.worktree, name))}
    path = recorded_tools(project.journal).over(os.environ).get("PATH")
    for what, command in commands.items():
        try:
            program = _program(command, project.main_tree)
        except ValueError as error:
            raise Blocked(f"{what}: {error}", "Mend its quotes in the config.") from None
        is_relative = "/" in program and not program.startswith("/")
        if not program or (is_relative and config.worktree.setup):  # The setup may be what makes it.
            continue
        if not shutil.which(project.main_tree / program if is_relative else program, path=path):
            raise Blocked(f"{what} runs {program}, which is not to be found", "Install it, or mend the config.")
    return f"{count(len(commands), 'command')} can start"


def _program(command: str, main_tree: Path) -> str:
    """The first program that a command runs. Empty where only a shell could say."""
    if "<<" in command:  # shlex would read a here-document as words.
        return ""
    for word in shlex.split(command, comments=True):
        if word.startswith("PATH=") or re.search(r"[$(;`<>&|~]", word.replace("$AGENTDESK_MAIN_TREE", "")):
            break
        if not re.match(r"\w+=", word):
            is_shell = word in _SHELL_KEYWORDS | _SHELL_BUILTINS
            return "" if is_shell else word.replace("$AGENTDESK_MAIN_TREE", str(main_tree))
    return ""


def _hooks(project: Project) -> str:
    project.must_be_set_up()
    Hooks(project).upgrade()
    hooks = Hooks(project)
    if problem := hooks.problem():
        raise Blocked(problem.message, problem.hint)
    alone = _without_other_hooks(hooks)
    for name in OURS["main"]:
        _fire(project.main_tree, name, *alone, "hook", "run", name, "--", *_PROBE_ARGUMENTS.get(name, ()))
    worktrees = [worktree.path for worktree in visible_worktrees(project) if git_dir_of(worktree.path)]
    object_format = git(project.main_tree, "rev-parse", "--show-object-format")
    with tempfile.TemporaryDirectory(prefix="agentdesk-") as remote:
        git(Path(remote), "init", "--bare", f"--object-format={object_format}")
        push = ["push", "--dry-run", "--recurse-submodules=no", remote, f"{project.trunk_ref}:refs/heads/probe"]
        for worktree in worktrees:
            _fire(worktree, "pre-push", *alone, *push)
    return f"{count(len(OURS['main']), 'hook')} fired; a real push was stopped in {count(len(worktrees), 'worktree')}"


def _without_other_hooks(hooks: Hooks) -> list[str]:
    """Options for git. With config-defined hooks it runs the others even after ours has refused."""
    names = {setting.key.removesuffix(".event") for setting in hooks.settings if setting.key.endswith(".event")}
    theirs = (name for name in sorted(names) if not name.startswith("hook.agentdesk-"))
    options = [word for name in theirs for word in ("-c", f"{name}.enabled=false")]
    return [*options, *NO_HOOKS] if hooks.by_config else options


def _fire(worktree: Path, hook: str, *command: str) -> None:
    """A hook that sees the token echoes it from Python and refuses, so no other hook's work is set off."""
    token = secrets.token_hex(8)
    try:
        git(worktree, *command, env={"AGENTDESK_PROBE": token})
    except GitFailed as refusal:
        if token in refusal.message:
            return
    raise Blocked(
        f"the {hook} hook did not reach agentdesk in {worktree}",
        "Mend the hooks with `agentdesk init`. If this stays, look for hooks in that worktree's `git config --list`.",
    )


def _journal(project: Project) -> str:
    if damage := project.journal.damage():
        raise Blocked(
            f"the journal is damaged: {damage}",
            "Mend it, keeping the damaged copy, with: agentdesk recover",
        )
    catch_up(project)
    project.journal.remember("doctor", secrets.token_hex(4))
    return "whole and writable"


def _watches(project: Project) -> str:
    if (limit := watch_limit()) is None:
        return "this system sets no limit"
    folders = git(project.main_tree, "ls-tree", "-r", "-d", "-z", "--name-only", project.trunk_ref).count("\0") + 1
    needed = folders * len(visible_worktrees(project))
    # Editors and dev servers draw on the same allowance.
    if needed > limit / 2:
        raise Blocked(
            f"the desk needs about {needed} watches, and all your programs share {limit}",
            f"Raise the limit with: sudo sysctl fs.inotify.max_user_watches={max(4 * needed, 524288)}",
        )
    return f"about {needed} needed, of {limit}"
