"""Running a shell command until it exits, stalls, runs out of time or floods its log."""

import os
import secrets
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from agentdesk.processes import MARK
from agentdesk.processes.stall import StallTimer
from agentdesk.processes.tree import ProcessTree

_POLL_SECONDS = 0.25
_BUSY_SHARE = 0.05


class Limits(Struct, frozen=True):
    stall_seconds: float
    timeout_seconds: float
    log_bytes: int = 4 << 30
    """A loop that prints would otherwise fill the disk long before its time ran out."""


class CommandEnding(Struct, frozen=True):
    how: Literal["exited", "stalled", "timed out", "flooded its log"]
    status: int | None = None

    @property
    def succeeded(self) -> bool:
        return self.status == 0

    def __str__(self) -> str:
        return f"exited with status {self.status}" if self.how == "exited" else self.how


def supervise(
    command: str,
    cwd: Path,
    env: Mapping[str, str],
    log: Path,
    limits: Limits,
    tree: ProcessTree | None = None,
    check: Callable[[], None] = lambda: None,
    *,
    keeps_terminal: bool = False,
) -> CommandEnding:
    """Run `command` with its output in `log`: a pipe would fill, and hang it unseen.

    What a successful command leaves running is left, since a setup may start a service on purpose.
    `check` is called a few times a second, and ends the command by raising. With `keeps_terminal` it can open
    /dev/tty, as a program does to ask for a password.
    """
    tree = tree or ProcessTree(secrets.token_hex(8))
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as output:
        child = subprocess.Popen(
            ["/bin/sh", "-c", command],
            cwd=cwd,
            env={**env, MARK: tree.mark, "PWD": str(cwd)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=not keeps_terminal,
        )
        tree.add(child.pid)
        ending = None
        try:
            ending = _watch(child, tree, output.fileno(), limits, check)
            return ending
        finally:
            if not (ending and ending.succeeded):
                tree.end()
                child.poll()


def _watch(
    child: subprocess.Popen[bytes], tree: ProcessTree, log: int, limits: Limits, check: Callable[[], None]
) -> CommandEnding:
    timer = StallTimer(limits.stall_seconds, limits.timeout_seconds, tree.cpu_seconds, _BUSY_SHARE, time.monotonic())
    # Given a timeout, `wait` only polls, and so takes up to twice as long as a short command did.
    waiter = threading.Thread(target=child.wait, daemon=True)
    waiter.start()
    while True:
        waiter.join(_POLL_SECONDS)
        if (status := child.returncode) is not None:
            # A signal reads as the shell would report it: SIGKILL is 137.
            return CommandEnding("exited", status if status >= 0 else 128 - status)
        tree.keep_up(but=child.pid)
        check()
        if (size := os.fstat(log).st_size) > limits.log_bytes:
            return CommandEnding("flooded its log")
        if (outcome := timer.look(time.monotonic(), size)) == "stalled" or outcome == "timed out":
            return CommandEnding(outcome)
