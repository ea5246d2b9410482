"""The last resort: a new journal, from what the old one yields and what git shows. The old one is set aside."""

import os
import shlex
import shutil
import tempfile
from pathlib import Path

from msgspec.structs import replace

from agentdesk.caller import identify
from agentdesk.cards.backup import read_spares
from agentdesk.cards.card import IN_HAND, SHOWN, Card
from agentdesk.cards.drop import working_in
from agentdesk.cards.lifecycle import add_card
from agentdesk.cards.make import branch_for
from agentdesk.git.repository import find_repository, ref_tips, resolve
from agentdesk.git.worktrees import list_worktrees
from agentdesk.journal import layout
from agentdesk.journal.events import Event, now
from agentdesk.journal.salvage import salvage
from agentdesk.journal.store import Journal
from agentdesk.landing.trunk.propose import has_arrived
from agentdesk.processes.locks import hold
from agentdesk.project import Project, Setup
from agentdesk.recovery.strategies import Account
from agentdesk.text import count, listed

_BEYOND_GIT = (
    "any questions and answers, approvals, waivers, alarms and vettings that were in the damaged part",
    "what the guard last saw, so a rewind or an unchecked push since then raises no alarm",
    "its gate results, so those gates run again",
    "its record of attempts and costs, and of why cards were blocked, so those may be tried again",
    "the queue's order, pause and cap; look at them with `agentdesk queue`",
)


def from_git(folder: Path) -> Account:
    # Made aside and put in place with one rename, so that a kill leaves the old journal or the new.
    shutil.rmtree(draft := folder / "rebuilding", ignore_errors=True)
    journal = Journal(draft, None)
    salvaged = salvage(folder / layout.DATABASE, draft / layout.DATABASE)
    journal.replay()
    done = [f"copied {count(salvaged.events, 'event')} from it"]
    is_whole = salvaged.is_whole and journal.get(Setup, "setup") is not None
    lost = [] if is_whole and salvaged.every_event else ["part of its history" if salvaged.events else "its history"]
    if not is_whole:
        project = _project(folder, journal)
        cards, without_brief = _rebuild_cards(project, folder)
        done += _rebuilt(cards)
        lost += [*_BEYOND_GIT, *([f"the title and brief of {listed(without_brief, 20)}"] if without_brief else [])]
    journal.close()
    aside = _swap(folder, draft)
    return Account("git", (f"the journal was damaged, and is set aside in {aside}", *done), tuple(lost), str(aside))


def _project(folder: Path, journal: Journal) -> Project:
    """Open the project on a new journal, and restore its set-up record.

    The hooks' settings show that `init` was run in this clone, and what it found.
    """
    file = folder / layout.HOOK_SETTINGS
    words = shlex.split(os.fsdecode(file.read_bytes()), comments=True) if file.exists() else []
    settings = dict(word.partition("=")[::2] for word in words)
    main_tree = Path(settings["main_tree"]) if "main_tree" in settings else None
    project = Project(find_repository(folder.parent, folder.parent, main_tree), journal, identify())
    if "trunk" in settings and not project.setup:
        setup = Setup(
            state="installed",
            main_tree=str(main_tree or project.main_tree),
            trunk=settings["trunk"],
            remote=project.remote,
        )
        journal.add(Event.RECORD_SALVAGED, setup)
    return project.fresh()


def rebuild_forgotten_cards(project: Project) -> list[str]:
    """Record again the cards that a sound journal knows nothing of, since it was begun after they were made."""
    with hold(project.lock("worktrees")):
        worktrees = [tree for tree in list_worktrees(project.main_tree) if tree.path.parent.name == "cards"]
        ids = {tree.path.name for tree in worktrees if tree.branch == branch_for(project, tree.path.name)}
        ids |= {card.id for card in read_spares(project.folder)}
        known = project.journal.find(Card)
        ids -= {name for card in known for name in (card.id, card.branch.removeprefix("card/"))}
        cards = _rebuild_cards(project, project.folder, only=ids)[0] if ids else []
    return _rebuilt(cards)


