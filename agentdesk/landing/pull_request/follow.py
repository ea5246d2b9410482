"""What `land` does with a `[forge]` table: it looks at the pull request once, and does what is due."""

import contextlib
from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from agentdesk.cards.card import Card
from agentdesk.errors import Blocked
from agentdesk.forge.connect import connect
from agentdesk.forge.look import look_at
from agentdesk.forge.record import PullRequest
from agentdesk.forge.words import describe
from agentdesk.git.fork import push_remote
from agentdesk.git.repository import is_ancestor
from agentdesk.journal.events import now
from agentdesk.landing.evidence.facts import fact_lines
from agentdesk.landing.evidence.pull_request import held_facts
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.pull_request.heed import heed, is_as_proposed, note_problem
from agentdesk.landing.pull_request.merge import confirm_outdated, conflicts, is_due_a_merge, merge, read_back
from agentdesk.landing.pull_request.submit import is_submitted, submit
from agentdesk.project import Project
from agentdesk.review.comments import unsent_findings
from agentdesk.text import count, listed
from agentdesk.verdict import Finding, Verdict

CHECKS_APPEAR_WITHIN = timedelta(minutes=5)


class _OnlyLooked(Exception):
    """Rolls back what a look has journalled."""


class PullFollower:
    """Follows one card's pull request, under the landing lock. With `only_looks` it changes nothing."""

    def __init__(self, project: Project, card: Card, *, only_looks: bool = False) -> None:
        self._project, self.card, self._only_looks = project, card, only_looks
        self._forge = connect(project)
        self._details: list[str] = []

    def before_proving(self, trunk: str | None) -> Outcome | None:
        """How the landing ends, or None if the card is to be proven and pushed. `trunk` is the remote's."""
        project, was = self._project, self.card
        is_unmoved = is_as_proposed(project, was)
        is_waiting = was.state == "proposed" and is_unmoved
        if not (is_waiting or (was.pull_request and was.pull_request.state != "merged")):
            self._forge.protection  # noqa: B018 (a login that fails stops us before the gates and the push)
            return None
        if is_waiting and not is_submitted(was) and self._only_looks:
            return Outcome(verdict=Verdict.PASS, summary=f"{was.id} would get its pull request")
        card = self._look(submits=is_waiting)
        pull = card.pull_request
        assert pull
        if card.cause == "pull_request_closed" and (is_unmoved or was.cause != card.cause):
            return self._outcome()
        if not is_unmoved or not (card.state == "proposed" or (card.cause == "ci_failed" and pull.failed)):
            return None
        if pull.state == "open" and trunk and not is_ancestor(project.main_tree, trunk, pull.commit):
            # What mends a red check may have come to the trunk since.
            is_red_again = was.cause == card.cause == "ci_failed"
            if is_red_again or (card.state == "proposed" and conflicts(project, pull.commit, trunk)):
                return None
        return self._go_on()

    def after_pushing(self) -> Outcome | None:
        """None if the trunk has moved again, and the forge wants the card proven on that."""
        self._look(submits=True)
        return self._go_on()

    def _look(self, *, submits: bool) -> Card:
        project, card = self._project, self.card
        try:
            if submits and not is_submitted(card):
                card, remarks = submit(project, self._forge, card)
                self._details += remarks
            assert card.pull_request
            look = look_at(self._forge, card.pull_request)
        except Blocked as error:
            note_problem(project, card, error.message)
            raise
        with contextlib.suppress(_OnlyLooked), project.journal.transaction():
            self.card = heed(project, card, look)
            if self._only_looks:
                raise _OnlyLooked
        return self.card

    def _go_on(self) -> Outcome | None:
        project, table = self._project, self._project.config.forge
        if table and table.merge and is_due_a_merge(project, self.card):
            if self._only_looks:
                return Outcome(verdict=Verdict.PASS, summary=f"{self.card.id} would be merged: its checks pass")
            self.card = merge(project, self._forge, self.card, table.merge)
        is_proposed = self.card.state == "proposed"
        if is_proposed and self.card.pull_request and self.card.pull_request.is_outdated and not self._only_looks:
            self.card = confirm_outdated(project, self.card)
        pull = self.card.pull_request
        assert pull
        if is_proposed and pull.is_outdated:
            return None
        if is_proposed and pull.state == "merged" and not self._only_looks:
            self.card, news, trunk = read_back(project, self._forge, self.card)
            self._details += news
            return replace(self._outcome(), remote_sha=trunk)
        return self._outcome()

    def _outcome(self) -> Outcome:
        project, card, pull = self._project, self.card, self.card.pull_request
        assert pull
        verdict, summary, hint, findings = self._ruling(card, pull)
        held = fact_lines(held_facts(project, card))
        if self._only_looks:
            summary = f"Nothing was changed. A landing would say: {summary}"
        return Outcome(
            verdict=verdict,
            summary=summary,
            hint=hint,
            card=card,
            findings=[*findings, *(replace(each, severity="note") for each in unsent_findings(project, card))],
            details=[pull.url, *self._details, *(line[2:] for line in held)],
            remote_sha=card.landed_as,
        )

    def _ruling(self, card: Card, pull: PullRequest) -> tuple[Verdict, str, str | None, Sequence[Finding]]:
        project, again = self._project, f"agentdesk land {card.id}"
        if card.state == "done":
            return Verdict.PASS, f"{card.id} is done: #{pull.number} is merged, and read back", None, ()
        if card.cause == "ci_failed":
            hint = f"Mend it in {card.path}, and land it again. Or have its agent: agentdesk review {card.id} --send"
            findings = [Finding("ci_failed", "refuse", failure) for failure in pull.failures]
            return Verdict.FAIL, f"{card.id} goes back for rework: it is green here, and red in CI", hint, findings
        if card.cause == "pull_request_closed":
            hint = f"Reopen it, or commit more and land it again, or give it up: agentdesk drop {card.id}"
            return Verdict.BLOCKED, f"{card.id} is blocked: {card.reason}", hint, ()
        if card.state != "proposed":
            verdict = Verdict.BLOCKED if card.state == "blocked" else Verdict.FAIL
            return verdict, f"{card.id} is {card.state}: {card.reason}", f"See: agentdesk show {card.id}", ()
        if pull.state == "merged":
            summary = f"#{pull.number} is said to be merged, but {project.remote}/{project.trunk} lacks its change"
            return Verdict.BLOCKED, summary, f"Check which branch it went into, then run: {again}", ()
        if stuck := self._why_stuck(card, pull):
            return Verdict.BLOCKED, f"{card.id} is proposed, but {stuck[0]}", f"{stuck[1]}, then run: {again}", ()
        return Verdict.PASS, f"{card.id} is proposed: {describe(pull)[0]}", self._next_step(card, pull), ()

    def _why_stuck(self, card: Card, pull: PullRequest) -> tuple[str, str] | None:
        """What waiting will not mend, and what would."""
        project, table = self._project, self._project.config.forge
        if pull.obstacle == "pushed_to":
            remote = push_remote(project.main_tree, card.branch, project.remote or "")
            way = f"In {card.path}, take them in with `git pull --no-rebase {remote} {card.branch}`"
            return f"#{pull.number} has commits that were not proven here", way
        if pull.obstacle == "retargeted":
            return f"#{pull.number} is no longer for {project.trunk}", "Change its base back"
        if not (table and table.merge):
            return None
        if pull.refusal:
            return f"{self._forge.client.host} will not merge #{pull.number}: {pull.refusal}", "Deal with that there"
        if pull.checks is None and (unknown := [run.name for run in pull.runs or () if run.state == "unknown"]):
            return f"{listed(unknown)} ended with no verdict", "Run that again on the forge"
        if pull.checks == "none" and now() - pull.pushed_at > CHECKS_APPEAR_WITHIN:
            way = 'Merge it yourself, or make "agentdesk" the required check of the trunk'
            return f"no check has reported on #{pull.number}, so it is not merged", way
        return None

    def _next_step(self, card: Card, pull: PullRequest) -> str:
        table = self._project.config.forge
        if unsent := unsent_findings(self._project, card):
            return f"Send {count(len(unsent), 'comment')} to its agent: agentdesk review {card.id} --send"
        if not (table and table.merge):
            return "Merge it when you are ready. The desk, `run` or the next `land` will see that."
        when = "the forge allows it" if pull.checks == "passed" else "its checks pass"
        return f"The desk, `run` or the next `land` merges it once {when}."
