"""What `init` writes under `agentdesk/hooks/`: the scripts, their settings, and the config that leads git to them."""

import os
import shlex
import sys
from collections.abc import Collection
from pathlib import Path

import agentdesk
from agentdesk.journal import layout
from agentdesk.project import Project
from agentdesk.shipped import shipped

FOLDER = f"{layout.FOLDER}/{layout.HOOKS}"
MOVED = "agentdesk-moved"
"""The shipped folder whose hooks find a repository wherever it lies."""
_ANY_MAIN_TREE = "**/.git"
SIGNATURE = b"# agentdesk:"

# Only the main tree gets the hooks that watch HEAD, so a rebase in a linked worktree pays nothing.
OURS = {
    "linked": ("pre-push",),
    "main": ("pre-push", "post-checkout", "pre-commit", "pre-rebase", "reference-transaction"),
}
# These fire once a command, so they are always passed on, and one added later just works.
_ALWAYS_FORWARDED = (
    "pre-commit",
    "commit-msg",
    "pre-merge-commit",
    "post-merge",
    "post-checkout",
    "pre-rebase",
    "post-rewrite",
    "pre-auto-gc",
)
# These can fire once a commit or a ref, or are rare, so they are passed on only where they exist.
_FORWARDED_IF_PRESENT = (
    "prepare-commit-msg",
    "post-commit",
    "reference-transaction",
    "post-index-change",
    "applypatch-msg",
    "pre-applypatch",
    "post-applypatch",
    "sendemail-validate",
    "push-to-checkout",
    "pre-receive",
    "update",
    "proc-receive",
    "post-receive",
    "post-update",
    "p4-changelist",
    "p4-prepare-changelist",
    "p4-post-changelist",
    "p4-pre-submit",
)
EVERY_HOOK = sorted({*OURS["main"], *_ALWAYS_FORWARDED, *_FORWARDED_IF_PRESENT})


def for_config_hooks(project: Project) -> dict[str, bytes]:
    """The files for git's config-defined hooks. Git runs those beside any others, so ours need not call them."""
    folder = project.folder / layout.HOOKS
    # A missing script must stop a push, and nothing else.
    run = (
        'test -x "$hook" || { echo "agentdesk: push refused, since its hook is gone. Run: agentdesk init"; exit 1; }; '
        'exec "$hook"'
    )
    anywhere = _config_hook("pre-push", f"hook=$(git rev-parse --git-common-dir)/{FOLDER}/linked/pre-push; {run}")
    # Where `init` ran, the path is known without starting another git. The last command given is the one that counts.
    at_home = f"hook={shlex.quote(f'{folder}/linked/pre-push')}; {run}"
    at_home = f'[hook "agentdesk-pre-push"]\n\tcommand = {_quote(at_home)}\n'
    # Both paths, since a relative one holds after a move, and an absolute one outside the top of the main tree.
    scripts = {name: (f".git/{FOLDER}/main/{name}", shlex.quote(f"{folder}/main/{name}")) for name in OURS["main"]}
    in_main = {
        name: _config_hook(name, f'hook={near}; test -x "$hook" || hook={far}; test ! -x "$hook" || exec "$hook"')
        for name, (near, far) in scripts.items()
        if name != "pre-push"
    }
    main_git_dir = project.repository.main_git_dir
    # In a file of its own, so that it can step aside for a large fetch.
    apart = "main/reference-transaction.config"
    configs = {
        apart: "# agentdesk: included by main.config.\n" + in_main.pop("reference-transaction"),
        "main.config": "".join(in_main.values()) + _include(apart),
        "home.config": at_home,
        "config": anywhere
        + _include_if(_literal(project.repository.common_dir), "home.config")
        + _in_linked_trees(project, "home.config")
        + _include_if(_ANY_MAIN_TREE if main_git_dir.name == ".git" else _literal(main_git_dir), "main.config"),
    }
    return _scripts(forwarded=()) | _encoded(configs | {"settings.sh": _settings(project, "")})


