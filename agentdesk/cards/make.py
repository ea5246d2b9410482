"""Making a card."""

import os
import re
import shutil
import unicodedata
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from agentdesk.cards.backup import keep_spare
from agentdesk.cards.brief import Brief
from agentdesk.cards.card import Card, find_card
from agentdesk.cards.lifecycle import add_card, move, try_move
from agentdesk.cards.provision import SETUP_LIMITS, bring_submodules, copy_in, failure
from agentdesk.cards.slots import card_environment
from agentdesk.errors import Blocked, Refused, WrongUsage
from agentdesk.fastpath.copied import copied_digest
from agentdesk.git.checkout.filters import add_with_keys
from agentdesk.git.checkout.lfs import POINTERS_ONLY, fill_lfs, uses_lfs
from agentdesk.git.repository import commit_of, is_ancestor, ref_tips, resolve
from agentdesk.git.run import GitFailed, git, try_git
from agentdesk.git.worktrees import BEING_ADDED, git_dir_of, list_worktrees
from agentdesk.isolation.clones import take_install
from agentdesk.isolation.siblings import link_siblings, named_siblings, siblings_digest
from agentdesk.journal.events import Event, now
from agentdesk.processes.locks import hold
from agentdesk.processes.supervise import supervise
from agentdesk.project import Project

MAX_TITLE_CHARACTERS = 500
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


def make_card(
    project: Project,
    title: str,
    *,
    id_: str | None = None,
    start: str | None = None,
    brief: Brief | None = None,
    agent: str | None = None,
    after: Sequence[str] = (),
) -> Card:
    project.must_be_set_up()
    project.config  # noqa: B018 (a broken config stops us before anything is made)
    after = [find_card(project, other).id for other in (*after, *(brief.after if brief else ()))]
    base = commit_of(project.repository.here, start) if start else _newer_upstream(project)
    commit = base or commit_of(project.main_tree, project.trunk_ref)
    card = add_worktree(
        project,
        title,
        id_,
        commit,
        base=base,
        base_is_trunk=bool(base and not start),
        brief=brief,
        agent=agent,
        after=after,
    )
    return set_up_card(project, card)


def _newer_upstream(project: Project) -> str | None:
    """Return the remote's trunk, as last fetched, where the local one lags behind it."""
    if not (theirs := resolve(project.main_tree, project.remote_trunk_ref)):
        return None
    ours = commit_of(project.main_tree, project.trunk_ref)
    return theirs if ours != theirs and is_ancestor(project.main_tree, ours, theirs) else None


def add_worktree(
    project: Project,
    title: str,
    id_: str | None,
    commit: str,
    *,
    base: str | None = None,
    base_is_trunk: bool = False,
    brief: Brief | None = None,
    agent: str | None = None,
    after: Sequence[str] = (),
) -> Card:
    if not title.strip() or len(title) > MAX_TITLE_CHARACTERS:
        raise WrongUsage(
            f"a title takes 1 to {MAX_TITLE_CHARACTERS} characters",
            "Put the rest in a file, and pass --brief.",
        )
    # Git's own worktree commands trip over each other.
    with hold(project.lock("worktrees")):
        reap_half_made(project)
        id_ = choose_id(project, title, id_)
        path = project.worktrees_dir / "cards" / id_
        card = Card(
            id=id_,
            state="begun",
            title=title,
            path=str(path),
            branch=branch_for(project, id_),
            made_at=now(),
            base=base,
            base_is_trunk=base_is_trunk,
            start=commit,
            brief=brief,
            agent=agent,
            after=tuple(dict.fromkeys(after)),
        )
        add_card(project, Event.CARD_BEGUN, card)
        keep_spare(project, card)
        try:
            flags = ("--quiet", "--no-track", "-b", card.branch)
            add_with_keys(project.main_tree, path, commit, flags, env=POINTERS_ONLY)
        except GitFailed:
            # Git also exits with an error when all went well but somebody's post-checkout hook.
            if not _is_checked_out(card):
                _settle(project, card)
                raise
        return _settle(project, card)


def put_worktree_back(project: Project, card: Card) -> None:
    """Give a card that was tidied a worktree again, on its branch. The caller holds the worktrees lock."""
    root, path = project.main_tree, Path(card.path)
    if not git_dir_of(path):
        try_git(root, "worktree", "remove", "--force", path)
        add_with_keys(root, path, card.branch, ["--quiet"])
        copy_in(root, path, project.lenient_config.worktree.copy)
        bring_submodules(root, project.folder, project.worktrees_dir, path, setup=None)


def reap_half_made(project: Project) -> list[Card]:
    """Finish or take back the cards whose making was killed. The caller holds the worktrees lock."""
    return [_settle(project, begun) for begun in project.journal.find(Card, "begun")]


