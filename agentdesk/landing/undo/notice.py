"""Noticing that a landing was reverted with plain git, here or on the remote."""

import contextlib
import sqlite3
from pathlib import Path

from agentdesk.cards.card import LANDED, Card
from agentdesk.git.repository import ref_tips
from agentdesk.git.run import fields, git
from agentdesk.processes.locks import try_hold
from agentdesk.project import Project

_MEMO = "searched for reverts"
_REVERTS_READ = 20
_CARDS_TRIED = 100


def notice_plain_git(project: Project) -> list[str]:
    """Bring the landed cards into line with what plain git has pushed or reverted, and say which changed."""
    news = []
    if project.journal.find(Card, "merged"):
        from agentdesk.landing.trunk.arrived import finish_pushed  # slow to import, and seldom needed

        news = finish_pushed(project)
    return news + notice_reverts(project)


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
                from agentdesk.landing.undo.reopen import reopen_if_reverted  # slow to import, and seldom needed

                news += [line for card in cards if (line := reopen_if_reverted(project, card, trunk, reverts))]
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
