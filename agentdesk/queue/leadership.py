"""The lock that allows one leader at a time. It names its holder, and the OS releases it when that dies."""

import json
import os
import time
from typing import BinaryIO

from agentdesk.errors import Refused
from agentdesk.processes.locks import is_held, try_hold
from agentdesk.project import Project
from agentdesk.text import duration


def take_the_lead(project: Project) -> BinaryIO:
    project.caller.must_be_person("lead the queue", or_orchestrator=True)
    project.must_be_set_up()
    # Somebody who only asks who leads holds the lock for an instant, and is no leader.
    while not (lock := try_hold(project.lock("leader"))):
        if leader := who_leads(project):
            raise Refused(f"the queue is already led by {leader}", "Watch it with: agentdesk queue")
    lock.truncate(0)
    lock.write(json.dumps([project.caller.actor, os.getpid(), time.time()]).encode())
    lock.flush()
    return lock


def who_leads(project: Project) -> str | None:
    if not is_held(lock := project.lock("leader")):
        return None
    try:
        actor, pid, since = json.loads(lock.read_bytes())
    except ValueError:
        return "a process that is just starting"
    return f"the {actor}'s process {pid}, for {duration(time.time() - since)}"
