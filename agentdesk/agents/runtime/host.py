"""The host: it runs one turn after another, writes down what the adapter tells it, and ends what goes on too long."""

import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent import futures
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from agentdesk import system
from agentdesk.agents.adapters.api import PermissionAnswer, Request, Turn, TurnFailed, Withdrawn
from agentdesk.agents.adapters.failures import failure_of_exit
from agentdesk.agents.permissions import PermissionBroker
from agentdesk.agents.registry import Agent
from agentdesk.agents.runtime.ending import must_go_on
from agentdesk.agents.runtime.instructions import reminder, save_progress
from agentdesk.agents.session import WORKER, Session, State, Usage, add_follow_up, refreshed, total
from agentdesk.agents.transcript import Transcript
from agentdesk.cards.card import Card, find_card
from agentdesk.isolation.environment import Environment
from agentdesk.journal.events import Event
from agentdesk.processes import MARK
from agentdesk.processes.stall import StallTimer
from agentdesk.processes.tree import ProcessTree
from agentdesk.project import Project
from agentdesk.text import duration

_POLL_SECONDS = 0.2
_EXIT_SECONDS = 5
_DRAIN_SECONDS = 1
# More than a gate's, since a CLI uses some CPU while it only waits.
_BUSY_SHARE = 0.1
# Each entry in the journal wakes every desk, so running totals are written down only this often.
_USAGE_SECONDS = 10
_UNANSWERED = PermissionAnswer(False, "The question was withdrawn. That is not a yes.")


def agent_environment(project: Project, session: Session, checkout: Path) -> dict[str, str]:
    ours = {
        "AGENTDESK_ACTOR": "agent",
        "AGENTDESK_ROLE": session.role,
        "AGENTDESK_ATTEMPT": str(session.attempt),
        "AGENTDESK_PROMPT": str(session.prompt_file),
        "AGENTDESK_SESSION": session.id,
        MARK: session.mark,
    }
    ours |= {"AGENTDESK_CARD": session.card} if session.card else {}
    return Environment(project.journal, project.main_tree, checkout, ours, for_agent=True).for_command()


