"""What a shell or an editor needs: `completion` and `schema`."""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path

import click
import msgspec
from click.shell_completion import CompletionItem, get_completion_class

from agentdesk.cards.card import LANDED, LIVE, Card
from agentdesk.cli.reply import Reply
from agentdesk.config.schema import Config
from agentdesk.errors import WrongUsage
from agentdesk.guard.alarm import open_alarms
from agentdesk.journal.store import Journal
from agentdesk.project import Project
from agentdesk.prompts import Prompt
from agentdesk.text import one_line

_NAMES_A_CARD = ("id_", "ids", "card", "after")
# Only the shell itself can change its folder, so a function takes `cd` and hands all else on.
_CD_IN_SH = """
function agentdesk {
    if [ "${1-}" = cd ]; then
        shift
        local folder
        folder=$(AGENTDESK_JSON=0 command agentdesk path -- "$@") && cd -- "$folder"
    else
        command agentdesk "$@"
    fi
}"""
_CD_IN_FISH = """
function agentdesk
    if test "$argv[1]" = cd
        set -l folder (env AGENTDESK_JSON=0 agentdesk path -- $argv[2..-1]); and cd $folder
    else
        command agentdesk $argv
    end
end"""


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> Reply:
    """Print the script that completes commands and ids, and adds `agentdesk cd ID`.

    \b
      eval "$(agentdesk completion bash)"    # in ~/.bashrc; the same for zsh
      agentdesk completion fish | source     # in config.fish
    """
    complete = get_completion_class(shell)
    assert complete
    script = complete(ctx.find_root().command, {}, "agentdesk", "_AGENTDESK_COMPLETE").source()
    script += _CD_IN_FISH if shell == "fish" else _CD_IN_SH
    return Reply([script], {"script": script})


@click.command(hidden=True)
@click.argument("id_", metavar="[ID]", required=False)
def cd(id_: str | None) -> Reply:
    """Go to a card's worktree. The completion script does that; this gives it the ids to offer."""
    hint = f'See: agentdesk completion --help. Without it, run: cd "$(agentdesk path {id_ or "ID"})"'
    raise WrongUsage("`agentdesk cd` needs the completion script in your shell", hint)


@click.command()
def schema() -> Reply:
    """Print the config's JSON Schema, for your editor.

    \b
      agentdesk schema > ~/.config/agentdesk.schema.json
    """
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Config)}
    return Reply([json.dumps(document, indent=2)], {"schema": document})


def complete_ids(command: click.Command) -> None:
    """Have the shell offer the ids that this command can take."""
    listing = {"answer": _prompts, "accept": _alarms, "undo": _landed}.get(command.name or "", _cards)
    for parameter in command.params:
        # --id names a card that does not exist yet.
        if parameter.name in _NAMES_A_CARD and "--id" not in parameter.opts:
            parameter.type = _Id(listing)


class _Id(click.types.StringParamType):
    def __init__(self, listing: Callable[[Journal], dict[str, str]]) -> None:
        self._listing = listing

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        known: dict[str, str] = {}
        # An error here would be printed across the line that the person is typing.
        with contextlib.suppress(Exception):
            known = self._listing(Project.open(Path.cwd()).journal)
        return [
            CompletionItem(id_, help=one_line(about, 60)) for id_, about in known.items() if id_.startswith(incomplete)
        ]


def _cards(journal: Journal) -> dict[str, str]:
    return {card.id: card.title for card in journal.find(Card, *LIVE)}


def _landed(journal: Journal) -> dict[str, str]:
    return {card.id: card.title for card in journal.find(Card, *LANDED)}


def _prompts(journal: Journal) -> dict[str, str]:
    return {prompt.id: prompt.message for prompt in journal.find(Prompt, "pending")}


def _alarms(journal: Journal) -> dict[str, str]:
    return {alarm.id: alarm.message for alarm in open_alarms(journal)}
