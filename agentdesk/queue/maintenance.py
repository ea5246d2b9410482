"""What a leader does now and then: fetch, follow pull requests, sweep, audit, and look for reverts."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from agentdesk.cards.card import Card
from agentdesk.failure import as_desk_error
from agentdesk.landing.trunk.propose import finish_proposed
from agentdesk.landing.trunk.tips import fetch_tips
from agentdesk.landing.undo.notice import notice_plain_git
from agentdesk.processes.locks import try_hold
from agentdesk.project import Project
from agentdesk.queue.pull_requests import follow_pull_requests
from agentdesk.recovery.audit import audit_if_due
from agentdesk.recovery.cleanup import sweep

_FETCH_SECONDS = 60
_FOLLOW_SECONDS = 2
_SWEEP_SECONDS = 3600
_AUDIT_SECONDS = 60
_REVERTS_SECONDS = 30

_Chore = Callable[[Project], object]


class Maintenance:
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._thread = self._following = threading.Thread()
        self._fetched_at = self._swept_at = self._noticed_at = self._followed_at = time.monotonic()
        self._audited_at = -math.inf

    def begin(self, project: Project, cards: Sequence[Card]) -> None:
        """Make the first fetch and wait for it, so that cards start from the trunk as the remote has it."""
        if any(card.state in ("open", "proposed") for card in cards):
            self._do(_fetch, project)
        self._do(partial(follow_pull_requests, at_once=True), project)

    def keep_up(self, project: Project, cards: Sequence[Card]) -> None:
        now = time.monotonic()
        # On a thread of its own, so that no slow chore lets the pull requests go stale.
        if project.config.forge and now - self._followed_at > _FOLLOW_SECONDS and not self._following.is_alive():
            self._followed_at, self._following = now, self._thread_for(follow_pull_requests, project)
        if self._thread.is_alive():
            return
        if now - self._swept_at > _SWEEP_SECONDS:
            self._swept_at = now
            self._start(sweep, project)
        elif now - self._fetched_at > _FETCH_SECONDS and any(card.state == "proposed" for card in cards):
            self._fetched_at = now
            self._start(_fetch, project)
        elif now - self._audited_at > _AUDIT_SECONDS and all(
            card.state not in ("running", "claimed") for card in cards
        ):
            self._audited_at = now
            self._do(audit_if_due, project)
        elif now - self._noticed_at > _REVERTS_SECONDS:
            self._noticed_at = now
            self._start(self._notice_plain_git, project)

    def _notice_plain_git(self, project: Project) -> None:
        for line in notice_plain_git(project):
            self._tell(line)

    def _start(self, chore: _Chore, project: Project) -> None:
        self._thread = self._thread_for(chore, project)

    def _thread_for(self, chore: _Chore, project: Project) -> threading.Thread:
        thread = threading.Thread(target=self._do, args=(chore, project.fresh()), daemon=True)
        thread.start()
        return thread

    def _do(self, chore: _Chore, project: Project) -> None:
        try:
            chore(project)
        except Exception as error:
            self._tell(as_desk_error(error).message)


def _fetch(project: Project) -> None:
    """Fetch the trunk, and finish the proposed cards whose change it has. Those that waited on them may then start."""
    # A landing that is under way does the same.
    if lock := try_hold(project.lock("landing")):
        with lock:
            if remote := fetch_tips(project).remote:
                finish_proposed(project, remote)
