"""`run`: the one process that works the queue. All that matters is in the journal, so it may die at any instant."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.agents.runtime.ending import reap_dead_sessions
from agentdesk.agents.session import ACTIVE, WORKER, Session
from agentdesk.cards.card import IN_HAND, SHOWN, Card
from agentdesk.cards.order import in_order
from agentdesk.errors import Blocked, DeskError
from agentdesk.failure import as_desk_error
from agentdesk.gates.request import reap_dead_runs
from agentdesk.journal import layout
from agentdesk.journal.events import Event
from agentdesk.journal.store import Journal, is_damage
from agentdesk.notify.news import FinishWatch
from agentdesk.project import Project
from agentdesk.prompts import Listening, Prompt, collect_from_phone
from agentdesk.queue import controls, steps
from agentdesk.queue.backoff import LONGEST_SECONDS, Backoff, Setback
from agentdesk.queue.board import read_board
from agentdesk.queue.leadership import take_the_lead
from agentdesk.queue.maintenance import Maintenance
from agentdesk.queue.retry import judge_attempts
from agentdesk.queue.schedule import Board, QueuePlace, QueueStep, is_the_queues, passed_over, schedule
from agentdesk.recovery.recover import recover
from agentdesk.text import one_line

ACTOR = "queue"
"""What the journal calls the leader, whose steps are not the person's own."""
_POLL_SECONDS = 0.1
_LOOK_SECONDS = 1
_IDLE_AFTER_SECONDS = 10
"""A leader that is to stop when idle waits out no longer backoff than this."""


class _Finished(Struct, frozen=True):
    card: Card
    step: QueueStep
    setback: Setback | None


def lead(project: Project, tell: Callable[[str], None], *, until_idle: bool) -> tuple[Project, list[QueuePlace]]:
    """Run the queue. Only once idle does it return the project, whose journal may be new, and the cards left."""
    with take_the_lead(project):
        leader = _Leader(project, tell)
        leader.project.journal.note(Event.LEADER_STARTED, actor=project.caller.actor, pid=os.getpid())
        turns = leader.work(until_idle)
        return leader.project, turns


