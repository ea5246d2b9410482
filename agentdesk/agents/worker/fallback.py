"""Who works on a card when its agent's provider is out, or at its limit."""

from collections.abc import Sequence

from agentdesk.agents.registry import Agent, find_agent
from agentdesk.agents.session import Session, last_worker
from agentdesk.cards.card import Card
from agentdesk.errors import WrongUsage
from agentdesk.journal.events import now
from agentdesk.project import Project


def line_up(project: Project, name: str) -> list[Agent]:
    """The agent, then those that its `fallback` names, then theirs. Each comes once, so a circle ends."""
    agents = [find_agent(project, name)]
    for agent in agents:  # It grows meanwhile.
        for other in agent.table.fallback:
            if all(other != each.name for each in agents):
                try:
                    agents.append(find_agent(project, other))
                except WrongUsage as error:
                    message = f"{error.message}, which `fallback` in [agent.{agent.name}] names"
                    raise WrongUsage(message, error.hint) from None
    return agents


def own_agent(project: Project, card: Card) -> str | None:
    """The agent that the card was given to, for which the present one may only stand in."""
    last = last_worker(project, card.id)
    return (last.stands_in_for if last and last.agent == card.agent else None) or card.agent


def first_ready(project: Project, agents: Sequence[Agent]) -> Agent | None:
    """The first that is installed, and not at a limit that is known to last."""
    return next((each for each in agents if each.is_installed and not limited_seconds(project, each.name)), None)


def successor(project: Project, session: Session) -> Agent | None:
    """Who would go on after this session. Nobody takes the place of an agent that the person sits with."""
    if session.interactive:
        return None
    agents = line_up(project, session.stands_in_for or session.agent)
    names = [agent.name for agent in agents]
    return first_ready(project, agents[names.index(session.agent) + 1 :]) if session.agent in names else None


def limited_seconds(project: Project, agent: str) -> float:
    """How long the agent's limit lasts, going by what its provider last said on any card."""
    heard = [(each.ended_at, each) for each in project.journal.find(Session) if each.agent == agent and each.ended_at]
    retry_at = max(heard, key=lambda pair: pair[0])[1].retry_at if heard else None
    return max((retry_at - now()).total_seconds(), 0) if retry_at else 0
