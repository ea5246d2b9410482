"""`land A B C`: each card is checked alone, and they are gated and landed together.

A batch blames nobody. Where it cannot land whole, the card at which it stops gets a landing of its own.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import BinaryIO

from msgspec.structs import replace

from agentdesk import prompts
from agentdesk.cards.card import IN_HAND
from agentdesk.config.schema import Method
from agentdesk.errors import DeskError
from agentdesk.gates.request import Watch
from agentdesk.git.merge import Conflict
from agentdesk.journal.events import Event
from agentdesk.landing.batch.clash import explained, with_remark
from agentdesk.landing.batch.expected import Roll
from agentdesk.landing.batch.halving import next_size, sound_prefix, spare_runs
from agentdesk.landing.batch.joint import is_sound
from agentdesk.landing.batch.member import (
    Member,
    changes_config,
    differs_in_place,
    gated_base,
    own_commits,
    tests_changed,
)
from agentdesk.landing.dry_run import DryRun, to_do_it
from agentdesk.landing.evidence.gather import examine
from agentdesk.landing.evidence.record import BatchEvidence
from agentdesk.landing.land import Landing, landing_of, never_still
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.summary import LandingSummary
from agentdesk.landing.tip import must_have_work, tip_of
from agentdesk.landing.trunk.advance import CardCommit, must_have_room
from agentdesk.landing.trunk.merge import build
from agentdesk.landing.trunk.publish import TRIES
from agentdesk.landing.trunk.tips import Tips, joined
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from agentdesk.text import count, listed, say
from agentdesk.verdict import Verdict

Endings = dict[str, Outcome | DeskError]
"""By card. One card's error is no reason to keep the others waiting."""


def land_together(
    project: Project,
    ids: Sequence[str],
    *,
    method: Method | None = None,
    rerun: bool = False,
    wait: bool = False,
    ask: Collection[str] = (),
    as_approved: bool = False,
    watch: Watch | None = None,
) -> Endings:
    """Land the cards in this order. There is always a question about those in `ask`; the rest is as in `land`."""
    begin = {
        id_: landing_of(project, id_, method=method, ask=id_ in ask, as_approved=as_approved, watch=watch)
        for id_ in ids
    }
    endings = _land(project, begin, rerun)
    while wait and (asked := {id_: e for id_, e in endings.items() if isinstance(e, Outcome) and e.prompt}):
        questions = [prompts.find_prompt(project, each.prompt or "") for each in asked.values()]
        say(f"agentdesk: waiting for the person to answer {listed([question.id for question in questions])}")
        states = dict(zip(asked, (each.state for each in prompts.wait_for_any(project, questions)), strict=True))
        for id_ in (id_ for id_ in asked if states[id_] == "withdrawn"):
            summary, hint = f"{asked[id_].prompt} was withdrawn", f"See: agentdesk show {id_}"
            endings[id_] = replace(asked[id_], summary=summary, hint=hint, prompt=None)
        endings |= _land(project, {id_: begin[id_] for id_ in asked if states[id_] not in ("pending", "withdrawn")})
    return endings


def dry_run_together(
    project: Project, ids: Sequence[str], *, method: Method | None, rerun: bool, watch: Watch | None
) -> tuple[Endings, dict[str, LandingSummary | None]]:
    """What `land_together` would come to, and each card's summary."""
    project.caller.must_be_person("land a card", or_orchestrator=True)
    project.must_be_set_up()
    with hold(project.lock("landing")) as lock:
        moves: list[str] = []
        runs = {id_: DryRun(project, id_, lock, method=method, watch=watch, moves=moves) for id_ in ids}
        endings = _Batches(list(runs.values()), rerun).run()
    outcomes = {id_: each for id_, each in endings.items() if isinstance(each, Outcome)}
    landed = [id_ for id_, each in outcomes.items() if each.verdict is Verdict.PASS and runs[id_].evidence]
    endings |= {id_: replace(outcomes[id_], hint=to_do_it(landed)) for id_ in landed}
    return endings, {id_: runs[id_].summary(outcome) for id_, outcome in outcomes.items()}


