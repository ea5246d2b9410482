"""Marking a card done, removing its worktree, and reopening it."""

import os
from pathlib import Path

from agentdesk.cards.card import Card
from agentdesk.cards.drop import clear_away, tear_down, working_in
from agentdesk.cards.lifecycle import move, refreshed, try_move
from agentdesk.cards.make import put_worktree_back
from agentdesk.gates.request import request, wait
from agentdesk.git.repository import is_ancestor, resolve
from agentdesk.git.run import git
from agentdesk.git.worktrees import git_dir_of, list_worktrees, unfinished_operation
from agentdesk.guard.push.waivers import Waiver
from agentdesk.journal.events import Event
from agentdesk.landing.evidence.gather import landing_gates
from agentdesk.landing.undo.reopen import reopen_undone
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from agentdesk.text import one_line
from agentdesk.verdict import Finding


def finish(project: Project, card: Card, trunk: str) -> tuple[Card, list[Finding]]:
    """Mark the card done, and spend or void its waivers. The remote, if there is one, must hold it in `trunk`."""
    journal = project.journal
    if card.undoes and (undone := journal.get(Card, card.undoes)) and not _has_landed_since(project, undone, card):
        reopen_undone(project, undone, trunk, f"its landing was undone by card {card.id}")
    waivers = [waiver for waiver in journal.find(Waiver, "granted") if waiver.card == card.id]
    results = wait(project, request(project, trunk, landing_gates(project.config))) if waivers else []
    failing = {test for result in results for test in result.run.failing}
    still = [waiver.test for waiver in waivers if waiver.test in failing]
    with journal.transaction():
        if (card := try_move(project, card, Event.CARD_DONE, landed_tip=card.landed_tip)).state != "done":
            return card, []  # It was dropped meanwhile.
        for waiver in waivers:
            is_void = waiver.test in failing
            journal.change(
                Event.WAIVER_VOIDED if is_void else Event.WAIVER_SPENT, waiver, state="void" if is_void else "spent"
            )
        if not still:
            return card, []
        reason = f"its done is void, and so is its waiver: {one_line(', '.join(still))} still fails"
        card = move(project, card, Event.CARD_REOPENED, reason=reason, start=card.landed_tip)
    return card, [Finding("known_red_void", "refuse", f"{card.id}: {reason}")]


def _has_landed_since(project: Project, card: Card, other: Card) -> bool:
    return bool(card.landed_as and other.landed_as and is_ancestor(project.main_tree, other.landed_as, card.landed_as))


def reopen(project: Project, card: Card, reason: str) -> Card:
    """Make a done card open again. One that was tidied gets a new worktree, at the trunk."""
    root, path = project.main_tree, Path(card.path)
    with hold(project.lock("worktrees")):
        if (card := refreshed(project, card)).state != "done":
            return card
        start = card.landed_tip
        if not git_dir_of(path) and not resolve(root, f"refs/heads/{card.branch}"):
            git(root, "branch", "--no-track", "--", card.branch, start := git(root, "rev-parse", project.trunk_ref))
        put_worktree_back(project, card)
        return move(project, card, Event.CARD_REOPENED, reason=reason, start=start, base=None)


def why_not_tidy(project: Project, card: Card) -> str | None:
    path = Path(card.path)
    worktree = next((tree for tree in list_worktrees(project.main_tree) if tree.path == path), None)
    tips = {worktree and worktree.head}
    if not worktree or worktree.branch != card.branch:
        tips.add(resolve(project.main_tree, f"refs/heads/{card.branch}"))
    if tips - {card.landed_tip, None}:
        return "it has commits that did not land"
    if worktree and worktree.locked is not None:
        return "it is locked"
    if not (git_dir := git_dir_of(path)):
        return None
    if unfinished_operation(git_dir) or git(path, "status", "--porcelain", "--untracked-files=normal"):
        return "it has uncommitted work"
    # We count too: whoever started us there is waiting in that folder.
    if Path(os.getcwd()).is_relative_to(path):
        return "this command was run from inside it"
    busy = working_in(path)
    return f"{busy[0].name} ({busy[0].pid}) is at work in it" if busy else None


def tidy(project: Project, card: Card) -> tuple[Card, str | None]:
    """Clear a done card's worktree and branch away. Returns why not, if they had to stay."""
    if not os.path.exists(card.path) and not resolve(project.main_tree, f"refs/heads/{card.branch}"):
        return card, None
    if obstacle := why_not_tidy(project, card) or tear_down(project, card):
        return card, obstacle
    # A squash or a rebase leaves the card's own commits on no branch.
    return clear_away(project, card, Event.CARD_TIDIED, f"refs/agentdesk/landed/{card.id}"), None
