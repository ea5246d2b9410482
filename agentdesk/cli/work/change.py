"""A card's change from the shell: `diff` and `path`."""

import signal
import subprocess
from pathlib import Path

import click

from agentdesk.cards.card import named_card
from agentdesk.cards.change import Span, change_of
from agentdesk.cli import shapes
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply
from agentdesk.errors import Blocked, Refused
from agentdesk.git.changes import line_counts
from agentdesk.git.environment import clean_environment


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
@click.option("--stat", is_flag=True, help="Only the files, with their counts of lines.")
@click.pass_obj
def diff(as_json: bool, id_: str | None, stat: bool) -> Reply:
    """Show a card's change, uncommitted work included, in git's pager.

    \b
      agentdesk diff recipes
    """
    project = open_project()
    card = named_card(project, id_)
    span = change_of(project, card)
    if not as_json:
        _page(project.main_tree, span, ["--stat"] if stat else [])
        return Reply()
    files = line_counts(project.main_tree, span.before, span.after)
    return Reply(fields={"card": shapes.card_json(card), "files": files, "before": span.before, "after": span.after})


def _page(root: Path, span: Span, flags: list[str]) -> None:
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
