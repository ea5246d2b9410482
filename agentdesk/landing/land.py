"""`land`, step by step as the manual lists them. Each can be run again, so a killed landing is simply repeated."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import BinaryIO

from msgspec.structs import replace

from agentdesk import prompts
from agentdesk.caller import PERSON
from agentdesk.cards.card import IN_HAND, Cause, find_card
from agentdesk.cards.lifecycle import must_allow, refreshed, try_move
from agentdesk.config.schema import Method
from agentdesk.errors import Blocked, Refused
from agentdesk.gates.request import Watch
from agentdesk.git.remote import Unreachable
from agentdesk.journal.events import Event
from agentdesk.landing.approval import ASKED_FOR, Approval, seek_approval, stop_asking
from agentdesk.landing.evidence.claimed import standing_findings
from agentdesk.landing.evidence.gather import examine
from agentdesk.landing.evidence.proof_step import with_proof
from agentdesk.landing.evidence.record import Evidence
from agentdesk.landing.finish import reopen, tidy
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.pull_request.steps import standing_proposal, with_pull_request
from agentdesk.landing.summary import left_behind, summarise
from agentdesk.landing.tip import has_moved_on, must_have_work, tip_of
from agentdesk.landing.trunk.advance import CardCommit, advance, repair
from agentdesk.landing.trunk.arrived import merged_elsewhere, record_arrival
from agentdesk.landing.trunk.merge import build
from agentdesk.landing.trunk.propose import branch_commit, finish_proposed, hold_back, propose
from agentdesk.landing.trunk.publish import TRIES, publish
from agentdesk.landing.trunk.tips import Tips, check_main_tree, fetch_tips, joined, known_tips
from agentdesk.processes.locks import hold, released
from agentdesk.processes.terminal import MAY_ASK
from agentdesk.project import Project
from agentdesk.proof.record import current_proof
from agentdesk.review.comments import unsent_findings
from agentdesk.text import say
from agentdesk.verdict import Finding, Verdict

_JUST_FETCHED_SECONDS = 30


def land(
    project: Project,
    id_: str,
    *,
    method: Method | None = None,
    rerun: bool = False,
    wait: bool = False,
    ask: bool = False,
    as_approved: bool = False,
    watch: Watch | None = None,
) -> Outcome:
    """Land a card. With `wait` a question is waited for, while other cards land. With `ask` there always is one.

    With `as_approved` it goes on from the person's yes, and asks again if the card is no longer what they saw.
    """
    begin = landing_of(project, id_, method=method, ask=ask, as_approved=as_approved, watch=watch)
    while True:
        with hold(project.lock("landing")) as lock:
            outcome = begin(lock).run(rerun=rerun)
        if not wait or not outcome.prompt:
            return outcome
        say(f"agentdesk: waiting for the person to answer {outcome.prompt}")
        prompt = prompts.wait(project, prompts.find_prompt(project, outcome.prompt), give_up=lambda: False)
        if prompt.state == "withdrawn":
            return replace(outcome, summary=f"{prompt.id} was withdrawn", hint=f"See: agentdesk show {id_}")
        rerun = False


def landing_of(
    project: Project, id_: str, *, method: Method | None, ask: bool, as_approved: bool, watch: Watch | None
) -> "Callable[[BinaryIO], Landing]":
    """Settle the terms of a card's landing. What is returned begins it, given the landing lock."""
    project.caller.must_be_person("land a card", or_orchestrator=True)
    project.must_be_set_up()
    approval = project.journal.get(Approval, find_card(project, id_).id) if as_approved else None
    method, seen = (method or approval.method, approval.tree) if approval else (method, None)
    ask = ask or (as_approved and (not approval or ASKED_FOR in approval.findings))
    return partial(Landing, project, id_, method=method, ask=ask, watch=watch, seen=seen)


