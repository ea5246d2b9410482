"""Starting a card's agent, under a supervisor that outlives the caller."""

from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from agentdesk.agents.registry import Agent, available_agents, find_agent
from agentdesk.agents.runtime.ending import clear_card_locks, reap_dead_sessions
from agentdesk.agents.runtime.instructions import GO_ON, TAKE_OVER, task_text
from agentdesk.agents.session import Session, add_follow_up, last_worker
from agentdesk.agents.transcript import Transcript
from agentdesk.agents.worker.fallback import first_ready, line_up, own_agent
from agentdesk.agents.worker.tmux import must_have_tmux
from agentdesk.cards.card import Card, find_card
from agentdesk.cards.lifecycle import move, must_allow
from agentdesk.cards.slots import slot_of
from agentdesk.errors import Blocked, Refused, WrongUsage
from agentdesk.git.worktrees import git_dir_of
from agentdesk.journal.events import Event, now
from agentdesk.processes.detach import detach
from agentdesk.processes.job import new_job_folder
from agentdesk.processes.locks import hold
from agentdesk.project import Project


def start(
    project: Project,
    card: Card,
    *,
    agent: str | None = None,
    instructions: str | None = None,
    interactive: bool = False,
    resume: bool = False,
    follow_up: str = "",
    is_queued: bool = False,
) -> Session:
    """Start a new attempt in a new conversation, or with `resume` go on with the last. It returns at once."""
    project.must_be_set_up()
    own, chosen = _choose(project, card, agent, may_stand_in=not (interactive or resume))
    chosen.must_be_installed()
    if interactive:
        must_have_tmux(chosen)
    reap_dead_sessions(project)
    clear_card_locks(project, card)
    with project.journal.transaction():
        card = must_allow(project, card, Event.CARD_STARTED)
        last = last_worker(project, card.id)
        _must_be_free(card, last)
        failure = _last_failure(card, last)
        if resume:
            conversation = _conversation(card, chosen, last)
            prompt = instructions or ("" if interactive else "\n\n".join(filter(None, [GO_ON, failure])))
        else:
            conversation, prompt = None, task_text(project, card, failure, instructions)
        attempt = card.attempts if resume and card.attempts else card.attempts + 1
        session, lock = open_session(
            project,
            chosen,
            prompt,
            card=card.id,
            attempt=attempt,
            is_an_attempt=attempt > card.attempts,
            last_failure=failure,
            instructions=None if follow_up else instructions,
            stands_in_for=None if own == chosen.name else own,
            conversation=conversation,
            interactive=interactive,
            follow_ups=last.follow_ups if last else (),
            told=follow_up,
            is_queued=is_queued,
        )
        slot_of(project, card)
        move(project, card, Event.CARD_STARTED, attempts=attempt, agent=chosen.name)
    launch(project, session, lock)
    return session


def take_over(project: Project, ended: Session, agent: Agent) -> tuple[Session, BinaryIO]:
    """Open the session in which `agent` goes on with the attempt that a provider cut short."""
    assert ended.card
    card, told = find_card(project, ended.card), "\n\n".join(ended.follow_ups)
    taking_over = TAKE_OVER.format(agent=ended.agent, reason=ended.reason)
    instructions = "\n\n".join(filter(None, [taking_over, ended.instructions, told]))
    session, lock = open_session(
        project,
        agent,
        task_text(project, card, ended.last_failure, instructions),
        card=card.id,
        attempt=ended.attempt,
        is_an_attempt=ended.is_an_attempt,
        last_failure=ended.last_failure,
        instructions=ended.instructions,
        stands_in_for=ended.stands_in_for or ended.agent,
        told=told,
        is_queued=ended.is_queued,
    )
    Transcript(session.transcript).noted(f"{agent.name} goes on for {ended.agent}: {ended.reason}")
    move(project, card, Event.CARD_STARTED, attempts=ended.attempt, agent=agent.name)
    return session, lock


def launch(project: Project, session: Session, lock: BinaryIO) -> None:
    """Hand the session to a supervisor. Its record must have been committed."""
    with lock:
        detach(session, lock, "agentdesk.worker_main", project.main_tree, session.id)


