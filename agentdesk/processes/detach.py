"""Starting one of our own modules so that it outlives its caller."""

import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from agentdesk.git.environment import clean_environment
from agentdesk.processes import MARK
from agentdesk.processes.job import DetachedJob

# -E and -P: neither the caller's PYTHONPATH nor its folder may shadow our modules.
PYTHON = (sys.executable, "-E", "-P")


def detach(job: DetachedJob, lock: BinaryIO, module: str, *args: str | Path) -> None:
    """Start `module` as the job's supervisor. It takes over `lock`, and holds it until it dies."""
    # Others may be waiting on it, so it must not be ended with the agent that happened to start it.
    env = {name: value for name, value in clean_environment().items() if name != MARK}
    spawn(module, args, lock, env, job.supervisor_log)


def spawn(module: str, args: Sequence[str | Path], lock: BinaryIO, env: Mapping[str, str], log: Path) -> None:
    with log.open("ab") as stderr:
        # The shell exits at once. Whoever later ends the caller's tree or session will not find this in it.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *PYTHON, "-m", module, *args],
            cwd="/",
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            pass_fds=[lock.fileno()],
            start_new_session=True,
            check=True,
        )


def heed_signals() -> None:
    """Have each request to end raise KeyboardInterrupt, in the detached process."""
    # The shell that detached it left SIGINT and SIGQUIT ignored, and a gate or an agent would inherit that.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
