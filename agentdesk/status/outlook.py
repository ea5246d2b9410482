"""Whether each worktree will meet conflicts, or has its work in the trunk already."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from agentdesk.project import Project
from agentdesk.text import listed


class WorktreeOutlook(Struct, frozen=True):
    conflicts: Sequence[str] = ()
    """Such as "main in a.py"."""
    has_arrived: bool = False
    size_bytes: int = 0
    """What tidying it would free, once it has arrived."""
    rivals: Sequence[str] = ()
    """What it conflicts with: the trunk, or other worktrees."""


def read_outlooks(project: Project, heads: dict[Path, tuple[str, str]]) -> dict[Path, WorktreeOutlook]:
    """Find what lies ahead of each worktree, given its name and commit.

    It can take many merges, so `status` leaves it out.
    """
    from agentdesk.landing.conflicts import forecast
    from agentdesk.landing.tidy import find_spent

    arrived = {spent.worktree.path: spent.freed_bytes for spent in find_spent(project)}
    clashes = forecast(project, dict(head for path, head in heads.items() if path not in arrived))
    return {
        path: WorktreeOutlook(
            [f"{clash.other} in {listed(clash.files)}" for clash in clashes.get(name, [])],
            path in arrived,
            arrived.get(path, 0),
            [clash.other for clash in clashes.get(name, [])],
        )
        for path, (name, _) in heads.items()
    }
