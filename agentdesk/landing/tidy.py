"""`tidy`: finding the worktrees whose work is already in the trunk, whoever made them."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.cards.adopt import adopt
from agentdesk.cards.card import IN_HAND, SHOWN, Card
from agentdesk.cards.keep import loose_files
from agentdesk.git.reflog import read_reflogs
from agentdesk.git.repository import resolve
from agentdesk.git.run import GitFailed
from agentdesk.git.worktrees import Worktree, git_dir_of, list_worktrees
from agentdesk.journal.events import now
from agentdesk.landing.finish import finish, tidy, why_not_tidy
from agentdesk.landing.trunk.propose import has_arrived
from agentdesk.landing.trunk.tips import known_tips
from agentdesk.processes.locks import hold
from agentdesk.project import Project


class FinishedWorktree(Struct, frozen=True):
    worktree: Worktree
    card: Card | None
    freed_bytes: int
    kept_bytes: int
    """Of its ignored files, which are moved aside."""
    obstacle: str | None


def arrived_worktrees(project: Project) -> dict[Worktree, Card | None]:
    """Find the worktrees whose work is in the trunk, each with its card.

    The remote's trunk counts where there is one, since only that makes a card done.
    """
    root, tips = project.main_tree, known_tips(project)
    trunk = tips.remote if project.remote else tips.local
    cards = {(Path(card.path), card.branch): card for card in project.journal.find(Card, *SHOWN)}
    known = project.journal.memo("arrived", dict[str, bool]) or {}
    found: dict[Worktree, Card | None] = {}
    used = {}
    worktrees = list_worktrees(root)
    cardless = [each for each in worktrees if each.path != root and (each.path, each.branch or "") not in cards]
    unmoved = _unmoved(root, [each.branch for each in cardless if each.branch and each.head])
    for worktree in worktrees:
        if not trunk or worktree.path == root or not worktree.head or worktree.branch in (None, project.trunk):
            continue
        card = cards.get((worktree.path, worktree.branch or ""))
        if not card and worktree.branch in unmoved:
            continue
        if card and card.state == "done" and card.landed_tip == worktree.head:
            found[worktree] = card
        elif (not card or card.state in (*IN_HAND, "proposed")) and _has_own_commits(root, worktree, card):
            since = card.undone_by if card else None
            key = f"{worktree.head} {trunk} {since}"
            used[key] = known[key] if key in known else has_arrived(root, worktree.head, trunk, since)
            if used[key]:
                found[worktree] = card
    if used != known:
        project.journal.remember("arrived", used)
    return found


def find_spent(project: Project) -> list[FinishedWorktree]:
    spent = []
    for worktree, card in arrived_worktrees(project).items():
        about = Card(
            id="", state="done", title="", path=str(worktree.path), branch=worktree.branch or "", made_at=now()
        )
        obstacle = why_not_tidy(project, replace(about, landed_tip=worktree.head))
        loose = loose_files(project, worktree.path) if git_dir_of(worktree.path) else []
        kept = sum(_size(worktree.path / name) for name in loose)
        spent.append(FinishedWorktree(worktree, card, _size(worktree.path) - kept, kept, obstacle))
    return spent


def clear(project: Project, chosen: Sequence[FinishedWorktree]) -> list[FinishedWorktree]:
    """Mark the chosen worktrees' cards done, and remove the worktrees.

    Returns each with the obstacle that it met, if any.
    """
    project.caller.must_be_person("tidy worktrees", or_orchestrator=True)
    cleared = []
    with hold(project.lock("landing")):
        tips = known_tips(project)
        for spent in chosen:
            card, obstacle = spent.card, spent.obstacle
            if not obstacle:
                card = card or adopt(project, spent.worktree)
                if card.state != "done":
                    card, _ = finish(project, replace(card, landed_tip=spent.worktree.head), tips.remote or tips.local)
                card, obstacle = tidy(project, card) if card.state == "done" else (card, card.reason)
            cleared.append(replace(spent, card=card, obstacle=obstacle))
    return cleared


def _unmoved(root: Path, branches: Sequence[str]) -> set[str]:
    """The branches that have not moved since they were made. One git answers for all, since the desk asks often."""
    try:
        logs = read_reflogs(root, (f"refs/heads/{branch}" for branch in branches))
    except GitFailed:  # One has just been deleted. Each is then asked about by itself.
        return set()
    only_entries = {ref.removeprefix("refs/heads/"): log[0] for ref, log in logs.items() if len(log) == 1}
    # The one entry may also be what gc has left of many.
    return {branch for branch, entry in only_entries.items() if entry.message.startswith("branch: Created from")}


def _has_own_commits(root: Path, worktree: Worktree, card: Card | None) -> bool:
    """Whether commits were made in this worktree.

    One that has only just been made is in the trunk too, and is about to be used.
    """
    if card and card.start == worktree.head:
        return False
    return bool(card) or resolve(root, f"refs/heads/{worktree.branch}@{{1}}") is not None


def _size(path: Path) -> int:
    total = 0
    inside = (f"{parent}/{name}" for parent, _, files in os.walk(path) for name in files)
    for file in inside if path.is_dir() and not path.is_symlink() else [str(path)]:
        with contextlib.suppress(OSError):
            total += os.lstat(file).st_blocks * 512
    return total
