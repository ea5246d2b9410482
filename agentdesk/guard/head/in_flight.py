"""Whether git is in the middle of a movement, so that a look would see half of it."""

import contextlib
import os
import time

from agentdesk import system
from agentdesk.git.command import subcommand
from agentdesk.project import Project

# A lock that is older was left by a crash. A command that is older waits on an editor or a test.
_PATIENCE_SECONDS = 10


def is_in_flight(project: Project) -> bool:
    import psutil  # slow to import, and needed only after a movement

    since = time.time() - _PATIENCE_SECONDS
    repository = project.repository
    # Git writes the reflog first, under the lock, and the ref after it.
    for lock in (repository.main_git_dir / "HEAD.lock", repository.common_dir / f"{project.trunk_ref}.lock"):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            if lock.stat().st_mtime > since:
                return True
    # Not psutil.process_iter, whose cache is shared between threads and keeps a name across an exec.
    for pid in psutil.pids():
        with contextlib.suppress(*system.process_errors()):
            process = psutil.Process(pid)
            if (
                process.name() == "git"
                and _takes_several_steps(subcommand(process.cmdline()))
                and process.create_time() > since
                and os.path.samefile(process.cwd(), project.main_tree)
            ):
                return True
    return False


def _takes_several_steps(words: list[str]) -> bool:
    """Whether this git command can be caught half done.

    A checkout can, since its hook, which tells who made it, runs after HEAD has moved.
    """
    is_rename = words[0] == "branch" and not {"-m", "-M", "--move"}.isdisjoint(words)
    return is_rename or words[0] in ("checkout", "switch", "rebase")
