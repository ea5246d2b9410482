"""Running git without `subprocess`, whose import alone takes longer than Python's start."""

import os

from agentdesk.git.environment import git_environment

_MAX_BYTES = 1 << 20


class GitProcess:
    """A git command that runs while we import other things."""

    def __init__(self, cwd: str, *args: str) -> None:
        self._output, theirs = os.pipe()
        redirects = [(os.POSIX_SPAWN_DUP2, theirs, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
        self._pid = os.posix_spawnp("git", ["git", "-C", cwd, *args], git_environment(), file_actions=redirects)
        os.close(theirs)

    def answer(self) -> bytes | None:
        """Wait for git, and return its output. None if it failed, or printed too much."""
        with open(self._output, "rb") as output:
            printed = output.read(_MAX_BYTES + 1)
        return printed if os.waitpid(self._pid, 0)[1] == 0 and len(printed) <= _MAX_BYTES else None

    def line(self) -> str:
        return os.fsdecode(self.answer() or b"").removesuffix("\n")
