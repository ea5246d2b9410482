"""`new` and `drop`."""

from pathlib import Path

import click
from msgspec.structs import replace

from agentdesk import operations
from agentdesk.cards.brief import Brief, read_brief
from agentdesk.cards.card import Card, named_card
from agentdesk.cards.change import commits_behind
from agentdesk.cards.make import make_card, setup_log
from agentdesk.cli import shapes
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply
from agentdesk.errors import Blocked
from agentdesk.project import Project
from agentdesk.text import count, one_line, say
from agentdesk.verdict import Verdict


@click.command()
@click.argument("title", required=False)
@click.option("--id", "id_", metavar="ID", help="The card's id. By default it comes from the title.")
@click.option("--from", "start", metavar="REV", help="Start here, not at the trunk, and count changes from here.")
@click.option("--brief", type=click.Path(path_type=Path), metavar="FILE", help="What to do, in Markdown.")
@click.option("--agent", metavar="NAME", help="The agent that will work on it.")
@click.option("--after", multiple=True, metavar="ID", help="A card that comes first. May be repeated.")
@click.option("--issue", metavar="N", type=click.IntRange(1, 10**9), help="Take the task from this issue of the forge.")
def new(
    title: str | None,
    id_: str | None,
    start: str | None,
    brief: Path | None,
    agent: str | None,
    after: tuple[str, ...],
    issue: int | None,
) -> Reply:
    """Make a card, with its own branch and worktree.

    \b
      agentdesk new "Add recipes"
      agentdesk new --issue 41
      cd "$(agentdesk new 'Fix the total' --from v1.2 --json | jq -r .card.path)"
    """
    if title is None and not issue:
        raise click.UsageError("Missing argument 'TITLE'.")
    project, task = open_project(), read_brief(brief) if brief else None
    if issue:
        title, task = _from_issue(project, issue, title, task)
    assert title is not None
    if project.setup and (setup := project.config.worktree.setup):
        say(f"agentdesk: making the worktree, whose setup is: {one_line(setup)}")
    card = make_card(
        project,
        title,
        id_=id_,
        start=start,
        brief=task,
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


def _from_issue(project: Project, number: int, title: str | None, brief: Brief | None) -> tuple[str, Brief]:
    """The issue's title and text, where the person gave none of their own."""
    from agentdesk.forge.issue import read_issue  # slow to import

    project.must_be_set_up()
    issue = read_issue(project, number)
    say(*(f"agentdesk: {caution}" for caution in issue.cautions))
    return title or issue.title, replace(brief or Brief(issue.brief), issue=number)


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
@click.option("--force", is_flag=True, help="Even if processes are at work in it, or its teardown fails.")
def drop(id_: str | None, force: bool) -> Reply:
    """Give a card up. Its work is kept, under a ref."""
    project = open_project()
    card = operations.drop(project, named_card(project, id_).id, force=force)
    pull = card.pull_request
    left_open = [f"Its pull request stays open: {pull.url}"] if pull and pull.state == "open" else []
    return Reply([f"Dropped {card.id}.", *kept_lines(card), *left_open], {"card": shapes.card_json(card)})


def kept_lines(card: Card) -> list[str]:
    lines = (
        [f'Its work is kept. To take it up again: agentdesk new "TITLE" --from {card.kept_ref}']
        if card.kept_ref
        else []
    )
    return lines + ([f"Its ignored files are in {card.kept_folder}"] if card.kept_folder else [])
