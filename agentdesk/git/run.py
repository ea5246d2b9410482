"""Running one git command."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from agentdesk.errors import Blocked
from agentdesk.git.environment import git_environment

NO_HOOKS = ("-c", "core.hooksPath=/dev/null")
# For git at work on a copy of an index. A split one would write to the real git folder.
ON_A_COPY = (*NO_HOOKS, "-c", "core.splitIndex=false")
STALE_LOCK = "If a killed command left that lock, clear it with `agentdesk recover`. Then try again."


class GitFailed(Blocked):
    """Git ran, and exited with an error."""

    def __init__(self, message: str, hint: str, output: str = "", status: int | None = None, cause: str = "") -> None:
        super().__init__(message, hint)
        self.output = output
        self.status = status
        self.cause = cause


def git(cwd: Path, *args: str | Path, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Run git, and return its standard output without the final newline."""
    try:
        done = subprocess.run(
            ["git", "-C", cwd, *args],
            input=os.fsencode(stdin),
            capture_output=True,
            env=git_environment() | dict(env or {}),
        )
    except FileNotFoundError:
        raise Blocked("git is not on PATH", "Install git 2.38 or later.") from None
    if done.returncode != 0:
        name = next(arg for arg in map(str, args) if not arg.startswith("-") and "=" not in arg)
        cause = os.fsdecode(done.stderr).strip() or f"exit status {done.returncode}"
        hint = STALE_LOCK if ".lock'" in cause else "Mend what git names, then try again."
        raise GitFailed(f"git {name} failed in {cwd}: {cause}", hint, os.fsdecode(done.stdout), done.returncode, cause)
    return os.fsdecode(done.stdout).removesuffix("\n")


def try_git(cwd: Path, *args: str | Path) -> str | None:
    """Run git, and return its output, or None where it answers "no" with its exit status."""
    try:
        return git(cwd, *args)
    except GitFailed:
        return None


def fields(output: str) -> list[str]:
    """The items of `-z` output."""
    return output.split("\0")[:-1]