class _Leader:
    def __init__(self, project: Project, tell: Callable[[str], None]) -> None:
        self.project, self._tell = project, tell
        self._database = project.folder / layout.DATABASE
        self._in_hand: dict[str, QueueStep] = {}
        self._finished: SimpleQueue[_Finished] = SimpleQueue()
        self._backoff = Backoff()
        self._chores = Maintenance(lambda line: self._tell_once("chores", line))
        self._queue = controls.Queue()
        self._reported: dict[str, str] = {}
        self._probed_at = time.monotonic()
        self._listening, self._finish = Listening(tell), FinishWatch()
        self._recover()

    def work(self, until_idle: bool) -> list[QueuePlace]:
        self.project.config  # noqa: B018 (one that is broken from the start is refused at once)
        cards = self.project.journal.find(Card, *SHOWN)
        in_order({card.id: card.after if card.state in IN_HAND else () for card in cards})
        self._chores.begin(self.project, cards)
        collect_from_phone(self.project)
        while True:
            try:
                if self._database.stat().st_ino != self._inode:  # Another command has set the journal aside.
                    self._recover()
                version, now = self.project.journal.version(), time.monotonic()
                turns = self._look()
                if (until_idle or self._finish.has_worked) and self._is_idle(now):
                    is_leaving = until_idle and version == self.project.journal.version()
                    if self._queue.state == "working" and (is_leaving or not (until_idle or self._will_go_on(now))):
                        self._finish.note(self.project, [turn.card for turn in turns])
                    if is_leaving:
                        return turns
                self._rest(version)
            except Exception as error:
                self._get_over(error, until_idle)

    def _get_over(self, error: Exception, until_idle: bool) -> None:
        """Carry on after an error, where the run can.

        A config that is being edited, or a disk that is full for a while, should not end the night's work.
        """
        if is_damage(error) or not self._database.exists():
            self._recover()
        elif until_idle or not self.project.main_tree.exists():
            raise error
        else:
            if self._reported.get("error") != repr(error):
                self._tell(f"waiting: {as_desk_error(error).message}")
            self._reported["error"] = repr(error)
            time.sleep(_LOOK_SECONDS)

    def _recover(self) -> None:
        found, account = recover(self.project.main_tree, self.project.caller)
        self.project = Project(found.repository, Journal(found.folder, ACTOR), found.caller)
        self._inode = self._database.stat().st_ino
        for line in account.lines:
            self._tell(line)
        was, now = self._queue, controls.read_queue(self.project)
        if now.state == "working" and (was.state != "working" or was.cap_usd not in (None, now.cap_usd)):
            controls.pause(self.project)
            self._tell("paused, since the journal has lost the queue's pause or its cap")

    def _look(self) -> list[QueuePlace]:
        project = self.project = self.project.fresh()
        project.config  # noqa: B018 (read before the journal is locked)
        reap_dead_sessions(project)
        reap_dead_runs(project)
        self._collect(0)
        self._follow_controls()
        self._listening.keep_up(project)
        # One view, or a card could be sent back between the judging and the schedule, and be retried unjudged.
        with project.journal.transaction():
            judged = judge_attempts(project, but=self._in_hand)
            board = read_board(project, self._queue)
        for card, setback in judged:
            self._note(card, setback)
        if self._queue.state == "working" and (why := self._backoff.why_halt()):
            controls.halt(project, why)
            return self._look()
        board = replace(board, in_hand=self._in_hand, resting=self._backoff.resting(time.monotonic()))
        turns = schedule(board)
        due = self._probe(board) or turns
        for turn in due:
            if turn.step and turn.step != "land":
                self._begin([turn.card], turn.step)
        if batch := [turn.card for turn in due if turn.step == "land"]:
            self._begin(batch, "land")
        self._tell_changes(board.cards)
        self._tell_passed_over(board, turns)
        self._tell_once("queue", board.stopped or board.out_of_money or "")
        self._chores.keep_up(project, board.cards)
        return turns

    def _follow_controls(self) -> None:
        controls.collect_answer(self.project)
        was, self._queue = self._queue.state, controls.read_queue(self.project)
        if was != "working" and self._queue.state == "working":
            self._backoff = Backoff()
        if self._queue.state != "halted":
            self._probed_at = time.monotonic()

    def _probe(self, board: Board) -> list[QueuePlace]:
        """Choose one step to try now and then while halted, so that an outage which ends at night costs no more."""
        if self._queue.state != "halted" or time.monotonic() - self._probed_at < LONGEST_SECONDS:
            return []
        self._probed_at = time.monotonic()
        ready = [turn for turn in schedule(replace(board, stopped=None)) if turn.step]
        return sorted(ready, key=lambda turn: turn.step == "start")[:1]

    def _begin(self, cards: Sequence[Card], step: QueueStep) -> None:
        self._in_hand |= {card.id: step for card in cards}
        self._finish.begin(self.project)
        threading.Thread(target=self._take_step, args=(self.project.fresh(), cards, step), daemon=True).start()

    def _take_step(self, project: Project, cards: Sequence[Card], step: QueueStep) -> None:
        try:
            met = steps.take(project, step, cards)
        except Exception as cause:
            met = dict.fromkeys((card.id for card in cards), as_desk_error(cause))
        for card in cards:
            found = met.get(card.id)
            setback = self._setback_of(project, card, found) if isinstance(found, DeskError) else found
            self._finished.put(_Finished(card, step, setback))

    def _setback_of(self, project: Project, card: Card, error: DeskError) -> Setback | None:
        # A refusal will not pass with time.
        if not isinstance(error, Blocked) and card.state != "merged":
            with contextlib.suppress(Exception):
                steps.block(project, card, f"{error.message}. {error.hint}")
                return None
        return Setback(error.message)

    def _collect(self, seconds: float) -> bool:
        """Wait up to `seconds` for a step to finish, and say whether one did."""
        try:
            finished = self._finished.get(timeout=seconds)
        except Empty:
            return False
        del self._in_hand[finished.card.id]
        # That an agent has started says nothing yet about the environment.
        if finished.setback or finished.step == "land":
            self._note(finished.card, finished.setback)
        self._collect(0)
        return True

    def _note(self, card: Card, setback: Setback | None) -> None:
        if not setback:
            self._backoff.succeed(card.id)
            if controls.read_queue(self.project).state == "halted":
                controls.resume(self.project)
            return
        now = time.monotonic()
        setbacks = self._backoff.fail(card.id, setback, now, self.project.lenient_config.queue.backoff_seconds)
        self._tell(f"{card.id} {self._backoff.resting(now).get(card.id)}")
        if setbacks >= setback.most_in_a_row and card.state != "merged":
            steps.block(self.project, card, f"it was set back {setbacks} times in a row: {setback.reason}")
            self._backoff.forget(card.id)

    def _is_idle(self, looked_at: float) -> bool:
        active = self.project.journal.find(Session, *ACTIVE)
        if self._in_hand or any(session.role == WORKER and not session.interactive for session in active):
            return False
        wait = self._backoff.shortest_wait(looked_at)
        return self._queue.state != "working" or wait is None or wait > _IDLE_AFTER_SECONDS

    def _will_go_on(self, looked_at: float) -> bool:
        """Whether an idle queue only waits, for a backoff or for the answer to a question of its own."""
        pending = self.project.journal.find(Prompt, "pending")
        return self._backoff.shortest_wait(looked_at) is not None or any(each.is_ours and each.card for each in pending)

    def _rest(self, version: int) -> None:
        """Sleep until a step ends or the journal changes. Wake often, since a dead agent causes neither."""
        now = time.monotonic()
        deadline = now + min(self._backoff.shortest_wait(now) or _LOOK_SECONDS, _LOOK_SECONDS)
        while not self._collect(_POLL_SECONDS) and time.monotonic() < deadline:
            if self.project.journal.version() != version:
                return

    def _tell_changes(self, cards: Sequence[Card]) -> None:
        for card in cards:
            if is_the_queues(card, self.project.config.queue.agent) or f"card {card.id}" in self._reported:
                reason = f": {one_line(card.reason)}" if card.reason else ""
                self._tell_once(f"card {card.id}", f"{card.id} is {card.state}{reason}")

    def _tell_passed_over(self, board: Board, turns: Sequence[QueuePlace]) -> None:
        for id_, why in passed_over(board, turns).items():
            self._tell_once(f"passed over {id_}", f"{id_} is passed over: {why}")

    def _tell_once(self, topic: str, line: str) -> None:
        if line and self._reported.get(topic) != line:
            self._tell(line)
        self._reported[topic] = line
