"""Telling a bench from the other worktrees, without all that it takes to run one."""

from agentdesk.git.worktrees import BEING_ADDED, Worktree

LOCK_REASON = "agentdesk bench"


def is_bench(worktree: Worktree) -> bool:
    being_made = worktree.locked == BEING_ADDED and worktree.path.parent.name == "benches"
    return worktree.locked == LOCK_REASON or being_made
