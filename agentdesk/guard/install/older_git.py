"""Finding a second git on this machine that would pass over config-defined hooks."""

import os
import re
import subprocess
from pathlib import Path

from agentdesk import system
from agentdesk.git.run import try_git

CONFIG_HOOKS_SINCE = (2, 54)
UNUSED = "agentdesk.olderGitsUnused"
"""The key in git's config by which the person says that they never run one."""


def older_git(main_tree: Path) -> str | None:
    """The path of such a git, on PATH or the system's own, which an editor may run."""
    if try_git(main_tree, "config", "--type=bool", UNUSED) == "true":
        return None
    on_path = (_followed(f"{folder}/git") for folder in os.get_exec_path() if os.path.isabs(folder))
    gits = dict.fromkeys([system.own_git(), *(git for git in on_path if git != "/usr/bin/git")])
    return next((git for git in gits if _is_older(git)), None)


def _followed(path: str) -> str:
    """Where a link leads, unless that is a version manager, which acts as git only when it is called by that name."""
    target = os.path.realpath(path)
    return target if os.path.basename(target) == "git" else path


def _is_older(git: str) -> bool:
    try:
        said = subprocess.run([git, "version"], capture_output=True).stdout
    except OSError:
        return False
    version = re.match(rb"git version (\d+)\.(\d+)", said)
    return version is not None and (int(version[1]), int(version[2])) < CONFIG_HOOKS_SINCE