def _rebuilt(cards: list[Card]) -> list[str]:
    return [f"rebuilt from git: {listed([f'{card.id} ({card.state})' for card in cards], 20)}"] if cards else []


def _rebuild_cards(project: Project, folder: Path, only: set[str] | None = None) -> tuple[list[Card], list[str]]:
    """Rebuild cards from git and their backups.

    Returns those that had to be made or corrected, and the ids of those known by a ref alone.
    """
    refs = ref_tips(project.main_tree, "refs/heads/card/", "refs/agentdesk/landed/", "refs/agentdesk/dropped/")
    salvaged = {card.id: card for card in project.journal.find(Card, *SHOWN)}
    known = {card.id: replace(card, state="open") for card in read_spares(folder)} | salvaged
    branches = {card.branch for card in known.values()}
    bare = {ref.split("/", 3)[3] for ref in refs if ref.removeprefix("refs/heads/") not in branches} - known.keys()
    # Under any other pattern than card/, a branch may be the person's own, so only its worktree makes it a card's.
    homes = {
        tree.path.name: tree.branch for tree in list_worktrees(project.main_tree) if tree.path.parent.name == "cards"
    }
    bare |= {id_ for id_, branch in homes.items() if branch == branch_for(project, id_)} - known.keys()
    for id_ in sorted(bare):
        path = str(project.worktrees_dir / "cards" / id_)
        branch = f"card/{id_}" if f"refs/heads/card/{id_}" in refs else branch_for(project, id_)
        reason = "it was rebuilt from git, which does not hold its brief"
        known[id_] = Card(id=id_, state="blocked", title=id_, path=path, branch=branch, made_at=now(), reason=reason)
    found = (_as_git_has_it(project, card, refs) for card in known.values() if not only or card.id in only)
    cards = [add_card(project, Event.CARD_REBUILT, card) for card in found if card and card != salvaged.get(card.id)]
    return cards, [card.id for card in cards if card.id in bare]


def _as_git_has_it(project: Project, card: Card, refs: dict[str, str]) -> Card | None:
    root, path = project.main_tree, Path(card.path)
    tip = resolve(root, f"refs/heads/{card.branch}")
    # As git records them: the folders themselves may have moved.
    if not tip or not any(tree.path == path or tree.branch == card.branch for tree in list_worktrees(root)):
        if (ref := f"refs/agentdesk/landed/{card.id}") in refs:
            return replace(card, state="done", reason=None, kept_ref=ref, landed_tip=card.landed_tip or refs[ref])
        if (ref := f"refs/agentdesk/dropped/{card.id}") in refs:
            return replace(card, state="dropped", reason=None, kept_ref=ref)
        if card.state not in IN_HAND:
            return card
        return (
            replace(card, state="blocked", reason=f"its worktree is gone; its work is on {card.branch}", cause="other")
            if tip
            else None
        )
    if card.state not in IN_HAND:
        return card
    trunk = resolve(root, project.trunk_ref)
    if trunk and card.start not in (None, tip) and has_arrived(root, tip, trunk):
        # Not yet done: that takes the remote's word, which the next landing gets.
        return replace(card, state="merged", reason="rebuilt from git", landed_tip=tip, landed_as=trunk)
    if working_in(path):
        return replace(
            card, state="blocked", reason="something was at work in it when the journal was lost", cause="other"
        )
    return replace(card, state="open") if card.state == "running" else card


def _swap(folder: Path, draft: Path) -> Path:
    aside = Path(tempfile.mkdtemp(prefix=f"damaged-{now():%Y%m%d-%H%M%S}-", dir=folder))
    os.link(folder / layout.DATABASE, aside / layout.DATABASE)
    for file in folder.glob(f"{layout.DATABASE}-*"):
        file.rename(aside / file.name)
    os.replace(draft / layout.DATABASE, folder / layout.DATABASE)
    shutil.rmtree(draft)
    return aside