def set_up_card(project: Project, card: Card) -> Card:
    if problem := _set_up(project, card):
        return try_move(project, card, Event.CARD_BLOCKED, ("open", "rework"), reason=problem)
    return try_move(project, card, Event.CARD_READY, reason=None)


def _set_up(project: Project, card: Card) -> str | None:
    """Copy files in and run the set-up. Returns what went wrong, if anything did."""
    worktree, path = project.lenient_config.worktree, Path(card.path)
    copy_in(project.main_tree, path, worktree.copy)
    try:
        if uses_lfs(path):
            fill_lfs(path)
        bring_submodules(project.main_tree, project.folder, project.worktrees_dir, path, worktree.setup)
    except Blocked as error:
        return f"{error.message}. {error.hint}"
    link_siblings(project.main_tree, project.worktrees_dir, named_siblings(project.main_tree, path))
    # Even with no setup, since this puts our hook back in an environment that was made anew.
    environment = card_environment(project, card)
    if not worktree.setup:
        return None

    def outside() -> str:
        copied = copied_digest(str(project.main_tree), list(worktree.copy))
        return copied + environment.tools.fingerprint + siblings_digest(project.worktrees_dir)

    log = setup_log(project, card)
    if take_install(project.worktrees_dir, path, worktree.setup, outside):
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text("The setup was not run: node_modules is a clone of what it made on a bench.\n")
        return None
    ending = supervise(worktree.setup, path, environment.for_setup(), log, SETUP_LIMITS)
    return None if ending.succeeded else failure("setup", ending, log)


def setup_log(project: Project, card: Card) -> Path:
    return project.folder / "cards" / card.id / "setup.log"


def slug(title: str) -> str:
    letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    words = "-".join(re.findall(r"[a-z0-9]+", letters))
    return (words if len(words) <= 32 else words[:33].rpartition("-")[0] or words[:32]) or "card"


def must_be_an_id(wanted: str) -> None:
    if not _ID.fullmatch(wanted):
        raise WrongUsage(f"'{wanted}' cannot be an id", "Use up to 64 letters, digits, hyphens and underscores.")


def choose_id(project: Project, title: str, wanted: str | None) -> str:
    # In lower case, since some file systems would give "Fix" and "fix" one folder.
    taken = {card.id.lower() for card in project.journal.find(Card) if card.state != "abandoned"}
    taken |= _ids_with_a_branch(project)

    def is_free(id_: str) -> bool:
        return id_.lower() not in taken and not os.path.lexists(project.worktrees_dir / "cards" / id_)

    if wanted is None:
        stem = slug(title)
        return next(filter(is_free, (f"{stem}-{n}" if n > 1 else stem for n in count(1))))
    must_be_an_id(wanted)
    if not is_free(wanted):
        raise Refused(f"the id '{wanted}' is taken by a card, a branch or a folder", "Choose another with --id.")
    return wanted


def branch_for(project: Project, id_: str) -> str:
    return project.lenient_config.worktree.branch.replace("{id}", id_)


def _ids_with_a_branch(project: Project) -> set[str]:
    """The ids whose branch could not be made, since git has one of that name, or a folder of them. In lower case."""
    before, _, after = f"refs/heads/{project.lenient_config.worktree.branch}".lower().partition("{id}")
    refs = (ref.lower() for ref in ref_tips(project.main_tree, "refs/heads/"))
    names = (ref.removeprefix(before).partition("/")[0] for ref in refs if ref.startswith(before))
    ending = after.partition("/")[0]
    return {name.removesuffix(ending) for name in names if name.endswith(ending)}


def _is_checked_out(card: Card) -> bool:
    """Whether its worktree is whole. Git writes a new worktree's index last."""
    git_dir = git_dir_of(Path(card.path))
    return git_dir is not None and (git_dir / "index").exists()


def _settle(project: Project, card: Card) -> Card:
    """Make a begun card real if its worktree is whole. Otherwise take back the little that was made."""
    if _is_checked_out(card):
        if any(
            tree.path == Path(card.path) and tree.locked == BEING_ADDED for tree in list_worktrees(project.main_tree)
        ):
            git(project.main_tree, "worktree", "unlock", card.path)
        return move(project, card, Event.CARD_MADE, reason="its set-up has not finished", cause="setup_unfinished")
    shutil.rmtree(card.path, ignore_errors=True)
    try_git(project.main_tree, "worktree", "remove", "--force", "--force", card.path)
    ref = f"refs/heads/{card.branch}"
    # A branch that has moved since it was made holds somebody's work.
    if resolve(project.main_tree, ref) and not resolve(project.main_tree, f"{ref}@{{1}}"):
        try_git(project.main_tree, "update-ref", "-d", ref)
    return move(project, card, Event.CARD_ABANDONED)
