"""`land`: the whole chain. Each step can be run again, so a landing that was killed is simply repeated."""

from msgspec.structs import replace

from agentdesk import prompts
from agentdesk.caller import PERSON
from agentdesk.cards.card import IN_HAND, Cause, find_card
from agentdesk.cards.lifecycle import try_move
from agentdesk.config.schema import Method
from agentdesk.errors import Blocked, Refused
from agentdesk.gates.request import Watch
from agentdesk.git.merge import Conflict
from agentdesk.git.remote import Unreachable
from agentdesk.journal.events import Event
from agentdesk.landing.advance import advance, repair
from agentdesk.landing.approval import seek_approval, stop_asking
from agentdesk.landing.claim import standing_findings
from agentdesk.landing.evidence import Evidence
from agentdesk.landing.examination import Examination, of_conflict
from agentdesk.landing.finish import reopen, tidy
from agentdesk.landing.merge import build
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.propose import branch_commit, hold_back, propose, proposed, settle_proposed
from agentdesk.landing.publish import TRIES, publish
from agentdesk.landing.tip import has_moved_on, must_have_work, tip_of
from agentdesk.landing.trunk import Tips, check_main_tree, fetch_tips, joined, known_tips
from agentdesk.processes.locks import hold, try_hold
from agentdesk.project import Project
from agentdesk.text import say
from agentdesk.verdict import Finding, Verdict

_ASKED_FOR = Finding("approval", "ask", "the config or the brief leaves this landing to you")


def land(
    project: Project,
    id_: str,
    *,
    method: Method | None = None,
    rerun: bool = False,
    wait: bool = False,
    ask: bool = False,
    watch: Watch | None = None,
) -> Outcome:
    """With `wait` a question is waited for, and other cards land meanwhile. With `ask` there always is one."""
    project.caller.must_be_person("land a card", or_orchestrator=True)
    project.must_be_set_up()
    while True:
        if not (lock := try_hold(project.lock("landing"))):
            say("agentdesk: another landing is under way; this one is next")
        with lock or hold(project.lock("landing")):
            repaired = repair(project)
            outcome = _Landing(project.fresh(), id_, method, rerun, ask, watch).run()
        if not wait or not outcome.prompt:
            return replace(outcome, details=[*repaired, *outcome.details])
        say(f"agentdesk: waiting for the person to answer {outcome.prompt}")
        prompt = prompts.wait(project, prompts.find_prompt(project, outcome.prompt), give_up=lambda: False)
        if prompt.state == "withdrawn":
            return replace(outcome, summary=f"{prompt.id} was withdrawn", next_step=f"See: agentdesk show {id_}")
        rerun = False


