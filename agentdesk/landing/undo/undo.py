"""`undo`: a new commit that takes a landing back, checked and pushed as a landing is."""

import contextlib
from collections.abc import Sequence

from msgspec.structs import replace

from agentdesk.cards.brief import Brief
from agentdesk.cards.card import LIVE, Card, find_card
from agentdesk.cards.change import ChangeSpan, landings_of
from agentdesk.cards.lifecycle import move, must_allow, refreshed, try_move
from agentdesk.cards.make import add_worktree, choose_id, set_up_card
from agentdesk.errors import Blocked, Refused
from agentdesk.gates.request import Watch
from agentdesk.git.merge import Conflict
from agentdesk.git.remote import Unreachable
from agentdesk.git.repository import is_ancestor, tree_of
from agentdesk.journal.events import Event
from agentdesk.landing.evidence.gather import examine
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.pull_request.steps import with_pull_request
from agentdesk.landing.trunk.advance import advance, repair
from agentdesk.landing.trunk.merge import commit_as_person
from agentdesk.landing.trunk.message import accepted
from agentdesk.landing.trunk.propose import hold_back, propose
from agentdesk.landing.trunk.publish import TRIES, publish
from agentdesk.landing.trunk.tips import Tips, check_main_tree, fetch_tips, joined, known_tips
from agentdesk.landing.undo.reopen import reopen_undone
from agentdesk.landing.undo.reverts import commits_of, tree_without
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from agentdesk.text import listed, one_line
from agentdesk.verdict import Finding, Verdict


def undo(project: Project, id_: str, *, as_card: bool = False, watch: Watch | None = None) -> Outcome:
    """Take a landed card back, and open it again with its work. If that conflicts or is red, nothing is changed.

    With `as_card` it only makes a card for the undoing, whose landing then reopens this one.
    """
    project.caller.must_be_person("undo a landing")
    project.must_be_set_up()
    with hold(project.lock("landing")):
        repaired = repair(project)
        card = find_card(project, id_)
        if not as_card and _awaits_its_push(project, card):
            check_main_tree(project)
            outcome = _undone(card, publish(project.fresh(), None, watch))
        else:
            outcome = _Undoing(project.fresh(), card, watch).carry_out(as_card=as_card)
    card = refreshed(project, outcome.card or card)
    # The set-up can take minutes, so it waits until the landing lock is free.
    if card.state == "open" and (ready := set_up_card(project.fresh(), card)).state == "open" and card.undone_by:
        try_move(project, ready, Event.CARD_HELD, ("open",), reason=card.reason, cause=card.cause)
    return replace(outcome, card=refreshed(project, card), details=[*repaired, *outcome.details])


def _awaits_its_push(project: Project, card: Card) -> bool:
    """Whether the card is undone on this trunk alone, as when an undo was killed or its push failed."""
    if card.state != "open" or not card.undone_by or project.config.land.via == "branch":
        return False
    root, tips = project.main_tree, known_tips(project)
    is_here = is_ancestor(root, card.undone_by, tips.local)
    return bool(is_here and tips.remote and not is_ancestor(root, card.undone_by, tips.remote))


