"""Looking after worktrees, whoever made them: `update`, `adopt` and `tidy`."""

import click

from agentdesk.cards import adopt as adopting
from agentdesk.cli import shapes
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply, is_interactive, table
from agentdesk.errors import WrongUsage
from agentdesk.landing import tidy as tidying
from agentdesk.landing import update as updating
from agentdesk.project import Project
from agentdesk.text import count, say


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
def update(id_: str | None) -> Reply:
    """Bring a card up to date with the trunk."""
    project = open_project()
    card = adopting.card_or_worktree(project, id_)
    changed = updating.update(project, card)
    summary = f"{card.id} {'is now' if changed else 'was already'} up to date with {project.trunk}."
    return Reply([summary], {"card": shapes.card_json(card), "changed": changed})


@click.command()
@click.argument("name", metavar="[WORKTREE]", required=False)
@click.option("--id", "id_", metavar="ID", help="The card's id. By default it comes from the branch.")
def adopt(name: str | None, id_: str | None) -> Reply:
    """Make a card of a worktree that another tool made.

    Name it by its path or its branch, or run this in it.
    """
    project = open_project()
    if not (worktree := adopting.find_worktree(project, name or str(project.repository.here))):
        raise WrongUsage(f"{name or 'this'} is not a linked worktree", "List them with: agentdesk status")
    card = adopting.adopt(project, worktree, id_)
    return Reply([f"Card {card.id}, on branch {card.branch}:", card.path], {"card": shapes.card_json(card)})


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--dry-run", is_flag=True, help="Only show what would be freed.")
def tidy(yes: bool, dry_run: bool) -> Reply:
    """Clear away worktrees whose work is already in the trunk.

    Their commits stay under refs/agentdesk/landed/, and their ignored files are kept.
    """
    project = open_project()
    spent = tidying.find_spent(project)
    is_cleared = not dry_run and any(not each.obstacle for each in spent)
    if is_cleared and not yes and is_interactive():
        say(*_spent_lines(project, spent, "can go"))
        is_cleared = click.confirm("Clear them?", default=False, err=True)
    spent = tidying.clear(project, spent) if is_cleared else spent
    worktrees = [
        {
            "path": s.worktree.path,
            "bytes": s.freed_bytes,
            "kept_bytes": s.kept_bytes,
            "cleared": is_cleared and not s.obstacle,
            "obstacle": s.obstacle,
        }
        for s in spent
    ]
    return Reply(_spent_lines(project, spent, "cleared" if is_cleared else "can go"), {"worktrees": worktrees})


def _spent_lines(project: Project, spent: list[tidying.FinishedWorktree], fate: str) -> list[str]:
    rows = [
        (str(s.worktree.path), f"{s.freed_bytes / 1e6:.1f} MB", f"stays: {s.obstacle}" if s.obstacle else fate)
        for s in spent
    ]
    going = [each for each in spent if not each.obstacle]
    lines = [*table(rows), f"{count(len(going), 'worktree')} {fate}: {sum(s.freed_bytes for s in going) / 1e6:.1f} MB"]
    if kept := sum(each.kept_bytes for each in going):
        days = project.lenient_config.bench.keep_days
        lines.append(
            f"{kept / 1e6:.1f} MB more, of ignored files, is kept in {project.worktrees_dir / 'kept'}. "
            f"Build output there is pruned after {days:g} days."
        )
    return lines
