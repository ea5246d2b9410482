"""Giving a card up."""

from pathlib import Path

from agentdesk.caller import ancestors
from agentdesk.cards.card import Card
from agentdesk.cards.keep import keep_work, remove_worktree
from agentdesk.cards.lifecycle import move, must_allow, refreshed
from agentdesk.cards.provision import TEARDOWN_LIMITS, failure
from agentdesk.cards.slots import card_environment
from agentdesk.cards.turns import prune_turns
from agentdesk.errors import Blocked, Refused
from agentdesk.git.worktrees import git_dir_of, list_worktrees
from agentdesk.journal.events import Event
from agentdesk.processes.locks import hold
from agentdesk.processes.supervise import supervise
from agentdesk.processes.usage import Meter, ProcessUsage
from agentdesk.project import Project


def drop_card(project: Project, card: Card, *, force: bool = False) -> Card:
    project.caller.must_be_person("drop a card", or_orchestrator=True)
    card = must_allow(project, card, Event.CARD_DROPPED)
    path = Path(card.path)
    if any(tree.path == path and tree.locked is not None for tree in list_worktrees(project.main_tree)):
        raise Refused(f"the worktree of {card.id} is locked", f"Unlock it with: git worktree unlock '{path}'")
    if card.state != "dropped":
        if (problem := tear_down(project, card)) and not force:
            raise Blocked(problem, "Mend the teardown, or drop the card all the same with --force.")
        ours = {pid for pid, _ in ancestors()}
        if (busy := [usage for usage in working_in(path) if usage.pid not in ours]) and not force:
            names = ", ".join(f"{usage.name} ({usage.pid})" for usage in busy[:5])
            raise Refused(f"{names} still at work in {card.id}", "Stop that first, or pass --force.")
    return clear_away(project, card, Event.CARD_DROPPED, f"refs/agentdesk/dropped/{card.id}")


def clear_away(project: Project, card: Card, event: Event, ref: str) -> Card:
    """Keep the card's work, make its move, and only then take its worktree apart. A killed one can be repeated."""
    with hold(project.lock("worktrees")):
        must_allow(project, card, event)
        if folder := keep_work(project, card, ref, then=lambda: move(project, card, event, kept_ref=ref)):
            move(project, card, Event.CARD_TIDIED, kept_folder=str(folder))
        prune_turns(project, card)
        remove_worktree(project, card)
    return refreshed(project, card)


def working_in(worktree: Path) -> list[ProcessUsage]:
    return Meter().read([worktree]).get(worktree, [])


def tear_down(project: Project, card: Card) -> str | None:
    """Run the config's teardown. Returns what went wrong, if anything did."""
    command = project.config.worktree.teardown if project.setup else None
    if not command or not git_dir_of(Path(card.path)):
        return None
    log = project.folder / "cards" / card.id / "teardown.log"
    ending = supervise(command, Path(card.path), card_environment(project, card).for_command(), log, TEARDOWN_LIMITS)
    return None if ending.succeeded else failure("teardown", ending, log)
