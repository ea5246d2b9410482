"""Noticing that a landing was reverted with plain git, here or on the remote."""

import contextlib
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from agentdesk.cards.card import LANDED, Card
from agentdesk.cards.change import ChangeSpan, landings_of
from agentdesk.errors import DeskError
from agentdesk.git.merge import Conflict, changed_paths
from agentdesk.git.repository import is_ancestor, ref_tips, tree_of
from agentdesk.git.run import GitFailed, fields, git
from agentdesk.landing.undo.reverts import commits_of, tree_without
from agentdesk.processes.locks import try_hold
from agentdesk.project import Project
from agentdesk.text import one_line

_MEMO = "searched for reverts"
_REVERTS_READ = 20
_CARDS_TRIED = 100


def notice_reverts(project: Project) -> list[str]:
    """Reopen each landed card that the trunk has reverted since the last look, and say which."""
    if not project.setup:
        return []
    tips = ref_tips(project.main_tree, project.trunk_ref, project.remote_trunk_ref)
    searched = project.journal.memo(_MEMO, dict[str, str]) or {}
    # A landing that is under way may be an undo, and is left to finish.
    if tips == searched or not (lock := try_hold(project.lock("landing"))):
        return []
    news = []
    with lock:
        cards = [card for card in project.journal.find(Card, *LANDED) if card.landed_tip][-_CARDS_TRIED:]
        for trunk in dict.fromkeys(tips.values()) if cards else ():
            if reverts := _reverts(project.main_tree, trunk, list(searched.values())):
                news += [line for card in cards if (line := _reopen_if_reverted(project, card, trunk, reverts))]
                cards = [card for card in project.journal.find(Card, *LANDED) if card in cards]
        with contextlib.suppress(sqlite3.OperationalError):  # On a full disk it is only searched again.
            project.journal.remember(_MEMO, tips)
    return news


def _reverts(root: Path, trunk: str, searched: list[str]) -> dict[str, str]:
    """The new commits that speak of reverting, with their messages. Work that merely deletes a card's is no undo."""
    flags = (
        "-z",
        "--format=%H %B",
        "--no-show-signature",
        "--ignore-missing",
        "--min-parents=1",
        "-i",
        "--grep=revert",
    )
    log = git(root, "log", *flags, f"--max-count={_REVERTS_READ}", trunk, "--not", *searched, "--")
    return dict(entry.partition(" ")[::2] for entry in fields(log))


def _reopen_if_reverted(project: Project, card: Card, trunk: str, reverts: dict[str, str]) -> str | None:
    try:
        if not (revert := _reverted_by(project.main_tree, landings_of(project, card), trunk, reverts)):
            return None
    except GitFailed:
        return None  # Its commits have been pruned, so there is no work to reopen it with.
    from agentdesk.landing.undo.reopen import reopen_undone  # slow to import, and seldom needed

    subject = one_line(reverts[revert].partition("\n")[0], 80)
    reason = f"its landing was reverted by {revert[:8]} ({subject})"
    try:
        reopen_undone(project, card, trunk, reason)
    except DeskError as error:
        return f"{card.id} stays {card.state}, though {reason}: {error.message}. Then run: agentdesk undo {card.id}"
    return f"{card.id} is open again: {reason}"


def _reverted_by(root: Path, landings: Sequence[ChangeSpan], trunk: str, reverts: dict[str, str]) -> str | None:
    """Find the commit that took away the last of the landings' change, unless the trunk has it again."""
    paths = {path for landing in landings for path in changed_paths(root, landing.before, landing.after)}
    near = [commit for commit in reverts if not paths.isdisjoint(changed_paths(root, f"{commit}^", commit))]
    later = [commit for commit in near if not is_ancestor(root, commit, landings[-1].before)]
    if not later or _is_gone(root, trunk, landings) is False:
        return None
    for commit in later:
        if _is_gone(root, commit, landings) and not _is_gone(root, f"{commit}^", landings):
            return commit
    # A revert whose conflicts were resolved by hand is known only by what it says.
    said = "\n".join(reverts[commit] for commit in later)
    return later[0] if all(f"reverts commit {commit}" in said for commit in commits_of(root, landings)) else None


def _is_gone(root: Path, commit: str, landings: Sequence[ChangeSpan]) -> bool | None:
    """Whether nothing of the landings is left to revert. None where other changes to their lines hide that."""
    try:
        return tree_without(root, commit, landings) == tree_of(root, commit)
    except Conflict:
        return None