def tell(project: Project, card: Card, message: str) -> Session:
    """Send a follow-up: at the end of the agent's turn if it is at work, and otherwise by starting it again."""
    if not message.strip():
        raise WrongUsage("the message is empty", "Say what you want the agent to do.")
    reap_dead_sessions(project)
    with project.journal.transaction():
        last = last_worker(project, card.id)
        if last and last.state != "exited":
            return add_follow_up(project, last, message)
    return start(project, card, instructions=message, resume=bool(last and last.conversation), follow_up=message)


def must_heed_interrupt(project: Project, card: Card) -> None:
    """Refuse anyone but the person the first start of a card whose brief has `interrupt = ["start"]`."""
    if card.brief and "start" in card.brief.interrupt and not card.attempts:
        project.caller.must_be_person(f"start {card.id}, whose brief asks for the person first")


def describe_delivery(session: Session) -> str:
    when = "gets it when its turn ends" if session.follow_ups else "is at work on it"
    return f"{session.agent} {when}."


def open_session(project: Project, agent: Agent, prompt: str, **fields: Any) -> tuple[Session, BinaryIO]:
    """Record a new session, and take its lock. The lock is held from before anyone can see the session."""
    folder = new_job_folder(project.folder / "sessions")
    with project.journal.transaction():
        session = Session(
            id=f"s{project.journal.next_number(Session)}",
            state="working",
            agent=agent.name,
            family=agent.family(None),
            folder=str(folder),
            started_at=now(),
            **fields,
        )
        lock = hold(session.lock)
        session.transcript.touch()
        session.prompt_file.write_text(prompt, encoding="utf-8", errors="replace")
        # The supervisor runs the agent as it was defined now, whatever becomes of the config.
        (folder / "agent.json").write_bytes(msgspec.json.encode(agent))
        return project.journal.add(Event.AGENT_STARTED, session), lock


def agent_of(session: Session) -> Agent:
    return msgspec.json.decode(Path(session.folder, "agent.json").read_bytes(), type=Agent)


def _choose(project: Project, card: Card, named: str | None, *, may_stand_in: bool) -> tuple[str, Agent]:
    """The name of the card's own agent, and the agent to start. Each new attempt begins at the head of the line."""
    own = named or own_agent(project, card) or _only_agent(project, card)
    agents = line_up(project, own)
    if may_stand_in:
        return own, first_ready(project, agents) or agents[0]
    # A conversation goes on with whoever had it.
    return own, find_agent(project, named or card.agent or own)


def _only_agent(project: Project, card: Card) -> str:
    """The config's one agent. A CLI that merely happens to be installed is never started unasked."""
    if len(project.config.agent) != 1:
        names = available_agents(project)
        choice = f"one of {', '.join(names)}" if names else "a CLI that you install, or an [agent.NAME] in the config"
        raise WrongUsage(f"{card.id} has no agent", f"Run: agentdesk start {card.id} --agent NAME, with {choice}.")
    return next(iter(project.config.agent))


def _conversation(card: Card, agent: Agent, last: Session | None) -> str:
    if not last or not last.conversation or last.agent != agent.name:
        raise Refused(f"{agent.name} has no conversation on {card.id} to resume", f"Run: agentdesk start {card.id}")
    return last.conversation


def _must_be_free(card: Card, last: Session | None) -> None:
    if last and last.state != "exited":
        raise Refused(f"{last.agent} is already at work on {card.id}", f"Stop it first with: agentdesk stop {card.id}")
    if not git_dir_of(Path(card.path)):
        hint = f"Put it back with: git worktree add --force '{card.path}' {card.branch}"
        raise Blocked(f"the worktree of {card.id} is gone", hint)


def _last_failure(card: Card, last: Session | None) -> str | None:
    """What went wrong last. A stop or a rate limit is no failure of the work, and must not hide the one before."""
    was_cut_short = last and (last.is_blameless or last.ending == "stopped")
    if last and was_cut_short and card.cause == "agent_ended":
        return last.last_failure
    return card.reason