def for_hooks_path(project: Project, earlier: Path | None, present: Collection[str]) -> dict[str, bytes]:
    """The files for `core.hooksPath`.

    Ours then run the `present` hooks in `earlier`, which is None for git's own folder.
    """
    folder = project.folder / layout.HOOKS
    # Git skips a missing hook in silence. So an absolute path counts only where `init` ran, and the last one wins.
    includes = (
        _include("installed.config"),
        _include_if(_ANY_MAIN_TREE, "moved.config"),
        _in_linked_trees(project, "linked.config"),
        _include_if(_literal(project.repository.main_git_dir), "main.config"),
    )
    texts = {
        "settings.sh": _settings(project, shlex.quote(str(earlier)) if earlier else "${hooks%/*/*}/hooks"),
        "main.config": _hooks_path(f"{folder}/main"),
        "linked.config": _hooks_path(f"{folder}/linked"),
        "moved.config": _hooks_path(f".git/{FOLDER}/main"),
        "config": "".join(includes),
    }
    return _scripts(forwarded=[*_ALWAYS_FORWARDED, *present]) | _encoded(texts)


def for_this_installation() -> dict[str, bytes]:
    """The files that name agentdesk itself. They rightly differ from one caller to the next."""
    python = _assignments(python=sys.executable, package=agentdesk.__file__, path_at_init=os.environ.get("PATH", ""))
    return _encoded({"python.sh": python, "installed.config": _hooks_path(str(shipped("hooks") / MOVED))})


def finds_python(script: Path) -> bool:
    try:
        variables = dict(word.split("=", 1) for word in shlex.split(os.fsdecode(script.read_bytes())))
        return os.access(variables["python"], os.X_OK) and os.path.isfile(variables["package"])
    except (OSError, ValueError, KeyError):
        return False


def _scripts(forwarded: Collection[str]) -> dict[str, bytes]:
    folder = shipped("hooks")
    forward = (folder / "forward").read_bytes()
    files = {"common.sh": (folder / "common.sh").read_bytes()}
    for tree, ours in OURS.items():
        files |= {f"{tree}/{name}": forward for name in forwarded}
        files |= {f"{tree}/{name}": (folder / name).read_bytes() for name in ours}
    return files


def _settings(project: Project, earlier: str) -> str:
    """The text of the hooks' settings file. `earlier` is already quoted for the shell."""
    places = _assignments(
        main_tree=str(project.main_tree), main_git_dir=str(project.repository.main_git_dir), trunk=project.trunk
    )
    return f"{places}earlier={earlier}\n"


def _assignments(**values: str) -> str:
    return "".join(f"{name}={shlex.quote(value)}\n" for name, value in values.items())


def _config_hook(event: str, command: str) -> str:
    return f'[hook "agentdesk-{event}"]\n\tevent = {event}\n\tcommand = {_quote(command)}\n'


def _hooks_path(folder: str) -> str:
    return f"[core]\n\thooksPath = {_quote(folder)}\n"


def _in_linked_trees(project: Project, path: str) -> str:
    return _include_if(f"{_literal(project.repository.common_dir)}/worktrees/", path)


def _literal(git_dir: Path) -> str:
    # In an includeIf these characters are wildcards.
    return "".join(f"\\{c}" if c in "*?[\\" else c for c in str(git_dir))


def _include(path: str) -> str:
    return f"[include]\n\tpath = {path}\n"


def _include_if(git_dir: str, path: str) -> str:
    return f"[includeIf {_quote(f'gitdir:{git_dir}')}]\n\tpath = {path}\n"


def _quote(value: str) -> str:
    """Quote a value for git's config files."""
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _encoded(texts: dict[str, str]) -> dict[str, bytes]:
    return {name: os.fsencode(text) for name, text in texts.items()}
