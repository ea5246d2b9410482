"""`start`, `tell`, `attach` and `stop`; and `connect` and `mcp`, for agents that the person starts."""

import subprocess

import click

from agentdesk.agents import connect as connecting
from agentdesk.agents.registry import adapter_of
from agentdesk.agents.runtime import ending
from agentdesk.agents.session import Session
from agentdesk.agents.worker import start as starting
from agentdesk.agents.worker.tmux import attach_command
from agentdesk.cards.card import Card, find_card, named_card
from agentdesk.cli import shapes
from agentdesk.cli.opening import here, open_project
from agentdesk.cli.reply import Reply, is_interactive
from agentdesk.errors import Refused
from agentdesk.project import Project
from agentdesk.text import say


def _reply(project: Project, session: Session, *lines: str) -> Reply:
    assert session.card
    card = find_card(project, session.card)
    return Reply(lines, {"card": shapes.card_json(card), "session": shapes.session_json(session)})


def _prepared(project: Project, id_: str | None) -> Card:
    """Find a card and prepare it for a start. `tell` needs this too, since it starts an agent where none is at work."""
    from agentdesk.queue.by_hand import prepare_by_hand

    card = named_card(project, id_)
    starting.must_heed_interrupt(project, card)
    prepare_by_hand(project, card)
    return card


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
@click.option("--agent", metavar="NAME", help="By default the card's, or the only one in the config.")
@click.option("--interactive", is_flag=True, help="Open the agent's own interface, in tmux.")
@click.option("--resume", is_flag=True, help="Go on with its last conversation. That is no new attempt.")
def start(id_: str | None, agent: str | None, interactive: bool, resume: bool) -> Reply:
    """Start a card's agent. It works on after this returns.

    \b
      agentdesk start recipes --agent claude
    """
    project = open_project()
    card = _prepared(project, id_)
    session = starting.start(project, card, agent=agent, interactive=interactive, resume=resume)
    way_in = f"Join it with: agentdesk attach {session.card}" if interactive else "Watch it on the desk: agentdesk"
    return _reply(project, session, f"{session.agent} is at work on {session.card}. {way_in}")


@click.command()
@click.argument("ids", metavar="[ID]", nargs=-1)
@click.argument("message")
def tell(ids: tuple[str, ...], message: str) -> Reply:
    """Send a card's agent a follow-up.

    An agent at work gets it when its turn ends. One that has exited is started again, in the same conversation.

    \b
      agentdesk tell recipes "Cover the empty cart too"
    """
    if len(ids) > 1:
        raise click.UsageError("put the message in quotes")
    project = open_project()
    session = starting.tell(project, _prepared(project, ids[0] if ids else None), message)
    return _reply(project, session, starting.describe_delivery(session))


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
def attach(id_: str | None) -> Reply:
    """Join a card's interactive agent. Ctrl+Q leaves it at work."""
    project = open_project()
    card = named_card(project, id_)
    command = attach_command(project, card)
    if not is_interactive():
        raise Refused("attach needs a terminal", f'From a script, use: agentdesk tell {card.id} "…"')
    subprocess.run(command, stdout=subprocess.DEVNULL)
    return Reply()


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
def stop(id_: str | None) -> Reply:
    """End a card's agent, and all that it started. Its work is kept."""
    project = open_project()
    session = ending.stop(project, named_card(project, id_))
    return _reply(project, session, f"Stopped {session.agent} on {session.card}.")


@click.command()
@click.argument("cli")
@click.option("--undo", is_flag=True, help="Take out what connect added.")
@click.option("--yes", is_flag=True, help="Make the change without asking.")
def connect(cli: str, undo: bool, yes: bool) -> Reply:
    """Have an agent that you start yourself ask on the desk.

    Shows what it would add to the CLI's settings for this project, and keeps what is there.

    \b
      agentdesk connect claude
    """
    project = open_project()
    project.caller.must_be_person("change a CLI's settings")
    changes = connecting.plan_undoing(project, cli) if undo else connecting.plan_connection(project, cli)
    fields = {"changes": [{"path": change.path, "diff": change.diff} for change in changes]}
    if not changes:
        return Reply([f"{cli} is {'not' if undo else 'already'} connected."], fields)
    for change in changes:
        say(f"{change.path}:", change.diff, "")
    if not (yes or (is_interactive() and click.confirm("Make these changes?", default=True, err=True))):
        return Reply.of_error(Refused("nothing was changed", "To make these changes, add --yes."), **fields)
    connecting.apply(project, changes)
    if undo:
        left = [change.path for change in changes if "agentdesk" in change.after]
        remarks = [f"{path} still names agentdesk, in lines that were changed or added since." for path in left]
        return Reply([f"Disconnected {cli}.", *remarks], fields)
    lines = [f"Connected {cli}. {adapter_of(cli).to_trust}", f"To undo it: agentdesk connect {cli} --undo"]
    return Reply(lines, fields)


@click.command()
def mcp() -> Reply:
    """Serve ask, gate, claim, card and note to an agent, over MCP."""
    from agentdesk.mcp.server import serve

    serve(here())
    return Reply()