class SessionHost(Transcript):
    """Implements `api.Host`. The adapter runs in a thread, and the caller's thread keeps watch."""

    def __init__(
        self, project: Project, session: Session, agent: Agent, env: Mapping[str, str], broker: PermissionBroker | None
    ) -> None:
        super().__init__(session.transcript)
        self._project, self._agent, self._env, self._broker = project, agent, env, broker
        self.session = session
        self._tree = ProcessTree(session.mark, folder=session.folder)
        self._children: list[subprocess.Popen[bytes]] = []
        self._spawning = threading.Lock()
        self._earlier, self._this_turn = session.usage, Usage()
        self._model = session.model
        self._heard_at = self._recorded_at = time.monotonic()
        self._limited_at: float | None = None
        self._turn: Turn | None = None
        self._size_before, self._is_closing = 0, False

    @property
    def usage(self) -> Usage:
        return total([self._earlier, self._this_turn])

    @property
    def limited_seconds(self) -> float:
        """How long the CLI has been waiting out a rate limit."""
        since = self._limited_at
        return 0 if since is None else time.monotonic() - since

    def take_turn(self, turn: Turn, timeout_seconds: float, check: Callable[[], None] = lambda: None) -> str:
        """Run one turn, and return the agent's last message. `check` is called often, and may raise to end it."""
        self._turn, self._earlier, self._this_turn, self._limited_at = turn, self.usage, Usage(), None
        self._size_before, self._is_closing = self.path.stat().st_size, False
        stall_seconds = self._agent.table.stall_seconds
        timer = StallTimer(stall_seconds, timeout_seconds, self._tree.cpu_seconds, _BUSY_SHARE, time.monotonic())
        result: futures.Future[str] = futures.Future()
        threading.Thread(target=self._run_adapter, args=(turn, result), daemon=True).start()
        try:
            while not futures.wait([result], _POLL_SECONDS).done:
                must_go_on(self._project, self.session)
                # What the CLI left behind may hold its output open, and the adapter would wait for the end of that.
                if self._children and all(child.poll() is not None for child in self._children):
                    self._tree.end()
                elif not system.shows_environments():
                    self._tree.follow()
                is_waiting = bool(self._broker and self._broker.is_waiting())
                outcome = timer.look(time.monotonic(), (self._heard_at, self.path.stat().st_size), is_paused=is_waiting)
                if outcome == "timed out":
                    raise TurnFailed(outcome, f"it was still at work after {duration(timeout_seconds)}")
                if outcome == "stalled":
                    raise TurnFailed(outcome, f"it stalled, with no sign of life for {duration(stall_seconds)}")
                busy: State = "rate-limited" if self._limited_at else "stalled" if outcome == "quiet" else "working"
                state = "waiting" if is_waiting else busy
                is_news = (state, self._model) != (self.session.state, self.session.model)
                if is_news or time.monotonic() > self._recorded_at + _USAGE_SECONDS:
                    self.record(state=state)
                if not self._is_closing:
                    check()
            return result.result()
        except TurnFailed as failed:
            if self._limited_at and failed.ending in ("stalled", "timed out"):
                raise TurnFailed("rate-limited", "the rate limit did not lift in time") from None
            raise
        finally:
            self._end_processes()
            futures.wait([result], _DRAIN_SECONDS)  # What it printed as it died is still on its way.
            self.record()

    def record(self, **changes: Any) -> None:
        """Journal what is new. Once the session has ended, only its cost still counts."""
        self._recorded_at = time.monotonic()
        changes |= {"usage": self.usage} | self.session.answered_by(self._model, self._agent.family(self._model))
        if not (changes := {name: value for name, value in changes.items() if value != getattr(self.session, name)}):
            return
        with self._project.journal.transaction():
            if (current := refreshed(self._project, self.session)).state == "exited":
                changes = {"usage": replace(self.usage, seconds=current.usage.seconds)}
            self.session = self._project.journal.change(Event.AGENT_UPDATED, current, **changes)

    def spawn(
        self, command: Sequence[str], env: Mapping[str, str | None] = {}, *, reads_errors: bool = False
    ) -> subprocess.Popen[bytes]:
        with self._spawning, self.path.open("ab") as errors:
            if not self._turn:
                raise TurnFailed("stopped", "its turn is over")
            merged = {**self._env, **env, "PWD": str(self._turn.cwd)}
            try:
                child = subprocess.Popen(
                    command,
                    cwd=self._turn.cwd,
                    env={name: value for name, value in merged.items() if value is not None},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE if reads_errors else errors,
                    start_new_session=True,
                )
            except OSError as error:
                raise TurnFailed("unavailable", f"{Path(command[0]).name} could not be run: {error}") from None
            self._tree.add(child.pid)
            self._children.append(child)
        return child

    def exited(self, child: subprocess.Popen[bytes]) -> TurnFailed:
        try:
            status = child.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return TurnFailed("failed", "it closed its output before its turn was over")
        return failure_of_exit(status, self.last_output() if self.path.stat().st_size > self._size_before else [])

    def closing(self) -> None:
        self._is_closing = True

    def heard(self) -> None:
        self._heard_at = time.monotonic()

    def replied(self, text: str) -> None:
        self._limited_at = None
        super().replied(text)

    def called(self, request: Request) -> None:
        self._limited_at = None
        root = f"{self._turn.cwd}/" if self._turn else ""
        super().called(replace(request, paths=tuple(path.removeprefix(root) for path in request.paths)))

    def began(self, conversation: str) -> None:
        self.record(conversation=conversation)

    def used(self, *, tokens: int | None = None, cost_usd: float | None = None, model: str | None = None) -> None:
        known = self._this_turn
        self._this_turn = Usage(
            known.tokens if tokens is None else tokens, known.cost_usd if cost_usd is None else cost_usd
        )
        self._model = model or self._model

    def rate_limited(self, reason: str) -> None:
        self._limited_at = self._limited_at or time.monotonic()
        self.noted(reason)

    def permit(self, request: Request, withdrawn: Withdrawn) -> PermissionAnswer:
        if not self._broker:
            return PermissionAnswer(False, f"A {self.session.role} only reads. Report what you found.")
        answer = self._broker.permit(request, self._or_over(withdrawn)) or _UNANSWERED
        if answer.approved and answer.text:
            self.follow_up(f"The person allowed {request.tool}, and added: {answer.text}")
        return answer

    def choose(self, question: str, options: Mapping[str, str], withdrawn: Withdrawn) -> PermissionAnswer:
        if not self._broker:
            return PermissionAnswer(False, "Nobody is here to ask. Say in your report what you could not decide.")
        return self._broker.choose(question, options, self._or_over(withdrawn)) or _UNANSWERED

    def follow_up(self, text: str) -> None:
        add_follow_up(self._project, self.session, text)

    def compacting(self, last_words: str) -> None:
        if card := self._card():
            save_progress(self._project, card, last_words)

    def reminder(self) -> str | None:
        card = self._card()
        return reminder(self._project, card) if card else None

    def _card(self) -> Card | None:
        is_worker = self.session.role == WORKER
        return find_card(self._project, self.session.card) if self.session.card and is_worker else None

    def _or_over(self, withdrawn: Withdrawn) -> Withdrawn:
        turn = self._turn
        return lambda: not turn or self._turn is not turn or withdrawn()

    def _run_adapter(self, turn: Turn, result: futures.Future[str]) -> None:
        try:
            result.set_result(self._agent.adapter.take_turn(turn, self))
        except BaseException as error:
            result.set_exception(error)

    def _end_processes(self) -> None:
        with self._spawning:
            self._turn = None
        self._tree.end()
        while self._children:
            self._children.pop().poll()