class _Undoing:
    def __init__(self, project: Project, card: Card, watch: Watch | None) -> None:
        self.project, self.watch = project, watch
        self.card = must_allow(project, card, Event.CARD_UNDONE)
        self.by_branch = project.config.land.via == "branch"
        self.is_reachable = True
        if other := next((other for other in project.journal.find(Card, *LIVE) if other.undoes == card.id), None):
            raise Refused(
                f"card {other.id} is there to undo {card.id}, and is {other.state}", "Finish that, or drop it."
            )
        self.landings = landings_of(project, self.card)
        if all(tree_of(project.main_tree, s.before) == tree_of(project.main_tree, s.after) for s in self.landings):
            raise Refused(f"no change to {project.trunk} is known to come from {card.id}", "There is nothing to undo.")

    def carry_out(self, *, as_card: bool) -> Outcome:
        for _ in range(TRIES):
            if outcome := self._make_card() if as_card else self._attempt():
                return outcome
        raise Blocked(f"the trunk moved during each of {TRIES} tries", "Undo it again when it is still.")

    def _attempt(self) -> Outcome | None:
        """Take each step once. None means that the trunk or the remote moved meanwhile."""
        project, card = self.project, self.card
        if not self.by_branch:
            check_main_tree(project)
        tips, base = self._fetch()
        try:
            commit = self._revert(base)
        except Conflict as conflict:
            message = f"{project.trunk} has since changed the same lines, in {listed(conflict.files)}"
            return self._refused([Finding("conflict", "refuse", message)])
        if commit == base:
            reopen_undone(project, card, base, f"{project.trunk} no longer has its change")
            return _undone(card, Outcome(verdict=Verdict.PASS, summary=f"{project.trunk} had already lost its change"))
        findings, stop = self._check(base, commit)
        if stop:
            return stop
        if self._fetch()[0] != tips:
            return None
        if self.by_branch:
            return replace(self._propose(base, commit), findings=findings)
        check_main_tree(project)
        if not advance(project, tips.local, commit, command=f"undo {card.id}"):
            return None
        # Killed here, the next command notices the revert and does the same, and the next `undo` pushes it.
        reopen_undone(project, card, commit, "its landing was undone by the person")
        pushed = publish(project.fresh(), Tips(commit, tips.remote) if self.is_reachable else None, self.watch)
        return _undone(card, replace(pushed, findings=[*findings, *pushed.findings]))

    def _make_card(self) -> Outcome:
        """Make a card with the revert in it. If that conflicts, it is made where the landing ended, to be merged up."""
        root, (_, base) = self.project.main_tree, self._fetch()
        start = commit = base
        for onto in (onto for onto in (base, self.landings[-1].after) if is_ancestor(root, onto, base)):
            with contextlib.suppress(Conflict):
                start, commit = onto, self._revert(onto)
                break
        card = self._new_card(start, commit)
        return Outcome(
            verdict=Verdict.PASS,
            summary=f"card {card.id} is open for undoing {self.card.id}, and {self.project.trunk} has not moved",
            hint=f"Mend it in {card.path}, or have an agent do that: agentdesk review {card.id} --send",
            card=card,
        )

    def _fetch(self) -> tuple[Tips, str]:
        """Return the two trunks, and the commit to build on."""
        try:
            tips = fetch_tips(self.project) if self.is_reachable else known_tips(self.project)
        except Unreachable:
            if self.by_branch:
                raise
            self.is_reachable, tips = False, known_tips(self.project)
        return tips, (tips.remote or tips.local) if self.by_branch else joined(self.project, tips)

    def _revert(self, onto: str) -> str:
        root = self.project.main_tree
        if (tree := tree_without(root, onto, self.landings)) == tree_of(root, onto):
            return onto
        commits = commits_of(root, self.landings)
        hint = f"Take it back yourself, with: git revert -m 1 {' '.join(commit[:12] for commit in commits)}"
        return commit_as_person(root, tree, [onto], accepted(root, _messages(self.card, commits), hint))

    def _check(self, base: str, commit: str) -> tuple[list[Finding], Outcome | None]:
        # The card's brief is about doing its work, and says nothing of undoing it.
        stand_in = replace(self.card, brief=None, start=base, base=None)
        evidence, _ = examine(self.project, stand_in, base, commit, merge=lambda: commit, watch=self.watch)
        # That the card's tests go with it, and any figure that it improved, is what the person has asked for.
        findings = [
            replace(each, severity="note") if each.severity == "ask" or each.kind == "metric_worse" else each
            for each in evidence.findings
        ]
        if any(finding.severity == "refuse" for finding in findings):
            return findings, self._refused(findings)
        if gate := next(iter(evidence.blocked), None):
            summary = f"{gate.name} could not be checked, so nothing was undone: {gate.reason}"
            hint = f"Read {gate.log}, then run: agentdesk undo {self.card.id}"
            return findings, Outcome(verdict=Verdict.BLOCKED, summary=summary, hint=hint, findings=findings)
        return findings, None

    def _propose(self, base: str, commit: str) -> Outcome:
        project = self.project
        if not project.remote:
            raise Blocked('`via = "branch"` needs a remote', "Add one, or land on the trunk.")
        if red := hold_back(project, base, commit, self.watch):
            return red
        card = set_up_card(project, self._new_card(base, commit))
        outcome = propose(project, project.remote, card, commit, commit)
        outcome = with_pull_request(project, outcome) or outcome
        return replace(outcome, details=[*outcome.details, f"{self.card.id} opens again once {project.trunk} has that"])

    def _new_card(self, start: str, commit: str) -> Card:
        project, undone = self.project, self.card
        brief = Brief(_task(undone, self.landings, project.trunk))
        id_ = choose_id(project, f"undo {undone.id}", None)
        card = add_worktree(
            project, one_line(f"Undo: {undone.title}", 500), id_, commit, brief=brief, agent=undone.agent
        )
        return move(project, card, Event.UNDO_OPENED, undoes=undone.id, start=start)

    def _refused(self, findings: Sequence[Finding]) -> Outcome:
        return Outcome(
            verdict=Verdict.FAIL,
            summary=f"{self.card.id} cannot simply be undone, and nothing was changed",
            hint=f"To make a card for the undoing, run: agentdesk undo {self.card.id} --as-card",
            findings=findings,
        )


def _undone(card: Card, pushed: Outcome) -> Outcome:
    done = f"{card.id} is undone, and open again with its work"
    if pushed.verdict is Verdict.PASS:
        return replace(
            pushed,
            summary=f"{done}. The undoing is on the trunk: {pushed.summary}",
            hint=f"Go on with it in {card.path}",
        )
    return replace(pushed, verdict=Verdict.BLOCKED, summary=f"{done}, but that is not pushed: {pushed.summary}")


def _messages(card: Card, commits: Sequence[str]) -> list[str]:
    """Git's own wording, and then that of Conventional Commits."""
    title, body = one_line(card.title), "\n".join(f"This reverts commit {each}." for each in commits)
    return [f"{subject}\n\n{body}" for subject in (f'Revert "{title}"', f"revert: {title}")]


def _task(card: Card, landings: Sequence[ChangeSpan], trunk: str) -> str:
    diffs = "\n".join(f"    git diff {landing.before} {landing.after}" for landing in landings)
    return (
        f"Take the work of card {card.id} out of {trunk}. Keep all that has landed since, and keep it working.\n\n"
        f"This is what it changed:\n\n{diffs}\n\nWhere git could revert that, the revert is already committed here.\n"
    )