class Landing:
    """One landing, under the landing lock. A step returns an `Outcome` where the landing ends with it.

    A dry run overrides each method that changes something, so a new change belongs in a method of its own.
    A batch takes the public steps for several cards at once.
    """

    def __init__(
        self,
        project: Project,
        id_: str,
        lock: BinaryIO,
        *,
        method: Method | None,
        ask: bool,
        watch: Watch | None,
        seen: str | None = None,
    ) -> None:
        self.project, self.card = project, find_card(project, id_)
        self.lock, self.watch, self._method = lock, watch, method
        self.details: list[str] = []
        self.look_again()
        # The person's own `land` is the yes that the brief asks for.
        is_interrupted = self.card.brief is not None and "land" in self.card.brief.interrupt
        self.ask = ask or (is_interrupted and project.caller.actor != PERSON)
        self.seen_tree = seen
        self.reviewed_tree: str | None = None
        self.is_reachable = True
        self._fetched_at = -math.inf
        self._began_after = project.journal.last_seq()
        self.explain: Callable[[Evidence], Evidence] = lambda evidence: evidence
        """Adds to the evidence what a batch has learnt of the card."""

    def look_again(self) -> None:
        # First, since the fast-forward that it finishes may change the config and the card.
        self.details += self._repair(self.project)
        self.project = self.project.fresh()
        self.card = refreshed(self.project, self.card)
        self.method = self._method or self.project.config.land.method
        self.by_branch = self.project.config.land.via == "branch"
        self.findings: list[Finding] = []

    def run(self, *, rerun: bool) -> Outcome:
        for number in range(TRIES):
            if outcome := self._attempt(rerun=rerun and not number):
                return self.report(outcome)
        raise never_still()

    def report(self, outcome: Outcome) -> Outcome:
        """The last step's outcome, with all that the others found."""
        findings, details = [*self.findings, *outcome.findings], [*self.details, *outcome.details]
        outcome = replace(outcome, proof=current_proof(self.project, self.card))
        return replace(outcome, card=refreshed(self.project, self.card), findings=findings, details=details)

    def _attempt(self, *, rerun: bool) -> Outcome | None:
        """Take each step once. None means that the trunk, the remote or the card moved meanwhile."""
        if done := self._already_done():
            return done
        self.check_main_tree()
        tips = self.fetch()
        if outcome := self.resume(tips):
            return outcome
        evidence = self.prove(self._merge_scan_and_gate(tips, rerun))
        if stop := self.compare(evidence) or self.review(evidence) or self.ask_the_person(evidence):
            return stop
        if self.has_moved(tips, evidence):
            return None
        assert evidence.merged
        if self.by_branch:
            return self._propose(evidence, evidence.merged)
        if not self.fast_forward(tips, [CardCommit(self.card, evidence.tip, evidence.base, evidence.merged)]):
            return None
        return self.finish(self.push(Tips(evidence.merged, tips.remote)))

    def _already_done(self) -> Outcome | None:
        card = self.card = refreshed(self.project, self.card)
        if card.state == "dropped":
            raise Refused(f"{card.id} was dropped", f'Take it up again: agentdesk new "TITLE" --from {card.kept_ref}')
        if self._was_called_off():
            summary, hint = f"{card.id} does not land: it was taken back meanwhile", f"See: agentdesk show {card.id}"
            return Outcome(verdict=Verdict.FAIL, summary=summary, hint=hint, details=(card.reason or "").splitlines())
        if card.state != "done" or has_moved_on(self.project, card):
            return None
        obstacle = self._tidy()
        return Outcome(
            verdict=Verdict.PASS,
            summary=f"{card.id} is done",
            details=[f"its worktree stays, since {obstacle}"] if obstacle else [],
            remote_sha=known_tips(self.project).remote,
        )

    def _was_called_off(self) -> bool:
        """Whether the card was sent back or given up since this landing began, and has not landed by another."""
        events = self.project.journal.events(
            self.card.id, (Event.CARD_SENT_BACK, Event.CARD_GIVEN_UP), self._began_after
        )
        return bool(list(events)) and refreshed(self.project, self.card).state in IN_HAND

    def check_main_tree(self) -> None:
        if not self.by_branch:
            check_main_tree(self.project)
        elif not self.project.remote:
            raise Blocked('`via = "branch"` needs a remote', "Add one, or land on the trunk.")

    def fetch(self) -> Tips:
        try:
            tips = fetch_tips(self.project) if self.is_reachable else known_tips(self.project)
        except Unreachable:
            if self.by_branch:
                raise
            self.is_reachable = False
            return known_tips(self.project)
        self._fetched_at = time.monotonic()
        if tips.remote and self.is_reachable:
            self.details += self._finish_proposed(tips.remote)
        return tips

    def resume(self, tips: Tips, ahead: Sequence[str] = ()) -> Outcome | None:
        """Pick up where an earlier landing of this card ended. The cards `ahead` land with it."""
        if done := self._already_done():  # the fetch may have found its pull request merged
            return done
        project, card = self.project, self.card
        if card.state == "done":
            self.card = reopen(project, card, "it has commits that did not land")
        elif card.state == "merged" and self.by_branch:
            back = f"git reset --keep {project.remote}/{project.trunk}"
            self._remark(f"{project.trunk} still holds its earlier merge; to take that off, run: {back}")
        elif card.state == "merged" and not has_moved_on(project, card):
            return self.finish(self.push(tips))
        elif outcome := standing_proposal(project, card, tips.remote):
            return outcome
        elif trunk := merged_elsewhere(project, card, tips):
            self.card = record_arrival(project, card, trunk, is_pushed=trunk == tips.remote)
            self._remark(f"{project.trunk} already had its change, merged elsewhere")
            return self.finish(self.push(tips)) if self.card.state == "merged" else self._already_done()
        if early := [
            other for other in card.after if other not in ahead and find_card(project, other).state in IN_HAND
        ]:
            self._remark(f"it was meant to follow {', '.join(early)}, which has not landed")
        return None

    def _merge_scan_and_gate(self, tips: Tips, rerun: bool) -> Evidence:
        project, card = self.project, self.card
        tip = tip_of(project, card)
        base = (tips.remote or tips.local) if self.by_branch else joined(project, tips)
        must_have_work(project, card, base, tip)

        def merge() -> str:
            if self.by_branch:
                return branch_commit(project, base, tip)
            return build(project.main_tree, card, base, tip, self.method)

        evidence, _ = examine(project, card, base, tip, merge=merge, watch=self.watch, rerun=rerun)
        return self.explain(evidence)

    def prove(self, evidence: Evidence) -> Evidence:
        """Add the findings of the card's proof and of its claim, and record the evidence."""
        project, card = self.project, self.card
        evidence = with_proof(project, card, evidence, self.watch, claim=None)
        self.findings = [*standing_findings(project, card, evidence.tip), *evidence.findings]
        if not any(finding.severity == "refuse" for finding in self.findings):
            self.findings += left_behind(card)
        return project.journal.add(Event.EVIDENCE_GATHERED, replace(evidence, findings=tuple(self.findings)))

    def compare(self, evidence: Evidence) -> Outcome | None:
        if refusals := evidence.found("refuse"):
            for gate in (gate for gate in evidence.gates if gate.verdict is Verdict.FAIL):
                self.details += [
                    f"from {gate.log}:",
                    *(f"  {line}" for line in gate.log_end or ["(it printed nothing)"]),
                ]
            return self._send_back("\n".join(finding.message for finding in refusals))
        if gate_ := next(iter(evidence.blocked), None):
            self._hold(summary := f"{gate_.name} could not be checked: {gate_.reason}")
            hint = f"Read {gate_.log}, then run: agentdesk land {self.card.id}"
            return Outcome(verdict=Verdict.BLOCKED, summary=summary, hint=hint)
        return None

    def review(self, evidence: Evidence) -> Outcome | None:
        if not self.project.config.review:
            return None
        if self.reviewed_tree == evidence.tree:
            # The reviews are in the journal. Keeping the lock ensures that other landings cannot starve this one.
            review = self._reviewed(evidence)
        else:
            # Reviewers take minutes, and need nothing of the trunk, so pushes and other landings go ahead.
            with released(self.lock):
                review = self._reviewed(evidence)
            self.reviewed_tree = evidence.tree
            self.details += self._repair(self.project)
        self.findings += review.findings
        if review.verdict is Verdict.PASS:
            return None
        if review.verdict is Verdict.FAIL and not review.prompt:
            objections = [f.message for f in review.findings if f.kind == "review" and f.severity != "note"]
            return replace(self._send_back("\n".join(objections)), hint=review.hint)
        self._stop_asking()
        self._hold(review.summary)
        return replace(review, verdict=Verdict.BLOCKED, findings=())

    def _reviewed(self, evidence: Evidence) -> Outcome:
        from agentdesk.landing.review_step import reviewed  # slow to import, and seldom configured

        return reviewed(self.project, self.card, evidence, self.watch)

    def _asks(self, evidence: Evidence) -> list[Finding]:
        self.findings += [each for each in unsent_findings(self.project, self.card) if each not in self.findings]
        is_asked_for = self.ask or self.seen_tree not in (None, evidence.tree)
        return [finding for finding in self.findings if finding.severity == "ask"] + [ASKED_FOR] * is_asked_for

    def ask_the_person(self, evidence: Evidence) -> Outcome | None:
        project, card = self.project, self.card
        asks = self._asks(evidence)
        summary = summarise(project, card, evidence, self.findings, self.method).lines(but=asks) if asks else []
        with project.journal.transaction():
            # A card that was dropped or landed meanwhile must not leave a question behind.
            if not asks or refreshed(project, card).state in ("done", "dropped"):
                stop_asking(project, card)
                return None
            approval = seek_approval(project, card, evidence.tree, asks, summary=summary, method=self.method)
        if approval.state == "given":
            return None
        if approval.state == "denied":
            return self._send_back(f"the person said no: {approval.feedback or asks[0].message}", "landing_rejected")
        self._hold(f"waits for the answer to {approval.prompt}")
        return Outcome(
            verdict=Verdict.BLOCKED,
            summary=f"{card.id} needs your decision",
            hint=f"A yes lands it. Answer on the desk, or with: agentdesk answer {approval.prompt} --approve",
            prompt=approval.prompt,
        )

    def has_moved(self, tips: Tips, evidence: Evidence) -> bool:
        # Each connection may cost the person a passphrase, and the push itself meets a remote that has just moved.
        if MAY_ASK.get() and time.monotonic() - self._fetched_at < _JUST_FETCHED_SECONDS:
            return known_tips(self.project).local != tips.local or self.has_changed(evidence)
        return self.fetch() != tips or self.has_changed(evidence)

    def has_changed(self, evidence: Evidence) -> bool:
        """Whether the card, or what has been said of it, is no longer what was checked."""
        project, card = self.project, self.card
        if refreshed(project, card).state in ("done", "dropped") or self._was_called_off():
            return True
        said = {*standing_findings(project, card, evidence.tip), *unsent_findings(project, card)}
        return not said.issubset(self.findings) or tip_of(project, card) != evidence.tip

    def _propose(self, evidence: Evidence, commit: str) -> Outcome | None:
        project = self.project
        assert project.remote
        if red := hold_back(project, evidence.base, commit, self.watch):
            return red
        card = must_allow(project, self.card, Event.CARD_PROPOSED)
        return with_pull_request(project, propose(project, project.remote, card, evidence.tip, commit))

    def fast_forward(self, tips: Tips, cards: Sequence[CardCommit]) -> bool:
        check_main_tree(self.project)
        if has_advanced := advance(self.project, tips.local, commit := cards[-1].commit, cards):
            self.details.append(f"{self.project.trunk} is at {commit[:8]}")
        return has_advanced

    def push(self, tips: Tips) -> Outcome:
        # The card may have changed the config.
        return publish(self.project.fresh(), tips if self.is_reachable else None, self.watch)

    def finish(self, outcome: Outcome) -> Outcome:
        """Say what the push's outcome means for this card."""
        card = refreshed(self.project, self.card)
        if card.state == "done":
            but = ", without its uncommitted work" if any(f.kind == "uncommitted" for f in self.findings) else ""
            return replace(outcome, summary=f"{card.id} is done{but}: {outcome.summary}")
        if card.state == "merged":
            summary = f"{card.id} is merged, but not pushed: {outcome.summary}"
            return replace(outcome, verdict=Verdict.BLOCKED, summary=summary)
        summary = f"{card.id} is not done: {card.reason}"
        return replace(outcome, verdict=Verdict.FAIL, summary=summary, hint=f"Go on with it in {card.path}")

    def _send_back(self, reason: str, cause: Cause = "other") -> Outcome:
        project, card = self.project, self.card
        stop_asking(project, card)
        try_move(project, card, Event.CARD_SENT_BACK, (*IN_HAND, card.state), reason=reason, cause=cause)
        return Outcome(
            verdict=Verdict.FAIL,
            summary=f"{card.id} goes back for rework, and its change is not on {project.trunk}",
            hint=f"Mend it in {card.path}, commit, and run: agentdesk land {card.id}",
        )

    def _hold(self, reason: str) -> None:
        try_move(self.project, self.card, Event.CARD_HELD, (*IN_HAND, self.card.state), reason=reason)

    def _stop_asking(self) -> None:
        stop_asking(self.project, self.card)

    def _repair(self, project: Project) -> list[str]:
        return repair(project)

    def _finish_proposed(self, remote_trunk: str) -> list[str]:
        return finish_proposed(self.project, remote_trunk)

    def _tidy(self) -> str | None:
        return tidy(self.project, self.card)[1]

    def _remark(self, text: str) -> None:
        if text not in self.details:  # an earlier attempt may have made it
            self.details.append(text)


def never_still() -> Blocked:
    return Blocked(f"the trunk or the card moved during each of {TRIES} tries", "Land it again when they are still.")
