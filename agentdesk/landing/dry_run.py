"""`land --dry-run`: the steps of a landing, with each one that moves, pushes or asks replaced by a look."""

from collections.abc import Sequence
from typing import BinaryIO

from msgspec.structs import replace

from agentdesk.cards.card import Cause
from agentdesk.cards.lifecycle import refreshed
from agentdesk.config.schema import Method
from agentdesk.fastpath.ref_updates import Update
from agentdesk.gates.request import Watch
from agentdesk.git.repository import is_ancestor
from agentdesk.guard.push.judge import judge_push
from agentdesk.landing.approval import standing_answer
from agentdesk.landing.evidence.record import Evidence
from agentdesk.landing.land import Landing
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.pull_request.steps import standing_proposal
from agentdesk.landing.summary import LandingSummary, left_behind, summarise
from agentdesk.landing.tip import has_moved_on, tip_of
from agentdesk.landing.trunk.advance import CardCommit, must_have_room
from agentdesk.landing.trunk.arrived import merged_elsewhere
from agentdesk.landing.trunk.propose import has_arrived
from agentdesk.landing.trunk.red_trunk import unexcused_runs
from agentdesk.landing.trunk.tips import Tips, joined
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from agentdesk.verdict import Verdict


def dry_run(
    project: Project, id_: str, *, method: Method | None = None, rerun: bool = False, watch: Watch | None = None
) -> tuple[Outcome, LandingSummary | None]:
    """The outcome that `land` would have, and its summary. There is none where no merge is left to make."""
    project.caller.must_be_person("land a card", or_orchestrator=True)
    project.must_be_set_up()
    with hold(project.lock("landing")) as lock:
        run = DryRun(project, id_, lock, method=method, watch=watch, moves=[])
        outcome = run.run(rerun=rerun)
    return outcome, run.summary(outcome)


class DryRun(Landing):
    def __init__(
        self,
        project: Project,
        id_: str,
        lock: BinaryIO,
        *,
        method: Method | None,
        watch: Watch | None,
        moves: list[str],
    ) -> None:
        """`moves` are the commits that the trunk would have moved to. The dry runs of several cards share them."""
        super().__init__(project, id_, lock, method=method, ask=False, watch=watch)
        self.evidence: Evidence | None = None
        self._moves = moves

    def summary(self, outcome: Outcome) -> LandingSummary | None:
        if not self.evidence:
            return None
        return summarise(self.project, self.card, self.evidence, outcome.findings, self.method)

    def fetch(self) -> Tips:
        tips = super().fetch()
        return replace(tips, local=self._moves[-1]) if self._moves else tips

    def _repair(self, project: Project) -> list[str]:
        return []

    def _finish_proposed(self, remote_trunk: str) -> list[str]:
        return []

    def _tidy(self) -> str | None:
        return None

    def _hold(self, reason: str) -> None:
        pass

    def resume(self, tips: Tips, ahead: Sequence[str] = ()) -> Outcome | None:
        project, card = self.project, self.card
        if card.state == "merged" and not self.by_branch and not has_moved_on(project, card):
            return self.finish(self.push(replace(tips, local=joined(project, tips))))
        commit = card.landed_as if card.state == "proposed" and tip_of(project, card) == card.landed_tip else None
        if (trunk := merged_elsewhere(project, card, tips)) and trunk != tips.remote:
            return self.finish(self.push(replace(tips, local=joined(project, tips))))
        if trunk or (commit and tips.remote and has_arrived(project.main_tree, commit, tips.remote, card.undone_by)):
            return Outcome(verdict=Verdict.PASS, summary=f"{card.id} would be done: the trunk has its change")
        return standing_proposal(project, card, tips.remote, only_looks=True)

    def compare(self, evidence: Evidence) -> Outcome | None:
        self.evidence = evidence
        if evidence.found("refuse"):
            self.findings += left_behind(self.card)  # A file that was never added may be why.
        return super().compare(evidence)

    def _reviewed(self, evidence: Evidence) -> Outcome:
        from agentdesk.landing.review_step import reviewed_unasked

        return reviewed_unasked(self.project, self.card, evidence, self.watch)

    def _stop_asking(self) -> None:
        pass

    def ask_the_person(self, evidence: Evidence) -> Outcome | None:
        if not (asks := self._asks(evidence)):
            return None
        answer = standing_answer(self.project, self.card, evidence.tree, asks)
        if answer is None:
            hint = f"To be asked, run: agentdesk land {self.card.id}"
            return Outcome(verdict=Verdict.BLOCKED, summary=f"{self.card.id} would need your decision", hint=hint)
        return None if answer else self._send_back("")

    def has_moved(self, tips: Tips, evidence: Evidence) -> bool:
        return False

    def has_changed(self, evidence: Evidence) -> bool:
        return False

    def _propose(self, evidence: Evidence, commit: str) -> Outcome:
        if unexcused_runs(self.project, commit, self.watch):
            summary = f"{self.card.id} would not be proposed: {self.project.trunk} is red, so its branch is too"
            return Outcome(verdict=Verdict.FAIL, summary=summary, hint="Landing it would open a card for that.")
        return self.finish(_would("be proposed"))

    def fast_forward(self, tips: Tips, cards: Sequence[CardCommit]) -> bool:
        must_have_room(self.project, tips.local, cards[-1].commit)
        self._moves.append(cards[-1].commit)
        return True

    def push(self, tips: Tips) -> Outcome:
        project, stop = self.project, "would be merged, but not pushed"
        if not project.remote:
            return _would("land; there is no remote, so nothing would be pushed")
        if not self.is_reachable:
            hint = "Check the connection and your login."
            return Outcome(verdict=Verdict.BLOCKED, summary=f"{stop}: the remote could not be reached", hint=hint)
        if not (tips.remote and is_ancestor(project.main_tree, tips.local, tips.remote)):
            update = Update(project.trunk_ref, tips.local, tips.remote or "")
            ruling = judge_push(project, project.remote, [update], self.watch)
            if objection := next(iter(ruling.objections), None):
                return Outcome(
                    verdict=Verdict.BLOCKED,
                    summary=f"{stop}: {objection.lines[0]}",
                    hint=objection.hint,
                    findings=ruling.findings,
                    details=objection.lines[1:],
                )
        return _would(f"land, and be pushed to {project.remote}")

    def finish(self, outcome: Outcome) -> Outcome:
        hint = to_do_it([self.card.id]) if outcome.verdict is Verdict.PASS else outcome.hint
        return replace(outcome, summary=f"{self.card.id} {outcome.summary}", hint=hint)

    def _send_back(self, reason: str, cause: Cause = "other") -> Outcome:
        card = refreshed(self.project, self.card)
        hint = f"Mend it in {card.path}, or have its agent do that: agentdesk review {card.id} --send"
        return Outcome(verdict=Verdict.FAIL, summary=f"{card.id} would go back for rework", hint=hint)


def to_do_it(ids: Sequence[str]) -> str:
    return f"Nothing was changed. To do it, run: agentdesk land {' '.join(ids)}"


def _would(what: str) -> Outcome:
    return Outcome(verdict=Verdict.PASS, summary=f"would {what}")
