"""`new` and `drop`."""

from pathlib import Path

import click

from agentdesk import operations
from agentdesk.cards.brief import read_brief
from agentdesk.cards.card import Card, named_card
from agentdesk.cards.change import commits_behind
from agentdesk.cards.make import make_card, setup_log
from agentdesk.cli import shapes
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply
from agentdesk.errors import Blocked
from agentdesk.text import count, one_line, say
from agentdesk.verdict import Verdict


@click.command()
@click.argument("title")
@click.option("--id", "id_", metavar="ID", help="The card's id. By default it comes from the title.")
@click.option("--from", "start", metavar="REV", help="Start here, not at the trunk, and count changes from here.")
@click.option("--brief", type=click.Path(path_type=Path), metavar="FILE", help="What to do, in Markdown.")
@click.option("--agent", metavar="NAME", help="The agent that will work on it.")
@click.option("--after", multiple=True, metavar="ID", help="A card that comes first. May be repeated.")
def new(
    title: str,
    id_: str | None,
    start: str | None,
    brief: Path | None,
    agent: str | None,
    after: tuple[str, ...],
) -> Reply:
    """Make a card, with its own branch and worktree.

    \b
      agentdesk new "Add recipes"
      cd "$(agentdesk new 'Fix the total' --from v1.2 --json | jq -r .card.path)"
    """
    project = open_project()
    if project.setup and (setup := project.config.worktree.setup):
        say(f"agentdesk: making the worktree, then running: {one_line(setup)}")
    card = make_card(
        project,
        title,
        id_=id_,
        start=start,
        brief=read_brief(brief) if brief else None,
        agent=agent,
        after=[named_card(project, other).id for other in after],
    )
    lines, behind = [f"Card {card.id}, on branch {card.branch}:", card.path], commits_behind(project, card)
    fields = {"card": shapes.card_json(card), "behind": behind}
    if behind and not start:
        parted = f"{project.trunk} and {project.remote}/{project.trunk} have parted"
        say(f"agentdesk: {parted}, so it starts {count(behind, 'commit')} behind the remote.")
    if card.state == "blocked":
        # With no log, it was a submodule or LFS content that could not be had, and the setup never began.
        log = setup_log(project, card)
        fix = f"Read {log}, and run the setup there by hand." if log.exists() else "Fetch what it lacks by hand."
        hint = f"The card is made. {fix}"
        return Reply(lines, fields, Verdict.BLOCKED, Blocked(card.reason or "", hint))
    return Reply(lines, fields)


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
@click.option("--force", is_flag=True, help="Even if processes are at work in it, or its teardown fails.")
def drop(id_: str | None, force: bool) -> Reply:
    """Give a card up. Its work is kept, under a ref."""
    project = open_project()
    card = operations.drop(project, named_card(project, id_).id, force=force)
    return Reply([f"Dropped {card.id}.", *kept_lines(card)], {"card": shapes.card_json(card)})


def kept_lines(card: Card) -> list[str]:
    lines = (
        [f'Its work is kept. To take it up again: agentdesk new "TITLE" --from {card.kept_ref}']
        if card.kept_ref
        else []
    )
    return lines + ([f"Its ignored files are in {card.kept_folder}"] if card.kept_folder else [])
