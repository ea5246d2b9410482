import re
from pathlib import Path

import agentdesk
from agentdesk.processes.locks import LOCKS, hold
from tests.landing.scenes import finished


def test_every_lock_is_listed():
    source = "".join(path.read_text() for path in Path(agentdesk.__file__).parent.rglob("*.py"))
    names = re.findall(r'(?:\.lock\(f?"|\btake\(f"|"locks/)([a-z]+[-/]?)', source)
    assert set(names) == set(LOCKS)


def test_a_command_that_waits_for_a_lock_says_why(repo):
    finished(repo, "tax", {"checks/tax": "ok"})
    with hold(repo.path / ".git/agentdesk/locks/worktrees"):
        drop = repo.start("drop", "tax")
        assert drop.stderr.readline() == "agentdesk: a worktree is being made or removed; waiting for that\n"
    assert drop.wait() == 0