class _Landing:
    def __init__(
        self, project: Project, id_: str, method: Method | None, rerun: bool, ask: bool, watch: Watch | None
    ) -> None:
        self.project = project
        self.card = find_card(project, id_)
        self.method = method or project.config.land.method
        self.by_branch = project.config.land.via == "branch"
        self.rerun = rerun
        # The person's own `land` is the yes that the brief asks for.
        is_interrupted = self.card.brief is not None and "land" in self.card.brief.interrupt
        self.ask = ask or (is_interrupted and project.caller.actor != PERSON)
        self.watch = watch
        self.findings: list[Finding] = []
        self.details: list[str] = []
        self.is_reachable = True

    def run(self) -> Outcome:
        outcome = self._run()
        card = find_card(self.project, self.card.id)
        findings, details = [*self.findings, *outcome.findings], [*self.details, *outcome.details]
        return replace(outcome, card=card, findings=findings, details=details)

    def _run(self) -> Outcome:
        if self.card.state == "dropped":
            raise Refused(
                f"{self.card.id} was dropped", f'Take it up again: agentdesk new "TITLE" --from {self.card.kept_ref}'
            )
        if self._is_done():
            return self._already_done()
        if self.by_branch and not self.project.remote:
            raise Blocked('`via = "branch"` needs a remote', "Add one, or land on the trunk.")
        if not self.by_branch:
            check_main_tree(self.project)
        tips = self._fetch()
        if self._is_done():  # the fetch may have found its pull request merged
            return self._already_done()
        if self.card.state == "done":
            self.card = reopen(self.project, self.card, "it has commits that did not land")
        if self.card.state == "merged" and self.by_branch:
            back = f"git reset --keep {self.project.remote}/{self.project.trunk}"
            self.details.append(f"{self.project.trunk} still holds its earlier merge; to take that off, run: {back}")
        elif self.card.state == "merged" and not has_moved_on(self.project, self.card):
            return self._publish(tips)
        if self.card.state == "proposed" and tip_of(self.project, self.card) == self.card.landed_tip:
            return proposed(self.project, self.card)
        if early := [other for other in self.card.after if find_card(self.project, other).state in IN_HAND]:
            self.details.append(f"it was meant to follow {', '.join(early)}, which has not landed")
        for _ in range(TRIES):
            if isinstance(step := self._attempt(tips), Outcome):
                return step
            tips, self.rerun = step, False
        raise Blocked(f"the trunk or the card moved during each of {TRIES} tries", "Land it again when they are still.")

    def _fetch(self) -> Tips:
        try:
            tips = fetch_tips(self.project)
        except Unreachable:
            if self.by_branch:
                raise
            self.is_reachable = False
            return known_tips(self.project)
        if tips.remote:
            self.details += settle_proposed(self.project, tips.remote)
            self.card = find_card(self.project, self.card.id)
        return tips

    def _attempt(self, tips: Tips) -> Outcome | Tips:
        """The end of the landing; or, where something moved meanwhile, the tips to try again on."""
        project, card = self.project, self.card
        tip = tip_of(project, card)
        base = (tips.remote or tips.local) if self.by_branch else joined(project, tips)
        must_have_work(project, card, base, tip)
        evidence = self._examine(base, tip)
        if stop := self._decide(evidence):
            return stop
        assert evidence.merged
        now = self._fetch() if self.is_reachable else known_tips(project)
        if find_card(project, card.id).state == "dropped":
            raise Refused(f"{card.id} was dropped meanwhile", "Nothing was landed.")
        if now != tips or tip_of(project, card) != tip:
            return now
        if self.by_branch and project.remote:
            return hold_back(project, base, evidence.merged, self.watch) or propose(
                project, project.remote, card, tip, evidence.merged
            )
        check_main_tree(project)
        if not advance(project, tips.local, evidence.merged, card, tip):
            return known_tips(project)
        self.details.append(f"{project.trunk} is at {evidence.merged[:8]}")
        # The card may have changed the config.
        self.project = project.fresh()
        return self._publish(Tips(evidence.merged, tips.remote))

    def _examine(self, base: str, tip: str) -> Evidence:
        project, card = self.project, self.card
        try:
            merged = (
                branch_commit(project, base, tip)
                if self.by_branch
                else build(project.main_tree, card, base, tip, self.method)
            )
        except Conflict as conflict:
            evidence = of_conflict(project, card, base, tip, conflict)
        else:
            evidence = Examination(project, card, base, tip, merged, self.watch).gather(rerun=self.rerun)
        evidence = replace(evidence, findings=[*standing_findings(project, card, evidence.tree), *evidence.findings])
        self.findings = list(evidence.findings)
        return project.journal.add(Event.EVIDENCE_GATHERED, evidence)

    def _decide(self, evidence: Evidence) -> Outcome | None:
        """What stops the landing, if anything does."""
        project, card = self.project, self.card
        again = f"agentdesk land {card.id}"
        asks = [*evidence.found("ask"), *([_ASKED_FOR] if self.ask else [])]
        if refusals := evidence.found("refuse"):
            stop_asking(project, card)
            for gate in (gate for gate in evidence.gates if gate.verdict is Verdict.FAIL):
                self.details += [f"the end of {gate.log}:", *(f"  {line}" for line in gate.log_end)]
            return self._send_back("\n".join(finding.message for finding in refusals))
        if evidence.blocked:
            gate = evidence.blocked[0]
            summary = f"{gate.name} could not be checked: {gate.reason}"
            try_move(self.project, self.card, Event.CARD_HELD, reason=summary)
            return Outcome(verdict=Verdict.BLOCKED, summary=summary, next_step=f"Read {gate.log}, then run: {again}")
        if project.config.review:
            from agentdesk.landing.reviewed import reviewed  # slow to import, and seldom configured

            review = reviewed(project, card, evidence, self.watch)
            self.findings += review.findings
            if review.verdict is not Verdict.PASS:
                return self._stop_for(review)
            asks += [finding for finding in review.findings if finding.severity == "ask"]
        if not asks:
            stop_asking(project, card)
            return None
        approval = seek_approval(project, card, evidence.tree, asks)
        if approval.state == "denied":
            return self._send_back(f"the person said no: {approval.feedback or asks[0].message}", "landing_rejected")
        if approval.state == "given":
            return None
        try_move(self.project, self.card, Event.CARD_HELD, reason=f"waits for the answer to {approval.prompt}")
        return Outcome(
            verdict=Verdict.BLOCKED,
            summary=f"{card.id} needs your decision",
            next_step=f"Answer on the desk, or with `agentdesk answer {approval.prompt} --approve`. Then run: {again}",
            prompt=approval.prompt,
        )

    def _stop_for(self, review: Outcome) -> Outcome:
        stop_asking(self.project, self.card)
        if review.verdict is Verdict.FAIL and not review.prompt:
            objections = [f.message for f in review.findings if f.kind == "review" and f.severity != "note"]
            return replace(self._send_back("\n".join(objections)), next_step=review.next_step)
        try_move(self.project, self.card, Event.CARD_HELD, reason=review.summary)
        return replace(review, verdict=Verdict.BLOCKED, findings=())

    def _send_back(self, reason: str, cause: Cause = "other") -> Outcome:
        try_move(self.project, self.card, Event.CARD_SENT_BACK, reason=reason, cause=cause)
        return Outcome(
            verdict=Verdict.FAIL,
            summary=f"{self.card.id} goes back for rework, and {self.project.trunk} has not moved",
            next_step=f"Mend it in {self.card.path}, commit, and run: agentdesk land {self.card.id}",
        )

    def _publish(self, tips: Tips) -> Outcome:
        outcome = publish(self.project, tips if self.is_reachable else None, self.watch)
        card = find_card(self.project, self.card.id)
        if card.state == "done":
            return replace(outcome, summary=f"{card.id} is done: {outcome.summary}")
        if card.state == "merged":
            return replace(
                outcome, verdict=Verdict.BLOCKED, summary=f"{card.id} is merged, but not pushed: {outcome.summary}"
            )
        summary = f"{card.id} is not done: {card.reason}"
        return replace(outcome, verdict=Verdict.FAIL, summary=summary, next_step=f"Go on with it in {card.path}")

    def _is_done(self) -> bool:
        return self.card.state == "done" and not has_moved_on(self.project, self.card)

    def _already_done(self) -> Outcome:
        _, obstacle = tidy(self.project, self.card)
        return Outcome(
            verdict=Verdict.PASS,
            summary=f"{self.card.id} is done",
            details=[f"its worktree stays, since {obstacle}"] if obstacle else [],
            remote_sha=known_tips(self.project).remote,
        )
