"""A card's change from the shell: `diff`, `path` and `turns`."""

import signal
import subprocess
from pathlib import Path

import click

from agentdesk import operations
from agentdesk.cards.card import find_card, named_card
from agentdesk.cards.change import ChangeSpan, change_of
from agentdesk.cards.turns import change_in_turn, turns_of
from agentdesk.cli import shapes
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply, table
from agentdesk.errors import Blocked, Refused
from agentdesk.git.changes import line_counts
from agentdesk.git.environment import clean_environment
from agentdesk.journal.events import now
from agentdesk.landing.rework.resolution import resolutions_of
from agentdesk.text import count, duration


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
@click.option("--stat", is_flag=True, help="Only the files, with their counts of lines.")
@click.option("--turn", metavar="N", type=click.IntRange(0), help="Only what changed in this turn.")
@click.option("--resolution", is_flag=True, help="Only how its last conflict was resolved.")
@click.pass_obj
def diff(as_json: bool, id_: str | None, stat: bool, turn: int | None, resolution: bool) -> Reply:
    """Show a card's change, uncommitted work included, in git's pager.

    \b
      agentdesk diff recipes
    """
    project = open_project()
    card = named_card(project, id_)
    if resolution and turn is not None:
        raise click.UsageError("give --turn or --resolution, not both")
    if resolution:
        if not (resolutions := resolutions_of(project, card)):
            raise Refused(f"no conflict has been resolved in {card.id}", f"See all of it: agentdesk diff {card.id}")
        span = resolutions[0].span
    else:
        span = change_of(project, card) if turn is None else change_in_turn(project, card, turn)
    if not as_json:
        _page(project.main_tree, span, ["--stat"] if stat else [])
        return Reply()
    files = line_counts(project.main_tree, span.before, span.after)
    return Reply(fields={"card": shapes.card_json(card), "files": files, "before": span.before, "after": span.after})


def _page(root: Path, span: ChangeSpan, flags: list[str]) -> None:
    """Run git on our own streams, so that the person's pager, colours and diff settings apply."""
    # Ctrl-C belongs to the pager, which would otherwise be left on a terminal that the shell has taken back.
    signal.signal(signal.SIGINT, lambda *_: None)
    command = ["git", "-C", str(root), "diff", *flags, span.before, span.after, "--"]
    if (status := subprocess.run(command, env=clean_environment()).returncode) > 0:
        raise Blocked(f"git diff exited with status {status}", "Mend what git names, then try again.")


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
def path(id_: str | None) -> Reply:
    """Print the path of a card's worktree.

    \b
      cd "$(agentdesk path recipes)"
      agentdesk cd recipes             # with the completion script loaded
    """
    card = named_card(open_project(), id_)
    if not Path(card.path).is_dir():
        raise Refused(f"{card.id} is {card.state}, and has no worktree", f"See: agentdesk show {card.id}")
    return Reply([card.path], {"path": card.path})


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
@click.option("--back-to", metavar="N", type=click.IntRange(0), help="Put the card back to this turn.")
def turns(id_: str | None, back_to: int | None) -> Reply:
    """List the snapshots of a card's turns, or put it back to one.

    Going back takes a snapshot first, so it can itself be undone.

    \b
      agentdesk turns recipes
      agentdesk diff recipes --turn 3
      agentdesk turns recipes --back-to 2
    """
    project = open_project()
    card = named_card(project, id_)
    saved = None if back_to is None else operations.put_back(project, card.id, back_to)
    snapshots = turns_of(project, card)
    fields = {
        "card": shapes.card_json(find_card(project, card.id)),
        "turns": snapshots,
        "saved": saved and saved.number,
    }
    if saved:
        undo = f"To undo that: agentdesk turns {card.id} --back-to {saved.number}"
        return Reply([f"{card.id} is back at turn {back_to}.", undo], fields)
    rows = []
    for before, turn in zip([None, *snapshots], snapshots, strict=False):
        files = line_counts(project.main_tree, before.tree if before else turn.head, turn.tree)
        age = duration((now() - turn.at).total_seconds())
        rows.append((str(turn.number), f"{age} ago", count(len(files), "file"), turn.label))
    return Reply(table(rows) or [f"No agent has taken a turn in {card.id} yet."], fields)