def _land(project: Project, begin: Mapping[str, Callable[[BinaryIO], Landing]], rerun: bool = False) -> Endings:
    with hold(project.lock("landing")) as lock:
        return _Batches([each(lock) for each in begin.values()], rerun).run()


class _Changed(Exception):
    """Ends a halving."""


class _Batches:
    """Lands cards in as few batches as they allow, under the landing lock. Nothing here is kept across a kill."""

    def __init__(self, landings: Sequence[Landing], rerun: bool) -> None:
        self._landings, self._rerun = landings, rerun
        self._endings: Endings = {}
        self._apart: set[Landing] = set()
        """Those that need a landing of their own, which they get when no card is left ahead of them."""
        self._members: dict[str, Member] = {}
        """Each card as it last stood in a batch."""
        self._stops = self._last_landed = self._tries = 0

    def run(self) -> Endings:
        while waiting := [each for each in self._landings if each.card.id not in self._endings]:
            first = waiting[0]
            try:
                first.look_again()
                size = next_size(len(waiting), self._stops, self._last_landed)
                if len(waiting[:size]) == 1 or self._goes_alone(first):
                    self._land_alone(first)
                else:
                    self._attempt(waiting[:size])
            except DeskError as error:
                self._endings.setdefault(first.card.id, error)
        return {each.card.id: self._endings[each.card.id] for each in self._landings}

    def _goes_alone(self, landing: Landing) -> bool:
        return self._rerun or landing.by_branch or landing.card.state not in IN_HAND or landing in self._apart

    def _attempt(self, waiting: Sequence[Landing]) -> None:
        """Take each step once, for as many of the cards as can go together."""
        first = waiting[0]
        first.check_main_tree()
        tips = first.fetch()
        if not (members := self._gather(waiting, tips)):
            return
        for place, member in enumerate(members):
            landing, id_, spare = member.landing, member.step.card.id, spare_runs(len(members), place)
            self._members[id_] = member
            landing.explain = partial(explained, landing.project, id_, self._members, spare, landing.watch)
        sound = self._sound_prefix(members)
        if sound is None or (sound and not self._fast_forward_and_push(members[:sound], tips)):
            return
        self._last_landed, self._tries = sound, 0
        if sound < len(members):
            self._stops += 1
            self._land_alone(members[sound].landing)

    def _gather(self, waiting: Sequence[Landing], tips: Tips) -> list[Member]:
        """The cards that can go together now. Each of the others has ended, or waits for a later turn."""
        trunk = joined(waiting[0].project, tips)
        members: list[Member] = []
        left_waiting, taken = set[str](), set[str]()
        for landing in waiting:
            card, member = landing.card, None
            commits = own_commits(landing.project, card, trunk)
            # Alone, a card that is built on another would answer for that one's work too.
            if commits.isdisjoint(taken) and left_waiting.isdisjoint(card.after):
                try:
                    member = self._check_alone(landing, tips, trunk, members)
                except DeskError as error:
                    self._endings[card.id] = error
            if card.id in self._endings:
                continue
            taken |= commits
            if member:
                members.append(member)
            elif members:
                left_waiting.add(card.id)
            else:
                self._apart.add(landing)
                break
        return members

    def _check_alone(self, landing: Landing, tips: Tips, trunk: str, ahead: Sequence[Member]) -> Member | None:
        """Take a card's steps up to the question. None if its landing ends there, or waits for a later turn."""
        landing.look_again()
        if self._goes_alone(landing):
            return None
        project, card = landing.project, landing.card
        if outcome := landing.resume(tips, [each.step.card.id for each in ahead]):
            self._end(landing, outcome)
            return None
        tip = tip_of(project, card)
        must_have_work(project, card, trunk, tip)
        if not (step := _merge(landing, trunk, ahead, tip)):
            return None
        if changes_config(project, step.commit):
            self._apart.add(landing)
            return None
        alone, _ = examine(project, card, gated_base(project, card, trunk, tip), tip, watch=landing.watch)
        # A card that fails alone may only need what comes before it.
        has_failed = alone.found("refuse") or any(Verdict.BLOCKED in (g.verdict, g.baseline) for g in alone.gates)
        if alone.base != step.base if has_failed else differs_in_place(project, step, alone):
            self._apart.add(landing)
            return None
        alone = landing.prove(alone)
        if outcome := landing.compare(alone) or landing.review(alone) or landing.ask_the_person(alone):
            self._end(landing, outcome)
            return None
        must_have_room(project, tips.local, step.commit)
        member = Member(landing, step, alone, tests_changed(project, alone))
        # Its tests are then those of a card ahead, and will run only once.
        return member if member.adds_something else replace(member, tests=Roll())

    def _sound_prefix(self, members: Sequence[Member]) -> int | None:
        """How many can land. None if one of the cards that are red together has changed, as it may be the cause."""
        unsound: Sequence[Member] = ()

        def passes(number: int) -> bool:
            nonlocal unsound
            if self._set_changed_apart(unsound):
                raise _Changed
            if not (is_green := self._gate(members, number)):
                unsound = members[:number]
            return is_green

        try:
            return sound_prefix(len(members), passes)
        except _Changed:
            return None

    def _set_changed_apart(self, members: Sequence[Member]) -> bool:
        """Whether any has changed. Its agent may go on committing, which must not cost the others their tries."""
        changed = {each.landing for each in members if _has_changed(each)}
        self._apart |= changed
        return bool(changed)

    def _gate(self, members: Sequence[Member], number: int) -> bool:
        landing = members[0].landing
        if landing.watch and len(members) > 1:
            cards = count(len(members), "card")
            which = f"the first {number} of {cards}" if number < len(members) else f"{cards} together"
            say(f"agentdesk: gating {which}")
        return is_sound(landing.project, members[:number], landing.watch)

    def _fast_forward_and_push(self, members: Sequence[Member], tips: Tips) -> bool:
        """False if the trunk, the remote or one of the cards has moved meanwhile."""
        last = members[-1]
        try:
            has_moved = last.landing.has_moved(tips, last.alone)
            if self._set_changed_apart(members):
                return False
            if has_moved:
                raise never_still()
            _note_company(members)
            if not last.landing.fast_forward(tips, [each.step for each in members]):
                raise never_still()
            pushed = last.landing.push(Tips(last.step.commit, tips.remote))
        except DeskError as error:
            # The next try finds which card it is about, if any.
            self._tries += 1
            if self._tries % TRIES == 0:
                self._endings |= dict.fromkeys((each.step.card.id for each in members), error)
            return False
        # What the push says of all the cards is said once.
        share = replace(pushed, details=(), findings=() if pushed.verdict is Verdict.PASS else pushed.findings)
        for each in members:
            self._end(each.landing, each.landing.finish(pushed if each is last else share))
        return True

    def _land_alone(self, landing: Landing) -> None:
        try:
            outcome = self._endings[landing.card.id] = landing.run(rerun=self._rerun)
            self._last_landed += outcome.verdict is Verdict.PASS
        except DeskError as error:
            self._endings[landing.card.id] = error

    def _end(self, landing: Landing, outcome: Outcome) -> None:
        self._endings[landing.card.id] = landing.report(outcome)


def _has_changed(member: Member) -> bool:
    try:
        return member.landing.has_changed(member.alone)
    except DeskError:
        return True  # Its own landing will say what is wrong.


def _merge(landing: Landing, trunk: str, ahead: Sequence[Member], tip: str) -> CardCommit | None:
    """Put the card on top of those ahead. None if that conflicts; its own landing will then say with which."""
    root, base = landing.project.main_tree, ahead[-1].step.commit if ahead else trunk
    try:
        return CardCommit(landing.card, tip, base, build(root, landing.card, base, tip, landing.method))
    except Conflict as conflict:
        if rivals := [each.step.card.id for each in ahead if not each.paths.isdisjoint(conflict.files)]:
            landing.explain = partial(with_remark, "conflict", f"It clashes there with {listed(rivals)}.")
        return None


def _note_company(members: Sequence[Member]) -> None:
    """Add to each card's evidence with which others it was gated, and on what commit."""
    journal, ids = members[0].landing.project.journal, [each.step.card.id for each in members]
    batch = BatchEvidence(ids, members[-1].step.commit)
    with journal.transaction():
        for each in members:
            journal.add(Event.EVIDENCE_GATHERED, replace(each.alone, batch=batch))
