"""Making a card of a worktree that another tool made."""

from pathlib import Path

from agentdesk.cards.backup import keep_spare
from agentdesk.cards.card import Card, card_at, find_card, named_card
from agentdesk.cards.lifecycle import add_card
from agentdesk.errors import Refused, WrongUsage
from agentdesk.git.run import try_git
from agentdesk.git.worktrees import Worktree, git_dir_of, list_worktrees
from agentdesk.journal.events import Event, now
from agentdesk.processes.locks import hold
from agentdesk.project import Project


def card_or_worktree(project: Project, name: str | None) -> Card:
    """Find a card by name, or adopt the worktree of that name.

    Another tool's worktree becomes a card when it is first claimed or landed.
    """
    try:
        return find_card(project, name) if name else named_card(project, name)
    except WrongUsage:
        # A worktree's whole name comes before the first part of a card's.
        worktree = None if name == "" else find_worktree(project, name or str(project.repository.here))
        return adopt(project, worktree) if worktree else named_card(project, name)


def find_worktree(project: Project, name: str) -> Worktree | None:
    """Find a linked worktree by its path, its branch, or the name of its folder."""
    linked = [tree for tree in list_worktrees(project.main_tree) if tree.path != project.main_tree]
    by_folder = [tree for tree in linked if tree.path.name == name and tree.branch]
    exact = (tree for tree in linked if name == tree.branch or tree.path == Path(name).resolve())
    return next(exact, by_folder[0] if len(by_folder) == 1 else None)


def adopt(project: Project, worktree: Worktree, id_: str | None = None) -> Card:
    from agentdesk.cards.make import choose_id  # slow to import, and `land` looks its card up here

    project.must_be_set_up()
    if not git_dir_of(worktree.path):
        raise Refused(f"{worktree.path} is missing", "Put it back, or forget it with: git worktree prune")
    if not worktree.branch or worktree.branch == project.trunk:
        raise Refused(f"{worktree.path} has no branch of its own", "Give it one there, with: git switch -c NAME")
    with hold(project.lock("worktrees")):
        if card := card_at(project, worktree.path):
            return card
        card = Card(
            id=choose_id(project, worktree.branch.rpartition("/")[2], id_),
            state="open",
            title=worktree.branch,
            path=str(worktree.path),
            branch=worktree.branch,
            made_at=now(),
            start=try_git(project.main_tree, "merge-base", project.trunk_ref, f"refs/heads/{worktree.branch}"),
        )
        keep_spare(project, card)
        return add_card(project, Event.CARD_ADOPTED, card)
