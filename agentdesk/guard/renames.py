"""Following a card's branch when somebody renames it."""

from pathlib import Path

from agentdesk.cards.backup import keep_spare
from agentdesk.cards.card import LIVE, Card
from agentdesk.cards.lifecycle import try_move
from agentdesk.git.repository import is_plainly_on, ref_tips
from agentdesk.git.worktrees import git_dir_of, list_worktrees
from agentdesk.journal.events import Event
from agentdesk.project import Project


def follow_renames(project: Project) -> None:
    """Give each card whose branch is gone the branch that its worktree is on now."""
    if not (cards := [card for card in project.journal.find(Card, *LIVE) if _may_have_left(card)]):
        return
    branches = ref_tips(project.main_tree, "refs/heads/")
    if not (cards := [card for card in cards if f"refs/heads/{card.branch}" not in branches]):
        return
    now_on = {worktree.path: worktree.branch for worktree in list_worktrees(project.main_tree)}
    for card in cards:
        if (branch := now_on.get(Path(card.path))) and branch != project.trunk and f"refs/heads/{branch}" in branches:
            with project.journal.transaction():
                reason = f"its branch was renamed from {card.branch}, so it is to be landed again"
                try_move(project, card, Event.CARD_SENT_BACK, ("proposed",), reason=reason)
                keep_spare(project, try_move(project, card, Event.CARD_RENAMED, branch=branch))


def _may_have_left(card: Card) -> bool:
    """Whether git has to be asked, which every command would otherwise do."""
    return git_dir_of(Path(card.path)) is not None and not is_plainly_on(Path(card.path), card.branch)
