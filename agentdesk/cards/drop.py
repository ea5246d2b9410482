"""Giving a card up."""

from pathlib import Path

from agentdesk.caller import ancestors
from agentdesk.cards.card import IN_HAND, Card
from agentdesk.cards.furnish import TEARDOWN_LIMITS, failure
from agentdesk.cards.keep import keep_work, remove_worktree
from agentdesk.cards.slots import card_environment
from agentdesk.errors import Blocked, Refused
from agentdesk.git.worktrees import git_dir_of, list_worktrees
from agentdesk.journal.events import Event
from agentdesk.processes.locks import hold
from agentdesk.processes.supervise import supervise
from agentdesk.processes.usage import Meter, Usage
from agentdesk.project import Project


def drop_card(project: Project, card: Card, *, force: bool = False) -> Card:
    project.caller.must_be_person("drop a card", or_orchestrator=True)
    if card.state not in (*IN_HAND, "proposed", "dropped"):
        raise Refused(f"{card.id} is {card.state}, so there is nothing to give up", f"See: agentdesk show {card.id}")
    path = Path(card.path)
    if any(tree.path == path and tree.locked is not None for tree in list_worktrees(project.main_tree)):
        raise Refused(f"the worktree of {card.id} is locked", f"Unlock it with: git worktree unlock '{path}'")
    if card.state != "dropped":
        if (trouble := tear_down(project, card)) and not force:
            raise Blocked(trouble, "Mend the teardown, or drop the card all the same with --force.")
        ours = {pid for pid, _ in ancestors()}
        if (busy := [usage for usage in working_in(path) if usage.pid not in ours]) and not force:
            names = ", ".join(f"{usage.name} ({usage.pid})" for usage in busy[:5])
            raise Refused(f"{names} still at work in {card.id}", "Stop that first, or pass --force.")
    with hold(project.lock("worktrees")):
        ref = f"refs/agentdesk/dropped/{card.id}"
        kept = keep_work(project, card, ref)
        card = project.journal.change(Event.CARD_DROPPED, card, state="dropped", reason=None, **kept)
        # Last, so that dropping again finishes what a killed drop left.
        remove_worktree(project, card)
    return card


def working_in(worktree: Path) -> list[Usage]:
    return Meter().read([worktree]).get(worktree, [])


def tear_down(project: Project, card: Card) -> str | None:
    """What went wrong, if anything did."""
    command = project.config.worktree.teardown if project.setup else None
    if not command or not git_dir_of(Path(card.path)):
        return None
    log = project.folder / "cards" / card.id / "teardown.log"
    ending = supervise(command, Path(card.path), card_environment(project, card), log, TEARDOWN_LIMITS)
    return None if ending.succeeded else failure("teardown", ending, log)
