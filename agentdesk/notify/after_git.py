"""A detached process that raises the alarms of one git command, since no command of ours may come for hours."""

import contextlib
import os
import sys
import time
from pathlib import Path

import psutil

from agentdesk import system
from agentdesk.caller import Caller
from agentdesk.guard.catch_up import catch_up
from agentdesk.notify.announcer import ACTOR
from agentdesk.project import Project

_LONGEST_WAIT_SECONDS = 60


def main() -> None:
    os.chdir("/")  # Or it would be listed as working in the tree.
    # Git logs a movement only after its hooks have run.
    with contextlib.suppress(*system.process_errors()):
        git, deadline = psutil.Process(int(sys.argv[2])), time.monotonic() + _LONGEST_WAIT_SECONDS
        while git.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.05)
    catch_up(Project.open(Path(sys.argv[1]), Caller(ACTOR)))


if __name__ == "__main__":
    main()
